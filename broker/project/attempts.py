"""Evaluation attempts, and the baselines and repair budget that they update."""

from collections.abc import Sequence
from typing import cast

from broker.core.hashing import compute_digest
from broker.core.plan import LOADS_RULE, Plan
from broker.core.redaction import SecretRedactor, get_redactor
from broker.core.verdict.budget import RepairBudget, update_budget
from broker.core.verdict.readiness import (
    AttemptStatus,
)
from broker.core.verdict.results import ENVIRONMENT_REASONS, Result, get_check_key
from broker.page.redaction import redact_snapshot
from broker.project.contract.failed_additions import clear_failed_additions, record_failed_additions
from broker.project.contract.lock import ContractLock
from broker.project.project import Project
from broker.project.state import ProjectState, compute_check_fingerprint
from broker.project.storage.lockfile import read_lock, write_lock
from broker.project.storage.notes import (
    BASE_CHANGES,
    BASELINES,
    CONCURRENT_WRITES,
    REPAIR_BUDGET,
    Baseline,
)
from broker.project.storage.revision import get_file_hashes

_VERDICT_FIELDS = ("check", "state", "viewport", "outcome", "reason")


def start_attempt(project: Project, project_state: ProjectState, base_changes: Sequence[str] = ()) -> int:
    """Record a new attempt and return its id.

    `base_changes` stay unapproved until the next attempt, an approval or a change to the contract.
    """
    with project.journal.begin_transaction():
        project.journal.set_value(
            BASE_CHANGES, (compute_digest(project_state.declared_plan) if base_changes else "", base_changes)
        )
        return project.journal.start_attempt(project_state.identity)


def finish_attempt(
    project: Project, attempt_id: int, initial_state: ProjectState, results: list[Result], pages: dict[str, object]
) -> ProjectState:
    """Record `results` and the snapshots in `pages`, redacted, and return the project state after the attempt."""
    redactor = get_redactor()
    results = [_redact_result(redactor, result) for result in results]
    pages = {context: redact_snapshot(redactor.strict, snapshot) for context, snapshot in pages.items()}
    initial_hashes = get_file_hashes(project.journal)
    with project.journal.begin_transaction():
        _protect_contract(project, initial_state, results)
    final_state = project.read_state(initial_state.identity.observer)
    is_unchanged = final_state.revision == initial_state.revision
    revision = initial_state.revision.digest
    with project.journal.begin_transaction():
        is_latest = project.journal.finish_attempt(
            attempt_id, AttemptStatus.FINISHED if is_unchanged else AttemptStatus.OVERTAKEN, results
        )
        if is_unchanged:
            failed_checks = (get_check_key(result) for result in results if result["outcome"] == "fail")
            project.journal.record_failures(
                revision, (compute_check_fingerprint(initial_state, check) for check in failed_checks)
            )
        if not is_latest:
            return final_state
        changed = () if is_unchanged else initial_hashes.items() ^ get_file_hashes(project.journal).items()
        project.journal.set_value(
            CONCURRENT_WRITES, (final_state.revision.digest, sorted({path for path, _ in changed})[:3])
        )
        if is_unchanged:
            project.journal.store_observations(revision, pages)
            verdict = project.get_verdict(final_state)
            project.journal.set_value(REPAIR_BUDGET, list(update_budget(_read_budget(project), verdict)))
            if verdict.ready or (pages and not project.journal.get_value(BASELINES)):
                baselines = [
                    baseline for baseline in project.journal.get_value(BASELINES) if baseline["revision"] != revision
                ]
                new_baseline = Baseline(
                    revision=revision, files=get_file_hashes(project.journal), pages=compute_digest(pages)
                )
                project.journal.set_value(BASELINES, [*baselines[-1:], new_baseline])
    return final_state


def find_baseline(project: Project, project_state: ProjectState) -> Baseline | None:
    """Return the latest other revision that was ready, or else the first evaluated one, or None."""
    baselines = project.journal.get_value(BASELINES)
    return next(
        (baseline for baseline in reversed(baselines) if baseline["revision"] != project_state.revision.digest),
        None,
    )


def get_remaining_attempts(project: Project, plan: Plan) -> int:
    return max(0, int(plan["settings"]["repair"]["attempts"]) - _read_budget(project).spent)


def reset_repair_budget(project: Project) -> None:
    with project.journal.begin_transaction():
        project.journal.set_value(REPAIR_BUDGET, list(_read_budget(project).reset_attempts()))


def approve_plan(project: Project, plan: Plan) -> None:
    with project.journal.begin_transaction():
        write_lock(project.directory, project.journal, ContractLock(plan, reviewed=True))
        clear_failed_additions(project.directory)
        project.journal.clear_failures()
        project.journal.set_value(BASE_CHANGES, ("", []))
        reset_repair_budget(project)


def _redact_result(redactor: SecretRedactor, result: Result) -> Result:
    """Redact `result`, except the fields from which readiness is computed."""
    verdict_fields = {key: value for key, value in result.items() if key in _VERDICT_FIELDS}
    return cast(Result, redactor.redact_value(result) | verdict_fields)


def _protect_contract(project: Project, evaluated_state: ProjectState, results: list[Result]) -> None:
    """Write the first lock, or record the additions to the lock that failed in `results`."""
    lock, problems = read_lock(project.directory, project.journal)
    if lock is None and not problems and evaluated_state.declared_plan and _has_app_started(results):
        write_lock(project.directory, project.journal, ContractLock(evaluated_state.declared_plan, reviewed=False))
    # If the lock changed meanwhile, the owner has approved a newer contract than the evaluated one.
    elif lock and lock == evaluated_state.lock:
        failed_checks = (get_check_key(result) for result in results if result["outcome"] == "fail")
        record_failed_additions(project.directory, lock.plan, evaluated_state.require_plan(), failed_checks)


def _has_app_started(results: list[Result]) -> bool:
    return any(result["check"] == LOADS_RULE and result.get("reason") not in ENVIRONMENT_REASONS for result in results)


def _read_budget(project: Project) -> RepairBudget:
    return RepairBudget(*project.journal.get_value(REPAIR_BUDGET))
