"""Rectangles, in CSS pixels from the top left of the top document."""

from collections.abc import Iterable
from typing import NamedTuple

_new_tuple = tuple.__new__


class Rect(NamedTuple):
    """A large page creates about 100,000 instances, so hot methods avoid `min`, `max` and the constructor."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self[2] - self[0] if self[2] > self[0] else 0.0

    @property
    def height(self) -> float:
        return self[3] - self[1] if self[3] > self[1] else 0.0

    @property
    def area(self) -> float:
        left, top, right, bottom = self
        return (right - left) * (bottom - top) if right > left and bottom > top else 0.0

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def intersect_rect(self, other: "Rect") -> "Rect":
        left, top, right, bottom = other
        if left <= self[0] and top <= self[1] and self[2] <= right and self[3] <= bottom:
            return self
        return Rect(max(self[0], left), max(self[1], top), min(self[2], right), min(self[3], bottom))

    def overlaps_rect(self, other: "Rect") -> bool:
        return self[0] < other[2] and other[0] < self[2] and self[1] < other[3] and other[1] < self[3]

    def contains_rect(self, other: "Rect", tolerance: float = 1) -> bool:
        return (
            self[0] - tolerance <= other[0]
            and self[1] - tolerance <= other[1]
            and other[2] <= self[2] + tolerance
            and other[3] <= self[3] + tolerance
        )

    def translate_by(self, x: float, y: float) -> "Rect":
        return Rect(self[0] + x, self[1] + y, self[2] + x, self[3] + y)

    def inflate_by(self, x: float, y: float) -> "Rect":
        return _new_tuple(Rect, (self[0] - x, self[1] - y, self[2] + x, self[3] + y))


EMPTY_RECT = Rect(0, 0, 0, 0)


def make_rect(edges: Iterable[float]) -> Rect:
    return _new_tuple(Rect, edges)


def get_bounding_rect(rects: Iterable[Rect]) -> Rect:
    first, *others = rects
    if not others:
        return first
    lefts, tops, rights, bottoms = zip(first, *others, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def get_band_range(rect: Rect, band_height_px: int) -> range:
    """Return the indexes of the horizontal bands of height `band_height_px` that `rect` touches."""
    return range(int(rect[1] // band_height_px), int(rect[3] // band_height_px) + 1)
