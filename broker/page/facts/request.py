"""Base types for fact requests. Rules yield requests (`page = yield from Snapshot()`), and one scheduler
fetches them.
"""

from collections.abc import Generator
from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar, cast

import orjson

from broker.core.redaction import get_redactor
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.errors import BrokerError, RuntimeEnvironmentError

Fact = TypeVar("Fact")
FactTask: TypeAlias = Generator["FactRequest[Any]", Any, Fact]
"""A pure generator that yields fact requests, receives their answers and returns a `Fact`."""


class Phase(IntEnum):
    """The order in which requests are served: those with the most side effects on the page come last."""

    READS = 0
    SCROLLS = 1
    """Scrolls or restyles the page, then restores it."""
    LOADS_ROWS = 2
    """Scrolls lists so that they render rows. If one does, later requests get a reloaded page."""
    INTERACTS = 3
    """Presses keys or moves the pointer. Later requests get a reloaded page."""
    PASSES_TIME = 4


@dataclass(frozen=True)
class FactRequest(Generic[Fact]):
    """A request to the browser or a recording. Its fields and its answer are plain JSON."""

    kind: ClassVar[str]
    """Selects the collector in `broker/browser/collectors/`, or else the function in `probe/<kind>.js`."""
    phase: ClassVar[Phase] = Phase.READS
    uses_node_indexes: ClassVar[bool] = True
    """Whether the collector needs the node indexes that a snapshot of the same timeline step assigns."""
    at: int | None = field(default=None, kw_only=True)
    """A timeline step of the observation period. None means the settled page."""

    def __iter__(self) -> FactTask[Fact]:
        return cast(Fact, (yield self))

    def parse_answer(self, answer: Any) -> Fact:
        return cast(Fact, answer)

    @property
    def arguments(self) -> dict[str, Any]:
        return {member.name: getattr(self, member.name) for member in fields(self) if member.name != "at"}

    @cached_property
    def key(self) -> str:
        step_suffix = "" if self.at is None else f"@{self.at}"
        return f"{self.kind}{step_suffix} {orjson.dumps(self.arguments).decode()}"

    @property
    def scroll_position(self) -> tuple[int, ...]:
        """How far the page's virtualized lists are scrolled. Like page time, it only increases until a reload."""
        return ()

    @property
    def sort_key(self) -> tuple[float, tuple[int, ...], Phase]:
        return float("inf") if self.at is None else self.at, self.scroll_position, self.phase


class IndeterminateError(Exception):
    """A request or rule has no determinate result. `reason` identifies the cause."""

    def __init__(self, reason: UnknownReason, message: str) -> None:
        self.reason = reason
        self.message = get_redactor().redact_text(message)
        """Only for display, so it is redacted at once."""
        super().__init__(self.message)

    def to_broker_error(self) -> BrokerError:
        return (RuntimeEnvironmentError if self.reason in ENVIRONMENT_REASONS else BrokerError)(
            self.reason.value, self.message
        )
