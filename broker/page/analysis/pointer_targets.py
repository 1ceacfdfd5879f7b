"""Find the pointer targets of a page: controls, their labels and elements with event handlers."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.chart_marks import find_tooltip_only_marks
from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.listeners import Listeners
from broker.page.facts.page import Node, Page
from broker.page.facts.pointer import TargetShape, TargetShapes
from broker.page.facts.request import FactTask

_INTERACTIVE_ROLES = frozenset(
    {"button", "checkbox", "combobox", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "radio"}
    | {"searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem"}
)
_PRESS_EVENT_TYPES = frozenset(
    {"click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup", "touchstart", "touchend"}
)
_WORD = re.compile(r"[^\W_]+")
_MIN_SENTENCE_WORD_COUNT = 3


class PointerTargetPart(NamedTuple):
    """One element that activates a target. For an image map `area`, it is the image."""

    node: Node
    shape: TargetShape
    extent: Rect
    """The bounding box of its clickable area, including overflowing children and pseudo-elements."""


@dataclass(eq=False)
class PointerTarget:
    node: Node
    parts: list[PointerTargetPart] = field(default_factory=list)
    """The control and its labels, largest first."""

    @property
    def hit_nodes(self) -> list[Node]:
        """The nodes that a hit test returns for this target, largest first."""
        return [self.node] if self.node.tag == "area" else [part.node for part in self.parts]


def find_pointer_targets(page: Page, explicit_nodes: Sequence[Node] = ()) -> FactTask[list[PointerTarget]]:
    """Return the pointer targets of `page`.

    A node in `explicit_nodes` with no target among its ancestors or descendants is assumed to be a target with an
    undetectable handler.
    """
    layers = get_render_layers(page)
    controls = {
        node for node in page.nodes if _is_control(node) and (node.tag == "area" or not layers[node].removed_by)
    }
    clickable = controls | (yield from _find_scripted_targets(page, controls))
    clickable -= yield from find_tooltip_only_marks(page, clickable)
    for node in explicit_nodes:
        related = (*node.iter_ancestors(), *page.get_subtree(node))
        if not any(
            relative in clickable or relative.tag == "label" or "usemap" in relative.attributes for relative in related
        ):
            clickable.add(node)
    nodes = [node for node in page.nodes if node in clickable or node.tag == "label"]
    nodes = [node for node in nodes if node.tag == "area" or _is_available(page, node)]
    targets: dict[Node, PointerTarget] = {}
    for node, shape in zip(nodes, (yield from TargetShapes(tuple(node.index for node in nodes))), strict=True):
        if shape.disabled or (shape.control is None and node not in clickable):
            continue
        owner = node if shape.control is None else page.nodes[shape.control]
        for part in _iter_target_parts(page, node, shape):
            if min(part.extent.width, part.extent.height) > 1:
                targets.setdefault(owner, PointerTarget(owner)).parts.append(part)
    for target in targets.values():
        target.parts.sort(key=lambda part: -part.extent.area)
    return list(targets.values())


def _iter_target_parts(page: Page, node: Node, shape: TargetShape) -> Iterator[PointerTargetPart]:
    layers = get_render_layers(page)
    for index, edges in shape.image_map_areas:
        if _is_available(page, image := page.nodes[index]):
            yield PointerTargetPart(
                image, shape, clip_to_region(layers[image].box_clip, Rect(*edges).intersect_rect(image.box))
            )
    subtree_boxes = (
        clip_to_region(layers[descendant].box_clip, descendant.box)
        for descendant in page.get_subtree(node)
        if not layers[descendant].removed_by
    )
    if boxes := [
        box
        for box in (*subtree_boxes, *(clip_to_region(layers[node].absolute_clip, box) for box in shape.pseudo_boxes))
        if box.area
    ]:
        yield PointerTargetPart(node, shape, get_bounding_rect(boxes))


def find_inline_targets(page: Page, targets: list[PointerTarget]) -> set[PointerTarget]:
    """Return the `targets` that are inline in a line of non-target text."""
    parts = (part.node for target in targets for part in target.parts)
    # A label's text counts as surrounding text for the links inside it.
    target_nodes = {descendant for node in parts if node.tag != "label" for descendant in page.get_subtree(node)}
    blocks: list[Node] = []
    breaks: defaultdict[Node, list[int]] = defaultdict(list)
    for node in page.nodes:
        is_inline = node.parent is not None and _is_inline_level(node)
        if node.parent and (node.tag == "br" or (not is_inline and node.style.position not in ("absolute", "fixed"))):
            breaks[blocks[node.parent.index]].append(node.index)
        blocks.append(blocks[node.parent.index] if node.parent and is_inline else node)
    layers = get_render_layers(page)
    word_counts: defaultdict[tuple[Node, int], int] = defaultdict(int)
    for run in page.runs:
        if run.kind == "text" and run.node not in target_nodes and not layers.find_concealing_style(run.node):
            block = blocks[run.node.index]
            word_counts[block, bisect_left(breaks[block], run.preceding_node_count)] += len(_WORD.findall(run.text))

    def is_in_sentence(node: Node) -> bool:
        if node.tag in FIELD_TAGS or not _is_inline_level(node):
            return False
        block = blocks[node.index]
        word_count = word_counts[block, bisect_left(breaks[block], node.index)]
        if node.style.display == "inline" and page.get_subtree_runs(node):
            return word_count > 0
        return word_count >= _MIN_SENTENCE_WORD_COUNT and bool(_WORD.search(page.get_subtree_text(node)))

    return {target for target in targets if is_in_sentence(target.node)}


def format_control_name(page: Page, node: Node) -> str:
    """Return the quoted text of `node`, ignoring icon font glyphs, or its selector if it has no text."""
    text = re.sub("[\\ue000-\\uf8ff]", "", page.get_subtree_text(node)).strip() or node.attributes.get("aria-label", "")
    if not text and node.tag == "area":
        text = node.attributes.get("alt", "")
    return quote_page_text(text, 40) if text else page.build_selector(node)


def _is_inline_level(node: Node) -> bool:
    return node.style.display.startswith(("inline", "contents", "ruby", "none"))


def _is_control(node: Node) -> bool:
    attributes = node.attributes
    if node.tag in FIELD_TAGS or node.tag in ("button", "summary") or attributes.get("role") in _INTERACTIVE_ROLES:
        return True
    if node.tag in ("a", "area"):
        return "href" in attributes or "xlink:href" in attributes
    return attributes.get("contenteditable", "false") != "false"


def _is_available(page: Page, node: Node) -> bool:
    """Return whether `node` is meant to be clicked: visible, or a transparent input over its custom rendering."""
    cause = get_render_layers(page).find_concealing_style(node)
    if cause is None or (cause.property == "opacity" and get_render_layers(page).may_appear_on_scroll(node)):
        return True
    return node.tag in FIELD_TAGS and cause == (node, "opacity") and node.style.visibility == "visible"


def _find_scripted_targets(page: Page, controls: set[Node]) -> FactTask[set[Node]]:
    """Return the elements that an event handler makes clickable, excluding those that only delegate for descendants."""
    listeners = yield from Listeners()
    handler_nodes = {
        page.nodes[index] for index, types in listeners.nodes.items() if _PRESS_EVENT_TYPES.intersection(types)
    }
    has_global_handler = bool(_PRESS_EVENT_TYPES.intersection([*listeners.document, *listeners.window]))
    if not handler_nodes and not has_global_handler:
        return set()
    has_pointer_cursor = [style["cursor"] == "pointer" for style in (yield from Styles(("cursor",)))]
    target_nodes: set[Node] = set()
    for node in page.nodes:
        is_pointer_cursor_root = (
            node.parent is not None and has_pointer_cursor[node.index] and not has_pointer_cursor[node.parent.index]
        )
        if not (is_pointer_cursor_root or node in handler_nodes) or node.tag in ("html", "body", "label"):
            continue
        ancestors = list(node.iter_ancestors())
        if any(relative in controls or relative.tag == "label" for relative in ancestors):
            continue
        if node in handler_nodes:
            interactive_descendants = (
                relative in controls or relative in handler_nodes or has_pointer_cursor[relative.index]
                for relative in page.get_subtree(node)[1:]
            )
            is_target = has_pointer_cursor[node.index] or node.tag in ("tr", "li") or not any(interactive_descendants)
        else:
            is_target = has_global_handler or not handler_nodes.isdisjoint(ancestors)
        # Skip a wrapper that is mostly filled by controls: users do not aim at its remaining area.
        control_area = sum(relative.box.area for relative in page.get_subtree(node) if relative in controls)
        if is_target and control_area <= node.box.area / 2:
            target_nodes.add(node)
    return target_nodes
