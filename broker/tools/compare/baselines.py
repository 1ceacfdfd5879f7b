"""Comparison baselines: the approved design, or a previously evaluated revision."""

from typing import NamedTuple

from broker.core.hashing import SHORT_DIGEST_LENGTH
from broker.core.plan import Context, Plan, Requirement
from broker.core.text import truncate
from broker.core.verdict.results import Result, UnknownReason, get_check_key
from broker.errors import BrokerError
from broker.page.diff.capture import build_design_snapshot
from broker.page.diff.snapshot import DesignSnapshot
from broker.page.facts.page import Page
from broker.page.facts.request import IndeterminateError
from broker.project.design_store import has_design, read_design
from broker.project.project import Project

_MIN_PREFIX_LENGTH = 4


class ComparisonBaseline(NamedTuple):
    project: Project
    revision: str | None
    """None for the approved design."""

    @property
    def name(self) -> str:
        return self.revision[:SHORT_DIGEST_LENGTH] if self.revision else "design"

    def load_design_snapshot(self, context: Context) -> DesignSnapshot:
        """Return the baseline's snapshot for `context`. Raise `IndeterminateError` if there is none."""
        if self.revision is None:
            return read_design(self.project.directory, context)
        journal = self.project.journal
        if stored_snapshot := journal.get_observation(self.revision, _get_snapshot_key(context.name)):
            design_snapshot = DesignSnapshot.from_dict(stored_snapshot)
        elif snapshot := journal.get_observation(self.revision, context.name):
            design_snapshot = build_design_snapshot(Page(snapshot))
        else:
            raise IndeterminateError(UnknownReason.NOT_RUN, f"revision {self.name} was not observed in {context.name}")
        design_snapshot.revision = self.revision
        return design_snapshot


def select_baseline(project: Project, current_revision: str, against: str | None) -> ComparisonBaseline | None:
    """Return the baseline that `against` selects, or None if there is no default or previous baseline."""
    if against == "design" or (against is None and has_design(project.directory)):
        return ComparisonBaseline(project, None)
    stored_revisions = project.journal.list_observed_revisions()
    if against in (None, "previous"):
        return next(
            (ComparisonBaseline(project, revision) for revision in stored_revisions if revision != current_revision),
            None,
        )
    assert against is not None
    matching_revisions = [
        revision for revision in stored_revisions if revision.startswith(against) and len(against) >= _MIN_PREFIX_LENGTH
    ]
    if len(matching_revisions) != 1:
        revision_list = "".join(f", {revision[:SHORT_DIGEST_LENGTH]}" for revision in stored_revisions)
        message = f"against: '{truncate(against)}' is not an image path or one of design, previous{revision_list}."
        raise BrokerError("bad_arguments", message)
    return ComparisonBaseline(project, matching_revisions[0])


def store_design_snapshots(project: Project, revision: str, design_snapshots: dict[str, DesignSnapshot]) -> None:
    """Store `design_snapshots` so that later comparisons have pixels. An evaluation stores only page snapshots."""
    with project.journal.begin_transaction():
        if revision in project.journal.list_observed_revisions():
            project.journal.store_observations(
                revision,
                {
                    _get_snapshot_key(name): design_snapshot.to_dict()
                    for name, design_snapshot in design_snapshots.items()
                },
            )


def get_failures_by_revision(project: Project, plan: Plan) -> dict[tuple[str, str], list[tuple[Requirement, Result]]]:
    """Return the failed checks of each revision's latest evaluation, keyed by `(revision, context name)`."""
    failed_checks: dict[tuple[str, str], list[tuple[Requirement, Result]]] = {}
    latest_attempts = {
        attempt.identity.revision: attempt for attempt in reversed(project.journal.list_attempts()) if attempt.results
    }
    for revision, attempt in latest_attempts.items():
        for result in attempt.results:
            name, context = get_check_key(result)
            if result["outcome"] == "fail" and name in plan["require"]:
                failed_checks.setdefault((revision, context), []).append((plan["require"][name], result))
    return failed_checks


def _get_snapshot_key(context_name: str) -> str:
    return f"look of {context_name}"
