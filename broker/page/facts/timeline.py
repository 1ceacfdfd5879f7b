"""Requests for the page's load history and for the timeline of the observation period."""

from dataclasses import dataclass
from typing import Any, NamedTuple, NotRequired, TypedDict

from broker.page.facts.request import FactRequest, Phase

OBSERVATION_PERIOD_MS = 10_000
TIMELINE_START = -1
MAX_MESSAGE_COUNT = 1000
"""The limit per message list in `LoadHistoryData`. A full list may omit the only message that a rule would report."""


class TimelineStep(NamedTuple):
    at: int | None
    """The value for a request's `at`. None means the settled page, which is the last step."""
    start_ms: float


@dataclass(frozen=True)
class NextTimelineStep(FactRequest[TimelineStep]):
    """The next timeline step after `at` in which the page changes. Start with `at=TIMELINE_START`."""

    kind = "next_moment"
    phase = Phase.PASSES_TIME

    def parse_answer(self, answer: Any) -> TimelineStep:
        return TimelineStep(*answer)


@dataclass(frozen=True)
class TextFingerprint(FactRequest[str | None]):
    """A cheap fingerprint of the position and style of `words` in the page, or None if any word is absent."""

    kind = "traces"
    uses_node_indexes = False
    words: tuple[str, ...]


class Navigation(TypedDict):
    """The requested and final URL of one navigation of the state."""

    asked: str
    reached: str


class MockCalls(TypedDict):
    mock: dict[str, Any]
    bodies: list[Any]


class LoadHistoryData(TypedDict):
    """Same-origin URLs are given as paths."""

    arrivals: list[Navigation]
    url: str
    status: int
    lands: str | None
    redirects: bool
    """Whether a state that this one extends declared a redirect."""
    mocks: list[MockCalls]
    dialogs: list[str]
    """The distinct `alert` and `confirm` messages since the last step began."""
    has_more_dialogs: NotRequired[bool]
    errors: list[str]
    failed_requests: list[str]
    blocked: list[str]


@dataclass(frozen=True)
class LoadHistory(FactRequest[LoadHistoryData]):
    kind = "happened"
    uses_node_indexes = False
