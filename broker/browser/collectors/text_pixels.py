"""Sample each text line's colors by comparing screenshots with and without the text."""

from itertools import pairwise
from typing import Any

import numpy as np

from broker.browser.chromium.tab import Tab
from broker.browser.page_load import PageLoad
from broker.browser.pixels import PixelArray, decode_png
from broker.page.color import compute_contrast_ratio
from broker.page.facts.geometry import Rect
from broker.page.facts.pixels import PixelSample, TextPixels, parse_pixel_sample

_SAMPLE_WIDTH_EM = 0.6
_MIN_STROKE_DIFFERENCE = 40
_MARKER_COLOR = "#e01fb4"
_RGB_PACK_WEIGHTS = np.array([1 << 16, 1 << 8, 1])


async def collect_text_pixels(page_load: PageLoad, request: TextPixels) -> list[list[Any]]:
    tab = page_load.tab
    line_counts = await tab.call_probe("ink", "inkBegin", runs=request.runs, nodes=request.nodes)
    samples_by_owner: list[list[Any]] = [[None] * count for count in line_counts]
    while viewport_batch := await tab.call_probe("ink", "inkNext"):
        painted = decode_png(await tab.take_screenshot())
        background = await _capture_repainted(tab, solid=False)
        lines = _sample_lines(viewport_batch, [painted, background, painted, background])
        if request.solid and not all(_is_clearly_legible(samples, request.enough) for samples in lines):
            solid = await _capture_repainted(tab, solid=True)
            lines = _sample_lines(viewport_batch, [painted, background, solid, background])
            if any(map(_has_invisible_sample, lines)):
                recolored = await _capture_repainted(tab, solid=True, dye=_MARKER_COLOR)
                lines = _sample_lines(viewport_batch, [painted, background, solid, recolored])
        for (owner, line, *_), samples in zip(viewport_batch["lines"], lines, strict=True):
            samples_by_owner[owner][line] = samples
    return samples_by_owner


async def _capture_repainted(tab: Tab, **paint_options: Any) -> PixelArray:
    await tab.call_probe("ink", "inkPaint", **paint_options)
    return decode_png(await tab.take_screenshot())


def _is_clearly_legible(rows: list[list[int]] | None, min_contrast: float | None) -> bool:
    """Return whether every glyph is painted and reaches `min_contrast`, including at its edges."""
    samples = [parse_pixel_sample(*row) for row in rows or ()]
    if min_contrast is None or any(_is_blank(a) and _is_blank(b) for a, b in pairwise(samples)):
        return False
    glyph_samples = [sample for sample in samples if not _is_blank(sample)]
    return all(
        compute_contrast_ratio(sample.painted, background) >= min_contrast
        for sample in glyph_samples
        for background in (sample.background, sample.adjacent)
    )


def _is_blank(sample: PixelSample) -> bool:
    return sample.painted == sample.background


def _has_invisible_sample(rows: list[list[int]] | None) -> bool:
    return any(painted == background == solid for painted, background, solid, *_ in rows or ())


def _sample_lines(viewport_batch: dict[str, Any], images: list[PixelArray]) -> list[list[list[int]] | None]:
    scale = viewport_batch["scale"]

    def scale_rect(edges: list[float]) -> Rect:
        return Rect(*(edge * scale for edge in edges))

    return [
        _sample_line(images, scale_rect(box), scale_rect(clip_region), font_size * scale)
        for *_, font_size, box, clip_region in viewport_batch["lines"]
    ]


def _sample_line(images: list[PixelArray], box: Rect, clip_region: Rect, font_size: float) -> list[list[int]] | None:
    screen_height, screen_width, _ = images[0].shape
    left, top, right, bottom = (
        round(edge) for edge in box.intersect_rect(clip_region).intersect_rect(Rect(0, 0, screen_width, screen_height))
    )
    if right <= left or bottom <= top:
        return None
    painted, background, solid, recolored = (image[top:bottom, left:right].astype(np.int32) for image in images)
    differences = np.abs(painted - background).sum(axis=2)
    max_differences = differences.max(axis=0)
    rows = np.where(max_differences > 0, differences.argmax(axis=0), len(differences) // 2)
    columns = np.arange(right - left)
    struck_columns = _detect_strikethrough(background)
    blends = (
        (solid == background).all(axis=2) & (np.abs(recolored - background).sum(axis=2) > _MIN_STROKE_DIFFERENCE)
    )[rows, columns]
    adjacent_mask = _get_adjacent_mask(differences > 0)
    sample_count = max(1, round(box.width / max(3, font_size * _SAMPLE_WIDTH_EM)))
    edges = np.clip(np.linspace(box.left, box.right, sample_count + 1).round().astype(int) - left, 0, right - left)
    packed = [(image[rows, columns] @ _RGB_PACK_WEIGHTS).tolist() for image in (painted, background, solid)]
    samples = []
    for start, end in pairwise(edges.tolist()):
        if end <= start:
            samples.append([0] * 6)
            continue
        column = start + int(max_differences[start:end].argmax())
        adjacent_pixels = background[:, start:end][adjacent_mask[:, start:end]]
        adjacent_color = packed[1][column]
        if len(adjacent_pixels):
            distances = np.abs(adjacent_pixels - solid[rows[column], column]).sum(axis=1)
            adjacent_color = int(
                adjacent_pixels[distances.argsort(kind="stable")[len(adjacent_pixels) // 2]] @ _RGB_PACK_WEIGHTS
            )
        flags = int(struck_columns[start:end].mean() > 0.5), adjacent_color, int(blends[start:end].all())
        samples.append([*(colors[column] for colors in packed), *flags])
    return samples


def _get_adjacent_mask(mask: Any) -> Any:
    padded = np.pad(mask, 1)
    return (padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]) & ~mask


def _detect_strikethrough(background: Any) -> Any:
    """Return, per column, whether a few middle rows differ from both the top row and the bottom row."""
    height = len(background)
    differs_from_edges = (
        np.minimum(*(np.abs(background - background[end]).max(axis=2) for end in (0, -1))) > _MIN_STROKE_DIFFERENCE
    )
    middle = differs_from_edges[height // 6 : height - height // 5].sum(axis=0)
    return (middle > 0) & (differs_from_edges.sum(axis=0) <= height / 4)
