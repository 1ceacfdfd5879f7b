from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import Cause, clip_to_region, find_clipping_cause, get_render_layers
from broker.page.analysis.paint import get_paint_index
from broker.page.analysis.text_lines import TextLine, fetch_glyphs, get_text_lines, is_faint_run
from broker.page.analysis.visibility import find_hiding_style
from broker.page.analysis.visible_text import HIDDEN_CHARACTER_MARKER
from broker.page.color import composite_over, parse_color
from broker.page.css import SIDES, extract_colors, parse_outer_shadows, parse_px
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, PageWideRule, RuleResult
from broker.rules.layout.causes import OFFSET_PROPERTIES, fetch_styles, find_offset_property, merge_repeated_causes
from broker.rules.layout.layering import OUT_OF_FLOW_POSITIONS
from broker.rules.layout.pairs import QUOTE_LENGTH
from broker.rules.layout.truncation import has_expander_or_fade, is_truncation_intended
from broker.rules.sliders import get_ancestors_within

_MIN_OVERFLOW_PX = 2
_MIN_OVERFLOW_EM = 0.25
_MIN_FILL_DIFFERENCE = 5
_MIN_BORDER_SIDE_COUNT = 3
_BOX_PROPERTIES = (*OFFSET_PROPERTIES, *(f"border-{side}-{part}" for side in SIDES for part in ("width", "color")))
_EDGE_INDEXES = {"left": 0, "right": 2, "top": 1, "bottom": 3}
_BOXLESS_DISPLAYS = ("inline", "contents", "ruby", "ruby-text", "table-row", "table-row-group", "table-header-group")


class _Overflow(NamedTuple):
    line: TextLine
    container: Node
    bounds: Rect
    side: str
    is_clipped: bool

    @property
    def is_horizontal(self) -> bool:
        return self.side in ("left", "right")


class TextOverflow(PageWideRule):
    """No text spills out of the box that is painted around it, and no box cuts text off.

    An ellipsis, a line clamp, a scroller, a slider, moving text, text that fades out or has a control that expands it,
    collapsed content, text that an image replaces and text that is positioned outside its box are allowed. `fits`
    reports what the side of the window cuts off.
    """

    def describe_requirement(self) -> str:
        return f"no text spills out of its box or is cut off{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        lines = [line for line in get_text_lines(page) if line.run.node in area and line.has_words]
        overflows = [*(yield from _find_clipped_lines(page, lines)), *(yield from _find_spilled_lines(page, lines))]
        glyphs_by_line = yield from fetch_glyphs(page, (overflow.line for overflow in overflows))
        findings = []
        for overflow in overflows:
            line, container, bounds, side, is_clipped = overflow
            # White space can hang outside a box.
            rects = [glyph.ink for glyph in glyphs_by_line[line]]
            px = max((_measure_overflow(rect, bounds, side) for rect in rects), default=0)
            if px > _get_tolerance(line):
                verb = "is cut off by" if is_clipped else "spills out of"
                message = f"{quote_page_text(line.run.text, QUOTE_LENGTH)} {verb} {page.build_selector(container)}"
                cause = Cause(container, "width" if overflow.is_horizontal else "height")
                findings.append(Finding(message, line.run.node, cause, {"px": round(px), "side": side}))
        findings += _iter_clipped_button_labels(area)
        return RuleResult(merge_repeated_causes(findings), len(lines) + len(findings), area.get_unexamined_error())


def _get_tolerance(line: TextLine) -> float:
    return max(_MIN_OVERFLOW_PX, line.font_size * _MIN_OVERFLOW_EM)


def _measure_overflow(rect: Rect, bounds: Rect, side: str) -> float:
    edge = _EDGE_INDEXES[side]
    return rect[edge] - bounds[edge] if edge >= 2 else bounds[edge] - rect[edge]


def _find_overflow_side(line: TextLine, rect: Rect, bounds: Rect) -> str | None:
    tolerance = _get_tolerance(line)
    sides = ("bottom", "top", "right", "left")
    return next((side for side in sides if _measure_overflow(rect, bounds, side) > tolerance), None)


def _iter_clipped_button_labels(area: PageArea) -> Iterator[Finding]:
    page = area.page
    for run in page.runs:
        if (
            run.kind == "value"
            and run.text.endswith(HIDDEN_CHARACTER_MARKER)
            and run.node.attributes.get("type") in ("submit", "button", "reset")
            and run.node.style.text_overflow == "clip"
            and run.node in area
            and run.text[:-1]
            and not (find_hiding_style(page, run) or is_faint_run(page, run))
        ):
            yield Finding(
                f"the label of {page.build_selector(run.node)} is cut off", run.node, Cause(run.node, "width")
            )


def _find_clipped_lines(page: Page, lines: list[TextLine]) -> FactTask[list[_Overflow]]:
    @cache
    def get_shown_lines(container: Node) -> set[float]:
        """Return the top edge of each line in `container` that is at least partly unclipped."""
        layers = get_render_layers(page)
        return {
            round(box.top)
            for run in page.get_subtree_runs(container)
            for box in run.lines
            if run.kind == "text"
            and clip_to_region(layers[run.node].flow_clip, box.inflate_by(0, -box.height / 4)).area
        }

    has_cue = cache(lambda container: has_expander_or_fade(page, container))
    overflows = []
    for line in lines:
        bounds = line.clip_region.rect
        if bounds.contains_rect(line.box) or not (side := _find_overflow_side(line, line.ink, bounds)):
            continue
        container, name = find_clipping_cause(line.clip_region, line.ink)
        overflow = _Overflow(line, container, bounds, side, is_clipped=True)
        if (
            name == "overflow"
            and min(bounds.width, bounds.height) >= line.font_size / 2
            and (
                clip_to_region(line.clip_region, line.ink).area
                or _continues_shown_text(overflow, get_shown_lines(container))
            )
            and not is_faint_run(page, line.run)
            and not is_truncation_intended(page, line, container, overflow.is_horizontal)
            and not has_cue(container)
        ):
            overflows.append(overflow)
    paths = [[*get_ancestors_within(each.line.run.node, each.container), each.container] for each in overflows]
    styles = yield from fetch_styles(page, ("-webkit-line-clamp",), {node for path in paths for node in path})
    return [
        overflow
        for overflow, path in zip(overflows, paths, strict=True)
        if all(styles[node]["-webkit-line-clamp"] == "none" for node in path)
    ]


def _continues_shown_text(overflow: _Overflow, shown_line_tops: set[float]) -> bool:
    """Return whether a fully clipped line is the rest of what its container shows, and not a slide or a drawer."""
    line, container, bounds, side, _ = overflow
    if side != "bottom" or not shown_line_tops or line.box.left >= bounds.right or line.box.right <= bounds.left:
        return False
    if round(line.run.lines[0].top) in shown_line_tops and line.run.lines[0].top < bounds.bottom:
        return True
    return len(shown_line_tops) > 1 and not any(
        node.style.position in OUT_OF_FLOW_POSITIONS or abs(node.box.height - bounds.height) <= _MIN_OVERFLOW_PX
        for node in get_ancestors_within(line.run.node, container)
        if node.box.top >= bounds.bottom - 1
    )


def _find_spilled_lines(page: Page, lines: list[TextLine]) -> FactTask[list[_Overflow]]:
    inner_rects = _compute_inner_rects(page)
    candidates = [
        overflows
        for line in lines
        if not inner_rects[line.run.node.index].contains_rect(line.box)
        and (overflows := list(_iter_overflowed_boxes(page, line)))
        and not is_faint_run(page, line.run)
    ]
    nodes = {
        node
        for *_, outermost in candidates
        for node in (*get_ancestors_within(outermost.line.run.node, outermost.container), outermost.container)
    }
    styles = yield from fetch_styles(page, _BOX_PROPERTIES, nodes)
    is_painted = cache(lambda node: _has_visible_edge(page, node, styles[node]) and _contains_some_text(page, node))
    spills = []
    for overflows in candidates:
        if overflow := next((each for each in overflows if is_painted(each.container)), None):
            line, container, bounds, side, _ = overflow
            min_offset = _measure_overflow(line.ink, bounds, side) - _get_tolerance(line)
            path = get_ancestors_within(line.run.node, container)
            if not any(
                "animated" in node.extra or find_offset_property(node, styles[node], side, min_offset) for node in path
            ):
                spills.append(overflow)
    return spills


def _is_flow_root(node: Node) -> bool:
    """Return whether the boxes around `node` are not expected to contain its text."""
    return node.style.position in OUT_OF_FLOW_POSITIONS or node.tag in ("svg", "body", "html", "legend", "caption")


def _compute_inner_rects(page: Page) -> list[Rect]:
    """Return for each node the intersection of the boxes that should contain its text."""
    unbounded, rects = Rect(-1e9, -1e9, 1e9, 1e9), list[Rect]()
    for node in page.nodes:
        outer = unbounded if node.parent is None or _is_flow_root(node) else rects[node.parent.index]
        if node.tag in ("html", "body") or (
            node.extra and node.scrolling and get_render_layers(page)[node].flow_clip.scroll_container is node
        ):
            rects.append(unbounded)
        else:
            rects.append(outer if node.style.display in _BOXLESS_DISPLAYS else node.box.intersect_rect(outer))
    return rects


def _iter_overflowed_boxes(page: Page, line: TextLine) -> Iterator[_Overflow]:
    """Yield the ancestors, innermost first, that the unclipped part of `line` sticks out of."""
    ink, window = clip_to_region(line.clip_region, line.ink), page.root.scrolling
    if not ink.area or not window or line.run.font.fill == "unknown":
        return
    for node in line.run.node.iter_ancestors():
        if node is line.clip_region.scroll_container or node.tag in ("html", "body"):
            return
        if node.style.display not in _BOXLESS_DISPLAYS and (side := _find_overflow_side(line, ink, node.box)):
            overflow = _Overflow(line, node, node.box, side, is_clipped=False)
            is_at_window_edge = (
                overflow.is_horizontal and abs(_measure_overflow(node.box, window.scrollport, side)) <= 1
            )
            if not is_at_window_edge and min(node.box.width, node.box.height) >= line.font_size / 2:
                yield overflow
        if _is_flow_root(node):
            return


def _has_visible_edge(page: Page, node: Node, style: dict[str, str]) -> bool:
    if node.style.visibility != "visible" or "text" in node.style.background_clip:
        return False
    border_sides = [
        side
        for side in SIDES
        if parse_px(style[f"border-{side}-width"]) and parse_color(style[f"border-{side}-color"]).a > 0.05
    ]
    if (
        len(border_sides) >= _MIN_BORDER_SIDE_COUNT
        or parse_outer_shadows(node.style.box_shadow)
        or ("inset" in node.style.box_shadow and any(color.a > 0.05 for color in extract_colors(node.style.box_shadow)))
    ):
        return True
    if (colors := extract_colors(node.style.background_image)) and all(color.a > 0.5 for color in colors):
        return True
    paint_index = get_paint_index(page)
    backdrop = paint_index.canvas_color
    for ancestor in reversed(paint_index.get_painting_ancestors(node.parent or node)):
        backdrop = composite_over(parse_color(ancestor.style.background_color), backdrop)
    fill = composite_over(parse_color(node.style.background_color), backdrop)
    return max(abs(a - b) for a, b in zip(fill, backdrop, strict=True)) >= _MIN_FILL_DIFFERENCE


def _contains_some_text(page: Page, node: Node) -> bool:
    """Return false for a shape, such as a dot or a bar, whose label is entirely beside it."""
    return any(
        node.box.overlaps_rect(box.inflate_by(-1, -box.height / 4))
        for run in page.get_subtree_runs(node)
        if run.kind == "text"
        for box in run.lines
    )
