"""Request for the effects of activating controls, while nothing may leave the page."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from broker.page.facts.request import FactRequest, Phase

ActivationOutcome = Literal["effect", "no_effect", "error", "unreachable", "removed"]


class Activation(NamedTuple):
    outcome: ActivationOutcome
    """`removed` means that an earlier control removed or disabled this one."""
    is_isolated: bool = True
    """Whether no other control had changed the page before."""
    error: str = ""
    has_handler: bool = False
    is_default_prevented: bool = False
    removes_itself: bool = False


@dataclass(frozen=True)
class Activations(FactRequest[list[Activation]]):
    """Activate `controls` in one page load. Their requests, navigations, pop-ups and messages are withheld."""

    kind = "activations"
    phase = Phase.INTERACTS
    uses_node_indexes = False
    controls: tuple[tuple[int, str], ...]
    """The node index and the `get_control_signature` of each. The index may differ in another load."""
    helpers: tuple[tuple[int, str], ...] = ()
    """Controls that are known to work. One is activated only to give a neighbor in `controls` something to do."""
    are_links: bool = False
    """If set, hidden controls are activated too, and following or highlighting a link is no effect."""
    attempt: int = 1
    """Distinguishes a repeated request, which gets a new load."""

    def parse_answer(self, answer: Any) -> list[Activation]:
        return [Activation(*row) for row in answer]
