"""Shared base of the heuristic design rules: rendered elements, their styles, and candidate findings."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from broker.page.analysis.clipping import Cause, clip_to_region, get_render_layers
from broker.page.analysis.icon_fonts import is_icon_font_run
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.analysis.visibility import find_hidden_cause, find_hiding_style, get_character_visibility
from broker.page.analysis.visible_text import RenderedText
from broker.page.color import parse_color
from broker.page.css import CORNERS, SIDES, parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Page, Snapshot, TextRun
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, PageWideRule, RowScope, RuleResult

HEADING_KINDS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "heading"})
CODE_KINDS = frozenset({"code", "pre", "kbd", "samp"})
BUTTON_KINDS = frozenset({"button", "summary", "tab", "menuitem"})
CONTROL_KINDS = (
    BUTTON_KINDS | FIELD_TAGS | {"a", "link", "checkbox", "radio", "switch", "slider", "combobox", "textbox"}
)
OVERLAY_KINDS = frozenset({"dialog", "alertdialog", "menu", "listbox", "tooltip"})

_INHERITED_PROPERTIES = ("color", "font-family", "font-size", "letter-spacing", "text-align")
_STYLES_REQUEST = Styles(
    (
        *_INHERITED_PROPERTIES,
        *(f"border-{side}-{part}" for side in SIDES for part in ("width", "color")),
        *(f"border-{corner}-radius" for corner in CORNERS),
        *("background-image", "transition-duration", "transition-timing-function"),
        *("animation-name", "animation-timing-function"),
    )
)
_INITIAL_BATCH_SIZE = 4


@dataclass(frozen=True)
class CandidateFinding:
    """A potential finding, reported only if it is confirmed to be visible."""

    node: Node
    message: str
    property: str | None = None
    """The CSS property that must change to fix it, if any."""
    group_key: Hashable = None
    """Candidates with equal `group_key` and `property` share a cause."""
    measured: dict[str, Any] = field(default_factory=dict)
    runs: Sequence[TextRun] = ()
    """The text runs, one of which must be visible. If empty, any part of `node` suffices."""


class _RenderedContent:
    """The nodes and runs that styles do not hide. Pixels are checked later, and only for candidate findings."""

    def __init__(self, page: Page) -> None:
        layers = get_render_layers(page)
        self.nodes = [
            node
            for node in page.nodes
            if (not layers.find_concealing_style(node) or layers.may_appear_on_scroll(node))
            and (visible_rect := clip_to_region(layers[node].box_clip, node.box)).area
            and max(visible_rect.width, visible_rect.height) > 1
        ]
        self.runs = [run for run in page.runs if not find_hiding_style(page, run)]
        self.ancestor_kinds: list[frozenset[str]] = []
        for node in page.nodes:
            parent_kinds, kind = (
                self.ancestor_kinds[node.parent.index] if node.parent else frozenset(),
                get_role_or_tag(node),
            )
            self.ancestor_kinds.append(parent_kinds if kind in parent_kinds else parent_kinds | {kind})


class StyledElements:
    def __init__(self, area: PageArea, styles: list[dict[str, str]]) -> None:
        self.page = area.page
        self.area = area
        self.measured: dict[str, Any] = {}
        self._styles = styles
        self._rendered = area.page.get_derived(_RenderedContent)
        is_whole_page = area.roots == [area.page.root] and not area.excluded
        self.nodes = self._rendered.nodes if is_whole_page else [node for node in self._rendered.nodes if node in area]
        self.runs = self._rendered.runs if is_whole_page else [run for run in self._rendered.runs if run.node in area]

    def get_style(self, node: Node) -> dict[str, str]:
        return self._styles[node.index]

    def is_within(self, node: Node, kinds: frozenset[str]) -> bool:
        """Return whether the role or tag of `node` or of an ancestor is in `kinds`."""
        return not kinds.isdisjoint(self._rendered.ancestor_kinds[node.index])

    def get_children(self, node: Node) -> list[Node]:
        return [child for child in node.children if child in self.node_set]

    def get_text(self, node: Node) -> str:
        runs = (run for run in self.page.get_subtree_runs(node) if run in self._run_set)
        return " ".join(RenderedText((run, run.text) for run in runs).text.split())

    def get_border_widths(self, node: Node) -> dict[str, float]:
        """Return the width in px of each visible border of `node`, by side."""
        style = self.get_style(node)
        widths = {side: parse_px(width) for side in SIDES if (width := style[f"border-{side}-width"]) != "0px"}
        return {side: width for side, width in widths.items() if width and parse_color(style[f"border-{side}-color"]).a}

    def find_style_origin(self, node: Node, property_name: str) -> Node:
        """Return the ancestor from which `node` inherits `property_name`, or else `node`."""
        while (
            property_name in _INHERITED_PROPERTIES
            and node.parent
            and self.get_style(node.parent)[property_name] == self.get_style(node)[property_name]
        ):
            node = node.parent
        return node

    @cached_property
    def node_set(self) -> frozenset[Node]:
        return frozenset(self.nodes)

    @cached_property
    def word_runs(self) -> list[TextRun]:
        """The runs that contain a letter or digit, excluding icon font glyphs."""
        return [run for run in self.runs if any(map(str.isalnum, run.text)) and not self._is_icon(run)]

    @cached_property
    def runs_by_block(self) -> dict[Node, list[TextRun]]:
        """`word_runs` grouped by block ancestor, excluding code."""
        block_runs: dict[Node, list[TextRun]] = {}
        for run in self.word_runs:
            if run.kind == "text" and not self.is_within(run.node, CODE_KINDS):
                block_runs.setdefault(find_block_ancestor(run.node), []).append(run)
        return block_runs

    @cached_property
    def _run_set(self) -> frozenset[TextRun]:
        return frozenset(self.runs)

    def _is_icon(self, run: TextRun) -> bool:
        return is_icon_font_run(run, self.get_style(run.node)["font-family"])


class HeuristicRule(PageWideRule):
    """Base class of rules that produce candidate findings. Visible ones are reported, grouped by cause."""

    @property
    def row_scope(self) -> RowScope:
        # Most heuristics judge the page as a whole, which a different set of rows would distort.
        return RowScope.NONE

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        elements = StyledElements(area, (yield from _STYLES_REQUEST))
        groups: dict[Hashable, list[CandidateFinding]] = {}
        for candidate in (yield from self.find_candidates(elements)):
            groups.setdefault((candidate.property, candidate.group_key), []).append(candidate)
        findings = []
        for group in groups.values():
            findings += yield from _confirm_candidates(elements, group)
        return RuleResult(
            findings, len(elements.nodes), area.get_unexamined_error(), self.get_settings() | elements.measured
        )

    @abstractmethod
    def find_candidates(self, elements: StyledElements) -> FactTask[Iterable[CandidateFinding]]: ...

    def get_settings(self) -> dict[str, Any]:
        """Return the rule's settings to record in the result."""
        return {}


def get_role_or_tag(node: Node) -> str:
    """Return the explicit ARIA role of `node`, or else its tag name."""
    role = node.attributes.get("role", "").strip()
    return role.split()[0].lower() if role else node.tag


def find_block_ancestor(node: Node) -> Node:
    return next(
        (ancestor for ancestor in node.iter_ancestors() if ancestor.style.display not in ("inline", "contents")), node
    )


def count_run_characters(runs: Iterable[TextRun]) -> int:
    return sum(len(" ".join(run.text.split())) for run in runs)


def find_first_visible_run(page: Page, runs: Sequence[TextRun]) -> FactTask[TextRun | None]:
    start, batch_size = 0, _INITIAL_BATCH_SIZE
    while batch := runs[start : start + batch_size]:
        visibility_by_run = yield from get_character_visibility(page, batch)
        if visible_run := next((run for run in batch if any(visibility_by_run[run].visible)), None):
            return visible_run
        start, batch_size = start + batch_size, batch_size * 4
    return None


def _confirm_candidates(elements: StyledElements, group: list[CandidateFinding]) -> FactTask[list[Finding]]:
    """Return findings for `group`, starting at its first visible member, which confirms the shared cause."""
    page = elements.page
    for index, candidate in enumerate(group):
        if (
            (yield from find_first_visible_run(page, candidate.runs))
            if candidate.runs
            else not (yield from find_hidden_cause(page, candidate.node))
        ):
            cause = (
                Cause(elements.find_style_origin(candidate.node, candidate.property), candidate.property)
                if candidate.property
                else candidate.message
            )
            return [Finding(member.message, member.node, cause, member.measured) for member in group[index:]]
    return []
