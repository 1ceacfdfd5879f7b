"""Find the boxes that are painted over text or over a control."""

import re
from collections.abc import Iterator
from math import hypot
from typing import NamedTuple

from broker.page.analysis.clipping import ClipRegion, get_render_layers
from broker.page.analysis.paint import GRAPHIC_TAGS, PaintedRect, get_paint_index
from broker.page.analysis.scroll_index import ScrollIndex
from broker.page.analysis.stacking import PaintKey, compute_paint_keys
from broker.page.analysis.text_lines import get_rotated_nodes
from broker.page.color import parse_color
from broker.page.css import extract_colors, parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

_MIN_OPAQUE_ALPHA = 0.85
_MIN_OCCLUDER_SIZE_PX = 5
_MIN_INTERSECTION_PX = 2
_STRONG_BLUR = re.compile(r"blur\((?:[4-9]|\d\d)")
_PSEUDO_PROPERTIES = ("content", "position", "z-index", "background-color", "opacity")


class Occluder(NamedTuple):
    node: Node
    rect: Rect
    """The area that it covers at every scroll position, in the coordinates of the covered box."""
    is_opaque: bool
    """Whether styles prove that it hides all of `rect`. Otherwise only pixels can tell."""
    is_pseudo: bool
    corner_radius: float = 0
    pseudo: str = ""
    """The name of the pseudo-element. Like `corner_radius`, it is set by `select_occluders_in_front`."""

    def measure_coverage(self, box: Rect) -> float:
        """Return the fraction of `box` that it covers."""
        covered = box.intersect_rect(self.rect)
        if not covered.area:
            return 0
        inner, (x, y) = self.rect.inflate_by(-self.corner_radius, -self.corner_radius), covered.center
        distance = hypot(max(inner.left - x, x - inner.right, 0), max(inner.top - y, y - inner.bottom, 0))
        return covered.area / box.area if distance <= self.corner_radius else 0


class OccluderIndex:
    def __init__(self, page: Page) -> None:
        self._index: ScrollIndex[tuple[PaintedRect, bool]] = ScrollIndex(page)
        for painted in get_paint_index(page).iter_painted_rects():
            if min(painted.rect.width, painted.rect.height) < _MIN_OCCLUDER_SIZE_PX:
                continue
            if (is_opaque := _classify_opacity(page, painted)) is not None:
                self._index.add_item((painted, is_opaque), painted.rect, painted.clip_region)

    def iter_candidates(self, node: Node, rect: Rect, clip_region: ClipRegion) -> Iterator[Occluder]:
        """Yield the boxes over or under `rect`, other than the backgrounds of `node` and its ancestors."""
        for area, (painted, is_opaque) in (
            *self._index.find_in_context(rect, clip_region),
            *self._index.iter_in_outer_contexts(rect, clip_region),
        ):
            if painted.is_decoration or not painted.node.contains_node(node):
                intersection = area.intersect_rect(rect)
                if min(intersection.width, intersection.height) >= _MIN_INTERSECTION_PX:
                    yield Occluder(painted.node, area, is_opaque, painted.is_decoration)


def _classify_opacity(page: Page, painted: PaintedRect) -> bool | None:
    """Return True if `painted` is opaque, False if it may be, or None if what is behind it stays legible."""
    node, style = painted.node, painted.node.style
    layer = get_render_layers(page)[node]
    if layer.opacity < _MIN_OPAQUE_ALPHA or node.tag in ("html", "body"):
        return None
    if painted.is_decoration:
        return False if any(position in ("absolute", "fixed") for *_, position in node.extra["decor"]) else None
    if "text" in style.background_clip:
        return None
    if parse_color(style.background_color).a >= _MIN_OPAQUE_ALPHA or _STRONG_BLUR.match(style.backdrop_filter):
        return not (layer.altered_by or node in get_rotated_nodes(page))
    if node.tag in GRAPHIC_TAGS or "url(" in style.background_image:
        return False
    gradient_colors = extract_colors(style.background_image)
    return False if gradient_colors and all(color.a >= _MIN_OPAQUE_ALPHA for color in gradient_colors) else None


def select_occluders_in_front(page: Page, pairs: list[tuple[Node, Occluder]]) -> FactTask[list[Occluder | None]]:
    """For each pair, return the occluder with its corner radius, or None if it is painted behind the node."""
    if not pairs:
        return []
    keys = yield from compute_paint_keys(page, {each for node, occluder in pairs for each in (node, occluder.node)})
    pseudos = yield from _fetch_opaque_pseudos(page, {occluder.node for _, occluder in pairs if occluder.is_pseudo})

    def select_occluder(node: Node, occluder: Occluder) -> Occluder | None:
        if not occluder.is_pseudo:
            return occluder if _is_in_front(keys, occluder.node, node) else None
        name, level = pseudos.get(occluder.node, ("", -1))
        return occluder._replace(pseudo=name) if _may_pseudo_be_in_front(keys, occluder.node, level, node) else None

    occluders = [select_occluder(*pair) for pair in pairs]
    indexes = tuple(sorted({occluder.node.index for occluder in occluders if occluder}))
    styles = (yield from Styles(("border-top-left-radius",), indexes, at=page.at)) if indexes else []
    radii = {index: style["border-top-left-radius"].split(" ")[0] for index, style in zip(indexes, styles, strict=True)}
    return [
        occluder._replace(corner_radius=_resolve_radius(radii[occluder.node.index], occluder.rect))
        if occluder
        else None
        for occluder in occluders
    ]


def _resolve_radius(radius: str, rect: Rect) -> float:
    size = min(rect.width, rect.height)
    return min(size / 2, parse_px(radius.replace("%", "px")) * (size / 100 if radius.endswith("%") else 1))


def _fetch_opaque_pseudos(page: Page, nodes: set[Node]) -> FactTask[dict[Node, tuple[str, float]]]:
    """Return the name and stack level of the opaque positioned pseudo-element of each of `nodes` that has one."""
    indexes, pseudos = tuple(sorted(node.index for node in nodes)), {}
    for pseudo in ("::before", "::after") if nodes else ():
        for index, style in zip(
            indexes, (yield from Styles(_PSEUDO_PROPERTIES, indexes, pseudo, at=page.at)), strict=True
        ):
            if (
                style["content"] != "none"
                and style["position"] in ("absolute", "fixed")
                and parse_color(style["background-color"]).a * float(style["opacity"]) >= _MIN_OPAQUE_ALPHA
            ):
                pseudos[page.nodes[index]] = pseudo, 0 if style["z-index"] == "auto" else float(style["z-index"])
    return pseudos


def _may_pseudo_be_in_front(keys: dict[Node, PaintKey], owner: Node, level: float, node: Node) -> bool:
    return level > 0 or (level == 0 and (*keys[owner][:-1], (0, owner.end)) > keys[node])


def _is_in_front(keys: dict[Node, PaintKey], occluder: Node, node: Node) -> bool:
    if keys[occluder][:-1] != keys[node][:-1]:
        return keys[occluder] > keys[node]
    # In one layer, block backgrounds precede all text. Atomic boxes are painted with the text, in tree order.
    return occluder.index > node.index and any(map(_is_atomic, get_branch(occluder, node)))


def _is_atomic(node: Node) -> bool:
    parent_display = node.parent.style.display if node.parent else ""
    return (
        node.tag in GRAPHIC_TAGS
        or "inline" in node.style.display
        or "flex" in parent_display
        or "grid" in parent_display
    )


def get_branch(node: Node, other: Node) -> list[Node]:
    """Return `node` and its ancestors, innermost first, as far as they do not contain `other`."""
    return [ancestor for ancestor in node.iter_ancestors() if not ancestor.contains_node(other)]
