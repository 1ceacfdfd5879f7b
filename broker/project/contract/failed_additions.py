"""Additions to the contract that failed before they were approved. They are enforced as if they were locked.

They are kept per git branch, so that checking out a branch without them is not reported as their removal.
"""

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path

import orjson

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.core.plan import (
    LOADS_RULE,
    Plan,
    format_known_findings_key,
    get_state,
    list_covered_contexts,
    split_context_name,
)
from broker.core.repository import find_worktree
from broker.core.verdict.results import CheckKey
from broker.errors import BrokerError, check_format_version
from broker.project.storage.source_files import is_ancestor_of_head

FAILED_ADDITIONS_VERSION = 1
_FILE = f"{STATE_DIRECTORY}/failed-additions.json"


def apply_failed_additions(project_directory: Path, locked_plan: Plan) -> Plan:
    """Return `locked_plan` plus the failed additions of the current branch."""
    for head, additions in _read_additions(project_directory).items():
        if _is_in_history(project_directory, head):
            locked_plan = _merge_additions(locked_plan, additions)
    return locked_plan


def record_failed_additions(
    project_directory: Path, locked_plan: Plan, enforced_plan: Plan, failed_checks: Iterable[CheckKey]
) -> None:
    """Record the parts of `enforced_plan` that `failed_checks` test and that `locked_plan` lacks."""
    if locked_plan == enforced_plan:
        return
    stored, head = _read_additions(project_directory), _read_head(project_directory)
    additions = _extract_additions(locked_plan, enforced_plan, set(failed_checks))
    if additions["require"] or additions["settings"]["known"]:
        # A requirement that the lock or an earlier record contains has the same definition in `enforced_plan`.
        stored[head] = _merge_additions(additions, stored[head]) if head in stored else additions
        _write_additions(project_directory, stored)


def clear_failed_additions(project_directory: Path) -> None:
    """Delete the failed additions of the current branch, after the owner has approved the contract."""
    if stored := _read_additions(project_directory):
        _write_additions(
            project_directory,
            {head: additions for head, additions in stored.items() if not _is_in_history(project_directory, head)},
        )


def _extract_additions(locked_plan: Plan, plan: Plan, failed_checks: set[CheckKey]) -> Plan:
    additions = Plan(settings={"known": {}}, viewports={}, states={}, require={})
    locked_known, known = locked_plan["settings"].get("known", {}), plan["settings"].get("known", {})
    unloaded_contexts = {context for name, context in failed_checks if name == LOADS_RULE}
    unloaded_contexts -= set(list_covered_contexts(locked_plan))
    for name, requirement in plan["require"].items():
        locked_contexts = set(locked_plan["require"][name]["contexts"] if name in locked_plan["require"] else ())
        for context in () if requirement["advisory"] else requirement["contexts"]:
            if (name, context) not in failed_checks and context not in unloaded_contexts:
                continue
            key = format_known_findings_key(name, context)
            if known.get(key) != locked_known.get(key):
                additions["settings"]["known"][key] = known.get(key, [])
            if context not in locked_contexts:
                state, viewport = split_context_name(context)
                additions["states"][state] = get_state(plan, state)
                additions["viewports"][viewport] = plan["viewports"][viewport]
                additions["require"].setdefault(name, {**requirement, "contexts": []})["contexts"].append(context)
    return additions


def _merge_additions(base_plan: Plan, additions: Plan) -> Plan:
    """Return `base_plan` plus `additions`. A definition that `base_plan` uses takes precedence."""
    plan = deepcopy(base_plan)
    used_contexts = [split_context_name(name) for name in list_covered_contexts(plan)]
    plan["states"] |= additions["states"] | {state: plan["states"][state] for state, _ in used_contexts}
    plan["viewports"] |= additions["viewports"] | {name: plan["viewports"][name] for _, name in used_contexts}
    for name, requirement in additions["require"].items():
        merged_requirement = plan["require"].setdefault(name, deepcopy(requirement))
        merged_requirement["contexts"] = list(dict.fromkeys(merged_requirement["contexts"] + requirement["contexts"]))
    for key, fingerprints in additions["settings"]["known"].items():
        known = plan["settings"].setdefault("known", {})
        known[key] = list((Counter(known.get(key, fingerprints)) & Counter(fingerprints)).elements())
    return plan


def _read_head(project_directory: Path) -> str:
    worktree = find_worktree(project_directory)
    return worktree.read_head() if worktree else ""


def _is_in_history(project_directory: Path, head: str) -> bool:
    if head in ("", current_head := _read_head(project_directory)) or not current_head:
        return True
    return is_ancestor_of_head(project_directory, head)


def _read_additions(project_directory: Path) -> dict[str, Plan]:
    try:
        stored = orjson.loads((project_directory / _FILE).read_bytes())
        check_format_version(_FILE, stored["version"], FAILED_ADDITIONS_VERSION)
        for additions in stored["heads"].values():
            _merge_additions(additions, additions)  # Validates the structure.
        return dict(stored["heads"])
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        message = f"{_FILE} is damaged. Check that the contract has all your requirements, then delete that file."
        raise BrokerError("damaged_additions", message) from error


def _write_additions(project_directory: Path, additions_by_head: dict[str, Plan]) -> None:
    content = orjson.dumps({"version": FAILED_ADDITIONS_VERSION, "heads": additions_by_head})
    write_atomically(project_directory / _FILE, content)
