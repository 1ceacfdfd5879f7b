"""Compares the current plan with the locked plan, and builds the plan to enforce until approval."""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import orjson

from broker.core.plan import Plan, Table, get_state, list_covered_contexts, split_context_name
from broker.core.text import format_count, truncate


class ContractChange(NamedTuple):
    description: str
    is_addition: bool = False
    """Additions are enforced immediately. Other changes require the owner's approval."""


def diff_plans(locked: Plan, current: Plan) -> list[ContractChange]:
    return [*_diff_settings(locked, current), *_diff_contexts(locked, current), *_diff_requirements(locked, current)]


def list_additions(locked: Plan, current: Plan) -> list[str]:
    """Describe the additions in `current`. They are enforced, but their removal is undetected until approved."""
    return [change.description for change in diff_plans(locked, current) if change.is_addition]


def build_enforced_plan(locked: Plan, current: Plan) -> Plan:
    """Return `locked` plus the additions in `current`."""
    if locked == current:
        return current
    plan = deepcopy(locked)
    accepted = current["settings"].get("known", {})
    for check, fingerprints in plan["settings"].get("known", {}).items():
        fingerprints[:] = (Counter(fingerprints) & Counter(accepted.get(check, ()))).elements()
    used_contexts = [split_context_name(name) for name in list_covered_contexts(locked)]
    plan["states"] = current["states"] | {state: locked["states"][state] for state, _ in used_contexts}
    if "bases" in current:
        plan["bases"] = locked.get("bases", {}) | current["bases"]
    plan["viewports"] = current["viewports"] | {
        viewport: locked["viewports"][viewport] for _, viewport in used_contexts
    }
    for name, requirement in current["require"].items():
        merged_requirement = plan["require"].setdefault(name, deepcopy(requirement))
        merged_requirement["contexts"] = list(dict.fromkeys(merged_requirement["contexts"] + requirement["contexts"]))
    return plan


def _diff_settings(locked: Plan, current: Plan) -> Iterator[ContractChange]:
    for table in locked["settings"] | current["settings"]:
        before, after = locked["settings"].get(table, {}), current["settings"].get(table, {})
        yield from (
            _diff_known_findings(before, after) if table == "known" else _diff_tables(f"[{table}]", before, after)
        )


def _diff_known_findings(before: Table, after: Table) -> Iterator[ContractChange]:
    for check in before | after:
        old, new = Counter[str](before.get(check, ())), Counter[str](after.get(check, ()))
        if added := new - old:
            examples = truncate("; ".join(added), 200)
            yield ContractChange(
                f"{check}: {format_count(added.total(), 'more finding')} accepted as known ({examples})"
            )
        elif removed := old - new:
            yield ContractChange(
                f"{check}: {format_count(removed.total(), 'finding')} no longer accepted as known", is_addition=True
            )


def _diff_contexts(locked: Plan, current: Plan) -> Iterator[ContractChange]:
    used_contexts = [split_context_name(name) for name in list_covered_contexts(locked)]
    for name in dict.fromkeys(state for state, _ in used_contexts if state in current["states"]):
        if locked["states"][name] != current["states"][name]:
            yield from _diff_tables(f"state '{name}'", get_state(locked, name), get_state(current, name))
    for name in dict.fromkeys(viewport for _, viewport in used_contexts if viewport in current["viewports"]):
        yield from _diff_tables(f"viewport '{name}'", locked["viewports"][name], current["viewports"][name])


def _diff_requirements(locked: Plan, current: Plan) -> Iterator[ContractChange]:
    for name, before in locked["require"].items():
        subject = f"requirement '{name}'"
        after = current["require"].get(name)
        if after is None:
            yield ContractChange(f"{subject} was removed")
            continue
        if before["advisory"] != after["advisory"]:
            yield ContractChange(f"{subject} became {'advisory' if after['advisory'] else 'required'}")
        yield from _diff_tables(
            subject, {"rule": before["rule"], **before["params"]}, {"rule": after["rule"], **after["params"]}
        )
        if removed := sorted(set(before["contexts"]) - set(after["contexts"])):
            yield ContractChange(f"{subject} no longer covers {truncate(', '.join(removed), 200)}")
        if added := sorted(set(after["contexts"]) - set(before["contexts"])):
            yield ContractChange(f"{subject} also covers {truncate(', '.join(added), 200)}", is_addition=True)
    for name, after in current["require"].items():
        if name not in locked["require"]:
            yield ContractChange(
                f"requirement '{name}' was added: {after['rule']} {_format_value(after['params'])}", is_addition=True
            )


def _diff_tables(subject: str, before: Table, after: Table) -> Iterator[ContractChange]:
    for key in before | after:
        if before.get(key) != after.get(key):
            yield ContractChange(
                f"{subject}: {key} was {_format_value(before.get(key))}, is {_format_value(after.get(key))}"
            )


def _format_value(value: object) -> str:
    return "not set" if value is None else truncate(orjson.dumps(value).decode(), 400)
