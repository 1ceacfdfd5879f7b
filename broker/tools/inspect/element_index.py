"""The index shared by all sensors: visible elements grouped by kind, built from the snapshot alone."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from broker.core.text import quote_page_text, truncate
from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.facts.elements import AccessibleNode, Roles
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

Item = TypeVar("Item")
SAMPLE_SIZE = 200
FIELD_ROLES = ("checkbox", "combobox", "listbox", "radio", "searchbox", "slider", "spinbutton", "switch", "textbox")
_KIND_BY_TAG_OR_ROLE = {
    **dict.fromkeys(("button", "summary", "tab", "menuitem", "menuitemcheckbox", "menuitemradio"), "button"),
    **dict.fromkeys(("input", "select", "textarea", *FIELD_ROLES), "field"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "heading"), "heading"),
    **dict.fromkeys(("dialog", "alertdialog"), "dialog"),
    **dict.fromkeys(("nav", "navigation", "menubar"), "nav"),
    **dict.fromkeys(("header", "banner", "footer", "contentinfo", "aside", "complementary"), "chrome"),
    **dict.fromkeys(("table", "grid"), "table"),
    **dict.fromkeys(("img", "image"), "image"),
    **{name: name for name in ("link", "form", "main", "canvas", "alert", "article")},
}
_BUTTON_INPUT_TYPES = ("button", "submit", "reset", "image")


class ElementIndex:
    def __init__(self, page: Page, quick: bool = False) -> None:
        self.page = page
        self.quick = quick
        """If true (for the digest), long lists are sampled and no screenshot is taken."""
        self.layers = get_render_layers(page)
        self.kinds: dict[Node, str] = {}
        self._nodes_by_kind: dict[str, list[Node]] = {}
        for node in page.nodes:
            if (kind := _classify_node(node)) and (self.is_visible(node) or self._is_styled_input(node)):
                self.kinds[node] = kind
                self._nodes_by_kind.setdefault(kind, []).append(node)

    def is_visible(self, node: Node) -> bool:
        """Return whether styles and geometry make `node` visible. Occlusion is not checked."""
        if self.layers.find_concealing_style(node) and not self.layers.may_appear_on_scroll(node):
            return False
        if node.box.area:
            return clip_to_region(self.layers[node].box_clip, node.box).area > 1
        return any(map(self.is_visible, node.children))

    def get_nodes(self, *kinds: str) -> list[Node]:
        return sorted(
            (node for kind in kinds for node in self._nodes_by_kind.get(kind, ())), key=lambda node: node.index
        )

    @cached_property
    def controls(self) -> list[Node]:
        return self.get_nodes("button", "link", "field")

    @cached_property
    def runs(self) -> list[TextRun]:
        """The visible text runs that contain a letter or a digit."""
        runs = self.sample_items(self.page.runs, lambda run: (run.font, run.node.style, run.node.tag))
        return [run for run in runs if any(map(str.isalnum, run.text)) and self.is_visible(run.node)]

    @property
    def is_text_sampled(self) -> bool:
        return self.quick and len(self.page.runs) > SAMPLE_SIZE

    def find_ancestor(self, node: Node, kind: str) -> Node | None:
        return next((ancestor for ancestor in node.iter_ancestors() if self.kinds.get(ancestor) == kind), None)

    def sample_items(self, items: Sequence[Item], group_key: Callable[[Item], Hashable]) -> Sequence[Item]:
        """Return all `items` or, in quick mode, an evenly spaced sample plus the first item per `group_key`."""
        if not self.quick or len(items) <= SAMPLE_SIZE:
            return items
        first_indexes = {group_key(items[index]): index for index in reversed(range(len(items)))}
        indexes = {*sorted(first_indexes.values())[:SAMPLE_SIZE], *range(0, len(items), len(items) // SAMPLE_SIZE + 1)}
        return [items[index] for index in sorted(indexes)]

    def format_label(self, control: AccessibleNode, max_length: int = 60) -> str:
        node = self.page.nodes[control.node]
        name = control.name or ("" if node in self.kinds else self.page.get_subtree_text(node))
        return f"{control.role or node.tag} {quote_page_text(name, max_length) if name else '(no name)'}"

    def format_selector(self, node: Node) -> str:
        return truncate(self.page.build_selector(node), 200)

    def _is_styled_input(self, node: Node) -> bool:
        """Return whether `node` is a hidden input that is presented through its label."""
        is_stylable_input = node.tag == "input" and get_input_type(node) in ("checkbox", "radio", "file")
        return is_stylable_input and node.parent is not None and self.is_visible(node.parent)


def get_accessible_controls(nodes: Iterable[Node]) -> FactTask[list[AccessibleNode]]:
    indexes = tuple(node.index for node in nodes)
    return (yield from Roles(nodes=indexes)) if indexes else []


def get_input_type(node: Node) -> str:
    return node.attributes.get("type", "").lower()


def get_template_key(node: Node) -> Hashable:
    """Return a key that is equal for elements rendered from the same template."""
    return node.tag, node.attributes.get("class"), node.attributes.get("type"), node.style


def _classify_node(node: Node) -> str | None:
    attributes = node.attributes
    if "role" in attributes and (roles := attributes["role"].lower().split()) and roles[0] in _KIND_BY_TAG_OR_ROLE:
        return _KIND_BY_TAG_OR_ROLE[roles[0]]
    if node.tag == "a":
        return "link" if "href" in attributes else None
    if node.tag == "input" and get_input_type(node) in _BUTTON_INPUT_TYPES:
        return "button"
    if attributes.get("contenteditable", "false") != "false":
        return "field"
    return None if node.tag == "link" else _KIND_BY_TAG_OR_ROLE.get(node.tag)
