"""Requests for a page's design: spacing, infinite animations and design tokens."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.elements import Styles
from broker.page.facts.request import FactRequest


@dataclass(frozen=True)
class SpacingStyles(Styles):
    """Like `Styles`, but `auto` and percentages are not resolved to px."""

    kind = "spacing"


class InfiniteAnimation(NamedTuple):
    """An infinite animation on a node or one of its pseudo-elements."""

    node: int
    width: str
    height: str
    radius: str
    keyframes: dict[str, list[str]]
    """The keyframe values of each property."""


@dataclass(frozen=True)
class InfiniteAnimations(FactRequest[list[InfiniteAnimation]]):
    kind = "loops"

    def parse_answer(self, answer: Any) -> list[InfiniteAnimation]:
        return [InfiniteAnimation(*row) for row in answer]


@dataclass(frozen=True)
class CssVariables(FactRequest[list[tuple[str, str]]]):
    """Name and value of each CSS variable on the root and the body, repeated for each theme override."""

    kind = "variables"


@dataclass(frozen=True)
class ResolvedValues(FactRequest[list[str | None]]):
    """Each of `values` computed at the root element: a color, a length in px, or None if it is neither."""

    kind = "resolved"
    values: tuple[str, ...]


@dataclass(frozen=True)
class TokenFile(FactRequest[str]):
    """The text of the project file at `path`."""

    kind = "token_file"
    path: str


@dataclass(frozen=True)
class BrokenImages(FactRequest[list[int]]):
    """Indexes of the `img` nodes whose image failed to load."""

    kind = "broken_images"
