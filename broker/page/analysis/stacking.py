"""The CSS painting order of elements. Unlike a hit test, it ignores `pointer-events`, `inert` and scrolling."""

import re
from collections.abc import Iterable
from math import inf

from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

PaintKey = tuple[tuple[float, int], ...]
"""A stack level and a node index for each enclosing stacking context. A greater key is painted later."""

_IN_FLOW_LEVEL = -0.5
"""In-flow content is painted after negative z-indexes and before positioned boxes."""
_STACKING_WILL_CHANGE = re.compile(r"opacity|transform|translate|rotate|scale|filter|perspective|clip-path|mask")
_STACKING_CONTAINMENT = re.compile(r"layout|paint|strict|content")


def compute_paint_keys(page: Page, nodes: Iterable[Node]) -> FactTask[dict[Node, PaintKey]]:
    """Return the key of the in-flow content, such as the text, of each of `nodes` and their ancestors."""
    indexes = tuple(sorted({ancestor.index for node in nodes for ancestor in node.iter_ancestors()}))
    styles = yield from Styles(("z-index", "isolation", "will-change"), indexes, at=page.at)
    context_keys: dict[Node | None, PaintKey] = {None: ()}
    layer_keys: dict[Node | None, PaintKey] = {None: ()}
    for index, style in zip(indexes, styles, strict=True):
        node = page.nodes[index]
        parent_context_key = context_keys[node.parent]
        if "top_layer" in node.extra:
            context_keys[node] = layer_keys[node] = (*context_keys[find_document_root(node)], (inf, index))
        elif (level := _get_stack_level(node, style)) is not None:
            context_keys[node] = layer_keys[node] = (*parent_context_key, (level, index))
        else:
            is_positioned = node.style.position != "static" and node.style.display != "contents"
            context_keys[node] = parent_context_key
            layer_keys[node] = (*parent_context_key, (0, index)) if is_positioned else layer_keys[node.parent]
    return {node: (*key, (_IN_FLOW_LEVEL, node.index)) for node, key in layer_keys.items() if node}


def get_background_key(content_key: PaintKey) -> PaintKey:
    """Return the key of the background of a positioned box whose content has `content_key`."""
    return content_key[:-1]


def find_document_root(node: Node) -> Node:
    """Return the root element of the top document or frame that contains `node`."""
    return next(ancestor for ancestor in node.iter_ancestors() if ancestor.tag == "html" or ancestor.parent is None)


def _get_stack_level(node: Node, computed: dict[str, str]) -> float | None:
    """Return the stack level of the stacking context that `node` creates, or None if it creates none."""
    style = node.style
    if style.display == "contents":
        return None
    is_flex_or_grid_item = node.parent and ("flex" in node.parent.style.display or "grid" in node.parent.style.display)
    if computed["z-index"] != "auto" and (style.position != "static" or is_flex_or_grid_item):
        return float(computed["z-index"])
    creates_context = (
        node.tag == "html"
        or style.position in ("fixed", "sticky")
        or style.opacity != "1"
        or style.is_transformed
        or {style.filter, style.backdrop_filter, style.clip_path, style.mask_image} != {"none"}
        or style.mix_blend_mode != "normal"
        or style.content_visibility != "visible"
        or computed["isolation"] == "isolate"
        or _STACKING_CONTAINMENT.search(style.contain)
        or _STACKING_WILL_CHANGE.search(computed["will-change"])
    )
    return 0 if creates_context else None
