"""Recognize designs that put one element over another on purpose."""

import re

from broker.page.analysis.occlusion import Occluder, get_branch
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page
from broker.rules.heuristics import OVERLAY_KINDS

OUT_OF_FLOW_POSITIONS = ("absolute", "fixed")
_LIVE_ROLES = ("alert", "status")
_POPUP_NAME = re.compile(
    r"drop-?down|sub-?menu|context-?menu|pop-?(over|up|per)|tool-?tip|tippy|toast|snack-?bar|modal|dialog|lightbox"
    r"|drawer|off-?canvas|flyout|autocomplete|suggestions|picker|cookie|consent|gdpr",
    re.IGNORECASE,
)
_DEVELOPMENT_TOOL = re.compile(r"nextjs-portal|dev-?tool|debug-?(tool)?bar|djDebug|error-overlay", re.IGNORECASE)
_DISMISS_LABEL = re.compile(r"^[×✕✖x]$|\b(close|dismiss|got it|no thanks)\b", re.IGNORECASE)
_MIN_LAYER_COVERAGE = 0.8
_MAX_AVATAR_SIZE_PX = 130
_MAX_BADGE_SIZE_PX = 48
_MAX_FLOATING_BUTTON_SIZE_PX = 80
_MAX_INITIALS_LENGTH = 3


def is_control(node: Node) -> bool:
    return (
        node.tag in FIELD_TAGS
        or node.tag == "button"
        or (node.tag == "a" and "href" in node.attributes)
        or node.attributes.get("role") in ("button", "link", "tab")
    )


def get_name_text(node: Node) -> str:
    return " ".join([node.tag, *(node.attributes.get(name, "") for name in ("id", "class", "aria-label"))])


class _TransientNodes(dict[Node, bool]):
    """Maps a node to whether it is a popup or moves. Computed lazily."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._expanded_nodes = [node for node in page.nodes if node.attributes.get("aria-expanded") == "true"]
        self._controlled_ids = {
            name for node in self._expanded_nodes for name in node.attributes.get("aria-controls", "").split()
        }

    def __missing__(self, node: Node) -> bool:
        is_moving = "animated" in node.extra and (node.style.is_transformed or node.style.position != "static")
        self[node] = is_moving or self._is_popup(node)
        return self[node]

    def _is_popup(self, node: Node) -> bool:
        if "top_layer" in node.extra or "in_picker" in node.extra or _DEVELOPMENT_TOOL.search(get_name_text(node)):
            return True
        if node.style.position not in OUT_OF_FLOW_POSITIONS or node.parent is None:
            return False
        # A positioning wrapper often holds the element that has the role.
        parts = [node]
        while len(parts[-1].children) == 1:
            parts += parts[-1].children
        if any(map(self._has_popup_markup, parts)) or node.parent.tag == "details":
            return True
        if any(
            expanded is node.parent or (expanded.parent is node.parent and node.style.position == "absolute")
            for expanded in self._expanded_nodes
        ):
            return True
        subtree = self._page.get_subtree(node)
        controls = [descendant for descendant in subtree if is_control(descendant)]
        if node.style.position == "absolute":
            is_list = len({round(control.box.top) for control in controls if control.box.area}) > 1
            is_unlabeled_popup = is_list and (node.style.box_shadow != "none" or node.parent.tag == "li")
        else:
            is_toast = any(
                part.attributes.get("role") in _LIVE_ROLES or "aria-live" in part.attributes for part in parts
            )
            is_unlabeled_popup = is_toast or (bool(controls) and "cookie" in self._page.get_subtree_text(node).lower())
        return is_unlabeled_popup or any(
            control.box.area and control is not node and _DISMISS_LABEL.search(label)
            for control in controls
            for label in (self._page.get_subtree_text(control), get_name_text(control))
        )

    def _has_popup_markup(self, node: Node) -> bool:
        attributes = node.attributes
        return (
            node.tag == "dialog"
            or attributes.get("role") in OVERLAY_KINDS
            or attributes.get("id") in self._controlled_ids
            or attributes.get("data-state") == "open"
            or "data-popper-placement" in attributes
            or _POPUP_NAME.search(get_name_text(node)) is not None
        )


def is_transient_overlap(page: Page, first: Node, second: Node) -> bool:
    """Return whether only one of the nodes is in a popup, such as a menu or a toast, or in a moving element."""
    transient_nodes = page.get_derived(_TransientNodes)
    return any(transient_nodes[node] for node in (*get_branch(first, second), *get_branch(second, first)))


def is_stacked_layer(node: Node, occluder: Occluder) -> bool:
    """Return whether `occluder` replaces the whole component of `node`, like a slide, a veil or a loaded avatar."""
    if occluder.is_pseudo and _measure_coverage(occluder.node.box, occluder.rect) >= _MIN_LAYER_COVERAGE:
        return occluder.node.contains_node(node)
    branch, occluder_branch = get_branch(node, occluder.node), get_branch(occluder.node, node)
    if not occluder_branch or (container := occluder_branch[-1].parent) is None:
        return False
    boxes = [container.box, *(ancestor.box for ancestor in branch[-1:])]
    if all(_measure_coverage(box, occluder.rect) >= _MIN_LAYER_COVERAGE for box in boxes):
        return True
    return any(
        ancestor.style.position in OUT_OF_FLOW_POSITIONS
        and _measure_coverage(ancestor.box, occluder.rect) >= _MIN_LAYER_COVERAGE
        and (len(ancestor.children) > 1 or _have_same_size(ancestor.box, occluder.node.box))
        for ancestor in branch
    )


def is_avatar_or_badge(page: Page, node: Node, occluder: Node) -> bool:
    """Return whether `node` is an icon or an avatar, and `occluder` is its badge or the next avatar of a stack."""
    box = occluder.box
    for ancestor in node.iter_ancestors():
        own_box = ancestor.box
        if max(own_box.width, own_box.height) > _MAX_AVATAR_SIZE_PX:
            break
        text_length = sum(
            len(run.text.strip()) for run in page.get_subtree_runs(ancestor) if not occluder.contains_node(run.node)
        )
        if text_length > _MAX_INITIALS_LENGTH or abs(own_box.width - own_box.height) > own_box.height / 4:
            continue
        is_badge = max(box.width, box.height) <= _MAX_BADGE_SIZE_PX and box.height < own_box.height * 0.75
        is_next_avatar = abs(box.height - own_box.height) <= 8 and _measure_coverage(own_box, box) <= 0.6
        if is_badge or (is_next_avatar and box.width <= box.height * 1.5):
            return True
    return False


def is_floating_button(node: Node) -> bool:
    """Return whether `node` is part of a small fixed control, such as a chat or a back-to-top button."""
    fixed_node = next((ancestor for ancestor in node.iter_ancestors() if ancestor.style.position == "fixed"), None)
    return (
        fixed_node is not None
        and max(fixed_node.box.width, fixed_node.box.height) <= _MAX_FLOATING_BUTTON_SIZE_PX
        and any(map(is_control, (*node.iter_ancestors(), *node.children)))
    )


def _measure_coverage(box: Rect, cover: Rect) -> float:
    return box.intersect_rect(cover).area / box.area if box.area else 0


def _have_same_size(first: Rect, second: Rect) -> bool:
    return abs(first.width - second.width) <= first.width / 8 and abs(first.height - second.height) <= first.height / 8
