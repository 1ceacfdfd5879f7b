"""Answers that a person gives for checks that the broker cannot decide."""

from broker.core.hashing import compute_digest
from broker.core.verdict.readiness import (
    Attempt,
)
from broker.core.verdict.results import Result, UnknownReason, create_result, get_check_key
from broker.project.state import ProjectState
from broker.project.storage.journal import Journal
from broker.project.storage.notes import (
    ATTESTATIONS,
    Attestation,
)


def record_attestation(
    journal: Journal, project_state: ProjectState, name: str, *, holds: bool, by: str, note: str
) -> None:
    """Record a manual attestation of requirement `name`, valid for the current revision only."""
    with journal.begin_transaction():
        attestations = _read_attestations(journal, project_state)
        attestations[compute_digest([name, project_state.require_plan()["require"][name]])] = {
            "holds": holds,
            "by": by,
            "note": note,
        }
        journal.set_value(ATTESTATIONS, {project_state.identity.revision: attestations})


def apply_attestations(journal: Journal, attempt: Attempt, project_state: ProjectState) -> Attempt:
    attestations = _read_attestations(journal, project_state)
    if not attestations:
        return attempt
    required = project_state.require_plan()["require"]
    by_name = {name: attestations.get(compute_digest([name, requirement])) for name, requirement in required.items()}
    results = [_apply_attestation(result, by_name.get(result["check"])) for result in attempt.results]
    return attempt._replace(results=results)


def _read_attestations(journal: Journal, project_state: ProjectState) -> dict[str, Attestation]:
    return dict(journal.get_value(ATTESTATIONS).get(project_state.identity.revision, {}))


def _apply_attestation(result: Result, attestation: Attestation | None) -> Result:
    if attestation is None or result.get("reason") not in (
        UnknownReason.NOT_TESTED,
        UnknownReason.JUDGE_UNSURE,
        UnknownReason.NO_JUDGEMENT,
    ):
        return result
    attested = create_result(get_check_key(result), "pass" if attestation["holds"] else "fail")
    attested["measured"] = {"attested_by": attestation["by"], "note": attestation["note"]}
    if not attestation["holds"]:
        attested["why"] = f"rejected by {attestation['by']}: {attestation['note']}".removesuffix(": ")
    return attested
