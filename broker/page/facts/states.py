"""Request for the live state of controls, which their attributes do not reflect."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.request import FactRequest


class ControlState(NamedTuple):
    control: int
    """The node itself or, for a label, its control."""
    checked: bool
    invalid: bool
    focused: bool
    secret: bool
    """Whether it is a password field. If so, `values` and `attributes` omit its value."""
    values: list[str]
    """The current values. For a `select`: the labels of the selected options, then their values."""
    attributes: list[str | None]
    holds_expected: bool


@dataclass(frozen=True)
class ControlStates(FactRequest[list[ControlState]]):
    kind = "states"
    nodes: tuple[int, ...]
    attributes: tuple[str, ...] = ()
    expected: str | None = None
    """The `hash_control_value` of the expected value, so that a password can be compared without being recorded."""

    def parse_answer(self, answer: Any) -> list[ControlState]:
        return [ControlState(**row) for row in answer]


def hash_control_value(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()
