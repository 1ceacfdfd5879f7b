"""Determine whether a control can be clicked. Used by steps and by the `reachable` rule."""

from typing import NamedTuple

from broker.page.analysis.clipping import Cause
from broker.page.analysis.locate import TargetMatch
from broker.page.facts.elements import ControlHitTest, HitTestPoint, HitTestResult, Roles
from broker.page.facts.page import Page
from broker.page.facts.request import FactTask


class Reachability(NamedTuple):
    hit_test: HitTestResult
    point: HitTestPoint | None
    """The clickable point nearest to the control's center."""
    obstacle: str = ""
    cause: Cause | None = None


def check_reachability(
    page: Page, target: TargetMatch, allow_horizontal_scroll: bool = False
) -> FactTask[Reachability]:
    (control,) = yield from Roles(nodes=(target.node.index,), at=page.at)
    hit_test = yield from ControlHitTest(target.visible_node.index, allow_horizontal_scroll, at=page.at)
    x, y = hit_test.box.center
    point = min(
        (candidate for candidate in hit_test.points if candidate.hits_control),
        key=lambda candidate: abs(candidate.x - x) + abs(candidate.y - y),
        default=None,
    )
    if control.disabled:
        return Reachability(hit_test, point, "is disabled", Cause(target.node, "disabled"))
    if control.inert:
        inert_root = next((node for node in target.node.iter_ancestors() if "inert" in node.attributes), target.node)
        return Reachability(hit_test, None, "is inert", Cause(inert_root, "inert"))
    if point or not hit_test.points:
        return Reachability(hit_test, point, "" if point else "cannot be scrolled into view")
    if covering_cause := find_covering_cause(page, hit_test):
        return Reachability(hit_test, None, f"is covered by {page.build_selector(covering_cause.node)}", covering_cause)
    return Reachability(hit_test, None, "takes no clicks", Cause(target.visible_node, "pointer-events"))


def find_covering_cause(page: Page, hit_test: HitTestResult) -> Cause | None:
    top_indexes = [
        point.top_node
        for point in hit_test.points
        if point.intersects_control and not point.hits_control and point.top_node is not None
    ]
    if not top_indexes:
        return None
    top_node = page.nodes[max(top_indexes, key=top_indexes.count)]
    return Cause(
        next((node for node in top_node.iter_ancestors() if node.style.position == "fixed"), top_node), "z-index"
    )
