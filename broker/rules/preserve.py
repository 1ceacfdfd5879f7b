from typing import Any

from broker.page.diff.capture import capture_design_snapshot
from broker.page.diff.comparison import ExpectedRegions, compare_design_snapshots
from broker.page.diff.element_changes import DesignChange, compute_shift
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignElement, DesignSnapshot
from broker.page.diff.summary import summarize_changes
from broker.page.facts.appearance import ApprovedDesign
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageWideRule, RowScope, RuleResult

_POSITIONING_PROPERTIES = (
    "margin",
    "position",
    "top",
    "right",
    "bottom",
    "left",
    "float",
    "order",
    "align-self",
    "translate",
)


class Preserve(PageWideRule):
    """The target, or else the page, still looks as it did in the approved design, focus and hover styles included.

    A target may move as a whole; how far is measured.
    """

    @property
    def row_scope(self) -> RowScope:
        return RowScope.NONE

    def describe_requirement(self) -> str:
        return f"{'each ' if self.each else ''}{self.target or 'the page'} looks as in the approved design"

    def check_page(self) -> FactTask[RuleResult]:
        approved = DesignSnapshot.from_dict((yield from ApprovedDesign()))
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        matching = ElementMatching(approved, (yield from capture_design_snapshot()))
        element_by_node = {page.nodes[element.node]: element for element in matching.after.parts}
        excluded_elements = {
            element for target_text in self.except_ or () for element in matching.find_old_elements(target_text)
        }
        masked = matching.get_region(
            excluded_elements, {element_by_node[node] for node in area.excluded if node in element_by_node}
        )
        roots = [element_by_node[node] for node in area.roots if node in element_by_node]
        # With `each`, a match that has been removed is no longer in `roots`.
        removed_elements = (
            matching.find_old_elements(self.target) - matching.new_by_old.keys() if self.target and self.each else set()
        )
        roots_by_shift: dict[tuple[int, int], set[DesignElement]] = {}
        for root in roots:
            roots_by_shift.setdefault(compute_shift(matching.old_by_new.get(root, root).box, root.box), set()).add(root)
        findings = []
        measured: dict[str, Any] = {"moved_px": max((abs(px) for shift in roots_by_shift for px in shift), default=0)}
        for shift, shifted_roots in roots_by_shift.items():
            comparison = compare_design_snapshots(matching, ExpectedRegions(masked), shift)
            region = matching.get_region(removed_elements, shifted_roots)
            comparison.changes = [
                change for change in comparison.changes if _is_relevant_change(change, region, shifted_roots)
            ]
            for message, change in summarize_changes(comparison):
                findings.append(Finding(message, page.nodes[change.after.node] if change.after else None))
            if comparison.caveat:
                measured["caveat"] = comparison.caveat
        return RuleResult(findings, len(area.roots), area.get_unexamined_error(), measured)


def _is_relevant_change(change: DesignChange, region: set[DesignElement], roots: set[DesignElement]) -> bool:
    """Return whether `change` is in `region` and must be reported.

    Ignores the positioning of `roots`, and shifts caused by an excluded element or by another machine's fonts.
    """
    is_root_repositioned = change.kind == "layout" and change.after in roots and not _has_internal_layout_change(change)
    return change.is_in_region(region) and not change.expected and not is_root_repositioned


def _has_internal_layout_change(change: DesignChange) -> bool:
    old_layout, new_layout = (
        {name: value for name, value in element.layout.items() if not name.startswith(_POSITIONING_PROPERTIES)}
        for element in (change.before or change.element, change.element)
    )
    return old_layout != new_layout
