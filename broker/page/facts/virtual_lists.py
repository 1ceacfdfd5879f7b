"""Requests for the rows of virtualized lists and feeds, which exist only while they are scrolled to."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from broker.page.facts.driver import TaskDriver
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactRequest, FactTask, Phase
from broker.page.facts.timeline import LoadHistory

ResultT = TypeVar("ResultT")
MAX_SCROLL_STEP_COUNT = 300
"""The limit on scroll steps in one list. A step is 90% of its scrollport."""
MAX_FEED_LOAD_COUNT = 20
"""The limit on the number of times that one list may append rows."""


@dataclass(frozen=True)
class VirtualLists(FactRequest[list[int]]):
    """For each list that renders rows when it is scrolled, the index of the node that contains the rows."""

    kind = "virtual_lists"
    phase = Phase.LOADS_ROWS


class ListView(NamedTuple):
    """The page at one scroll position of a list."""

    position: tuple[int, int]
    page: Page
    container: Node
    scroller: Node

    def run_task(self, task: FactTask[ResultT]) -> FactTask[ResultT]:
        """Run `task` at this scroll position. Earlier timeline steps and the load history are unaffected."""

        def wrap_request(request: FactRequest[Any]) -> FactTask[Any]:
            if request.at is not None or isinstance(request, LoadHistory):
                return (yield request)
            return self.page if isinstance(request, Snapshot) else (yield ScrolledRequest(self.position, request))

        return TaskDriver(task).run(wrap_request)


@dataclass(frozen=True)
class ScrolledSnapshot(FactRequest[ListView | None]):
    """The page at `position`, or None past the end of the list. Past a limit it is indeterminate."""

    kind = "scrolled_snapshot"
    uses_node_indexes = False
    position: tuple[int, int]
    """An index in `VirtualLists`, and an index among that list's scroll positions that have new rows."""

    @property
    def scroll_position(self) -> tuple[int, ...]:
        return self.position

    def parse_answer(self, answer: Any) -> ListView | None:
        if answer is None:
            return None
        page = Page(answer["page"])
        return ListView(self.position, page, page.nodes[answer["container"]], page.nodes[answer["scroller"]])


@dataclass(frozen=True)
class ScrolledRequest(FactRequest[Any]):
    """The answer to `request` at the `position` of a `ScrolledSnapshot`."""

    kind = "scrolled_request"
    uses_node_indexes = False
    position: tuple[int, int]
    request: FactRequest[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "phase", self.request.phase)

    @property
    def scroll_position(self) -> tuple[int, ...]:
        return self.position

    def parse_answer(self, answer: Any) -> Any:
        return self.request.parse_answer(answer)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"position": self.position, "request": self.request.key}
