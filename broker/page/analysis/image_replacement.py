"""Find text that is moved out of its box on purpose, so that an image is shown in its place."""

from itertools import islice

from broker.page.analysis.clipping import MIN_CLIP_SIZE_PX, get_render_layers
from broker.page.analysis.paint import GRAPHIC_TAGS, has_fill
from broker.page.css import parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

_OFFSET_PROPERTIES = ("text-indent", "padding-left", "padding-right", "padding-top", "line-height")
_MAX_WRAPPER_COUNT = 4
_LINE_PADDING_FRACTION = 0.18
"""The fraction of a line box's height, at the top and at the bottom, that has almost no glyph pixels."""


def find_image_replaced_runs(page: Page, runs: list[TextRun]) -> FactTask[set[TextRun]]:
    """Return the `runs` that an image replaces, such as the name in a logo link.

    Such a run is entirely clipped because of `text-indent`, padding or `line-height`, and an element that contains no
    visible text paints something instead. It requests facts only for runs that are entirely clipped.
    """
    wrappers_by_run = {run: wrappers for run in runs if (wrappers := _find_textless_wrappers(page, run))}
    indexes = tuple(sorted({node.index for wrappers in wrappers_by_run.values() for node in wrappers}))
    if not indexes:
        return set()
    styles = dict(zip(indexes, (yield from Styles(_OFFSET_PROPERTIES, indexes, at=page.at)), strict=True))
    replaced_runs = set()
    for run, wrappers in wrappers_by_run.items():
        outer_wrappers = [node for node in wrappers if node.box.area and _is_outside_rect(run, node.box)]
        visible_rect = get_render_layers(page)[run.node].flow_clip.rect
        for wrapper in outer_wrappers:
            box = wrapper.box.intersect_rect(visible_rect)
            if (
                box.area
                and any(_offsets_text(node, styles[node.index], box) for node in wrappers)
                and (yield from _has_image(page, wrapper))
            ):
                replaced_runs.add(run)
                break
    return replaced_runs


def _find_textless_wrappers(page: Page, run: TextRun) -> list[Node]:
    """Return the node of `run` and its ancestors, as far as all of their text nodes are clipped."""
    layers, wrappers = get_render_layers(page), []
    for node in islice(run.node.iter_ancestors(), _MAX_WRAPPER_COUNT) if run.kind == "text" else ():
        text_runs = (other for other in page.get_subtree_runs(node) if other.kind == "text")
        if not all(_is_outside_rect(other, layers[other.node].flow_clip.rect) for other in text_runs):
            break
        wrappers.append(node)
    return wrappers


def _is_outside_rect(run: TextRun, rect: Rect) -> bool:
    overlaps = (line.inflate_by(0, -line.height * _LINE_PADDING_FRACTION).intersect_rect(rect) for line in run.lines)
    return all(min(overlap.width, overlap.height) <= MIN_CLIP_SIZE_PX for overlap in overlaps)


def _offsets_text(node: Node, style: dict[str, str], box: Rect) -> bool:
    """Return whether the computed `style` of `node` is sufficient to move text out of `box`."""
    indent = style["text-indent"]
    indent_px = float(indent[:-1]) / 100 * node.box.width if indent.endswith("%") else parse_px(indent)
    padding_px = max(parse_px(style["padding-left"]), parse_px(style["padding-right"]))
    return (
        abs(indent_px) + padding_px >= box.width - MIN_CLIP_SIZE_PX
        or max(parse_px(style["padding-top"]), parse_px(style["line-height"]) / 2) >= box.height - MIN_CLIP_SIZE_PX
    )


def _has_image(page: Page, wrapper: Node) -> FactTask[bool]:
    nodes = [node for node in page.get_subtree(wrapper) if not get_render_layers(page).find_concealing_style(node)]
    if any(
        has_fill(node.style)
        or node.tag in GRAPHIC_TAGS
        or "decor" in node.extra
        or any(run.kind in ("::before", "::after") for run in node.runs)
        for node in nodes
    ):
        return True
    for pseudo in ("::before", "::after"):
        styles = yield from Styles(("content",), tuple(node.index for node in nodes), pseudo, at=page.at)
        if any("url(" in style["content"] for style in styles):
            return True
    return False
