"""Lower bounds for text contrast over gradients and overlapping boxes, which avoid most screenshots."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import GRAPHIC_TAGS, TextColors, get_paint_index, has_indeterminate_background
from broker.page.color import Rgba, composite_over, compute_contrast_ratio, compute_luminance, parse_color
from broker.page.css import extract_colors, get_inset_shadow_colors
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Page, Style, TextRun
from broker.page.facts.request import FactTask

NO_BOUND = 1.0
_UNBOUNDED_BACKGROUND = re.compile(r"url\(|paint\(|image|cross-fade|color-mix|from | in (?!oklab|srgb)")
_INTERPOLATION_STEP_COUNT = 6
_SAFETY_FACTOR = 0.97
"""Allows for the colors between the sampled ones."""
_MAX_PAIR_COUNT = 400


class _BackgroundLayer(NamedTuple):
    """A background layer that has one of `colors` at each point."""

    colors: frozenset[Rgba]
    has_full_coverage: bool


def compute_contrast_bounds(page: Page, runs: list[TextRun]) -> FactTask[dict[TextRun, float]]:
    paint_index = get_paint_index(page)
    image_nodes = {
        node
        for run in runs
        for node in paint_index.get_painting_ancestors(run.node)
        if node.style.background_image != "none"
    }
    indexes = tuple(sorted(node.index for node in image_nodes))
    styles = (yield from Styles(("background-repeat", "background-blend-mode"), indexes)) if indexes else []
    background_styles = {page.nodes[index]: style for index, style in zip(indexes, styles, strict=True)}
    return {run: _compute_run_bound(page, run, background_styles) for run in runs}


def _compute_run_bound(page: Page, run: TextRun, background_styles: dict[Node, dict[str, str]]) -> float:
    paint_index, layers = get_paint_index(page), get_render_layers(page)
    core_rects, layer = paint_index.get_core_rects(run), layers[run.node]
    if core_rects is None or layer.opacity < 1:
        return NO_BOUND
    ancestor_layers: list[_BackgroundLayer] = []
    for node in reversed(paint_index.get_painting_ancestors(run.node)):
        style = background_styles.get(node, {})
        background_layers = _get_background_layers(
            node.style, _has_only_value(style.get("background-repeat"), "repeat")
        )
        if background_layers is None or not _has_only_value(style.get("background-blend-mode"), "normal"):
            return NO_BOUND
        is_behind_run = paint_index.is_behind_run(node, run, core_rects)
        ancestor_layers += [
            background_layer._replace(has_full_coverage=background_layer.has_full_coverage and is_behind_run)
            for background_layer in background_layers
        ]
    overlapping_layers: list[_BackgroundLayer] = []
    for painted_rect in dict.fromkeys(
        overlap
        for core_rect in core_rects
        for overlap in paint_index.find_overlapping_rects(run.node, core_rect, layer.flow_clip)
    ):
        background_layers, overlap_layer = (
            _get_background_layers(painted_rect.node.style, is_tiled=False),
            layers[painted_rect.node],
        )
        if (
            background_layers is None
            or painted_rect.is_decoration
            or painted_rect.node.tag in GRAPHIC_TAGS
            or overlap_layer.altered_by
            or overlap_layer.opacity < 1
        ):
            return NO_BOUND
        overlapping_layers += background_layers
    return _compute_min_contrast(
        parse_color(run.font.fill), paint_index.canvas_color, tuple(ancestor_layers), tuple(overlapping_layers)
    )


def _has_only_value(values: str | None, expected: str) -> bool:
    return values is None or set(values.split(", ")) == {expected}


@lru_cache(maxsize=1024)
def _get_background_layers(style: Style, is_tiled: bool) -> tuple[_BackgroundLayer, ...] | None:
    """Return the background layers from bottom to top, or None if `style` does not determine their colors."""
    if has_indeterminate_background(style) or _UNBOUNDED_BACKGROUND.search(style.background_image):
        return None
    background_layers = [_BackgroundLayer(frozenset([parse_color(style.background_color)]), has_full_coverage=True)]
    for gradient in reversed(style.background_image.split("gradient(")[1:]):
        stops = extract_colors(gradient)
        if not stops:
            return None
        background_layers.append(
            _BackgroundLayer(
                frozenset([*stops, *(mix for pair in pairwise(stops) for mix in _interpolate_colors(*pair))]), is_tiled
            )
        )
    for color in get_inset_shadow_colors(style.box_shadow):
        background_layers.append(
            _BackgroundLayer(
                frozenset([color, *_interpolate_colors(color, color._replace(a=0))]), has_full_coverage=False
            )
        )
    return tuple(background_layers)


def _interpolate_colors(start: Rgba, end: Rgba) -> list[Rgba]:
    mixes = []
    for step in range(1, _INTERPOLATION_STEP_COUNT):
        start_weight, end_weight = (
            start.a * (1 - step / _INTERPOLATION_STEP_COUNT),
            end.a * step / _INTERPOLATION_STEP_COUNT,
        )
        if alpha := start_weight + end_weight:
            r, g, b = ((x * start_weight + y * end_weight) / alpha for x, y in zip(start[:3], end[:3], strict=True))
            mixes.append(Rgba(r, g, b, round(alpha, 6)))
    return mixes


@lru_cache(maxsize=1024)
def _compute_min_contrast(
    fill: Rgba,
    canvas: Rgba,
    ancestor_layers: tuple[_BackgroundLayer, ...],
    overlapping_layers: tuple[_BackgroundLayer, ...],
) -> float:
    backgrounds = {canvas}
    for colors, has_full_coverage in ancestor_layers:
        backgrounds = {composite_over(top, candidate) for top in colors for candidate in backgrounds} | (
            set() if has_full_coverage else backgrounds
        )
        if len(backgrounds) > _MAX_PAIR_COUNT:
            return NO_BOUND
    # The paint order is unknown, so each overlapping box is evaluated both under and over the text.
    for colors, _ in overlapping_layers:
        backgrounds |= {composite_over(top, candidate) for top in colors for candidate in backgrounds}
        if len(backgrounds) > _MAX_PAIR_COUNT:
            return NO_BOUND
    pairs = {TextColors(composite_over(fill, candidate), candidate) for candidate in backgrounds}
    for colors, _ in overlapping_layers:
        overlays = [top for top in colors if 0 < top.a < 1]
        pairs |= {
            TextColors(composite_over(overlay, text), composite_over(overlay, background))
            for overlay in overlays
            for text, background in pairs
        }
        if len(pairs) > _MAX_PAIR_COUNT:
            return NO_BOUND
    if len({compute_luminance(text) > compute_luminance(background) for text, background in pairs}) > 1:
        return NO_BOUND
    return min(compute_contrast_ratio(*candidate) for candidate in pairs) * _SAFETY_FACTOR
