"""Markdown reference of each tool's arguments and result, generated from `TOOLS` and the schemas."""

from typing import Any

import orjson

from broker.cli.reference.markdown import format_markdown_table
from broker.cli.reference.schemas import build_tool_schemas
from broker.tools import TOOLS


def render_tool_sections() -> str:
    parts = []
    for name, tool in TOOLS.items():
        schemas = build_tool_schemas(name)
        parts += [
            f"### `{name}`",
            tool.summary,
            _format_argument_table(schemas["arguments"]),
            _format_result_fields(schemas["result"]),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _format_argument_table(schema: dict[str, Any]) -> str:
    rows = [
        [f"`{name}`", _format_type(field, schema), _format_default(name, field, schema), field.get("description", "")]
        for name, field in schema["properties"].items()
        if name != "view"
    ]
    return format_markdown_table(["Argument", "Type", "Default", "Note"], rows) if rows else ""


def _format_result_fields(schema: dict[str, Any]) -> str:
    fields, required = schema.get("properties", {}), schema.get("required", [])
    groups = {"always has": required, "may have": [name for name in fields if name not in required]}
    return "\n".join(f"The result {verb} `{'`, `'.join(names)}`." for verb, names in groups.items() if names)


def _format_default(name: str, field: dict[str, Any], schema: dict[str, Any]) -> str:
    if name in schema.get("required", []):
        return "required"
    return "" if field.get("default") in (None, []) else orjson.dumps(field["default"]).decode()


def _format_type(field: dict[str, Any], schema: dict[str, Any]) -> str:
    match field:
        case {"$ref": reference}:
            return f"`{{{', '.join(schema['$defs'][reference.rpartition('/')[2]]['properties'])}}}`"
        case {"anyOf": choices}:
            return " or ".join(_format_type(choice, schema) for choice in choices if choice.get("type") != "null")
        case {"enum": values}:
            return ", ".join(f"`{value}`" for value in values)
        case {"items": items}:
            return f"list of {_format_type(items, schema)}"
    return str(field["type"])
