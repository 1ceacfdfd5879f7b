"""Request for the event listeners registered on the page."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.request import FactRequest


class ListenerEventTypes(NamedTuple):
    """Sorted event types, including those of handlers set by attribute or property."""

    nodes: dict[int, list[str]]
    document: list[str]
    """Event types of the top document and of frame documents."""
    window: list[str]


@dataclass(frozen=True)
class Listeners(FactRequest[ListenerEventTypes]):
    kind = "listeners"

    def parse_answer(self, answer: Any) -> ListenerEventTypes:
        return ListenerEventTypes(dict(answer["nodes"]), answer["document"], answer["window"])


@dataclass(frozen=True)
class NodeListeners(Listeners):
    """Like `Listeners`, but only for `nodes`. Requires a page without cross-origin frames."""

    kind = "heard"
    nodes: tuple[int, ...]
