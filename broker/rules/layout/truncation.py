"""Recognize designs that clip text on purpose."""

import re

from broker.page.analysis.clipping import has_ellipsis
from broker.page.analysis.modals import find_open_dialogs
from broker.page.analysis.overflow import measure_horizontal_overflow
from broker.page.analysis.text_lines import TextLine
from broker.page.css import extract_colors
from broker.page.facts.page import Node, Page
from broker.rules.layout.causes import get_transform_property
from broker.rules.layout.layering import OUT_OF_FLOW_POSITIONS, get_name_text, is_control
from broker.rules.sliders import get_ancestors_within, is_in_slider

_EXPANDER_LABEL = re.compile(
    r"\b(more|expand|(show|see|view|read) (all|full)|continue reading|mehr|weiterlesen|plus|suite|más|mais|più|altro"
    r"|meer|mer|więcej|ещё|еще|далее|подробнее|devamı)\b|もっと|続き|更多|展开|展開|더 ?보기|المزيد",
    re.IGNORECASE,
)
_SCRIPTED_SCROLLER_NAME = re.compile(r"scrollbar|scroller|scroll-?(area|box|pane)|\bps--|marquee|ticker", re.IGNORECASE)
_MIN_DISPLAY_FONT_SIZE_PX = 64
_MAX_NEARBY_NODE_COUNT = 12


def is_truncation_intended(page: Page, line: TextLine, container: Node, is_horizontal: bool) -> bool:
    """Return whether the design clips `line` at an edge of `container`, as far as the snapshot shows."""
    node = line.run.node
    path = get_ancestors_within(node, container)
    if is_horizontal and _shows_ellipsis(line, [*path, container]):
        return True
    if any(
        "animated" in each.extra or each.style.mask_image != "none" or each.attributes.get("aria-hidden") == "true"
        for each in (*path, container)
    ):
        return True
    if any(map(get_transform_property, path)) or _SCRIPTED_SCROLLER_NAME.search(get_name_text(container)):
        return True
    if line.font_size >= _MIN_DISPLAY_FONT_SIZE_PX and any(
        each.style.position in OUT_OF_FLOW_POSITIONS for each in path
    ):
        return True
    if container.tag == "html":
        return is_horizontal or bool(page.get_derived(find_open_dialogs))
    if is_horizontal:
        slides = (each for each in path if each.style.display != "inline" and each.box.width <= container.box.width + 1)
        return any(each.box.contains_rect(line.ink, 2) for each in slides) and is_in_slider(node, container)
    return False


def _shows_ellipsis(line: TextLine, path: list[Node]) -> bool:
    """Return whether the block of `line` ends it in an ellipsis that the last node of `path` does not clip too."""
    for node in path:
        if has_ellipsis(node) and node.scrolling:
            return measure_horizontal_overflow(node.box, path[-1].box) <= line.font_size / 2
        if "inline" not in node.style.display and node.style.display != "contents":
            break
    return False


def has_expander_or_fade(page: Page, container: Node) -> bool:
    """Return whether a nearby control reveals the rest of `container`, or a gradient shows that it continues."""
    if container.tag in ("html", "body"):
        return False
    wrappers = [container]
    while (parent := wrappers[-1].parent) and len(parent.children) == 1:
        wrappers.append(parent)
    siblings = parent.children if parent else []
    position = siblings.index(wrappers[-1]) if siblings else 0
    neighbors = [each for each in siblings[max(0, position - 1) : position + 3] if each is not wrappers[-1]]
    overlays = [child for child in container.children if child.style.position in (*OUT_OF_FLOW_POSITIONS, "sticky")]
    nearby_nodes = [
        node
        for root in (*neighbors, *overlays)
        if root.end - root.index <= _MAX_NEARBY_NODE_COUNT
        and (root in overlays or _get_classes(root) != _get_classes(wrappers[-1]) or root.tag != wrappers[-1].tag)
        for node in page.get_subtree(root)
        if node.box.area
    ]
    return (
        any(node.attributes.get("aria-expanded") == "false" for node in (*wrappers, *nearby_nodes))
        or any(_is_expander(page, node) or _is_fade(node, container) for node in nearby_nodes)
        or any(_has_fade_pseudo_element(node, container) for node in (*wrappers, *([parent] if parent else [])))
    )


def _get_classes(node: Node) -> str:
    return node.attributes.get("class", "")


def _is_expander(page: Page, node: Node) -> bool:
    return (is_control(node) or node.tag in ("a", "label", "summary")) and bool(
        _EXPANDER_LABEL.search(f"{page.get_subtree_text(node)} {get_name_text(node)}")
    )


def _is_fade(node: Node, container: Node) -> bool:
    return node.box.overlaps_rect(container.box) and any(
        color.a < 0.1 for color in extract_colors(node.style.background_image)
    )


def _has_fade_pseudo_element(node: Node, container: Node) -> bool:
    box = container.box
    return any(
        position == "absolute"
        and abs(bottom - box.bottom) <= 2
        and abs(right - box.right) <= 2
        and min(right - left, bottom - top) >= 10
        for left, top, right, bottom, position in node.extra.get("decor", ())
    )
