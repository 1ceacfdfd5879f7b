from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import Cause, clip_to_region, get_render_layers
from broker.page.analysis.locate import TargetNotFoundError, resolve_visibility
from broker.page.analysis.pointer_targets import format_control_name
from broker.page.analysis.visibility import describe_hidden_cause
from broker.page.facts.keyboard import MAX_TAB_STOP_COUNT, TabStop, TabTraversal, TabTraversalResult
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageArea, PageWideRule, RuleResult


class FocusVisible(PageWideRule):
    """Tab reaches the target (default: every tab stop) and a person sees a change, whatever its style.

    A text field's caret counts. The previous control losing its ring, or an animation nearby, does not.
    """

    def describe_requirement(self) -> str:
        return f"keyboard focus is visible{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self._resolve_area_with_skip_links(page)
        traversal = yield from TabTraversal(tuple(root.index for root in area.roots) if self.target else None)
        stops: list[TabStop] = []
        findings = []
        for root in area.roots:
            reached_stops = _find_tab_stops(page, traversal, root)
            stops += [
                stop
                for stop in reached_stops
                if not any(excluded_node.contains_node(page.nodes[stop.node]) for excluded_node in area.excluded)
            ]
            if self.target and not reached_stops and not traversal.endless and root in area:
                hidden_cause = yield from _find_concealment_cause(page, root)
                message = f"Tab never reaches {self.target}" + (
                    f": {describe_hidden_cause(page, hidden_cause)}" if hidden_cause else ""
                )
                findings.append(Finding(message, root, hidden_cause or Cause(root, "tabindex")))
        stops = list({id(stop): stop for stop in stops}.values())
        first_node_by_style: dict[tuple[str, ...], Node] = {}
        for stop in stops:
            if not stop.has_visible_focus:
                findings.append((yield from _build_indicator_finding(page, stop, first_node_by_style)))
        return RuleResult(
            findings, len(stops), self._get_traversal_error(page, traversal) or area.get_unexamined_error()
        )

    def _resolve_area_with_skip_links(self, page: Page) -> FactTask[PageArea]:
        """Resolve the area, accepting a hidden target because it may become visible on focus."""
        try:
            return (yield from self.resolve_area(page))
        except TargetNotFoundError as error:
            if error.node is None or get_render_layers(page)[error.node].removed_by:
                raise
            return PageArea(page, [error.node], [])

    def _get_traversal_error(self, page: Page, traversal: TabTraversalResult) -> IndeterminateError | None:
        if traversal.endless:
            return IndeterminateError(
                UnknownReason.TOO_LARGE, f"the page has more than {MAX_TAB_STOP_COUNT:,} tab stops, which is the limit"
            )
        if traversal.trap and not traversal.modal and self.target is None:
            return IndeterminateError(
                UnknownReason.NOT_EXAMINED,
                (f"Tab cannot move focus past {page.build_selector(page.nodes[traversal.trap[0]])}"),
            )
        return None


def _find_tab_stops(page: Page, traversal: TabTraversalResult, root: Node) -> list[TabStop]:
    """Return the tab stops inside or labeled by `root`, or else those of the link or button that contains it."""
    inner_stops = [
        stop
        for stop in traversal.stops
        if any(root.contains_node(page.nodes[index]) for index in (stop.node, *stop.labels))
    ]
    if inner_stops or root.tag in ("a", "button", "input", "select", "textarea") or "tabindex" in root.attributes:
        return inner_stops
    for node in root.iter_ancestors():
        enclosing_stops = [stop for stop in traversal.stops if node.index in (stop.node, *stop.labels)]
        if enclosing_stops and (node.tag in ("a", "button", "summary", "label") or "role" in node.attributes):
            return enclosing_stops
    return []


def _find_concealment_cause(page: Page, node: Node) -> FactTask[Cause | None]:
    layers = get_render_layers(page)
    if layers.find_concealing_style(node) or not clip_to_region(layers[node].box_clip, node.box).area:
        return (yield from resolve_visibility(page, node)).hidden_cause
    return None


def _build_indicator_finding(
    page: Page, stop: TabStop, first_node_by_style: dict[tuple[str, ...], Node]
) -> FactTask[Finding]:
    node = page.nodes[stop.node]
    name = format_control_name(page, node)
    if stop.is_blurred_by_script:
        return Finding(f"a script takes focus off {name} at once", node, Cause(node, "onfocus"))
    if not stop.on_screen and (hidden_cause := (yield from _find_concealment_cause(page, node))):
        return Finding(
            f"Tab stops on {name}, which is not seen: {describe_hidden_cause(page, hidden_cause)}", node, hidden_cause
        )
    style_key = (node.tag, stop.outline, *node.attributes.get("class", "").split()[:1])
    message = f"the focus outline of {name} cannot be seen" if stop.outline else f"{name} looks the same with focus"
    cause = Cause(first_node_by_style.setdefault(style_key, node), "outline")
    return Finding(message, node, cause, {"outline": stop.outline or "none"})
