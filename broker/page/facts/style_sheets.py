"""Request for the conditional rules in the page's style sheets."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.request import FactRequest


class StyleConditions(NamedTuple):
    queries: list[tuple[str, int, bool | None]]
    """Each `@media` or `@container` query, its rule count, and whether a media query currently matches."""
    states: list[tuple[str, list[str], int]]
    """Each `:hover`, `:focus` or `:active` selector that matches elements, its properties and its match count."""
    unreadable_sheet_count: int
    """The number of cross-origin style sheets, whose rules the page cannot read."""


@dataclass(frozen=True)
class SheetConditions(FactRequest[StyleConditions]):
    kind = "sheet_conditions"

    def parse_answer(self, answer: Any) -> StyleConditions:
        return StyleConditions(*answer)
