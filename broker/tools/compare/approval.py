"""Capture the current pages and approve them as the design."""

from collections.abc import Iterator

from broker.core.plan import Context, Plan, get_context, list_covered_contexts
from broker.errors import BrokerError
from broker.page.diff.capture import capture_design_snapshot
from broker.page.diff.comparison import ExpectedRegions, compare_design_snapshots
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignSnapshot
from broker.page.diff.summary import summarize_changes
from broker.page.facts.request import IndeterminateError
from broker.project.attempts import approve_plan
from broker.project.design_store import read_design, write_design
from broker.project.project import Project
from broker.project.state import ProjectState
from broker.session.parallel import run_in_contexts
from broker.session.session import Session

DesignSnapshots = list[tuple[Context, DesignSnapshot]]
_MAX_LINE_COUNT = 8


async def capture_proposed_design(session: Session, project_state: ProjectState, plan: Plan) -> DesignSnapshots:
    project_state = project_state._replace(plan=plan, revision=session.project.get_revision(plan))
    contexts = [get_context(plan, name) for name in list_covered_contexts(plan)]
    try:
        design_snapshots = await run_in_contexts(session, project_state, contexts, lambda _: capture_design_snapshot())
    except IndeterminateError as error:
        raise error.to_broker_error() from error
    design = []
    for context in contexts:
        design_snapshot = design_snapshots[context.name]
        if isinstance(design_snapshot, IndeterminateError):
            raise IndeterminateError(
                design_snapshot.reason, f"{context.name}: {design_snapshot.message}. Nothing was approved."
            ).to_broker_error()
        design_snapshot.revision = project_state.revision.digest
        design.append((context, design_snapshot))
    return design


def describe_design_changes(project: Project, design: DesignSnapshots) -> Iterator[str]:
    """Yield lines that describe how `design` differs from the approved design."""
    for context, design_snapshot in design:
        try:
            lines = summarize_changes(
                compare_design_snapshots(
                    ElementMatching(read_design(project.directory, context), design_snapshot), ExpectedRegions()
                )
            )
        except (IndeterminateError, BrokerError):
            yield f"{context.name}: its present look becomes the design"
            continue
        yield from (f"{context.name}: {line.text}" for line in lines[:_MAX_LINE_COUNT])
        if lines[_MAX_LINE_COUNT:]:
            yield f"{context.name}: and {len(lines) - _MAX_LINE_COUNT} more changes"
        if not lines:
            yield f"{context.name}: looks as it did"


def approve_design(session: Session, plan: Plan, design: DesignSnapshots) -> None:
    """Write the design files, then the lock. The project is unapproved until the lock has their hash."""
    project = session.project

    def get_unchanged_plan() -> Plan:
        current_plan = session.read_project_state().declared_plan
        if current_plan is None or _strip_design_settings(current_plan) != _strip_design_settings(plan):
            raise BrokerError("changed", "The contract changed during approval. Approve again.")
        return current_plan

    with project.journal.begin_transaction():
        if project.get_revision(get_unchanged_plan()).digest != design[0][1].revision:
            raise BrokerError("changed", "A file changed while the pages were being captured. Nothing was approved.")
        write_design(project.directory, design)
        approve_plan(project, get_unchanged_plan())


def _strip_design_settings(plan: Plan) -> Plan:
    return {**plan, "settings": {name: table for name, table in plan["settings"].items() if name != "design"}}
