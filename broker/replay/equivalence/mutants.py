"""Deliberately incorrect compactors. The equivalence check must detect every one."""

from collections.abc import Callable
from typing import Any

from broker.core.verdict.readiness import AttemptStatus, VerdictInput, compute_verdict
from broker.core.verdict.views import render_compact_view

Reply = dict[str, Any]
Compactor = Callable[[VerdictInput], Reply]


def _mutate_reply(transform: Callable[[Reply], Reply]) -> Compactor:
    """Return a compactor that applies `transform` to the reply."""
    return lambda verdict_input: transform(dict(render_compact_view(compute_verdict(verdict_input))))


def _mutate_input(transform: Callable[[VerdictInput], VerdictInput]) -> Compactor:
    """Return a compactor that applies `transform` to the verdict input."""
    return lambda verdict_input: dict(render_compact_view(compute_verdict(transform(verdict_input))))


def _drop_key(key: str) -> Compactor:
    return _mutate_reply(lambda reply: {name: value for name, value in reply.items() if name != key})


def _mutate_entries(key: str, transform: Callable[[list[Any]], list[Any]]) -> Compactor:
    return _mutate_reply(lambda reply: reply | {key: transform(reply.get(key, []))})


def _move_entries(source: str, target: str) -> Compactor:
    return _mutate_reply(lambda reply: reply | {target: reply.get(target, []) + reply.get(source, []), source: []})


def _mutate_attempt(transform: Callable[[Any, VerdictInput], Any]) -> Compactor:
    return _mutate_input(
        lambda verdict_input: verdict_input._replace(
            latest=verdict_input.latest and transform(verdict_input.latest, verdict_input)
        )
    )


def _ignore_identity(identity: str) -> Compactor:
    return _mutate_attempt(
        lambda attempt, verdict_input: attempt._replace(
            identity=attempt.identity._replace(**{identity: getattr(verdict_input.now, identity)})
        )
    )


def _treat_as_finished(status: AttemptStatus) -> Compactor:
    return _mutate_attempt(
        lambda attempt, _: attempt._replace(fate=AttemptStatus.FINISHED) if attempt.fate is status else attempt
    )


def _keep_first_results(attempt: Any, _: VerdictInput) -> Any:
    first_results = {
        (result["check"], result["state"], result["viewport"]): result for result in reversed(attempt.results)
    }
    return attempt._replace(results=list(first_results.values()))


def _drop_unexecuted_checks(verdict_input: VerdictInput) -> VerdictInput:
    executed_checks = (
        {(result["check"], f"{result['state']}@{result['viewport']}") for result in verdict_input.latest.results}
        if verdict_input.latest
        else ()
    )
    return verdict_input._replace(checks=[check for check in verdict_input.checks if check in executed_checks])


MUTANTS: dict[str, Compactor] = {
    "drops the failures": _drop_key("failed"),
    "drops the unknowns": _drop_key("unknown"),
    "drops staleness": _drop_key("stale"),
    "drops a missing approval": _drop_key("unapproved"),
    "drops a malformed contract": _drop_key("malformed"),
    "forgets the revision": _mutate_reply(lambda reply: reply | {"revision": ""}),
    "claims full coverage": _mutate_reply(lambda reply: reply | {"met": reply["of"]}),
    "counts only what was met": _mutate_reply(lambda reply: reply | {"of": reply["met"]}),
    "cuts the failures to two": _mutate_entries("failed", lambda entries: entries[:2]),
    "cuts the unknowns to two": _mutate_entries("unknown", lambda entries: entries[:2]),
    "cuts a failure's contexts to two": _mutate_entries(
        "failed", lambda entries: [entry | {"in": entry["in"][:2]} for entry in entries]
    ),
    "keeps an unknown's first context": _mutate_entries(
        "unknown", lambda entries: [entry | {"in": entry["in"][:1]} if "in" in entry else entry for entry in entries]
    ),
    "drops failures with a shared cause": _mutate_entries(
        "failed", lambda entries: [entry for entry in entries if "as" not in entry]
    ),
    "drops flaky unknowns": _mutate_entries(
        "unknown", lambda entries: [entry for entry in entries if entry.get("reason") != "flaky"]
    ),
    "drops unknowns beside a failure": _mutate_reply(
        lambda reply: reply | {"unknown": []} if "failed" in reply else reply
    ),
    "drops failures while unapproved": _mutate_reply(
        lambda reply: reply | {"failed": []} if "unapproved" in reply else reply
    ),
    "calls unknowns failures": _move_entries("unknown", "failed"),
    "calls failures advice": _move_entries("failed", "advisory"),
    "calls advice failures": _move_entries("advisory", "failed"),
    "ignores the revision's identity": _ignore_identity("revision"),
    "ignores the contract's identity": _ignore_identity("contract"),
    "ignores the observer's identity": _ignore_identity("observer"),
    "ignores the context's identity": _ignore_identity("context"),
    "trusts an unfinished attempt": _treat_as_finished(AttemptStatus.STARTED),
    "trusts a run that an edit overtook": _treat_as_finished(AttemptStatus.OVERTAKEN),
    "keeps the first of two results": _mutate_attempt(_keep_first_results),
    "skips checks that never ran": _mutate_input(_drop_unexecuted_checks),
    "forgets earlier failures": _mutate_input(lambda verdict_input: verdict_input._replace(failed_before=frozenset())),
    "forgets what is advisory": _mutate_input(lambda verdict_input: verdict_input._replace(advisory=frozenset())),
}
