"""Requests for specific elements. Node and run indexes refer to the snapshot of the same timeline step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.geometry import Rect
from broker.page.facts.request import FactRequest, Phase


@dataclass(frozen=True)
class SelectorMatches(FactRequest[list[int] | None]):
    """Indexes of the nodes that match the selector `css`, or None if the selector is invalid."""

    kind = "select"
    css: str


class AccessibleNode(NamedTuple):
    node: int
    role: str
    name: str
    labels: list[int]
    disabled: bool
    inert: bool


@dataclass(frozen=True)
class Roles(FactRequest[list[AccessibleNode]]):
    """Role and accessible name of `nodes`, else of all nodes with `role`, else of all nodes that have a role."""

    kind = "roles"
    role: str | None = None
    nodes: tuple[int, ...] | None = None

    def parse_answer(self, answer: Any) -> list[AccessibleNode]:
        return [AccessibleNode(*row) for row in answer]


@dataclass(frozen=True)
class Styles(FactRequest[list[dict[str, str]]]):
    """Computed values of `properties` for each of `nodes`, or for every node if `nodes` is None."""

    kind = "styles"
    properties: tuple[str, ...]
    nodes: tuple[int, ...] | None = None
    pseudo: str | None = None

    def parse_answer(self, answer: Any) -> list[dict[str, str]]:
        distinct = [dict(zip(self.properties, values, strict=True)) for values in answer["distinct"]]
        return [distinct[index] for index in answer["of"]]


@dataclass(frozen=True)
class GlyphBoxes(FactRequest[list[list[Rect]]]):
    """The bounding box of every character in `runs`."""

    kind = "glyphs"
    runs: tuple[int, ...]

    def parse_answer(self, answer: Any) -> list[list[Rect]]:
        return [[Rect(*box) for box in boxes] for boxes in answer]


class HitTestPoint(NamedTuple):
    """The hit test result at one point of a control."""

    x: float
    y: float
    top_node: int | None
    """The node that would receive the click."""
    hits_control: bool
    """Whether `top_node` is the control, one of its descendants or its label."""
    intersects_control: bool
    """Whether the control is at this point, topmost or not."""


class HitTestResult(NamedTuple):
    """Hit tests of a control at its best scroll position. Boxes are in viewport coordinates."""

    box: Rect
    visible_rect: Rect
    points: list[HitTestPoint]


@dataclass(frozen=True)
class ControlHitTest(FactRequest[HitTestResult]):
    kind = "reach"
    phase = Phase.SCROLLS
    node: int
    sideways: bool = False
    """Whether horizontal scrolling is also allowed."""

    def parse_answer(self, answer: Any) -> HitTestResult:
        return HitTestResult(
            Rect(*answer["box"]), Rect(*answer["window"]), [HitTestPoint(*row) for row in answer["touches"]]
        )
