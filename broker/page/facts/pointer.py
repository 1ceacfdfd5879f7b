"""Requests for the geometry and hit tests of pointer targets. Boxes are in snapshot coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from broker.page.facts.geometry import Rect
from broker.page.facts.request import FactRequest, Phase


class TargetShape(NamedTuple):
    lines: list[Rect]
    """Its boxes, if it wraps onto several lines."""
    pseudo_boxes: list[Rect]
    """Boxes of the positioned pseudo-elements of the node and its children, painted or not."""
    radius: float
    accepts_pointer_events: bool
    native: bool
    """Whether it is a form control with the user-agent default size."""
    disabled: bool
    control: int | None
    """For a label, the index of its control."""
    image_map_areas: Sequence[tuple[int, Sequence[float]]] = ()
    """For an image map `area`: each image that uses the map, and the area's bounding box on that image."""


@dataclass(frozen=True)
class TargetShapes(FactRequest[list[TargetShape]]):
    kind = "target_shapes"
    nodes: tuple[int, ...]

    def parse_answer(self, answer: Any) -> list[TargetShape]:
        return [
            TargetShape([Rect(*box) for box in lines], [Rect(*box) for box in pseudo_boxes], *rest)
            for lines, pseudo_boxes, *rest in answer
        ]


class HitMap(NamedTuple):
    """The target that receives a click at each pixel around one target, at its least obstructed scroll position."""

    status: Literal["roomy", "thin", "covered", "mapped"]
    """Only `mapped` has `rows`. `roomy`: the target contains a full square. `thin`: it cannot, but it reaches each side
    of its box.
    """
    left: float
    top: float
    rows: list[list[int]]
    """Run-length encoded rows: alternating target index (-1 for none) and pixel count."""


@dataclass(frozen=True)
class HitMaps(FactRequest[list[HitMap]]):
    kind = "hit_maps"
    phase = Phase.SCROLLS
    owners: tuple[tuple[int, int], ...]
    """Each clickable node, paired with the target that it activates."""
    places: tuple[tuple[int, int, tuple[float, ...], tuple[float, ...]], ...]
    """Per target: its index, the node to scroll to, that node's box and the target's bounding box."""
    square: float
    margin: float
    middles: bool = False
    """Map each target, but only within `margin` of its center."""

    def parse_answer(self, answer: Any) -> list[HitMap]:
        return [HitMap(*row) for row in answer]
