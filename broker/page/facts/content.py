"""Requests for the state of a page's images and loading indicators."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from broker.page.facts.request import FactRequest, Phase


class ImageSource(NamedTuple):
    """One image that an element or its pseudo-element refers to."""

    kind: str
    """`img`, `use`, `image`, `poster`, `background-image` or `mask-image`."""
    url: str
    """A path if it is the app's own."""
    state: Literal["loaded", "broken", "pending", "timeout"]
    natural_size: tuple[int, int] = (0, 0)
    stretched_size: tuple[float, float] | None = None
    """The painted size, if the image is scaled to fill it whatever its own proportions."""
    edge_contrast: int | None = None
    """The sharpest step between adjacent pixels along the smoother axis, from 0 to 255. None if it is not measured."""
    pseudo: str | None = None
    is_deferred: bool = False
    """Whether the page has not loaded this lazy image yet, so that a copy was loaded."""
    is_vector: bool = False
    failure: str = ""
    """The HTTP status or the network error of its request."""


@dataclass(frozen=True)
class ImageSources(FactRequest[list[list[ImageSource]]]):
    """The images of each of `nodes`. It may send requests, so it follows the reading of the load history."""

    kind = "image_sources"
    phase = Phase.SCROLLS
    nodes: tuple[int, ...]

    def parse_answer(self, answer: Any) -> list[list[ImageSource]]:
        return [[ImageSource(**source) for source in sources] for sources in answer]


@dataclass(frozen=True)
class BrokenAfterLoad(FactRequest[list[bool]]):
    """Whether each lazy `img` of `nodes` is still shown broken after it loads and the page's error handlers run."""

    kind = "broken_after_load"
    phase = Phase.INTERACTS
    nodes: tuple[int, ...]


class LoopingAnimation(NamedTuple):
    """An endless CSS, Web Animations or SMIL animation. An indeterminate `progress` has one too."""

    node: int
    pseudo: str | None
    period_ms: float
    properties: list[str]
    rotation_degrees: float
    width: float
    height: float


@dataclass(frozen=True)
class LoopingAnimations(FactRequest[list[LoopingAnimation]]):
    kind = "looping_animations"

    def parse_answer(self, answer: Any) -> list[LoopingAnimation]:
        return [LoopingAnimation(*row) for row in answer]


@dataclass(frozen=True)
class OpenRequests(FactRequest[list[str]]):
    """The URLs of the requests, streams and sockets that can still deliver data to the page."""

    kind = "open_requests"
    uses_node_indexes = False


@dataclass(frozen=True)
class RemainsAfterScroll(FactRequest[list[bool]]):
    """Whether each of `nodes` is still in view, with no request open, some time after it is scrolled to."""

    kind = "remains_after_scroll"
    phase = Phase.INTERACTS
    nodes: tuple[int, ...]


class ScriptDialog(NamedTuple):
    ids: list[str]
    """Of its descendants."""
    text: str


@dataclass(frozen=True)
class ScriptDialogs(FactRequest[list[ScriptDialog]]):
    """The open dialogs in shadow roots under a `script` element, which the snapshot omits."""

    kind = "script_dialogs"
    uses_node_indexes = False

    def parse_answer(self, answer: Any) -> list[ScriptDialog]:
        return [ScriptDialog(**dialog) for dialog in answer]
