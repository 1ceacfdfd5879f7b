"""What is painted behind and over a box, as far as styles determine it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from math import hypot
from typing import NamedTuple

from broker.page.analysis.clipping import ClipRegion, clip_to_region, get_render_layers
from broker.page.color import Rgba, composite_over, parse_color
from broker.page.css import get_inset_shadow_colors
from broker.page.facts.geometry import EMPTY_RECT, Rect, get_band_range
from broker.page.facts.page import CanvasPaint, Node, Page, Style, TextRun

GRAPHIC_TAGS = frozenset({"img", "svg", "canvas", "video", "iframe", "embed", "object", "progress", "meter"})
FIELD_TAGS = frozenset({"input", "select", "textarea"})
_CANVAS_COLORS = {"light": Rgba(255, 255, 255, 1), "dark": Rgba(18, 18, 18, 1)}
_LINE_HEIGHT_EM = 1.15
_MARKER_WIDTH_EM = 1.5
_BAND_HEIGHT_PX = 48
_MAX_BAND_COUNT = 100
_MAX_STYLE_VALUE_LENGTH = 300  # The snapshot truncates style values to this length.


class TextColors(NamedTuple):
    text: Rgba
    background: Rgba


class PaintedRect(NamedTuple):
    """A painted rectangle: an element's box, or one of its pseudo-elements."""

    node: Node
    rect: Rect
    clip_region: ClipRegion
    is_decoration: bool


def has_fill(style: Style) -> bool:
    return style.background_image != "none" or parse_color(style.background_color).a > 0 or "inset" in style.box_shadow


class PaintIndex:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.canvas_color = _CANVAS_COLORS[page.scheme]
        self._layers = get_render_layers(page)
        self._bands: defaultdict[tuple[Node | None, int], list[PaintedRect]] = defaultdict(list)
        self._tall_rects: defaultdict[Node | None, list[PaintedRect]] = defaultdict(list)
        self._scrolling = page.root.scrolling
        self._fixed_rects: list[PaintedRect] = []
        self._colors_cache: dict[TextRun, TextColors | None] = {}
        self._painting_ancestors_cache: dict[Node, list[Node]] = {}
        self._composite_cache: dict[tuple[str, tuple[Style, ...]], tuple[TextColors | None, list[int]]] = {}
        for painted_rect in self.iter_painted_rects():
            scroll_container, bands = (
                painted_rect.clip_region.scroll_container,
                get_band_range(painted_rect.rect, _BAND_HEIGHT_PX),
            )
            if painted_rect.clip_region.is_fixed and scroll_container is None:
                self._fixed_rects.append(painted_rect)
            if len(bands) > _MAX_BAND_COUNT:
                self._tall_rects[scroll_container].append(painted_rect)
            else:
                for band in bands:
                    self._bands[scroll_container, band].append(painted_rect)

    def find_overlapping_node(self, node: Node, rect: Rect, clip_region: ClipRegion) -> Node | None:
        """Return a node painted over or under `rect`, ignoring the backgrounds of `node` and its ancestors."""
        painted_rects = self.find_overlapping_rects(node, rect, clip_region)
        return painted_rects[0].node if painted_rects else None

    def find_overlapping_rects(self, node: Node, rect: Rect, clip_region: ClipRegion) -> list[PaintedRect]:
        """Return all candidates for `find_overlapping_node`, possibly with duplicates."""
        overlaps = self._find_overlaps_in_container(node, rect, clip_region)
        while clip_region.scroll_container is not None:
            # Content can scroll to any position in its container, so whatever covers the container may cover it.
            node, clip_region = clip_region.scroll_container, self._layers[clip_region.scroll_container].box_clip
            container_overlaps = self._find_overlaps_in_container(
                node, rect if node.box.contains_rect(rect) else _get_central_rect(node.box), clip_region
            )
            overlaps += [
                painted_rect
                for painted_rect in container_overlaps
                if painted_rect.is_decoration or not node.contains_node(painted_rect.node)
            ]
        return overlaps

    def get_core_rects(self, run: TextRun) -> list[Rect] | None:
        """Return the central rectangle of each line of `run`, or None if the text is not painted in one plain color."""
        layer = self._layers[run.node]
        if run.segments or run.pseudo is not None:
            return None
        if layer.altered_by or run.font.shadow != "none" or run.font.is_stroked or run.font.fill == "unknown":
            return None
        core_rects = (
            clip_to_region(layer.flow_clip, line.inflate_by(-min(1, line.width / 4), -line.height / 4))
            for line in ([_get_marker_bounds(run)] if run.kind == "::marker" else run.lines)
        )
        return [core_rect for core_rect in core_rects if core_rect is not EMPTY_RECT]

    def is_behind_run(self, ancestor: Node, run: TextRun, core_rects: list[Rect]) -> bool:
        """Return whether the background of `ancestor` is behind all of `run`."""
        scroll_container = self._layers[run.node].flow_clip.scroll_container
        if ancestor.tag in ("html", "body") or (scroll_container and ancestor.contains_node(scroll_container)):
            return True
        return all(ancestor.box.contains_rect(core_rect) for core_rect in core_rects)

    def get_text_colors(self, run: TextRun) -> TextColors | None:
        """Return the text and background colors of `run`, or None if they require pixel sampling."""
        if run not in self._colors_cache:
            self._colors_cache[run] = self._compute_text_colors(run)
        return self._colors_cache[run]

    def _compute_text_colors(self, run: TextRun) -> TextColors | None:
        core_rects, flow_clip = self.get_core_rects(run), self._layers[run.node].flow_clip
        if core_rects is None:
            return None
        for core_rect in core_rects:
            if self.find_overlapping_rects(run.node, core_rect, flow_clip):
                return None
        return self._compute_ancestor_colors(run, core_rects)

    def get_unobscured_colors(self, run: TextRun) -> TextColors | None:
        """Return the colors of `run` without masks and overlapping boxes, or None if styles do not determine them."""
        return None if run.font.fill == "unknown" else self._compute_ancestor_colors(run, [])

    def _compute_ancestor_colors(self, run: TextRun, core_rects: list[Rect]) -> TextColors | None:
        painting_ancestors = self.get_painting_ancestors(run.node)
        key = run.font.fill, tuple([node.style for node in painting_ancestors])
        if run.canvas_paint:
            # The text and the canvas's own pixels are two more layers inside the element.
            key = key[0], (*_get_canvas_styles(run.canvas_paint), *key[1])
            painting_ancestors = [run.node, run.node, *painting_ancestors]
        if key not in self._composite_cache:
            self._composite_cache[key] = self._composite_backgrounds(*key)
        colors, visible_indexes = self._composite_cache[key]
        for index in visible_indexes:
            if not self.is_behind_run(painting_ancestors[index], run, core_rects):
                return None
        return colors

    def _composite_backgrounds(self, fill: str, styles: tuple[Style, ...]) -> tuple[TextColors | None, list[int]]:
        """Composite the backgrounds of `styles` (innermost first). Return the colors and the indexes of the visible
        ones.
        """
        text, background, visible_indexes = parse_color(fill), Rgba(0, 0, 0, 0), []
        for index, style in enumerate(styles):
            if background.a < 1 and (has_fill(style) or style.backdrop_filter != "none"):
                if not _has_uniform_background(style):
                    return None, []
                visible_indexes.append(index)
                text, background = (
                    composite_over(color, parse_color(style.background_color)) for color in (text, background)
                )
            text, background = (color._replace(a=color.a * float(style.opacity)) for color in (text, background))
        return TextColors(
            composite_over(text, self.canvas_color), composite_over(background, self.canvas_color)
        ), visible_indexes

    def get_painting_ancestors(self, node: Node) -> list[Node]:
        """Return those of `node` and its ancestors that contribute a background or opacity."""
        path, painting_ancestors = [], None
        current: Node | None = node
        while current and (painting_ancestors := self._painting_ancestors_cache.get(current)) is None:
            path.append(current)
            current = current.parent
        painting_ancestors = painting_ancestors or []
        for ancestor in reversed(path):
            self._painting_ancestors_cache[ancestor] = painting_ancestors = (
                [ancestor, *painting_ancestors] if _adds_paint(ancestor.style) else painting_ancestors
            )
        return painting_ancestors

    def _find_overlaps_in_container(self, node: Node, rect: Rect, clip_region: ClipRegion) -> list[PaintedRect]:
        left, top, right, bottom = rect
        index, scroll_container = node.index, clip_region.scroll_container
        nearby = [
            self._bands.get((scroll_container, band), ()) for band in get_band_range(rect, _BAND_HEIGHT_PX)[:10_000]
        ]
        overlaps = [
            painted_rect
            for painted_rects in (*nearby, self._tall_rects.get(scroll_container, ()))
            for painted_rect in painted_rects
            if (box := painted_rect[1])[0] < right and left < box[2] and box[1] < bottom and top < box[3]
            if painted_rect.is_decoration or not painted_rect.node.index <= index < painted_rect.node.end
        ]
        if self._fixed_rects and not (clip_region.is_fixed or scroll_container):
            fixed_overlaps = (
                painted_rect for painted_rect in self._fixed_rects if self._may_cover_when_scrolled(painted_rect, rect)
            )
            overlaps += [
                painted_rect
                for painted_rect in fixed_overlaps
                if painted_rect.is_decoration or not painted_rect.node.contains_node(node)
            ]
        return overlaps

    def _may_cover_when_scrolled(self, fixed_rect: PaintedRect, rect: Rect) -> bool:
        """Return whether `fixed_rect` may cover `rect` at every scroll position."""
        viewport, scrolling = self._page.viewport, self._scrolling
        if fixed_rect.rect.height > viewport.height / 2:
            return fixed_rect.rect.left < rect.right and rect.left < fixed_rect.rect.right
        scroll_limits = (
            (scrolling.content.top - viewport.top, scrolling.content.bottom - viewport.bottom) if scrolling else ()
        )
        return any(fixed_rect.rect.translate_by(0, shift).overlaps_rect(rect) for shift in scroll_limits)

    def iter_painted_rects(self) -> Iterator[PaintedRect]:
        has_fill_by_style: dict[Style, bool] = {}
        for node in self._page.nodes:
            if node.style not in has_fill_by_style:
                has_fill_by_style[node.style] = has_fill(node.style) or node.style.backdrop_filter != "none"
            is_painted = has_fill_by_style[node.style] or node.tag in GRAPHIC_TAGS
            if not (is_painted or "decor" in node.extra) or self._layers.find_concealing_style(node):
                continue
            layer = self._layers[node]
            for box in node.extra.get("lines", [node.box]) if is_painted else ():
                if (rect := clip_to_region(layer.box_clip, Rect(*box))).area:
                    yield PaintedRect(node, rect, layer.box_clip, is_decoration=False)
            for *edges, position in node.extra.get("decor", ()):
                clip_region = {"fixed": layer.fixed_clip, "absolute": layer.absolute_clip, "rim": layer.box_clip}.get(
                    position, layer.flow_clip
                )
                if (rect := clip_to_region(clip_region, Rect(*edges))).area:
                    yield PaintedRect(node, rect, clip_region, is_decoration=True)


def get_paint_index(page: Page) -> PaintIndex:
    return page.get_derived(PaintIndex)


def get_rendered_font_size(page: Page, run: TextRun) -> float:
    """Return the font size of `run` after transforms or SVG `viewBox` scaling."""
    if run.kind == "text" and run.font.fill == "unknown":
        return min(min(line.height, line.width * 2) for line in run.lines) / _LINE_HEIGHT_EM
    return run.font.size * page.get_derived(_compute_node_scales)[run.node.index]


def _compute_node_scales(page: Page) -> list[float]:
    scales: list[float] = []
    for node in page.nodes:
        scale = scales[node.parent.index] if node.parent else 1.0
        if node.style.is_transformed:
            if matrix := re.fullmatch(r"matrix\((.*)\)", node.style.transform):
                scale *= round(hypot(*map(float, matrix[1].split(",")[2:4])), 3)
            if node.style.scale != "none":
                scale *= abs(float(node.style.scale.split()[:2][-1]))
        scales.append(scale)
    return scales


@lru_cache(maxsize=1024)
def _get_canvas_styles(paint: CanvasPaint) -> tuple[Style, Style]:
    return Style(opacity=str(paint.opacity)), Style(background_color=paint.background_color)


@lru_cache(maxsize=1024)
def _adds_paint(style: Style) -> bool:
    return style.display != "contents" and (style.opacity != "1" or has_fill(style) or style.backdrop_filter != "none")


def _has_uniform_background(style: Style) -> bool:
    return (
        style.background_image == "none"
        and not has_indeterminate_background(style)
        and not get_inset_shadow_colors(style.box_shadow)
    )


def has_indeterminate_background(style: Style) -> bool:
    """Return whether the background colors depend on more than the snapshot stores in `style`."""
    is_truncated = (
        len(style.background_image) >= _MAX_STYLE_VALUE_LENGTH or len(style.box_shadow) >= _MAX_STYLE_VALUE_LENGTH
    )
    return is_truncated or style.backdrop_filter != "none" or "text" in style.background_clip


def _get_marker_bounds(run: TextRun) -> Rect:
    """Return a rectangle that contains the list marker `run`, which can hang outside either side of its item."""
    line, box = run.lines[0], run.node.box
    return line._replace(left=box.left, right=box.right).inflate_by(run.font.size * _MARKER_WIDTH_EM, 0)


def _get_central_rect(box: Rect) -> Rect:
    return box.inflate_by(-box.width / 3, -box.height / 3)
