"""The page snapshot: every element of the flat tree, including shadow roots and frames, and every text run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

from broker.page.facts.geometry import Rect, make_rect
from broker.page.facts.request import FactRequest

Derived = TypeVar("Derived")
RunKind = Literal[
    "text",
    "::before",
    "::after",
    "::marker",
    "::placeholder",
    "::file-selector-button",
    "value",
    "canvas",
    "list-marker",
]
_CSS_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*")


@dataclass(frozen=True, eq=False)
class Style:
    """The computed properties that determine a box's visibility. Use `Styles` to request others."""

    display: str = "none"
    visibility: str = "visible"
    opacity: str = "1"
    position: str = "static"
    overflow_x: str = "visible"
    overflow_y: str = "visible"
    text_overflow: str = "clip"
    clip: str = "auto"
    clip_path: str = "none"
    mask_image: str = "none"
    filter: str = "none"
    backdrop_filter: str = "none"
    mix_blend_mode: str = "normal"
    transform: str = "none"
    translate: str = "none"
    rotate: str = "none"
    scale: str = "none"
    contain: str = "none"
    content_visibility: str = "visible"
    background_color: str = "rgba(0, 0, 0, 0)"
    background_image: str = "none"
    background_clip: str = "border-box"
    box_shadow: str = "none"

    @cached_property
    def is_transformed(self) -> bool:
        return any(value != "none" for value in (self.transform, self.translate, self.rotate, self.scale))


@dataclass(frozen=True, eq=False)
class Font:
    """The computed properties that determine how a text run is painted."""

    fill: str
    size: float
    weight: int
    transform: str
    shadow: str
    is_stroked: bool


class ScrollGeometry(NamedTuple):
    """An element's scrollport and the extent of its content."""

    scrollport: Rect
    content: Rect
    overflow_x: str
    overflow_y: str


class Node:
    __slots__ = (
        "attributes",
        "box",
        "children",
        "drawn_runs",
        "end",
        "extra",
        "index",
        "parent",
        "runs",
        "style",
        "tag",
    )

    def __init__(self, index: int, parent: "Node | None", row: list[Any], style: Style, attributes: dict[str, str]):
        self.index = index
        self.parent = parent
        self.tag: str = row[1]
        self.style = style
        self.attributes = attributes
        self.box = make_rect(row[4:8])
        self.extra: dict[str, Any] = row[8] if len(row) > 8 else {}
        """Optional data: `scrolling`, `decor` (painted pseudo-elements and borders), `lines` (of a wrapped inline box
        with a background), `top_layer`, `in_picker` (of a select), `animated`, and for a frame `foreign` (cross-origin)
        or `unread`. A canvas has `unread_text` if it may show text at an unknown position: that text, or else True.
        """
        self.children: list[Node] = []
        self.runs: list[TextRun] = []
        self.drawn_runs: tuple[TextRun, ...] = ()
        """Text on a canvas, and a list marker in the item's own style. It is read, but is not in `Page.runs`."""
        self.end = index + 1
        """The descendants are `page.nodes[index + 1 : end]`."""

    def iter_ancestors(self) -> Iterator["Node"]:
        """Yield this node, then its ancestors."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent

    def contains_node(self, other: "Node") -> bool:
        return self.index <= other.index < self.end

    @property
    def scrolling(self) -> ScrollGeometry | None:
        row = self.extra.get("scrolling")
        return None if row is None else ScrollGeometry(Rect(*row[:4]), Rect(*row[4:8]), *row[8:])


class CanvasPaint(NamedTuple):
    background_color: str
    opacity: float


class TextRun:
    """Text with a single style: a text node, generated content or the displayed value of a field."""

    __slots__ = ("font", "index", "kind", "lines", "node", "preceding_node_count", "segments", "text")
    pseudo: str | None = None
    """Set on a `TextRunSegment` whose colors require pixel sampling: the pseudo-element that paints it, if any."""
    canvas_paint: CanvasPaint | None = None
    """Set for text that a canvas draws in one color on a uniform background."""

    def __init__(self, index: int, node: Node, font: Font, row: list[Any]) -> None:
        self.index = index
        self.node = node
        self.font = font
        self.preceding_node_count: int = row[2]
        """The number of nodes that precede this run in tree order."""
        self.kind: RunKind = row[3]
        self.text: str = row[4]
        self.lines = list(map(make_rect, row[5]))
        """Exact line boxes for text nodes. For other kinds, a box that contains the text."""
        self.segments: tuple[TextRunSegment, ...] = ()
        """Set if a first line, first letter or highlight restyles part of the run. Covers all of its text except
        spaces.
        """


class TextRunSegment(TextRun):
    """A substring of a run, or user-agent text in a field, such as the button label of a file input."""

    def __init__(self, index: int, node: Node, font: Font, row: list[Any]) -> None:
        super().__init__(index, node, font, row)
        self.start: int = row[7]
        self.pseudo = row[8]
        self.canvas_paint = CanvasPaint(*row[9]) if len(row) > 9 else None


class Page:
    def __init__(self, raw: dict[str, Any], at: int | None = None) -> None:
        self.raw = raw
        self.at = at
        self.url: str = raw["url"]
        self.title: str = raw["title"]
        self.viewport = Rect(*raw["viewport"])
        self.scheme: str = raw["scheme"]
        """`dark` if the default canvas is dark."""
        self.reacts_to_scroll: bool = raw["reacts_to_scroll"]
        self.may_render_on_scroll: bool = raw.get("may_render_on_scroll", False)
        self._derived_cache: dict[object, Any] = {}
        styles = [Style(**style) for style in raw["styles"]]
        fonts = [Font(*font) for font in raw["fonts"]]
        attributes = raw["attributes"]
        self.nodes: list[Node] = []
        for index, row in enumerate(raw["nodes"]):
            parent = self.nodes[row[0]] if index else None
            self.nodes.append(node := Node(index, parent, row, styles[row[2]], attributes[row[3]]))
            if parent:
                parent.children.append(node)
        for node in reversed(self.nodes):
            if node.children:
                node.end = node.children[-1].end
        self.runs = [TextRun(index, self.nodes[row[0]], fonts[row[1]], row) for index, row in enumerate(raw["runs"])]
        for run in self.runs:
            run.node.runs.append(run)
        self._user_agent_runs: list[TextRun] = []
        drawn_runs: defaultdict[Node, list[TextRun]] = defaultdict(list)
        for index, row in enumerate(raw.get("pieces", ()), len(self.runs)):
            segment = TextRunSegment(index, self.nodes[row[0]], fonts[row[1]], row)
            if segment.kind in ("canvas", "list-marker"):
                drawn_runs[segment.node].append(segment)
            elif row[6] is None:
                self._user_agent_runs.append(segment)
            else:
                self.runs[row[6]].segments += (segment,)
        for node, runs in drawn_runs.items():
            node.drawn_runs = tuple(runs)

    def get_painted_runs(self) -> list[TextRun]:
        """Return all text as single-color runs or segments, including user-agent text."""
        if "pieces" not in self.raw:
            return self.runs
        return [*(segment for run in self.runs for segment in run.segments or [run]), *self._user_agent_runs]

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def get_derived(self, build: Callable[["Page"], Derived]) -> Derived:
        """Return `build(self)`, cached so that rules share the result."""
        if build not in self._derived_cache:
            self._derived_cache[build] = build(self)
        value: Derived = self._derived_cache[build]
        return value

    def get_subtree(self, node: Node) -> list[Node]:
        """Return `node` and its descendants."""
        return self.nodes[node.index : node.end]

    def get_subtree_runs(self, node: Node) -> list[TextRun]:
        if not node.children:
            return node.runs
        if node is self.root:
            return self.runs
        return sorted(
            (run for descendant in self.get_subtree(node) for run in descendant.runs), key=lambda run: run.index
        )

    def get_subtree_text(self, node: Node) -> str:
        """Return the laid-out text in `node`, visible or not, for naming it. See `visible_text` for visible
        text only.
        """
        return " ".join(" ".join(run.text for run in self.get_subtree_runs(node)).split())

    def build_selector(self, node: Node) -> str:
        """Return a short CSS selector for `node`, starting at the nearest uniquely identifiable ancestor."""
        counts = self.get_derived(_count_simple_selectors)
        parts = []
        for ancestor in node.iter_ancestors():
            name = next((name for name in _get_simple_selectors(ancestor) if counts[name] == 1), None)
            if name or ancestor.parent is None:
                parts.append(name or ancestor.tag)
                break
            parts.append(self.get_derived(_SiblingSelectors)[ancestor])
        return " > ".join(reversed(parts))


class _SiblingSelectors(dict[Node, str]):
    """Maps a node to a selector that is unique among its siblings. Computed lazily for all siblings at once."""

    def __init__(self, page: Page) -> None:
        super().__init__()

    def __missing__(self, node: Node) -> str:
        siblings = node.parent.children if node.parent else [node]
        counts = Counter(name for sibling in siblings for name in _get_simple_selectors(sibling))
        tag_counts: Counter[str] = Counter()
        for sibling in siblings:
            tag_counts[sibling.tag] += 1
            fallback = f"{sibling.tag}:nth-of-type({tag_counts[sibling.tag]})"
            self[sibling] = next((name for name in _get_simple_selectors(sibling) if counts[name] == 1), fallback)
        return self[node]


def _get_simple_selectors(node: Node) -> tuple[str, ...]:
    return _build_simple_selectors(node.tag, node.attributes.get("id", ""), node.attributes.get("class", ""))


@lru_cache(maxsize=4096)
def _build_simple_selectors(tag: str, element_id: str, classes: str) -> tuple[str, ...]:
    id_selectors = [f"#{element_id}"] if _CSS_IDENTIFIER.fullmatch(element_id) else []
    return *id_selectors, *(f"{tag}.{name}" for name in classes.split() if _CSS_IDENTIFIER.fullmatch(name)), tag


def _count_simple_selectors(page: Page) -> Counter[str]:
    return Counter(chain.from_iterable(map(_get_simple_selectors, page.nodes)))


@dataclass(frozen=True)
class Snapshot(FactRequest[Page]):
    kind = "snapshot"
    uses_node_indexes = False

    def parse_answer(self, answer: Any) -> Page:
        return Page(answer, self.at)
