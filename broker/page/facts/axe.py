"""axe-core results, and the facts that resolve its incomplete results."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from broker.page.facts.request import FactRequest, Phase


class AxeResult(NamedTuple):
    """The result of one axe-core rule for one element."""

    rule: str
    outcome: Literal["violations", "incomplete", "passes"]
    node: int
    """The element's index, or that of its nearest ancestor if the snapshot omits the element."""
    help: str
    messages: list[str]
    reason_keys: list[str]
    """axe-core's identifiers for the reasons."""
    related_nodes: list[int]
    attributes: dict[str, str]


class AxeResults(NamedTuple):
    version: str
    results: list[AxeResult]
    passed_nodes: list[int]
    """Indexes of the nodes that passed at least one rule."""


@dataclass(frozen=True)
class AxeReport(FactRequest[AxeResults]):
    """Run axe-core on the page and its frames: the rules in `only`, else those with any of `tags`, else the
    defaults.
    """

    kind = "axe"
    only: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    passes_of: tuple[str, ...] = ()
    """Rules whose passes are also included in `results`."""

    def parse_answer(self, answer: Any) -> AxeResults:
        return AxeResults(answer["version"], [AxeResult(*row) for row in answer["remarks"]], answer["passed"])


@dataclass(frozen=True)
class FocusRetention(FactRequest[list[bool]]):
    """Per node: whether it is still focused one second after receiving focus."""

    kind = "keeps_focus"
    phase = Phase.INTERACTS
    nodes: tuple[int, ...]
