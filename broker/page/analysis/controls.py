"""Find the controls whose effect depends on a script, and activate them."""

import re
from collections.abc import Iterable, Sequence

from broker.page.analysis.clipping import get_render_layers
from broker.page.facts.activations import Activation, Activations
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

MAX_LOAD_COUNT = 8
_NEIGHBOR_COUNT = 4
_NEIGHBORHOOD_DEPTH = 3
PLACEHOLDER_FRAGMENTS = ("", "!", "0", "_")
_CONTROL_ROLES = ("button", "tab", "switch", "checkbox", "radio", "link", "menuitem", "menuitemcheckbox")
_BUTTON_INPUT_TYPES = ("button", "submit", "image")
_NATIVE_TAGS = ("input", "select", "textarea", "summary", "label", "option", "details")
_ICON_GLYPH = re.compile(r"[\ue000-\uf8ff]")
_STATE_CLASS = re.compile(r"(?:^|[-_])(?:active|current|selected|checked)(?:$|[-_])", re.IGNORECASE)
_DISABLED_CLASS = re.compile(r"(?:^|[-_])(?:disabled|loading)$", re.IGNORECASE)


def list_class_names(node: Node) -> list[str]:
    """Return the classes of `node`, less conditional utilities such as `disabled:opacity-50`."""
    return [name for name in node.attributes.get("class", "").split() if ":" not in name]


def is_placeholder_link(node: Node) -> bool:
    href = node.attributes.get("href", "").strip().lower()
    # A link that opens a menu never goes to its fragment.
    opens_menu = "aria-haspopup" in node.attributes or any(
        name.endswith("toggle") and value == "dropdown" for name, value in node.attributes.items()
    )
    is_placeholder_fragment = href.startswith("#") and (opens_menu or href[1:] in PLACEHOLDER_FRAGMENTS)
    return node.tag == "a" and (href.startswith("javascript:") or is_placeholder_fragment)


def looks_like_button(node: Node) -> bool:
    """Return whether `node` is a button only by its class."""
    return not _is_semantic_control(node) and not {"btn", "button"}.isdisjoint(list_class_names(node))


def _is_semantic_control(node: Node) -> bool:
    if node.tag == "input":
        return node.attributes.get("type", "").lower() in _BUTTON_INPUT_TYPES
    if node.tag == "a" and "href" in node.attributes:
        return is_placeholder_link(node)
    return node.tag == "button" or (node.tag not in _NATIVE_TAGS and node.attributes.get("role") in _CONTROL_ROLES)


def _is_scripted_control(page: Page, node: Node) -> bool:
    if _is_semantic_control(node):
        return True
    return (
        node.tag in ("a", "div", "span")
        and looks_like_button(node)
        and not any(
            "href" in part.attributes or part.tag in _NATIVE_TAGS or _is_semantic_control(part)
            for part in page.get_subtree(node)
        )
    )


def is_disabled(node: Node) -> bool:
    for depth, ancestor in enumerate(node.iter_ancestors()):
        attributes = ancestor.attributes
        if (
            attributes.get("disabled", "false") != "false"
            or "inert" in attributes
            or "true" in (attributes.get("aria-disabled"), attributes.get("aria-busy"))
            or (depth < 2 and attributes.get("data-disabled", "false") != "false")
            or (depth < 2 and any(map(_DISABLED_CLASS.search, list_class_names(ancestor))))
        ):
            return True
    return False


def list_scripted_controls(page: Page) -> list[Node]:
    """Return the visible, enabled controls that the browser gives no effect of their own."""
    layers = get_render_layers(page)
    return [
        node
        for node in page.nodes
        if node.box.area > 4
        and _is_scripted_control(page, node)
        and not layers.find_concealing_style(node)
        and not is_disabled(node)
        and not any(
            # These belong to another site, to an editor's content or to a native control.
            "foreign" in ancestor.extra
            or ancestor.attributes.get("contenteditable", "false") != "false"
            or ancestor.tag in ("select", "nextjs-portal")
            for ancestor in node.iter_ancestors()
        )
    ]


def is_marked_current(node: Node) -> bool:
    """Return whether `node`, or the item that holds only it, is marked as the selected one of its group."""
    parent = node.parent
    is_in_item = parent is not None and (parent.tag == "li" or len(parent.children) == 1)
    return any(
        element.attributes.get("aria-current", "false") != "false"
        or any(element.attributes.get(name) == "true" for name in ("aria-selected", "aria-pressed"))
        or (element.attributes.get("role") == "radio" and element.attributes.get("aria-checked") == "true")
        or element.attributes.get("data-state") in ("active", "on")
        or any(map(_STATE_CLASS.search, list_class_names(element)))
        for element in ([node, parent] if parent and is_in_item else [node])
    )


def get_control_label(page: Page, node: Node) -> str:
    names = (part.attributes.get(name) for part in page.get_subtree(node) for name in ("aria-label", "title", "alt"))
    text = _ICON_GLYPH.sub("", page.get_subtree_text(node)).strip()
    return text if any(map(str.isalnum, text)) else next(filter(None, names), text)


def get_control_shape(node: Node) -> str:
    """Return a string that is equal for the instances of one component."""
    return " ".join([node.tag, *list_class_names(node), *sorted(node.attributes)])


def get_control_signature(page: Page, node: Node) -> str:
    """Return a string that identifies `node` in another load of the page."""
    label = re.sub(r"\d+", "0", get_control_label(page, node)[:40])
    return f"{node.tag} {node.attributes.get('href', '')} {label}"


def list_neighbors(node: Node, candidates: Sequence[Node]) -> list[Node]:
    """Return the few `candidates` that are nearest to `node` and share one of its closest ancestors."""
    container = list(node.iter_ancestors())[: _NEIGHBORHOOD_DEPTH + 1][-1]
    neighbors = [other for other in candidates if other is not node and container.contains_node(other)]
    return sorted(neighbors, key=lambda other: abs(other.index - node.index))[:_NEIGHBOR_COUNT]


def _identify_controls(page: Page, nodes: Iterable[Node]) -> tuple[tuple[int, str], ...]:
    return tuple((node.index, get_control_signature(page, node)) for node in nodes)


def activate_controls(page: Page, nodes: Sequence[Node], are_links: bool = False) -> FactTask[dict[Node, Activation]]:
    """Return the activation of each of `nodes`. A failure that another control could have caused is repeated."""
    activations: dict[Node, Activation] = {}
    pending_nodes = list(nodes)
    for attempt in range(1, MAX_LOAD_COUNT + 1):
        if not pending_nodes:
            break
        working_nodes = [
            node for node, result in activations.items() if result.outcome == "effect" and not result.removes_itself
        ]
        helpers = dict.fromkeys(helper for node in pending_nodes for helper in list_neighbors(node, working_nodes))
        request = Activations(
            _identify_controls(page, pending_nodes), _identify_controls(page, helpers), are_links, attempt
        )
        results = zip(pending_nodes, (yield from request), strict=True)
        pending_nodes = []
        for node, activation in results:
            is_repeated = node in activations and activations[node].outcome == activation.outcome
            is_confirmed = activation.outcome in ("effect", "unreachable") or activation.is_isolated or is_repeated
            activations[node] = activation
            if activation.outcome == "removed" or not is_confirmed:
                pending_nodes.append(node)
    return activations | {node: Activation("removed") for node in pending_nodes}
