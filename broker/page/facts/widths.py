"""Requests for the search of a width range."""

from dataclasses import dataclass
from typing import Any, TypedDict

from broker.page.facts.request import FactRequest


class Breakpoints(TypedDict):
    media: list[float]
    script: list[int]
    """The numbers that inline scripts compare with a width."""


@dataclass(frozen=True)
class WidthBreakpoints(FactRequest[Breakpoints]):
    kind = "width_breakpoints"
    uses_node_indexes = False


@dataclass(frozen=True)
class LayoutSignature(FactRequest[int]):
    """Changes when a container query flips or a grid gains a column. `WidthBreakpoints` must come first."""

    kind = "layout_signature"
    uses_node_indexes = False


@dataclass(frozen=True)
class StructureSignature(FactRequest[int | None]):
    """A hash of the page's tags and classes. None for a page with no script."""

    kind = "structure_signature"
    uses_node_indexes = False


@dataclass(frozen=True)
class AtWidth(FactRequest[Any]):
    """Answer `request` after resizing the window to `width`."""

    kind = "at_width"
    uses_node_indexes = False
    width: int
    mute_resize: bool
    request: FactRequest[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "phase", self.request.phase)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"width": self.width, "mute_resize": self.mute_resize, "request": self.request.key}
