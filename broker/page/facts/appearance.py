"""Requests for design comparison: detailed styles, the render environment and the approved design."""

from dataclasses import dataclass
from typing import Any

from typing_extensions import TypedDict

from broker.page.facts.request import FactRequest, Phase

Properties = dict[str, str]


class RenderEnvironmentInfo(TypedDict):
    browser: str
    platform: str
    fonts: dict[str, str]
    """The metrics of each installed font family that the page uses."""


@dataclass(frozen=True)
class RenderEnvironment(FactRequest[RenderEnvironmentInfo]):
    kind = "painter"


@dataclass(frozen=True)
class Appearance(FactRequest[list[dict[str, Properties]]]):
    """Per node: its `box` and `text` styles, and its `layout` styles as authored (`auto` stays `auto`)."""

    kind = "appearance"

    def parse_answer(self, answer: Any) -> list[dict[str, Properties]]:
        return [answer["distinct"][index] for index in answer["of"]]


@dataclass(frozen=True)
class PseudoStateStyles(FactRequest[dict[str, list[Properties]]]):
    """Per node, for `hover` and `focus`: the styles that differ from the default state."""

    kind = "reactions"
    phase = Phase.INTERACTS

    def parse_answer(self, answer: Any) -> dict[str, list[Properties]]:
        return {
            state: [state_styles["distinct"][index] for index in state_styles["of"]]
            for state, state_styles in answer.items()
        }


@dataclass(frozen=True)
class ApprovedDesign(FactRequest[dict[str, Any]]):
    """The approved design snapshot of this context, as JSON."""

    kind = "approved"
