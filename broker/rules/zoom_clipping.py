from collections.abc import Iterator
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import Cause, ClipRegion, get_render_layers
from broker.page.analysis.image_replacement import find_image_replaced_runs
from broker.page.analysis.node_matching import match_nodes
from broker.page.analysis.overflow import measure_horizontal_overflow
from broker.page.analysis.visibility import find_hiding_style
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.page import Node, Page, Snapshot, TextRun
from broker.page.facts.request import FactTask
from broker.page.facts.zoom import Truncation, ZoomedSnapshot
from broker.rules.base import Finding, PageWideRule, RuleResult
from broker.rules.sliders import get_ancestors_within, is_in_slider

ZOOMED_WIDTH, ZOOMED_HEIGHT = 640, 512
_TOLERANCE_PX = 1.5
_LINE_PADDING_FRACTION = 0.18
"""The fraction of a line box's height, at the top and at the bottom, that has almost no glyph pixels."""
_CLIPPING_OVERFLOW_VALUES = ("hidden", "clip")


class _TextClipping(NamedTuple):
    clipping_node: Node
    is_horizontal: bool
    px: float


class ZoomClipping(PageWideRule):
    """At 200% zoom no box cuts off part of a text by hiding its overflow (ACT rule 59br37).

    A window wider than 640 px is made 640 by 512, which is 1280 by 1024 at 200%. A narrower one is judged at its own
    size. An ellipsis, a line clamp, a box exactly one line high, moving text, a slider's other slides, text that an
    image replaces and `aria-hidden` text are allowed.
    """

    def describe_requirement(self) -> str:
        return f"no text is cut off at 200% zoom{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        original_page = yield from Snapshot()
        area = yield from self.resolve_area(original_page)
        size = round(original_page.viewport.width), round(original_page.viewport.height)
        width, height = (ZOOMED_WIDTH, ZOOMED_HEIGHT) if size[0] > ZOOMED_WIDTH else size
        page, original_indexes, truncations = yield from ZoomedSnapshot(width, height)
        original_nodes = _resolve_original_nodes(page, original_page, original_indexes)
        runs = [run for run in page.runs if original_nodes[run.node.index] in area and _is_applicable_run(page, run)]
        clippings_by_run = {run: clippings for run in runs if (clippings := list(_iter_clippings(page, run)))}
        for run in (yield from find_image_replaced_runs(page, list(clippings_by_run))):
            del clippings_by_run[run]
        findings = []
        for run, clippings in clippings_by_run.items():
            for clipping in clippings:
                if not _is_clipping_intended(page, run, clipping, truncations[clipping.clipping_node.index]):
                    node, clipping_node = original_nodes[run.node.index], original_nodes[clipping.clipping_node.index]
                    direction = "at the side" if clipping.is_horizontal else "in height"
                    message = (
                        f"at {width}x{height}, {original_page.build_selector(clipping_node)} "
                        f"cuts {clipping.px:.0f} px {direction} off "
                    )
                    measured = {
                        "px": round(clipping.px),
                        "by": original_page.build_selector(clipping_node),
                        "sideways": clipping.is_horizontal,
                    }
                    cause = Cause(clipping_node, "overflow" if clipping.is_horizontal else "height")
                    findings.append(Finding(message + quote_page_text(run.text.strip()), node, cause, measured))
        return RuleResult(findings, len(runs), area.get_unexamined_error(), {"window": [width, height]})


def _resolve_original_nodes(page: Page, original_page: Page, original_indexes: list[int]) -> list[Node]:
    """Return the node of `original_page` for each node of the zoomed `page`.

    `original_indexes` refer to the load that was zoomed. After another interaction that is a later load than the one of
    `original_page`, and it can have other rows.
    """
    if max(original_indexes) == len(original_page.nodes) - 1:
        original_nodes = [original_page.nodes[index] for index in original_indexes]
        if all(
            (node.tag, node.attributes.get("id")) == (original.tag, original.attributes.get("id"))
            or (node.parent and original is original_nodes[node.parent.index])
            for node, original in zip(page.nodes, original_nodes, strict=True)
        ):
            return original_nodes
    return match_nodes(page, original_page)


def _is_applicable_run(page: Page, run: TextRun) -> bool:
    if (
        run.kind != "text"
        or run.font.fill == "unknown"
        or get_render_layers(page).find_concealing_style(run.node)
        or find_hiding_style(page, run)
    ):
        return False
    return not any(node.attributes.get("aria-hidden", "").lower() == "true" for node in run.node.iter_ancestors())


def _iter_clippings(page: Page, run: TextRun) -> Iterator[_TextClipping]:
    flow = get_render_layers(page)[run.node].flow_clip
    glyph_boxes = [
        line.inflate_by(-_TOLERANCE_PX, -line.height * _LINE_PADDING_FRACTION) for line in run.lines if line.area
    ]
    for is_horizontal in (True, False):
        clipped_boxes = [
            glyph_box for glyph_box in glyph_boxes if _measure_overflow(glyph_box, flow.rect, is_horizontal)
        ]
        clip_region: ClipRegion | None = flow
        while clipped_boxes and clip_region:
            scrolling = clip_region.owner and clip_region.owner.scrolling
            if (
                clip_region.owner
                and scrolling
                and (scrolling.overflow_x if is_horizontal else scrolling.overflow_y) in _CLIPPING_OVERFLOW_VALUES
            ):
                px = max(
                    _measure_overflow(glyph_box, scrolling.scrollport, is_horizontal) for glyph_box in clipped_boxes
                )
                if px:
                    yield _TextClipping(clip_region.owner, is_horizontal, px + _TOLERANCE_PX)
                    break
            clip_region = clip_region.outer


def _measure_overflow(box: Rect, clip_rect: Rect, is_horizontal: bool) -> float:
    start, end = (0, 2) if is_horizontal else (1, 3)
    return max(clip_rect[start] - box[start], box[end] - clip_rect[end], 0)


def _is_clipping_intended(page: Page, run: TextRun, clipping: _TextClipping, truncation: Truncation) -> bool:
    clipping_node = clipping.clipping_node
    if any("animated" in node.extra for node in get_ancestors_within(run.node, clipping_node)):
        return True
    if clipping.is_horizontal:
        has_ellipsis = truncation.clamped or (clipping_node.style.text_overflow != "clip" and not truncation.wraps)
        return has_ellipsis or _is_revealed_by_slider(run, clipping_node)
    if clipping_node is page.root:
        return _has_open_dialog(page)
    height = truncation.content_height if clipping_node.style.overflow_y == "clip" else clipping_node.box.height
    return truncation.clamped or abs(height - (truncation.line_height or run.lines[0].height)) <= 1


def _is_revealed_by_slider(run: TextRun, container: Node) -> bool:
    """Return whether `run` is in a slider and fits in its slide; text that overflows its slide stays clipped."""
    text_box = get_bounding_rect(run.lines)
    slides = (node for node in get_ancestors_within(run.node, container) if node.box.width <= container.box.width + 1)
    fits_in_slide = any(
        node.style.display != "inline" and measure_horizontal_overflow(text_box, node.box) <= _TOLERANCE_PX
        for node in slides
    )
    return fits_in_slide and is_in_slider(run.node, container)


def _has_open_dialog(page: Page) -> bool:
    """Return whether a dialog is open. Pages usually disable scrolling while one is."""
    dialogs = (node for node in page.nodes if node.tag == "dialog" or "dialog" in node.attributes.get("role", ""))
    return any(not get_render_layers(page).find_concealing_style(node) for node in dialogs)
