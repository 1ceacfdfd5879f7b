import re

from broker.page.analysis.clipping import MIN_VISIBLE_OPACITY, clip_to_region, get_render_layers
from broker.page.analysis.visibility import find_hidden_cause, get_character_visibility
from broker.page.facts.content import LoopingAnimations, OpenRequests, RemainsAfterScroll
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageWideRule, RuleResult
from broker.rules.content.loading_indicators import Indicator, find_indicators
from broker.rules.content.passages import HEADING_TAGS

_SHOWCASE_TITLE = re.compile(
    r"\b(?:spinners?|(?:pre)?loaders?|skeletons?|placeholders?|progress (?:bars?|indicators?)|indeterminate|animations?"
    r"|animated|loading (?:states?|indicators?|buttons?|icons?)|(?:with|buttons?) loading|style ?guide|storybook)\b"
    r"|^progress$",
    re.I,
)
_JOB_STATUS = re.compile(
    r"\b(?:running|in progress|building|deploying|queued|syncing|live"
    r"|recording|playing|listening|typing|waiting for)\b",
    re.I,
)
_MAX_STATUS_LENGTH = 80


class StuckLoading(PageWideRule):
    """No spinner, skeleton or "Loading…" remains on the settled page while no request is open.

    A `pending` mock, a stream and a socket count as open. It allows progress meters, decorative motion, the status
    icon of a running job, an indicator that scrolling to it resolves, and samples under a heading such as "Spinners".
    """

    def describe_requirement(self) -> str:
        return f"no loading indicator remains once every request has ended{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        indicators: list[Indicator] = []
        animations = yield from LoopingAnimations()
        pulsing_indexes = {animation.node for animation in animations if "opacity" in animation.properties}
        for indicator in find_indicators(page, animations):
            if (
                indicator.node in area
                and not any(_is_same_indicator(indicator, other) for other in indicators)
                and not _is_sample(page, indicator.node)
                and not _is_job_status(page, indicator)
                and (yield from _is_visible(page, indicator, pulsing_indexes))
            ):
                indicators.append(indicator)
        if indicators and (open_requests := (yield from OpenRequests())):
            return RuleResult(measured={"open_requests": open_requests})
        if distant := tuple(item.node.index for item in indicators if _may_resolve_on_scroll(page, item.node)):
            remains = dict(zip(distant, (yield from RemainsAfterScroll(distant)), strict=True))
            indicators = [item for item in indicators if remains.get(item.node.index, True)]
        findings = [
            Finding(f"{item.description} remains with no request open", item.node, measured={"is_text": bool(item.run)})
            for item in indicators
        ]
        return RuleResult(findings, indeterminate=area.get_unexamined_error())


def _is_same_indicator(indicator: Indicator, earlier: Indicator) -> bool:
    """Return whether the two are parts of one indicator, such as a spinner and its caption."""
    first, second = indicator.node, earlier.node
    return (
        first.contains_node(second)
        or second.contains_node(first)
        or (bool(earlier.run) and first.parent is second.parent)
    )


def _is_sample(page: Page, node: Node) -> bool:
    """Return whether the page's title or a heading or label above `node` says that it shows samples."""
    headings = page.get_derived(_list_headings)
    preceding = [heading for heading in headings if heading.end <= node.index]
    outline: list[Node] = []
    for heading in reversed(preceding):
        if not outline or heading.tag < outline[-1].tag:
            outline.append(heading)
    # A form's sample is named by the label of its group.
    outline += [
        child
        for ancestor in list(node.iter_ancestors())[1:4]
        for child in ancestor.children[:1]
        if child.tag in ("label", "legend")
    ]
    return any(map(_SHOWCASE_TITLE.search, (page.title, *map(page.get_subtree_text, outline))))


def _list_headings(page: Page) -> list[Node]:
    return [node for node in page.nodes if node.tag in HEADING_TAGS and node.box.area]


def _is_job_status(page: Page, indicator: Indicator) -> bool:
    """Return whether the indicator is an icon beside a status such as "Running", which no request ends."""
    if indicator.run or indicator.description != "a spinner":
        return False
    for ancestor in list(indicator.node.iter_ancestors())[:3]:
        if text := page.get_subtree_text(ancestor):
            is_one_line = ancestor.box.height <= 3 * max(indicator.node.box.height, 16)
            return is_one_line and len(text) <= _MAX_STATUS_LENGTH and _JOB_STATUS.search(text) is not None
    return False


def _is_visible(page: Page, indicator: Indicator, pulsing_indexes: set[int]) -> FactTask[bool]:
    node, layers = indicator.node, get_render_layers(page)
    if indicator.run:
        return any((yield from get_character_visibility(page, [indicator.run]))[indicator.run].visible)
    if layers[node].removed_by or node.style.visibility != "visible":
        return False
    if any(
        float(owner.style.opacity) < MIN_VISIBLE_OPACITY and owner.index not in pulsing_indexes
        for owner in node.iter_ancestors()
    ):
        return False
    # A running animation may be at a transparent or scaled-down frame, so only the still ancestors can hide it.
    still_node = next(owner for owner in node.iter_ancestors() if "animated" not in owner.extra or not owner.parent)
    if layers.find_concealing_style(still_node):
        return False
    if node.box.area and not clip_to_region(layers[node].box_clip, node.box).area:
        return False
    cause = yield from find_hidden_cause(page, node)
    return cause is None or cause.property != "z-index"


def _may_resolve_on_scroll(page: Page, node: Node) -> bool:
    is_in_scroller = get_render_layers(page)[node].box_clip.scroll_container is not None
    return (page.reacts_to_scroll and not page.viewport.contains_rect(node.box)) or is_in_scroller
