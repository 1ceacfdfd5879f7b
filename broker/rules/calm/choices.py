"""Rules for the number of controls in a group and the size of the main button."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from broker.core.text import quote_page_text
from broker.page.facts.page import Node
from broker.rules.heuristics import (
    CONTROL_KINDS,
    CandidateFinding,
    StyledElements,
    find_block_ancestor,
    get_role_or_tag,
)
from broker.rules.thresholds import (
    BASIS_IBR,
    NonNegativeNumber,
    Phrases,
    PositiveCount,
    StyleOnlyRule,
    define_threshold,
)

_MENU_KINDS = frozenset({"nav", "navigation", "header", "banner", "menu", "menubar", "toolbar", "tablist"})
_TABLE_KINDS = frozenset({"table", "grid", "treegrid"})
_PAGINATION_LABEL = re.compile(r"\d+|\w")


class Fitts(StyleOnlyRule):
    """A main button is at least `width` px wide.

    It is a main button if its label starts with one of the `words`. A button in each row of a table is not one.
    """

    width: NonNegativeNumber = define_threshold(120, "The least width, in px.", BASIS_IBR)
    words: Phrases = define_threshold(
        ["submit", "save", "buy", "pay", "checkout", "check out", "confirm", "continue", "sign up", "place order"],
        "How a main button's label starts.",
        BASIS_IBR,
    )

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        main_label_pattern = re.compile(rf"(?:{'|'.join(map(re.escape, self.words))})(?!\w)", re.IGNORECASE)
        for node in elements.nodes:
            is_button = get_role_or_tag(node) == "button" or node.attributes.get("type") in ("submit", "button")
            is_narrow = is_button and node.box.width < self.width - 0.5 and not elements.is_within(node, _TABLE_KINDS)
            if is_narrow and main_label_pattern.match(label := elements.get_text(node)):
                message = (
                    f"the main button {quote_page_text(label)} is {node.box.width:.0f} px wide, under {self.width:g}"
                )
                yield CandidateFinding(
                    node, message, "min-width", node.attributes.get("class"), {"px": round(node.box.width)}
                )


class Hick(StyleOnlyRule):
    """No row offers more than `most` controls.

    Controls in separate groups are separate choices. Tables, page numbers and links in content are left out.
    """

    most: PositiveCount = define_threshold(7, "The most controls in one row.", BASIS_IBR)
    row: NonNegativeNumber = define_threshold(20, "Controls whose tops are within this many px share a row.", BASIS_IBR)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for container, controls in _group_controls(elements).items():
            tops = sorted(control.box.top for control in controls)
            max_row_count = max(index + 1 - bisect_left(tops, top - self.row) for index, top in enumerate(tops))
            if max_row_count > self.most:
                message = f"{max_row_count} controls in one row, over {self.most}"
                yield CandidateFinding(
                    container, message, group_key=max_row_count, measured={"controls": max_row_count}
                )


class CognitiveLoad(StyleOnlyRule):
    """No group holds more than `most` controls.

    A group is the smallest element that holds several. Tables, page numbers and links in content are left out.
    """

    most: PositiveCount = define_threshold(10, "The most controls in one group.", BASIS_IBR)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for container, controls in _group_controls(elements).items():
            if len(controls) > self.most:
                message = f"{len(controls)} controls in one group, over {self.most}"
                yield CandidateFinding(
                    container, message, group_key=len(controls), measured={"controls": len(controls)}
                )


def _group_controls(elements: StyledElements) -> dict[Node, list[Node]]:
    controls = [node for node in elements.nodes if _is_choice(elements, node)]
    indexes = [control.index for control in controls]
    groups: dict[Node, list[Node]] = {}
    for control in controls:
        common_ancestors = (
            ancestor
            for ancestor in control.iter_ancestors()
            if bisect_left(indexes, ancestor.end) - bisect_left(indexes, ancestor.index) > 1
        )
        if container := next(common_ancestors, None):
            groups.setdefault(container, []).append(control)
    return groups


def _is_choice(elements: StyledElements, node: Node) -> bool:
    if (
        get_role_or_tag(node) not in CONTROL_KINDS
        or node.parent is None
        or elements.is_within(node.parent, CONTROL_KINDS | _TABLE_KINDS)
    ):
        return False
    if get_role_or_tag(node) in ("a", "link"):
        in_prose = any(any(map(str.isalpha, run.text)) for run in find_block_ancestor(node.parent).runs)
        if in_prose or not elements.is_within(node, _MENU_KINDS):
            return False
    return not _PAGINATION_LABEL.fullmatch(elements.get_text(node))
