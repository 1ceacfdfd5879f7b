"""Find the lists that render rows on scroll, and answer requests at each of their scroll positions."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, proxy

from broker.browser.chromium.frame_probe import FrameProbe
from broker.browser.page_load import PageLoad
from broker.core.verdict.results import UnknownReason
from broker.page.facts.page import Snapshot
from broker.page.facts.request import IndeterminateError, Phase
from broker.page.facts.virtual_lists import (
    MAX_FEED_LOAD_COUNT,
    MAX_SCROLL_STEP_COUNT,
    ScrolledRequest,
    ScrolledSnapshot,
    VirtualLists,
)

_RENDER_DELAY_MS = 2000
"""Page time after each scroll, for debounced handlers and rows that replace a placeholder."""
_REAL_TIME_DELAY_MS = 300
"""The same while page time follows real time."""


class _Scroller(NamedTuple):
    frame: FrameProbe
    candidate_index: int
    """Its index in the `scrollCandidates` of the frame's probe."""

    async def call_probe(self, function: str, **arguments: Any) -> Any:
        return await self.frame.call_probe("virtual_lists", function, {"index": self.candidate_index, **arguments})


@dataclass
class _Scan:
    scrollers: list[_Scroller]
    container_indexes: list[int]
    position: tuple[int, int] = (-1, -1)
    steps: AsyncIterator[bool] | None = None


_SCANS: WeakKeyDictionary[PageLoad, _Scan] = WeakKeyDictionary()


async def collect_virtual_lists(page_load: PageLoad, request: VirtualLists) -> list[int]:
    return (await _get_scan(page_load)).container_indexes


async def collect_scrolled_snapshot(page_load: PageLoad, request: ScrolledSnapshot) -> Any:
    scroller = await _scroll_to_position(page_load, request.position)
    if scroller is None:
        return None
    page = await page_load.fetch(Snapshot())
    container_index, scroller_index = await scroller.call_probe("getListIndexes")
    return {"page": page, "container": container_index or 0, "scroller": scroller_index or 0}


async def collect_scrolled_request(page_load: PageLoad, request: ScrolledRequest) -> Any:
    scroller = await _scroll_to_position(page_load, request.position)
    if scroller is None:
        raise IndeterminateError(UnknownReason.NOT_EXAMINED, "a scrolled list has fewer rows after a reload")
    if request.phase is not Phase.SCROLLS:
        return await page_load.fetch(request.request)
    await scroller.call_probe("freezeList", isFrozen=True)
    try:
        return await page_load.fetch(request.request)
    finally:
        await scroller.call_probe("freezeList", isFrozen=False)


async def _get_scan(page_load: PageLoad) -> _Scan:
    """Scroll each scroller to its middle and to both ends, and note the ones that render rows."""
    if page_load in _SCANS:
        return _SCANS[page_load]
    if not page_load.has_node_indexes:
        await page_load.fetch(Snapshot())
    lists = []
    for frame in page_load.tab.main_frame_probe.list_snapshot_frames():
        candidates = await frame.call_probe("virtual_lists", "findScrollCandidates", {})
        for index, trials in enumerate(candidates):
            scroller = _Scroller(frame, index)
            for axis, fraction in trials:
                await scroller.call_probe("scrollToFraction", axis=axis, fraction=fraction)
                if (await _wait_for_rows(page_load, scroller, axis=axis))["is_page_changed"]:
                    page_load.scroll_position = (0,)
        if candidates:
            indexes = await frame.call_probe("virtual_lists", "finishScrollTrials", {})
            lists += [_Scroller(frame, index) for index in indexes]
    containers = [(await scroller.call_probe("getListIndexes"))[0] or 0 for scroller in lists]
    _SCANS[page_load] = _Scan(lists, containers)
    return _SCANS[page_load]


async def _wait_for_rows(page_load: PageLoad, scroller: _Scroller, **arguments: Any) -> Any:
    await page_load.clock.advance_time(_REAL_TIME_DELAY_MS if page_load.clock.needs_real_time() else _RENDER_DELAY_MS)
    return await scroller.call_probe("takeRenderedRows", **arguments)


async def _scroll_to_position(page_load: PageLoad, position: tuple[int, int]) -> _Scroller | None:
    """Advance to `position`. Return the list's scroller, or None if the list ends before it."""
    scan, list_index = await _get_scan(page_load), position[0]
    if list_index >= len(scan.scrollers):
        raise IndeterminateError(UnknownReason.NOT_EXAMINED, "a scrolled list renders no rows after a reload")
    scroller = scan.scrollers[list_index]
    if scan.steps is None or scan.position[0] != list_index:
        scan.steps, scan.position = _iter_positions(proxy(page_load), scroller), (list_index, -1)
    page_load.scroll_position = position
    while scan.position < position:
        page_load.has_node_indexes = False
        if not await anext(scan.steps, False):
            return None
        scan.position = list_index, scan.position[1] + 1
    return scroller


async def _iter_positions(page_load: PageLoad, scroller: _Scroller) -> AsyncIterator[bool]:
    """Scroll a list from its start to its end, and yield at the start and wherever it has new rows."""
    # A chat loads older rows at its start, and then moves away from it.
    for _ in range(MAX_FEED_LOAD_COUNT):
        has_moved = await scroller.call_probe("scrollList", rewind=True)
        rows = await _wait_for_rows(page_load, scroller)
        if not has_moved:
            break
    load_count = MAX_FEED_LOAD_COUNT if has_moved else 0
    yield True
    for _ in range(MAX_SCROLL_STEP_COUNT):
        if load_count >= MAX_FEED_LOAD_COUNT:
            raise IndeterminateError(
                UnknownReason.TOO_LARGE, f"still adds rows after {MAX_FEED_LOAD_COUNT} loads, which is the limit"
            )
        has_moved = await scroller.call_probe("scrollList", rewind=False)
        previous_size, rows = rows["size"], await _wait_for_rows(page_load, scroller)
        has_grown = rows["size"] > previous_size
        if rows["has_new_rows"]:
            load_count += has_grown and not rows["has_removed_rows"]
            yield True
        if not (has_moved or has_grown):
            return
    raise IndeterminateError(
        UnknownReason.TOO_LARGE, f"has more rows after {MAX_SCROLL_STEP_COUNT} scroll steps, which is the limit"
    )
