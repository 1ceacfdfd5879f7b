"""Request for the page layout after zooming in."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.page import Page
from broker.page.facts.request import FactRequest, Phase


class Truncation(NamedTuple):
    """How a box with hidden overflow wraps or clamps its lines."""

    wraps: bool
    clamped: bool
    line_height: float | None
    """None for `normal`."""
    content_height: float


class ZoomedLayout(NamedTuple):
    page: Page
    original_indexes: list[int]
    """Per node: its index in the settled page or, for a new node, that of its nearest ancestor."""
    truncations: dict[int, Truncation]


@dataclass(frozen=True)
class ZoomedSnapshot(FactRequest[ZoomedLayout]):
    """The settled page after resizing the window to `width` and `height`."""

    kind = "zoomed"
    phase = Phase.INTERACTS
    width: int
    height: int

    def parse_answer(self, answer: Any) -> ZoomedLayout:
        truncations = {index: Truncation(*row) for index, *row in answer["truncations"]}
        return ZoomedLayout(Page(answer["page"]), answer["was"], truncations)
