"""Measure, for the receipt, how far the evaluated pages differ from the approved design. Needs no browser."""

from typing import NotRequired

from typing_extensions import TypedDict

from broker.core.plan import get_context, list_covered_contexts
from broker.page.diff.capture import build_design_snapshot
from broker.page.diff.comparison import ExpectedRegions, compare_design_snapshots
from broker.page.diff.matching import ElementMatching
from broker.page.diff.summary import summarize_changes
from broker.page.facts.page import Page
from broker.page.facts.request import IndeterminateError
from broker.project.design_store import read_design
from broker.project.project import Project
from broker.project.state import ProjectState


class DesignDrift(TypedDict):
    """Drift in the snapshot's text, colors and boxes. `compare` also checks borders, fonts, pseudo-states and
    pixels.
    """

    changed: int
    """The number of changed elements in the context that has the most."""
    of: int
    moved_px: int
    """The largest shift of any element in any context."""
    first: NotRequired[str]
    """The most severe change."""


def measure_design_drift(project: Project, project_state: ProjectState) -> DesignDrift | None:
    """Return the drift, or None if no context has both an approved design and an evaluation of this revision."""
    plan, drifts = project_state.require_plan(), []
    for name in list_covered_contexts(plan) if "design" in plan["settings"] else ():
        snapshot = project.journal.get_observation(project_state.revision.digest, name)
        try:
            approved = read_design(project.directory, get_context(plan, name))
        except IndeterminateError:
            continue
        if snapshot:
            matching = ElementMatching(approved, build_design_snapshot(Page(snapshot)))
            comparison = compare_design_snapshots(matching, ExpectedRegions())
            drift = DesignDrift(
                changed=len({change.element for change in comparison.changes if change.kind != "broken"}),
                of=max(
                    sum(map(matching.is_visible, design_snapshot.parts))
                    for design_snapshot in (matching.before, matching.after)
                ),
                moved_px=max((abs(px) for change in comparison.changes for px in change.shift), default=0),
            )
            if lines := summarize_changes(comparison):
                drift["first"] = f"{name}: {lines[0].text}"
            drifts.append(drift)
    if not drifts:
        return None
    max_drift = max(drifts, key=lambda drift: drift["changed"])
    max_drift["moved_px"] = max(drift["moved_px"] for drift in drifts)
    return max_drift
