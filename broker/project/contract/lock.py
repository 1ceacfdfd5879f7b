"""`broker.lock`: the plan as it was first evaluated or last approved."""

from typing import Any, NamedTuple

import orjson

from broker.core.hashing import compute_digest
from broker.core.plan import Plan, list_covered_contexts, split_context_name
from broker.core.text import truncate
from broker.errors import BrokerError, check_format_version

LOCK_VERSION = 2
"""Version 2 adds `bases`. A lock without it is written as version 1, which earlier releases read."""
_REQUIREMENT_FIELD_TYPES: dict[str, type] = {"rule": str, "params": dict, "advisory": bool, "contexts": list}
_STATE_FIELD_TYPES: dict[str, type] = {"path": str, "steps": list, "mock": list}
_BASE_FIELD_TYPES: dict[str, type] = {"steps": list, "mock": list}


class DamagedLockError(BrokerError):
    def __init__(self, problem: str) -> None:
        super().__init__("damaged_lock", f"broker.lock {problem}")


class ContractLock(NamedTuple):
    plan: Plan
    reviewed: bool


def dump_lock(lock: ContractLock) -> bytes:
    stored = {"version": LOCK_VERSION if "bases" in lock.plan else 1, "reviewed": lock.reviewed, "contract": lock.plan}
    return orjson.dumps(stored, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def parse_lock(content: bytes, validate_values: bool = False) -> ContractLock:
    """Parse `content` as a lock. Raise `DamagedLockError` if it is invalid.

    `validate_values` also validates every value, which imports pydantic and triples the run time of `status`.
    """
    if b"\n<<<<<<<" in b"\n" + content:
        raise DamagedLockError("has merge conflict markers")
    try:
        stored = orjson.loads(content.decode("utf-8-sig"))
        check_format_version("broker.lock", stored["version"], LOCK_VERSION)
        _validate_structure(stored["contract"])
        lock = ContractLock(stored["contract"], stored["reviewed"] is True)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedLockError("is damaged") from error
    if validate_values:
        from broker.project.contract.lock_validation import validate_locked_plan

        try:
            validate_locked_plan(lock.plan)
        except ValueError as error:
            raise DamagedLockError(f"is damaged ({truncate(str(error), 200).removesuffix('.')})") from error
    return lock


def _validate_structure(plan: Plan) -> None:
    settings, bases = plan["settings"], plan.get("bases", {})
    contexts = [split_context_name(name) for name in list_covered_contexts(plan)]
    expected_types: list[tuple[Any, dict[str, type]]] = [
        (settings, dict.fromkeys(["app", "repair", *settings], dict)),
        *((entry, {}) for entry in settings.get("preferences", {}).values()),
        *((requirement, _REQUIREMENT_FIELD_TYPES) for requirement in plan["require"].values()),
        *((state, _STATE_FIELD_TYPES) for state in plan["states"].values()),
        *((plan["viewports"][viewport], {}) for _, viewport in contexts),
        *((plan["states"][state], {}) for state, _ in contexts),
        *((base, _BASE_FIELD_TYPES) for base in bases.values()),
        *((bases[table["base"]], {}) for table in (*plan["states"].values(), *bases.values()) if "base" in table),
    ]
    for table, types in expected_types:
        if not isinstance(table, dict) or not all(
            isinstance(table[key], field_type) for key, field_type in types.items()
        ):
            raise ValueError("a table or field in 'contract' has the wrong type")
    if any(compute_digest(base) != digest for digest, base in bases.items()):
        raise ValueError("a key of 'bases' is not the digest of its value")
    if not plan["require"] or not all(requirement["contexts"] for requirement in plan["require"].values()):
        raise ValueError("'require' is empty, or a requirement has no contexts")
