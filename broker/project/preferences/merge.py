"""Merges preferences into a plan: entries into its settings, and checks into its requirements."""

from pathlib import Path

from broker.core.files import LOCK_BACKUP_FILE, LOCK_FILE
from broker.core.plan import Plan, Requirement, Table, list_covered_contexts, split_context_name
from broker.core.text import truncate
from broker.errors import BrokerError, suggest_close_match
from broker.project.contract.lock import parse_lock
from broker.project.preferences.file import (
    build_preferences_error,
    filter_unarchived,
    parse_preferences,
    read_preferences_text,
)

_SETTINGS_KEY = "preferences"


def merge_approved_preferences(project_directory: Path, plan: Plan) -> Plan:
    """Add the preferences listed in the lock to `plan`, with their current values from the file.

    An edit therefore appears as an unapproved change. Other entries in the file are proposals and are ignored.
    """
    # Use the backup while the lock is damaged or missing, so that recreating the lock loses no preference.
    locked_plan = _read_locked_plan(project_directory / LOCK_FILE) or _read_locked_plan(
        project_directory / LOCK_BACKUP_FILE
    )
    if not locked_plan or not get_approved_preferences(locked_plan):
        return plan
    file_entries = filter_unarchived(parse_preferences(read_preferences_text(project_directory)))
    return add_preferences(
        plan,
        {name: file_entries[name] for name in get_approved_preferences(locked_plan) if name in file_entries},
        locked_plan,
    )


def get_approved_preferences(plan: Plan) -> dict[str, Table]:
    """Return the preferences in `plan` by id, in order of approval."""
    return plan["settings"].get(_SETTINGS_KEY, {})


def format_preference_check_id(name: str) -> str:
    return f"prefer.{name}"


def remove_preferences(plan: Plan) -> Plan:
    preference_check_ids = {format_preference_check_id(name) for name in get_approved_preferences(plan)}
    return {
        **plan,
        "settings": {name: table for name, table in plan["settings"].items() if name != _SETTINGS_KEY},
        "require": {
            name: requirement for name, requirement in plan["require"].items() if name not in preference_check_ids
        },
    }


def add_preferences(plan: Plan, entries: dict[str, Table], locked_plan: Plan) -> Plan:
    """Return `plan`, which must have no preferences, with `entries` added."""
    require = dict(plan["require"])
    for name, entry in entries.items():
        if format_preference_check_id(name) in require:
            raise build_preferences_error(
                f"{name}: the contract already has a requirement '{format_preference_check_id(name)}'."
            )
        if check := _resolve_check(name, entry, locked_plan):
            advisory, contexts = bool(entry.get("advisory")), _resolve_contexts(plan, name, entry)
            require[format_preference_check_id(name)] = Requirement(
                rule=check[0], params=check[1], advisory=advisory, contexts=contexts
            )
    return {**plan, "settings": plan["settings"] | ({_SETTINGS_KEY: entries} if entries else {}), "require": require}


def _read_locked_plan(lock_path: Path) -> Plan | None:
    try:
        return parse_lock(lock_path.read_bytes()).plan
    except (FileNotFoundError, BrokerError):
        return None


def _resolve_check(name: str, entry: Table, locked_plan: Plan) -> tuple[str, Table] | None:
    if get_approved_preferences(locked_plan).get(name) == entry:
        locked_requirement = locked_plan["require"].get(format_preference_check_id(name))
        return (locked_requirement["rule"], locked_requirement["params"]) if locked_requirement else None
    from broker.project.preferences.model import resolve_preference

    return resolve_preference(name, entry)


def _resolve_contexts(plan: Plan, name: str, entry: Table) -> list[str]:
    contexts = list_covered_contexts(plan)
    for axis, (key, defined_names) in enumerate((("states", plan["states"]), ("viewports", plan["viewports"]))):
        for scope_name in entry.get(key, ()):
            if scope_name not in defined_names:
                raise build_preferences_error(
                    f"{name}.{key}: the contract has no '{scope_name}'.{suggest_close_match(scope_name, defined_names)}"
                )
        contexts = [
            context for context in contexts if split_context_name(context)[axis] in entry.get(key, defined_names)
        ]
    if not contexts:
        raise build_preferences_error(f"{truncate(name)}: covers no context of the contract.")
    return contexts
