"""Two independent readers that derive a decision from reply bytes, without `ready` or `state`."""

from typing import Any

import orjson

from broker.replay.equivalence.space import ReadinessDecision


def serialize_without_state(reply: Any) -> bytes:
    return orjson.dumps({key: value for key, value in reply.items() if key not in ("ready", "state")})


def decide_from_compact(line: bytes) -> ReadinessDecision:
    """Derive the decision from the `failed` and `unknown` lists and the `met` count."""
    reply = orjson.loads(line)
    failed, unknown = _expand_checks(reply.get("failed", [])), _expand_checks(reply.get("unknown", []))
    conditions = {
        "malformed": "malformed" in reply,
        "unapproved": "unapproved" in reply,
        "stale": "stale" in reply,
        "failing": bool(failed),
        "incomplete": not 0 < reply["of"] == reply["met"],
        "ready": True,
    }
    return ReadinessDecision(
        next(state for state, is_met in conditions.items() if is_met), reply["revision"], failed, unknown
    )


def _expand_checks(entries: list[dict[str, Any]]) -> frozenset[tuple[str, str]]:
    contexts = {entry["check"]: entry["in"] for entry in entries if "in" in entry}
    return frozenset(
        (entry["check"], context) for entry in entries for context in entry.get("in", contexts.get(entry.get("as"), ()))
    )


def decide_from_full(line: bytes) -> ReadinessDecision:
    """Derive the decision from per-check results and identities, ignoring the compact summary fields."""
    reply = orjson.loads(line)
    by_outcome: dict[str, set[tuple[str, str]]] = {"fail": set(), "unknown": set()}
    required = [result for result in reply["results"] if not result.get("advisory")]
    for result in required:
        by_outcome.setdefault(result["outcome"], set()).add(
            (result["check"], f"{result['state']}@{result['viewport']}")
        )
    current_identity = reply["identity"]
    attempt_identity = reply.get("attempt", current_identity)
    state = "ready"
    if by_outcome["unknown"] or not required:
        state = "incomplete"
    if by_outcome["fail"]:
        state = "failing"
    if attempt_identity.get("fate") == "overtaken" or any(
        attempt_identity[name] != current_identity[name] for name in current_identity
    ):
        state = "stale"
    for contract_state in ("unapproved", "malformed"):
        if reply.get(contract_state):
            state = contract_state
    return ReadinessDecision(
        state, current_identity["revision"][:12], frozenset(by_outcome["fail"]), frozenset(by_outcome["unknown"])
    )
