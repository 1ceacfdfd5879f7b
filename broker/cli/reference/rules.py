"""Catalog of rules and packs, generated from their docstrings and fields."""

import inspect
from typing import Any, NotRequired, TypedDict

import orjson
from pydantic import BaseModel

from broker.cli.reference.markdown import format_markdown_table
from broker.errors import BrokerError, suggest_close_match
from broker.rules import PACKS, RULES, load_pack_class, load_rule_class
from broker.rules.base import PageWideRule
from broker.rules.scope import Scope
from broker.rules.thresholds import ThresholdRule, get_threshold_basis


class RuleKeyInfo(TypedDict):
    name: str
    description: str
    required: bool
    default: NotRequired[Any]
    basis: NotRequired[str]


class RuleCatalogEntry(TypedDict):
    name: str
    kind: str
    summary: str
    details: str
    keys: list[RuleKeyInfo]
    members: NotRequired[dict[str, str]]
    """Maps each pack member to its rule name or, for a judged member, its question."""


def list_catalog_entries() -> list[RuleCatalogEntry]:
    """Return entries for the standalone rules, then for each pack followed by its rules."""
    names = [name for name in RULES if "." not in name]
    for pack in PACKS:
        names += [pack, *(name for name in RULES if name.startswith(f"{pack}."))]
    return [build_catalog_entry(name) for name in names]


def build_catalog_entry(name: str) -> RuleCatalogEntry:
    if name not in RULES and name not in PACKS:
        raise BrokerError("unknown_rule", f"No rule or pack '{name}'.{suggest_close_match(name, [*RULES, *PACKS])}")
    model = load_pack_class(name) if name in PACKS else load_rule_class(name)
    if not model.__doc__:
        raise TypeError(f"{model.__name__} has no docstring for the catalogue")
    summary, _, details = inspect.cleandoc(model.__doc__).partition("\n\n")
    kind = "pack" if name in PACKS else "rule"
    catalog_entry = RuleCatalogEntry(
        name=name, kind=kind, summary=" ".join(summary.split()), details=details, keys=_describe_keys(model)
    )
    if name in PACKS:
        members = load_pack_class(name).model_validate({}).get_members()
        catalog_entry["members"] = {member: keys.get("question", rule) for member, (rule, keys) in members.items()}
    return catalog_entry


def render_rule_catalog() -> str:
    """Return the generated part of docs/rules.md."""
    common_keys = _describe_keys(Scope)
    page_wide_keys = [key for key in _describe_keys(PageWideRule) if key not in common_keys]
    threshold_keys = [key for key in _describe_keys(ThresholdRule) if key not in common_keys + page_wide_keys]
    parts = ["## Shared keys", "Every requirement takes:", _format_key_table(common_keys)]
    parts += [
        "A *page-wide* rule also takes:",
        _format_key_table(page_wide_keys),
        "A rule with thresholds also takes:",
        _format_key_table(threshold_keys),
    ]
    for catalog_entry in list_catalog_entries():
        is_page_wide = all(key in catalog_entry["keys"] for key in page_wide_keys)
        shared_keys = common_keys + threshold_keys + (page_wide_keys if is_page_wide else [])
        specific_keys = [key for key in catalog_entry["keys"] if key not in shared_keys]
        title = (
            f"{'###' if '.' in catalog_entry['name'] else '##'} "
            f"{'Pack ' if 'members' in catalog_entry else ''}`{catalog_entry['name']}`"
        )
        parts += [title, catalog_entry["summary"] + (" *Page-wide.*" if is_page_wide else ""), catalog_entry["details"]]
        parts += [
            _format_key_table(specific_keys) if specific_keys else "",
            _format_member_table(catalog_entry["members"]) if "members" in catalog_entry else "",
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def format_default(key: RuleKeyInfo) -> str:
    return "required" if key["required"] else orjson.dumps(key["default"]).decode() if "default" in key else ""


def _describe_keys(model: type[BaseModel]) -> list[RuleKeyInfo]:
    keys = []
    for name, field in model.model_fields.items():
        key = RuleKeyInfo(name=field.alias or name, description=field.description or "", required=field.is_required())
        if not field.is_required() and (default := field.get_default(call_default_factory=True)) not in (None, [], {}):
            key["default"] = default
        if basis := get_threshold_basis(field):
            key["basis"] = basis
        keys.append(key)
    return keys


def _format_key_table(keys: list[RuleKeyInfo]) -> str:
    column_count = 4 if any("basis" in key for key in keys) else 3
    rows = [[f"`{key['name']}`", format_default(key), key["description"], key.get("basis", "")] for key in keys]
    return format_markdown_table(
        ["Key", "Default", "Meaning", "Basis"][:column_count], [row[:column_count] for row in rows]
    )


def _format_member_table(members: dict[str, str]) -> str:
    rows = [[f"`{name}`", f"`{rule}`" if rule in RULES else f"`judged`: {rule}"] for name, rule in members.items()]
    return format_markdown_table(["Member", "Rule"], rows)
