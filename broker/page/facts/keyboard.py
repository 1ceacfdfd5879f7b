"""Requests for keyboard behavior: tab order, focus indicators and focus traps."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.request import FactRequest, Phase

MAX_TAB_STOP_COUNT = 10_000


class TabStop(NamedTuple):
    node: int
    labels: list[int]
    has_visible_focus: bool | None
    """Whether focus causes a visible change. None if this was not checked."""
    outline: str
    """Its outline while focused, as CSS. Empty if it has none."""
    is_blurred_by_script: bool
    """Whether a script removed focus immediately."""
    on_screen: bool
    """Whether it is in the viewport while focused. Focusing may scroll to it or move it into view."""


class TabTraversalResult(NamedTuple):
    stops: list[TabStop]
    """In the order in which Tab first reached them."""
    focusable: list[int]
    """Every node that received focus, including those that only a click or a script can focus."""
    trap: list[int]
    """The first focus cycle that no key exits. The traversal ends there."""
    modal: bool
    """Whether focus cycled inside a dialog, so elements behind the dialog are not tab stops."""
    endless: bool
    """Whether the traversal was aborted after `MAX_TAB_STOP_COUNT` stops."""


@dataclass(frozen=True)
class TabTraversal(FactRequest[TabTraversalResult]):
    kind = "tab_walk"
    phase = Phase.INTERACTS
    only: tuple[int, ...] | None = None
    """Inspect only the tab stops that are inside or contain these nodes."""

    def parse_answer(self, answer: Any) -> TabTraversalResult:
        return TabTraversalResult(**{**answer, "stops": [TabStop(*row) for row in answer["stops"]]})
