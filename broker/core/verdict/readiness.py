"""ready = well-formed ∧ current ∧ complete ∧ every required check passes."""

from collections.abc import Mapping, Sequence, Set
from enum import StrEnum
from typing import NamedTuple

from broker.core.verdict.results import CheckKey, Result, UnknownReason, create_unknown_result, get_check_key


class VerdictState(StrEnum):
    MALFORMED = "malformed"
    UNAPPROVED = "unapproved"
    STALE = "stale"
    FAILING = "failing"
    INCOMPLETE = "incomplete"
    READY = "ready"


class AttemptStatus(StrEnum):
    STARTED = "started"
    """The attempt is running, or its process exited before recording results."""
    FINISHED = "finished"
    OVERTAKEN = "overtaken"
    """A source file was edited during the attempt."""


class EvidenceIdentity(NamedTuple):
    revision: str
    contract: str
    observer: str
    context: str


class Attempt(NamedTuple):
    identity: EvidenceIdentity
    fate: AttemptStatus
    results: Sequence[Result] = ()


class VerdictInput(NamedTuple):
    """All inputs of `compute_verdict`."""

    now: EvidenceIdentity
    checks: Sequence[CheckKey]
    advisory: Set[str]
    """Ids of the requirements that never block readiness."""
    latest: Attempt | None
    failed_before: Set[CheckKey] = frozenset()
    """Checks that previously failed with the same revision and check fingerprint."""
    malformed: str = ""
    unapproved: Sequence[str] = ()


class Verdict(NamedTuple):
    state: VerdictState
    inputs: VerdictInput
    stale: Sequence[str]
    """Names of the `EvidenceIdentity` fields that differ from the latest attempt's."""
    results: Sequence[Result]
    """One result per check, or empty if there is no current attempt."""

    @property
    def ready(self) -> bool:
        return self.state is VerdictState.READY


def compute_verdict(inputs: VerdictInput) -> Verdict:
    stale = _find_stale_fields(inputs)
    results = [] if inputs.latest is None or stale else _resolve_results(inputs, inputs.latest)
    required_outcomes = {result["outcome"] for result in results if result["check"] not in inputs.advisory}
    conditions: Mapping[VerdictState, object] = {
        VerdictState.MALFORMED: inputs.malformed,
        VerdictState.UNAPPROVED: inputs.unapproved,
        VerdictState.STALE: stale,
        VerdictState.FAILING: "fail" in required_outcomes,
        VerdictState.INCOMPLETE: "unknown" in required_outcomes or not required_outcomes,
    }
    state = next((state for state, applies in conditions.items() if applies), VerdictState.READY)
    return Verdict(state, inputs, stale, results)


def _find_stale_fields(inputs: VerdictInput) -> list[str]:
    if inputs.latest is None:
        return []
    attempt_identity = inputs.latest.identity
    if inputs.latest.fate is AttemptStatus.OVERTAKEN:
        attempt_identity = attempt_identity._replace(revision="overtaken")
    return [
        name
        for name, old, new in zip(EvidenceIdentity._fields, attempt_identity, inputs.now, strict=True)
        if old != new
    ]


def _resolve_results(inputs: VerdictInput, attempt: Attempt) -> list[Result]:
    if attempt.fate is AttemptStatus.STARTED:
        return [create_unknown_result(check, UnknownReason.INTERRUPTED) for check in inputs.checks]
    results_by_check: dict[CheckKey, list[Result]] = {}
    for result in attempt.results:
        results_by_check.setdefault(get_check_key(result), []).append(result)
    return [
        _resolve_check_result(check, results_by_check.get(check, []), inputs.failed_before) for check in inputs.checks
    ]


def _resolve_check_result(check: CheckKey, results: list[Result], failed_before: Set[CheckKey]) -> Result:
    if not results:
        return create_unknown_result(check, UnknownReason.NOT_RUN)
    if failure := next((result for result in results if result["outcome"] == "fail"), None):
        return failure
    if len(results) > 1:
        return create_unknown_result(check, UnknownReason.DUPLICATED)
    if results[0]["outcome"] != "unknown" and check in failed_before:
        return create_unknown_result(
            check, UnknownReason.FLAKY, "failed before on these same files; retrying is no repair"
        )
    return results[0]
