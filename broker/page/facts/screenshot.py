"""Request for a screenshot of the viewport, the whole page or one element."""

from base64 import b64decode
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from broker.page.facts.geometry import Rect
from broker.page.facts.request import FactRequest, Phase

MAX_PIXEL_COUNT = 40_000_000
MAX_SIDE_LENGTH = 60_000


class ScreenshotImage(NamedTuple):
    base64: str
    media_type: str
    box: Rect
    """The captured region of the page, at one image pixel per CSS pixel."""

    @property
    def content(self) -> bytes:
        return b64decode(self.base64)

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class Screenshot(FactRequest[ScreenshotImage]):
    """Raises `IndeterminateError(TOO_LARGE)` before capturing if `MAX_PIXEL_COUNT` or `MAX_SIDE_LENGTH` is exceeded."""

    kind = "picture"
    phase = Phase.SCROLLS
    whole: bool = False
    """Capture the whole page instead of the viewport."""
    node: int | None = None
    """Capture only this element, scrolled into view if it is in a scroll container."""
    margin: int = 0
    """The margin to include around the element, in px."""
    format: Literal["png", "jpeg"] = "png"
    quality: int = 80
    """Applies to JPEG only."""

    def parse_answer(self, answer: Any) -> ScreenshotImage:
        return ScreenshotImage(answer["base64"], f"image/{self.format}", Rect(*answer["box"]))
