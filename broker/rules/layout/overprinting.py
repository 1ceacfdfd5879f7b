"""Decide which collisions of text with text, or with an icon, are faults."""

import re
from collections.abc import Iterator

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.occlusion import get_branch
from broker.page.analysis.paint import get_paint_index
from broker.page.analysis.scroll_index import ScrollIndex
from broker.page.analysis.text_collisions import TextCollision, get_core_rect
from broker.page.analysis.text_lines import (
    MIN_CONTENT_ALPHA,
    TextLine,
    fetch_glyphs,
    is_faint_run,
)
from broker.page.analysis.visibility import get_character_visibility
from broker.page.color import compute_contrast_ratio
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Page, TextRun
from broker.page.facts.request import FactTask
from broker.rules.layout.layering import (
    get_name_text,
)
from broker.rules.layout.pairs import QUOTE_LENGTH, OverlappingPair

_MIN_COLLISION_WIDTH_EM = 0.2
_MIN_ICON_COLLISION_WIDTH_EM = 0.5
_ICON_SIZE_RANGE_PX = (10, 40)
_ICON_RUN_INDEX = -1
_MAX_ICON_LABEL_LENGTH = 3
_MIN_BACKDROP_SIZE_RATIO = 2
_MAX_BACKDROP_CONTRAST = 1.8
_FORMULA_NAME = re.compile(r"^(math|mjx-container|ruby) |katex|MathJax")


def iter_icon_collisions(page: Page, lines: list[TextLine]) -> Iterator[TextCollision]:
    """Yield the lines that run through an icon. Text that is centered on an icon, like a count, is its label."""
    if not lines:
        return
    layers, (min_size, max_size) = get_render_layers(page), _ICON_SIZE_RANGE_PX
    index: ScrollIndex[TextLine] = ScrollIndex(page)
    for node in page.nodes:
        is_glyph = len(node.runs) == 1 and node.runs[0].kind == "::before" and len(node.runs[0].text) == 1
        if (
            (node.tag in ("svg", "img") or is_glyph)
            and not node.children
            and min_size <= min(node.box.width, node.box.height) <= max(node.box.width, node.box.height) <= max_size
            and layers[node].opacity >= MIN_CONTENT_ALPHA
            and not layers.find_concealing_style(node)
        ):
            run = TextRun(_ICON_RUN_INDEX, node, lines[0].run.font, [0, 0, 0, "::before", "", [node.box]])
            icon = TextLine(run, node.box, node.box.height, layers[node].box_clip)
            if (core := get_core_rect(icon)).area:
                index.add_item(icon, core, icon.clip_region)
    for line in lines:
        for icon_core, icon in index.find_in_context(line.box, line.clip_region):
            rect = get_core_rect(line).intersect_rect(icon_core)
            if (
                rect.height >= line.font_size / 4
                and rect.width >= line.font_size * _MIN_ICON_COLLISION_WIDTH_EM
                and len(line.run.text.strip()) > _MAX_ICON_LABEL_LENGTH
                and not icon.box.contains_rect(line.ink, tolerance=4)
            ):
                yield TextCollision(line, icon, rect, scrolls_together=True)


def is_icon(line: TextLine) -> bool:
    """Return whether `line` stands for an icon, which collides like a line with one glyph."""
    return line.run.index == _ICON_RUN_INDEX


def is_collision_intended(page: Page, collision: TextCollision) -> bool:
    small, large = sorted((collision.first, collision.second), key=lambda line: line.font_size)
    texts = [line for line in (small, large) if not is_icon(line)]
    if collision.rect.width < small.font_size * _MIN_COLLISION_WIDTH_EM or any(
        is_faint_run(page, line.run) for line in texts
    ):
        return True
    is_copy = small.run is not large.run and small.run.text.split() == large.run.text.split()
    if is_copy and small.box.contains_rect(large.box, tolerance=small.font_size / 3):
        return True  # A shadow, an outline or a two-color label.
    if any(
        _FORMULA_NAME.search(get_name_text(node))
        for node in small.run.node.iter_ancestors()
        if node.contains_node(large.run.node)
    ):
        return True
    if len(texts) < 2 or large.font_size < small.font_size * _MIN_BACKDROP_SIZE_RATIO:
        return False
    colors = get_paint_index(page).get_unobscured_colors(large.run)
    is_pale = colors is not None and compute_contrast_ratio(*colors) < _MAX_BACKDROP_CONTRAST
    return (is_pale and large.run.font.fill != small.run.font.fill) or any(
        node.attributes.get("aria-hidden") == "true" for node in get_branch(large.run.node, small.run.node)
    )


def confirm_collisions(page: Page, collisions: list[TextCollision]) -> FactTask[list[OverlappingPair]]:
    texts = [line for collision in collisions for line in (collision.first, collision.second) if not is_icon(line)]
    glyphs_by_line = yield from fetch_glyphs(page, texts)
    visibility_by_run = yield from get_character_visibility(page, list(dict.fromkeys(line.run for line in texts)))

    def has_visible_glyph(line: TextLine, rect: Rect) -> bool:
        glyphs = glyphs_by_line[line]
        return any(
            glyph.character.isalnum()
            and glyph.ink.overlaps_rect(rect)
            and visibility_by_run[line.run].visible[glyph.offset]
            for glyph in glyphs
        )

    overlaps = []
    for first, second, rect, scrolls_together in collisions:
        if not has_visible_glyph(first, rect):
            continue
        if is_icon(second):
            message = f"is printed over the icon {page.build_selector(second.run.node)}"
        elif not has_visible_glyph(second, rect if scrolls_together else second.box):
            continue
        elif first.run is second.run:
            message = "has lines that are printed over each other"
        else:
            message = f"and {quote_page_text(second.run.text, QUOTE_LENGTH)} are printed over each other"
        overlaps.append(
            OverlappingPair(
                first.run.node, second.run.node, rect, f"{quote_page_text(first.run.text, QUOTE_LENGTH)} {message}"
            )
        )
    return overlaps
