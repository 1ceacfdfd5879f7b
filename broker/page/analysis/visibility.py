"""Determine visibility from styles where possible, and from pixels otherwise."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from broker.page.analysis.clipping import (
    MIN_CLIP_SIZE_PX,
    Cause,
    ClipRegion,
    clip_to_region,
    find_clipping_cause,
    get_render_layers,
    has_ellipsis,
)
from broker.page.analysis.image_replacement import find_image_replaced_runs
from broker.page.analysis.paint import FIELD_TAGS, GRAPHIC_TAGS, get_paint_index, has_fill
from broker.page.color import Rgba, composite_over, compute_contrast_ratio, parse_color
from broker.page.css import parse_outer_shadows, parse_px
from broker.page.facts.elements import GlyphBoxes, Styles
from broker.page.facts.geometry import EMPTY_RECT, Rect, get_bounding_rect
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.pixels import LineSamples, PixelSample, TextPixels
from broker.page.facts.request import FactTask

MIN_VISIBLE_CONTRAST = 1.12
MIN_LEGIBLE_SIZE_PX = 3
_MIN_BOX_CHANNEL_DIFFERENCE = 5
"""A filled area is visible at a much lower contrast than a glyph: #fafafa on white differs by 5."""
_MAX_BLURRED_CONTRAST = 1.8
_MIN_GLYPH_WIDTH_RATIO = 0.75
_MIN_GLYPH_HEIGHT_RATIO = 0.55
_BLUR = re.compile(r"blur\(([\d.]+)px\)")


class CharacterVisibility(NamedTuple):
    """Which characters of a run are visible, and why the others are not."""

    visible: list[bool]
    cause: Cause | None = None


def find_hiding_style(page: Page, run: TextRun) -> Cause | None:
    """Return the style that hides all of `run`, or None if styles do not prove that it is hidden."""
    if run.segments:
        causes = [find_hiding_style(page, segment) for segment in run.segments]
        return causes[0] if all(causes) else None
    layers = get_render_layers(page)
    cause = layers.find_concealing_style(run.node)
    if cause and not layers.may_appear_on_scroll(run.node):
        return cause
    first_line = run.lines[0]
    is_collapsed = first_line.height < MIN_LEGIBLE_SIZE_PX and all(
        line.height < MIN_LEGIBLE_SIZE_PX for line in run.lines
    )
    if is_collapsed or run.font.size < MIN_LEGIBLE_SIZE_PX:
        return Cause(run.node, "font-size" if run.font.size < MIN_LEGIBLE_SIZE_PX else "transform")
    layer = layers[run.node]
    if clip_to_region(layer.flow_clip, first_line) is EMPTY_RECT and all(
        clip_to_region(layer.flow_clip, line) is EMPTY_RECT for line in run.lines
    ):
        return _find_clipped_out_cause(page, run.node, layer.flow_clip, first_line)
    for node in run.node.iter_ancestors() if layer.altered_by else ():
        if _has_illegible_blur(node.style.filter, run):
            return Cause(node, "filter")
    return None


def get_character_visibility(page: Page, runs: Sequence[TextRun]) -> FactTask[dict[TextRun, CharacterVisibility]]:
    visibility_by_run = yield from _compute_character_visibility(
        page, [segment for run in runs for segment in run.segments or [run]]
    )
    return {
        run: _merge_segment_visibility(run, visibility_by_run) if run.segments else visibility_by_run[run]
        for run in runs
    }


def _merge_segment_visibility(
    run: TextRun, visibility_by_run: dict[TextRun, CharacterVisibility]
) -> CharacterVisibility:
    visible = [any(any(visibility_by_run[segment].visible) for segment in run.segments)] * len(run.text)
    for segment in run.segments:
        visible[segment.start : segment.start + len(segment.text)] = visibility_by_run[segment].visible
    return CharacterVisibility(
        visible[: len(run.text)],
        next(filter(None, (visibility_by_run[segment].cause for segment in run.segments)), None),
    )


def _compute_character_visibility(page: Page, runs: list[TextRun]) -> FactTask[dict[TextRun, CharacterVisibility]]:
    layers, paint_index = get_render_layers(page), get_paint_index(page)
    visibility_by_run: dict[TextRun, CharacterVisibility] = {}
    undetermined_runs, partially_visible_runs = [], []
    for run in runs:
        cause = find_hiding_style(page, run)
        colors = None if cause or layers.find_concealing_style(run.node) else paint_index.get_text_colors(run)
        if colors and compute_contrast_ratio(*colors) < MIN_VISIBLE_CONTRAST:
            cause = Cause(run.node, "color")
        visibility_by_run[run] = CharacterVisibility([cause is None] * len(run.text), cause)
        if cause is None and colors is None and run.kind != "list-marker":
            undetermined_runs.append(run)
        if cause is None and not all(layers[run.node].flow_clip.rect.contains_rect(line) for line in run.lines):
            partially_visible_runs.append(run)
    pixels_by_run = dict(zip(undetermined_runs, (yield from _fetch_run_pixels(page, undetermined_runs)), strict=True))
    for run, lines in pixels_by_run.items():
        painted_flags = [is_sample_visible(sample) for line in lines for sample in line or ()]
        if not any(painted_flags) or _is_blurred_by_backdrop(page, run, lines):
            visibility_by_run[run] = CharacterVisibility(
                [False] * len(run.text), _find_unpainted_cause(page, run.node, run.lines[0])
            )
        elif not all(painted_flags) and run not in partially_visible_runs:
            partially_visible_runs.append(run)
    partially_visible_runs = [
        run for run in partially_visible_runs if run.kind == "text" and visibility_by_run[run].cause is None
    ]
    boxes = (
        (yield from GlyphBoxes(tuple(run.index for run in partially_visible_runs), at=page.at))
        if partially_visible_runs
        else []
    )
    for run, glyphs in zip(partially_visible_runs, boxes, strict=True):
        visibility_by_run[run] = _compute_glyph_visibility(page, run, glyphs, pixels_by_run.get(run))
    return visibility_by_run


def find_hidden_cause(page: Page, node: Node) -> FactTask[Cause | None]:
    """Return why `node` is hidden, or None if any part of it is visible."""
    layers = get_render_layers(page)
    cause = layers.find_concealing_style(node)
    if cause and cause.property != "visibility" and not layers.may_appear_on_scroll(node):
        return cause
    runs = page.get_subtree_runs(node)
    # One visible word is sufficient, so check a small batch before the rest of a large container.
    for batch in (runs[:4], runs[4:]):
        visibilities = (yield from get_character_visibility(page, batch)).values()
        if any(any(visibility.visible) for visibility in visibilities):
            return None
        cause = cause or next((visibility.cause for visibility in visibilities if visibility.cause), None)
    if runs and not any(map(_has_painted_box, page.get_subtree(node))) and cause and cause.property == "overflow":
        # An image in generated content is not in the snapshot.
        replaced_runs = yield from find_image_replaced_runs(page, runs)
        runs = [run for run in runs if run not in replaced_runs]
    shapes = [
        descendant
        for descendant in page.get_subtree(node)
        if _has_painted_box(descendant) or (descendant is node and not runs)
    ]
    undetermined_shapes = []
    for shape in shapes:
        layer = layers[shape]
        if (hidden_cause := layers.find_concealing_style(shape)) and not layers.may_appear_on_scroll(shape):
            cause = cause or hidden_cause
        elif (
            min((clipped_box := clip_to_region(layer.box_clip, shape.box)).width, clipped_box.height) < MIN_CLIP_SIZE_PX
        ):
            cause = cause or _find_clipped_out_cause(page, shape, layer.box_clip, shape.box)
        elif (
            hidden_cause
            or layer.altered_by
            or not _is_graphic_or_field(shape)
            or get_paint_index(page).find_overlapping_node(shape, clipped_box, layer.box_clip)
        ):
            undetermined_shapes.append(shape)
        elif not runs:
            return None
        else:
            undetermined_shapes.append(shape)
    shape_pixels = (
        (yield from TextPixels(nodes=tuple(shape.index for shape in undetermined_shapes), at=page.at))
        if undetermined_shapes
        else []
    )
    if any(is_sample_visible(sample) for lines in shape_pixels for line in lines for sample in line or ()):
        return None
    for shape, lines in zip(undetermined_shapes, shape_pixels, strict=True):
        if not runs and (yield from _is_pale_box_visible(page, shape, lines)):
            return None
    return cause or _find_unpainted_cause(page, node, node.box)


def _is_pale_box_visible(page: Page, node: Node, lines: list[LineSamples]) -> FactTask[bool]:
    """Return whether `node`, which has no text, is visible through a pale fill, an outer shadow or an outline."""
    layers, paint_index = get_render_layers(page), get_paint_index(page)
    layer, samples = layers[node], [sample for line in lines for sample in line or ()]
    if not samples or _is_graphic_or_field(node) or layers.find_concealing_style(node):
        return False
    if any(
        _get_channel_difference(sample.painted, sample.background) >= _MIN_BOX_CHANNEL_DIFFERENCE for sample in samples
    ):
        return True
    # Shadows and outlines are outside the sampled box, so styles decide, provided that nothing may cover them.
    overlaps = paint_index.find_overlapping_rects(node, node.box.inflate_by(-1, -1), layer.box_clip)
    if layer.altered_by or any(not node.contains_node(overlap.node) for overlap in overlaps):
        return False
    edge_colors = [shadow.color for shadow in parse_outer_shadows(node.style.box_shadow)]
    (style,) = yield from Styles(("outline-style", "outline-width", "outline-color"), (node.index,), at=page.at)
    if style["outline-style"] != "none" and parse_px(style["outline-width"]):
        edge_colors.append(parse_color(style["outline-color"]))
    background = samples[0].background
    return any(
        _get_channel_difference(composite_over(color._replace(a=color.a * layer.opacity), background), background)
        >= _MIN_BOX_CHANNEL_DIFFERENCE
        for color in edge_colors
    )


def _get_channel_difference(first: Rgba, second: Rgba) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def is_sample_visible(sample: PixelSample) -> bool:
    # A hue difference can make a glyph visible even at equal luminance.
    channel_difference = _get_channel_difference(sample.painted, sample.background)
    return channel_difference > 48 or (
        channel_difference > 0 and compute_contrast_ratio(sample.painted, sample.background) >= MIN_VISIBLE_CONTRAST
    )


def get_glyph_samples(run: TextRun, lines: list[LineSamples], glyph: Rect) -> list[PixelSample]:
    """Return the pixel samples of `run` that overlap `glyph`."""
    x, y = glyph.center
    for box, samples in zip(run.lines, lines, strict=False):
        if samples and box.width and box.top <= y <= box.bottom and box.left <= x <= box.right:
            first, last = ((edge - box.left) / box.width * len(samples) for edge in (glyph.left + 1, glyph.right - 1))
            return samples[max(0, int(first)) : int(max(first, last)) + 1]
    return []


def describe_hidden_cause(page: Page, cause: Cause) -> str:
    selector = page.build_selector(cause.node)
    style = cause.node.style
    return {
        "display": f"{selector} is not displayed",
        "opacity": f"{selector} has opacity {style.opacity}",
        "visibility": f"{selector} has visibility {style.visibility}",
        "color": f"{selector} has the colour of its background",
        "overflow": f"cut off by {selector}",
        "position": f"{selector} lies off the page",
        "width": f"{selector} has no size",
        "content": f"{selector} shows nothing",
        "z-index": f"covered by {selector}",
    }.get(cause.property, f"hidden by the {cause.property} of {selector}")


def _is_blurred_by_backdrop(page: Page, run: TextRun, pixels: list[LineSamples]) -> bool:
    """Return whether an overlapping `backdrop-filter` blur makes `run` illegible."""
    painted_rects = get_paint_index(page).find_overlapping_rects(
        run.node, run.lines[0], get_render_layers(page)[run.node].flow_clip
    )
    if not any(
        _has_illegible_blur(painted_rect.node.style.backdrop_filter, run)
        for painted_rect in painted_rects
        if not painted_rect.node.contains_node(run.node)
    ):
        return False
    return all(
        compute_contrast_ratio(sample.painted, sample.background) < _MAX_BLURRED_CONTRAST
        for line in pixels
        for sample in line or ()
    )


def _has_illegible_blur(css_filter: str, run: TextRun) -> bool:
    blur = _BLUR.search(css_filter)
    return blur is not None and float(blur[1]) > run.font.size / 6


def _fetch_run_pixels(page: Page, runs: list[TextRun]) -> FactTask[list[list[LineSamples]]]:
    return (yield from TextPixels(tuple(run.index for run in runs), at=page.at)) if runs else []


def _compute_glyph_visibility(
    page: Page, run: TextRun, glyphs: list[Rect], pixels: list[LineSamples] | None
) -> CharacterVisibility:
    clip_region = get_render_layers(page)[run.node].flow_clip
    clip_rect = clip_region.rect
    if (
        clip_region.owner
        and has_ellipsis(clip_region.owner)
        and get_bounding_rect(run.lines).right > clip_rect.right + 1
    ):
        clip_rect = clip_rect._replace(
            right=clip_rect.right - run.font.size * 0.8
        )  # The ellipsis replaces the last characters.
    visible, cause = [], None
    for character, glyph in zip(run.text, glyphs, strict=True):
        clipped_glyph = glyph.intersect_rect(clip_rect)
        if character.isspace() or not glyph.area:
            visible.append(True)
        elif (
            clipped_glyph.width < glyph.width * _MIN_GLYPH_WIDTH_RATIO
            or clipped_glyph.height < glyph.height * _MIN_GLYPH_HEIGHT_RATIO
        ):
            visible.append(False)
            is_under_ellipsis = clip_region.rect.contains_rect(glyph, 0)
            cause = cause or (
                Cause(clip_region.owner, "overflow")
                if clip_region.owner and is_under_ellipsis
                else find_clipping_cause(clip_region, glyph)
            )
        else:
            # Punctuation may be too small to produce a visible sample.
            visible.append(
                pixels is None
                or not character.isalnum()
                or any(map(is_sample_visible, get_glyph_samples(run, pixels, glyph)))
            )
            cause = cause or (None if visible[-1] else _find_unpainted_cause(page, run.node, glyph))
    if not any(is_visible and not character.isspace() for is_visible, character in zip(visible, run.text, strict=True)):
        visible = [False] * len(visible)
    return CharacterVisibility(visible, cause)


def _find_clipped_out_cause(page: Page, node: Node, clip_region: ClipRegion, box: Rect) -> Cause:
    if not box.area or clip_region.rect.contains_rect(box, 0):
        return Cause(node, "width")
    cause = find_clipping_cause(clip_region, box)
    if cause.node is not page.root:
        return cause
    layers = get_render_layers(page)
    clipped_ancestors = [
        ancestor
        for ancestor in node.iter_ancestors()
        if ancestor.box.area and not clip_to_region(layers[ancestor].box_clip, ancestor.box).area
    ]
    return Cause(clipped_ancestors[-1] if clipped_ancestors else node, "position")


def _find_unpainted_cause(page: Page, node: Node, box: Rect) -> Cause:
    layers = get_render_layers(page)
    layer = layers[node]
    covering_node = get_paint_index(page).find_overlapping_node(node, box, layer.flow_clip)
    fallback = Cause(node, "color" if page.get_subtree_runs(node) else "content")
    return (
        layers.find_concealing_style(node)
        or layer.altered_by
        or (Cause(covering_node, "z-index") if covering_node else fallback)
    )


def _has_painted_box(node: Node) -> bool:
    return _is_graphic_or_field(node) or has_fill(node.style) or "decor" in node.extra


def _is_graphic_or_field(node: Node) -> bool:
    return node.tag in GRAPHIC_TAGS or node.tag in FIELD_TAGS
