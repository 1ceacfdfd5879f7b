"""A spatial index that finds the rectangles that overlap a box wherever the user scrolls."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from broker.page.analysis.clipping import SCROLLABLE_OVERFLOW_VALUES, ClipRegion, get_render_layers
from broker.page.facts.geometry import Rect, get_band_range
from broker.page.facts.page import Node, Page, ScrollGeometry

Item = TypeVar("Item")
ScrollContext = tuple[Node | None, bool]
"""A scroll container, and whether it is fixed. The boxes of one context move together."""

_VIEWPORT_CONTEXT: ScrollContext = (None, True)
_BAND_HEIGHT_PX = 24
_MAX_BAND_COUNT = 200
_TOP_MARGIN_FRACTION = 0.2
"""Content that is clear only in this top part of a scrollport is about to leave it, so it does not count as clear."""


def get_scroll_context(clip_region: ClipRegion) -> ScrollContext:
    return clip_region.scroll_container, clip_region.is_fixed


class _Bands(Generic[Item]):
    def __init__(self) -> None:
        self._bands: defaultdict[int, list[tuple[Rect, Item]]] = defaultdict(list)
        self._tall_entries: list[tuple[Rect, Item]] = []

    def add_entry(self, rect: Rect, item: Item) -> None:
        bands = get_band_range(rect, _BAND_HEIGHT_PX)
        for entries in [self._tall_entries] if len(bands) > _MAX_BAND_COUNT else map(self._bands.__getitem__, bands):
            entries.append((rect, item))

    def find_entries(self, rect: Rect) -> list[tuple[Rect, Item]]:
        left, top, right, bottom = rect
        groups = [
            self._tall_entries,
            *(self._bands.get(band, ()) for band in get_band_range(rect, _BAND_HEIGHT_PX)[:_MAX_BAND_COUNT]),
        ]
        entries = {
            id(entry[1]): entry
            for group in groups
            for entry in group
            if (box := entry[0])[0] < right and left < box[2] and box[1] < bottom and top < box[3]
        }
        return list(entries.values())


class ScrollIndex(Generic[Item]):
    def __init__(self, page: Page) -> None:
        self._page = page
        self._bands_by_context: defaultdict[ScrollContext, _Bands[Item]] = defaultdict(_Bands)
        self._chain_cache: dict[ScrollContext, list[tuple[ScrollGeometry, ScrollContext]]] = {}

    def add_item(self, item: Item, rect: Rect, clip_region: ClipRegion) -> None:
        self._bands_by_context[get_scroll_context(clip_region)].add_entry(rect, item)

    def find_in_context(self, rect: Rect, clip_region: ClipRegion) -> list[tuple[Rect, Item]]:
        """Return the items that overlap `rect` and scroll with it, each after its rectangle."""
        bands = self._bands_by_context.get(get_scroll_context(clip_region))
        return bands.find_entries(rect) if bands else []

    def iter_in_outer_contexts(self, rect: Rect, clip_region: ClipRegion) -> Iterator[tuple[Rect, Item]]:
        """Yield the items that do not scroll with `rect`, but overlap it at both ends of its scroll range.

        Each comes after the area that it covers at both ends, in the coordinates of `rect`.
        """
        chain = self._get_chain(get_scroll_context(clip_region))
        while chain and chain[-1][1] not in self._bands_by_context:
            chain = chain[:-1]
        first = last = rect
        for scrolling, context in chain:
            first, last = (
                _scroll_to_edge(first, scrolling, to_start=True),
                _scroll_to_edge(last, scrolling, to_start=False),
            )
            bands = self._bands_by_context.get(context)
            for box, item in bands.find_entries(first) if bands else ():
                at_first, at_last = (box.translate_by(rect[0] - end[0], rect[1] - end[1]) for end in (first, last))
                if (area := at_first.intersect_rect(at_last)).intersect_rect(rect).area:
                    yield area, item

    def _get_chain(self, context: ScrollContext) -> list[tuple[ScrollGeometry, ScrollContext]]:
        """Return each enclosing context, innermost first, after the geometry of the scroller that leads to it."""
        if context == _VIEWPORT_CONTEXT:
            return []
        if context not in self._chain_cache:
            container, layers = context[0], get_render_layers(self._page)
            outer = get_scroll_context(layers[container].box_clip) if container else _VIEWPORT_CONTEXT
            scrolling = (container or self._page.root).scrolling
            self._chain_cache[context] = [(scrolling, outer), *self._get_chain(outer)] if scrolling else []
        return self._chain_cache[context]


def _scroll_to_edge(rect: Rect, scrolling: ScrollGeometry, to_start: bool) -> Rect:
    """Return `rect` after scrolling it as near to the start or the end of the scrollport as the content permits."""
    port, content, shifts = scrolling.scrollport, scrolling.content, []
    for start, overflow, margin in (
        (0, scrolling.overflow_x, 0),
        (1, scrolling.overflow_y, port.height * _TOP_MARGIN_FRACTION),
    ):
        end = start + 2
        shift = port[start] + margin - rect[start] if to_start else port[end] - rect[end]
        is_scrollable = overflow in SCROLLABLE_OVERFLOW_VALUES
        shifts.append(min(max(shift, port[end] - content[end]), port[start] - content[start]) if is_scrollable else 0)
    return rect.translate_by(*shifts)
