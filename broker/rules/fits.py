from collections.abc import Iterator

from broker.page.analysis.clipping import (
    MIN_CLIP_SIZE_PX,
    SCROLLABLE_OVERFLOW_VALUES,
    Cause,
    ClipRegion,
    find_clipping_cause,
    get_render_layers,
    has_ellipsis,
)
from broker.page.analysis.image_replacement import find_image_replaced_runs
from broker.page.analysis.overflow import find_overflow_cause, measure_horizontal_overflow
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.analysis.visible_text import HIDDEN_CHARACTER_MARKER
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, PageWideRule, RuleResult
from broker.rules.sliders import get_ancestors_within, is_in_slider

_TOLERANCE_PX = 1.5
_MAX_TOGGLE_SWITCH_WIDTH_PX = 100
_OFFSCREEN_DISTANCE_PX = 900
_MIN_USABLE_WIDTH_PX = 24


class Fits(PageWideRule):
    """A person cannot scroll the page sideways, and no meaningful content is cut off at the side.

    Closed drawers, inner scrollers, sliders, an ellipsis, skip links, text that an image replaces and decoration that
    bleeds off are allowed.
    """

    def describe_requirement(self) -> str:
        return f"nothing overflows sideways{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        assert page.root.scrolling
        scrollport, content, overflow_x, _ = page.root.scrolling
        findings = (
            list(_iter_overflow_findings(page, area, scrollport, content))
            if overflow_x in SCROLLABLE_OVERFLOW_VALUES
            else []
        )
        clipping_findings = list(_iter_clipping_findings(page, area))
        clipped_nodes = {finding.node for finding in clipping_findings}
        replaced_runs = yield from find_image_replaced_runs(
            page, [run for run in page.runs if run.node in clipped_nodes]
        )
        replaced_nodes = {run.node for run in replaced_runs}
        findings += [finding for finding in clipping_findings if finding.node not in replaced_nodes]
        measured = {"viewport_width": round(scrollport.width), "page_width": round(content.width)}
        return RuleResult(findings, len(page.nodes), area.get_unexamined_error(), measured)


def _iter_overflow_findings(page: Page, area: PageArea, scrollport: Rect, content: Rect) -> Iterator[Finding]:
    overflow_px = content.width - scrollport.width
    if overflow_px <= _TOLERANCE_PX:
        return
    layers = get_render_layers(page)
    boxes = [(node, node.box, layers[node].box_clip) for node in page.nodes if not layers[node].removed_by]
    boxes += [(run.node, get_bounding_rect(run.lines), layers[run.node].flow_clip) for run in page.runs]
    overflows = [
        (measure_horizontal_overflow(visible_rect, scrollport), node)
        for node, box, clip_region in boxes
        if not (clip_region.is_fixed or clip_region.scroll_container)
        and (visible_rect := box.intersect_rect(clip_region.rect)).width
    ]
    overflowing_nodes = [
        node for px, node in sorted(overflows, key=lambda overflow: -overflow[0]) if px > _TOLERANCE_PX
    ]
    causes = {find_overflow_cause(node, scrollport): node for node in reversed(overflowing_nodes) if node in area}
    for cause, node in reversed(causes.items()):
        message = f"the page scrolls {overflow_px:.0f} px sideways: {page.build_selector(cause.node)} is too wide"
        yield Finding(
            message, node, cause, {"px": round(measure_horizontal_overflow(node.box, scrollport) or overflow_px)}
        )
    if not overflowing_nodes and page.root in area:
        yield Finding(f"the page scrolls {overflow_px:.0f} px sideways", page.root, measured={"px": round(overflow_px)})


def _iter_clipping_findings(page: Page, area: PageArea) -> Iterator[Finding]:
    layers = get_render_layers(page)
    boxes = [
        (run.node, line, layers[run.node].flow_clip) for run in page.runs if run.kind == "text" for line in run.lines
    ]
    boxes += [(node, node.box, layers[node].box_clip) for node in page.nodes if _requires_full_box(page, node)]
    for run in page.runs:
        # Generated text has no box of its own, but it increases its element's scroll width.
        if run.kind in ("::before", "::after") and not run.node.children and (scrolling := run.node.scrolling):
            boxes.append((run.node, run.lines[0]._replace(right=scrolling.content.right), layers[run.node].flow_clip))
        is_button_label = run.node.attributes.get("type") in ("submit", "button", "reset")
        if (
            is_button_label
            and HIDDEN_CHARACTER_MARKER in run.text
            and run.node in area
            and not layers.find_concealing_style(run.node)
        ):
            yield Finding(
                f"the label of {page.build_selector(run.node)} is cut off", run.node, Cause(run.node, "width")
            )
    for node, box, clip_region in boxes:
        clipped_px = measure_horizontal_overflow(box, clip_region.rect)
        if (
            clipped_px <= max(_TOLERANCE_PX, box.height / 8)
            or not box.area
            or node not in area
            or layers.find_concealing_style(node)
        ):
            continue
        clipping_node = find_clipping_cause(
            clip_region, box._replace(top=clip_region.rect.top, bottom=clip_region.rect.bottom)
        ).node
        if not _is_clipping_intended(node, box, clip_region, clipping_node):
            message = f"{page.build_selector(node)} is cut off {clipped_px:.0f} px at the side"
            yield Finding(
                message,
                node,
                find_overflow_cause(node, clip_region.rect),
                {"px": round(clipped_px), "by": page.build_selector(clipping_node)},
            )


def _requires_full_box(page: Page, node: Node) -> bool:
    """Return whether `node` is a control whose whole box must be unclipped.

    An image in a link may be cropped, so a link without text counts only if almost none of it is visible.
    """
    if node.tag != "a" or "href" not in node.attributes:
        return node.tag in FIELD_TAGS or node.tag == "button"
    visible_width = node.box.intersect_rect(get_render_layers(page)[node].box_clip.rect).width
    return visible_width < min(node.box.width / 2, _MIN_USABLE_WIDTH_PX) and not any(
        run.kind == "text" for run in page.get_subtree_runs(node)
    )


def _is_clipping_intended(node: Node, box: Rect, clip_region: ClipRegion, clipping_node: Node) -> bool:
    """Return whether the design clips `box` intentionally."""
    clip_rect = clip_region.rect
    if (
        min(clip_rect.width, clip_rect.height) <= MIN_CLIP_SIZE_PX
        or box.bottom <= clip_rect.top
        or box.top >= clip_rect.bottom
    ):
        return True
    if has_ellipsis(clipping_node) or clipping_node.style.mask_image != "none":
        return True
    ancestors = get_ancestors_within(node, clipping_node)
    if any(ancestor.attributes.get("aria-hidden") == "true" or "animated" in ancestor.extra for ancestor in ancestors):
        return True
    is_fully_outside = box.right <= clip_rect.left or box.left >= clip_rect.right
    if box.right < clip_rect.left and measure_horizontal_overflow(box, clip_rect) > box.width + _OFFSCREEN_DISTANCE_PX:
        return True
    if is_fully_outside and clip_rect.width <= _MAX_TOGGLE_SWITCH_WIDTH_PX:
        return True  # The inactive label of a toggle switch.
    return any(_is_moved_offscreen(ancestor, clip_rect) for ancestor in ancestors) or is_in_slider(node, clipping_node)


def _is_moved_offscreen(node: Node, clip_rect: Rect) -> bool:
    """Return whether `node` is positioned entirely outside `clip_rect`, like a drawer or a skip link."""
    is_moved = node.style.position in ("absolute", "fixed") or node.style.is_transformed
    is_side_menu = node.tag in ("nav", "aside") and node.box.right <= clip_rect.left + 1
    return (is_moved or is_side_menu) and node.box.intersect_rect(clip_rect).width <= MIN_CLIP_SIZE_PX
