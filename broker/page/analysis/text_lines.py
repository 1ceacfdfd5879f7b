"""The painted lines of text on a page, and where their glyphs are."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from broker.page.analysis.clipping import ClipRegion, get_render_layers
from broker.page.analysis.paint import get_rendered_font_size
from broker.page.analysis.visibility import find_hiding_style
from broker.page.color import parse_color
from broker.page.css import SIDES, parse_px
from broker.page.facts.elements import GlyphBoxes, Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

_INK_HEIGHT_EM = 0.7
"""The height of a capital letter. Line boxes are taller, and those of tight headings overlap harmlessly."""
_MAX_LINE_HEIGHT_EM = 2.2
_MIN_CHARACTER_WIDTH_EM = 0.42
MIN_CONTENT_ALPHA = 0.25
_MAX_SHEAR = 0.03
_FIELD_PROPERTIES = (
    *(f"padding-{side}" for side in SIDES),
    *(f"border-{side}-width" for side in SIDES),
    *("text-align", "direction", "text-indent"),
)


class TextLine(NamedTuple):
    run: TextRun
    box: Rect
    font_size: float
    """In px, after transforms."""
    clip_region: ClipRegion

    @property
    def ink(self) -> Rect:
        return get_ink_rect(self.box, self.font_size)

    @property
    def has_words(self) -> bool:
        """Whether its run has a letter or a digit. A lone symbol is an icon or a decoration."""
        return any(map(str.isalnum, self.run.text))


class Glyph(NamedTuple):
    offset: int
    """The index of the character in the text of its run."""
    character: str
    ink: Rect


def get_ink_rect(box: Rect, font_size: float) -> Rect:
    """Return the part of a line's or character's `box` between the baseline and the top of the capitals."""
    return box.inflate_by(0, min(0, (font_size * _INK_HEIGHT_EM - box.height) / 2))


def get_text_lines(page: Page) -> list[TextLine]:
    """Return the horizontal lines of all text nodes that styles do not hide, other than by clipping."""
    return page.get_derived(_build_text_lines)


def _build_text_lines(page: Page) -> list[TextLine]:
    layers, rotated_nodes, lines = get_render_layers(page), get_rotated_nodes(page), []
    for run in page.runs:
        if run.kind != "text" or run.node in rotated_nodes or layers.find_concealing_style(run.node):
            continue
        if (cause := find_hiding_style(page, run)) and cause.property not in ("overflow", "position"):
            continue
        font_size, clip_region = get_rendered_font_size(page, run), layers[run.node].flow_clip
        # An ellipsis repeats the box of its line, and a taller box is vertical text.
        lines += [
            TextLine(run, box, font_size, clip_region)
            for box in dict.fromkeys(run.lines)
            if box.area and box.height < font_size * _MAX_LINE_HEIGHT_EM
        ]
    return lines


def estimate_field_lines(page: Page) -> FactTask[list[TextLine]]:
    """Return a lower bound of the first line of each field's value or placeholder. Browsers do not expose its box."""
    layers = get_render_layers(page)
    runs = [
        run
        for run in page.runs
        if run.kind in ("value", "::placeholder")
        and run.node.tag != "option"
        and not {"multiple", "size"} & (run.node.attributes.keys() if run.node.tag == "select" else set())
        and run.node not in get_rotated_nodes(page)
        and not (layers.find_concealing_style(run.node) or find_hiding_style(page, run))
    ]
    styles = (yield from Styles(_FIELD_PROPERTIES, tuple(run.node.index for run in runs), at=page.at)) if runs else []
    lines = []
    for run, style in zip(runs, styles, strict=True):
        box, font_size = run.node.box, get_rendered_font_size(page, run)
        top, right, bottom, left = (
            parse_px(style[f"padding-{side}"]) + parse_px(style[f"border-{side}-width"]) for side in SIDES
        )
        content = Rect(
            box.left + left + parse_px(style["text-indent"]), box.top + top, box.right - right, box.bottom - bottom
        )
        width = min(content.width, len(run.text.partition("\n")[0]) * font_size * _MIN_CHARACTER_WIDTH_EM)
        start = content.left + (content.width - width) * _get_alignment_fraction(style)
        middle = content.top + font_size * 0.7 if run.node.tag == "textarea" else content.center[1]
        line_box = Rect(start, middle - font_size * 0.6, start + width, middle + font_size * 0.6)
        if line_box.area:
            lines.append(TextLine(run, line_box, font_size, layers[run.node].flow_clip))
    return lines


def _get_alignment_fraction(style: dict[str, str]) -> float:
    start = float(style["direction"] == "rtl")
    return {"left": 0, "center": 0.5, "right": 1, "end": 1 - start}.get(style["text-align"], start)


def fetch_glyphs(page: Page, lines: Iterable[TextLine]) -> FactTask[dict[TextLine, list[Glyph]]]:
    """Return the glyphs of each of `lines`, without white space. Those of a field are evenly spaced estimates."""
    lines = list(dict.fromkeys(lines))
    runs = list(dict.fromkeys(line.run for line in lines if line.run.kind == "text"))
    boxes = (yield from GlyphBoxes(tuple(run.index for run in runs), at=page.at)) if runs else []
    boxes_by_run = dict(zip(runs, boxes, strict=True))
    glyphs_by_line = {}
    for line in lines:
        left, top, right, bottom = line.box
        step = line.font_size * _MIN_CHARACTER_WIDTH_EM
        character_boxes = boxes_by_run.get(line.run) or [
            Rect(left + offset * step, top, left + (offset + 1) * step, bottom) for offset in range(len(line.run.text))
        ]
        glyphs_by_line[line] = [
            Glyph(offset, character, get_ink_rect(box, line.font_size))
            for offset, (character, box) in enumerate(zip(line.run.text, character_boxes, strict=False))
            if abs(box.top - top) < 1 and left - 1 <= box.left < box.right <= right + 1 and not character.isspace()
        ]
    return glyphs_by_line


def is_faint_run(page: Page, run: TextRun) -> bool:
    """Return whether `run` is so transparent that it is a watermark, or invisible."""
    alpha = 1.0 if run.font.fill == "unknown" else parse_color(run.font.fill).a
    if not alpha and any("text" in node.style.background_clip for node in run.node.iter_ancestors()):
        alpha = 1
    return alpha * get_render_layers(page)[run.node].opacity < MIN_CONTENT_ALPHA


def get_rotated_nodes(page: Page) -> set[Node]:
    """Return the nodes that are rotated or skewed, whose bounding boxes say little about what they paint."""
    return page.get_derived(_find_rotated_nodes)


def _find_rotated_nodes(page: Page) -> set[Node]:
    nodes: set[Node] = set()
    for node in page.nodes:
        if (node.style.is_transformed or "transform" in node.attributes) and node not in nodes and _is_rotated(node):
            nodes.update(page.get_subtree(node))
    return nodes


def _is_rotated(node: Node) -> bool:
    if matrix := re.fullmatch(r"matrix(3d)?\((.*)\)", node.style.transform):
        values = [float(value) for value in matrix[2].split(",")]
        # A negative x scale is the back face of a card.
        if max(abs(values[1]), abs(values[4 if matrix[1] else 2])) > _MAX_SHEAR or values[0] < 0:
            return True
    return node.style.rotate not in ("none", "0deg") or bool(
        re.search(r"rotate\(\s*-?0*[1-9]", node.attributes.get("transform", ""))
    )
