"""JSON Schemas of the contract and of every tool's arguments and result."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import models_json_schema

from broker.project.contract.schema import Contract
from broker.rules import PACKS, RULES, load_pack_class, load_rule_class
from broker.tools import TOOLS

JSON_SCHEMA_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def build_all_schemas() -> dict[str, Any]:
    return {"contract": build_contract_schema(), "tools": {name: build_tool_schemas(name) for name in TOOLS}}


def build_tool_schemas(name: str) -> dict[str, Any]:
    tool = TOOLS[name]
    arguments, result = tool.arguments_model.model_json_schema(), TypeAdapter(tool.reply_type).json_schema()
    if "properties" in result:
        result["additionalProperties"] = False
    return {
        "arguments": {"$schema": JSON_SCHEMA_DIALECT, **arguments},
        "result": {"$schema": JSON_SCHEMA_DIALECT, **result},
    }


def build_contract_schema() -> dict[str, Any]:
    kinds: list[tuple[str, str, Any]] = [("rule", name, load_rule_class(name)) for name in RULES]
    kinds += [("pack", name, load_pack_class(name)) for name in PACKS]
    references, combined = models_json_schema([(model, "validation") for model in (Contract, *(k[2] for k in kinds))])
    definitions = combined["$defs"]

    def get_definition(model: Any) -> dict[str, Any]:
        return dict(definitions[references[model, "validation"]["$ref"].rpartition("/")[2]])

    choices = []
    for key, name, model in kinds:
        model_schema = get_definition(model)
        model_schema["properties"] = {key: {"const": name}, **model_schema["properties"]}
        choices.append(model_schema | {"required": [key, *model_schema.get("required", [])]})
    contract = get_definition(Contract)
    contract["properties"]["require"] = {"type": "array", "minItems": 1, "items": {"oneOf": choices}}
    return {"$schema": JSON_SCHEMA_DIALECT, **contract, "required": ["app", "require"], "$defs": definitions}
