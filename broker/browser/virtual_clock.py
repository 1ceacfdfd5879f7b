"""Page time. It skips ahead while only timers are pending, and follows real time while other work is."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Any

from playwright.async_api import Error

from broker.browser.chromium.isolated_world import DocumentReplacedError
from broker.browser.network import NetworkInterceptor
from broker.browser.request_tracker import TrackedRequest
from broker.browser.tab_group import TabGroup

LATENCY_MS = 40
"""Simulated duration of each round of requests, so that the timeline ends even if the page polls forever."""
_MAX_EXACT_STEP_COUNT = 40
_COARSE_STEP_MS = 200
_REAL_TIME_STEP_MS = 100
_OPERATION_STEP_MS = 10
_MAX_CATCH_UP_MS = 1000
_LATE_RESPONSE_MS = 2000
"""Page time in which the page reacts to a response that arrives after the end of a period."""


class VirtualClock:
    def __init__(self, tabs: TabGroup, network: NetworkInterceptor, on_real_time: Callable[[float], None]) -> None:
        """`on_real_time` is told the seconds of each step that follows real time."""
        self._tabs, self._network, self._on_real_time = tabs, network, on_real_time
        self._loop = asyncio.get_running_loop()
        self._observed_tab = tabs.active_tab

    async def iter_changes(
        self, duration_ms: float, watching: bool = False, exact: bool = False
    ) -> AsyncGenerator[tuple[float, bool], None]:
        """Advance by `duration_ms`, yielding `(elapsed_ms, has_more)` at the start and after each change.

        It ends early if nothing is left to happen, unless `exact` is set, and late if a request is unanswered.
        """
        elapsed_ms, step_count, is_extended = 0.0, 0, False
        real_start_time: float | None = None
        tick = await self._run_tick(0, watching) | {"changed": True}
        while True:
            if self._network.tracker.is_navigating and elapsed_ms < duration_ms:
                # Finish the navigation first, or the document could be replaced during measurement.
                await self._network.drain_requests()
                elapsed_ms += LATENCY_MS
                tick = await self._run_tick(0, watching) | {"changed": True}
                continue
            if elapsed_ms >= duration_ms and not is_extended and self._list_awaited_requests():
                is_extended = True
                await self._wait_for_late_responses()
                duration_ms, real_start_time = elapsed_ms + _LATE_RESPONSE_MS, None
                tick = await self._run_tick(0, watching) | {"changed": True}
            timer_due = tick["next"] is not None and elapsed_ms + tick["next"] <= duration_ms
            is_loading = self._network.is_busy or tick["fonts"]
            needs_real_time = self.needs_real_time()
            has_more = elapsed_ms < duration_ms and (is_loading or timer_due or needs_real_time)
            if not has_more and is_extended:
                await self._wait_for_late_responses()
                tick = await self._run_tick(0, watching)
            if not has_more and exact and elapsed_ms < duration_ms:
                await self._run_tick(duration_ms - elapsed_ms, watching, exact=True)
            if tick["changed"] or not has_more:
                yield elapsed_ms, has_more
            if not has_more:
                return
            if not needs_real_time:
                real_start_time = None
            elif real_start_time is None:
                real_start_time = self._loop.time() - elapsed_ms / 1000
            if is_loading:
                await self._network.drain_requests()
                tick = await self._run_tick(0, watching) | {"changed": True}
            if real_start_time is not None:
                has_changed = is_loading and tick["changed"]
                step_ms = await self._wait_for_real_time(real_start_time + elapsed_ms / 1000, duration_ms - elapsed_ms)
                tick = await self._run_tick(step_ms, watching, exact=True)
                tick["changed"] |= has_changed
                elapsed_ms += max(tick["elapsed"], 0.5)
                self._on_real_time(tick["elapsed"] / 1000)
            elif is_loading:
                elapsed_ms += LATENCY_MS
            else:
                # Step timer by timer to detect the requests each one starts. Use coarser steps for a page with many
                # timers.
                step_count += 1
                step_ms = max(tick["stop"], 0.5 if step_count < _MAX_EXACT_STEP_COUNT else _COARSE_STEP_MS)
                tick = await self._run_tick(min(step_ms, duration_ms - elapsed_ms), watching)
                elapsed_ms += max(tick["elapsed"], 0.5)

    async def advance_time(self, duration_ms: float, exact: bool = False) -> None:
        async for _ in self.iter_changes(duration_ms, exact=exact):
            pass

    async def skip_time(self, duration_ms: float) -> None:
        """Advance a page that has already been watched. It waits for requests, but not for sockets or workers."""
        await self._run_tick(duration_ms, watching=False)
        if self._network.is_busy:
            await self._network.drain_requests()
            await self._run_tick(duration_ms, watching=False)

    async def has_pending_single_call_after(self, ms: float) -> bool:
        """Advance by `ms` without releasing requests, as in a double click. Return `has_pending_single_call`."""
        await self._run_tick(ms, watching=False)
        return self._network.has_pending_single_call

    def needs_real_time(self) -> bool:
        """Return whether anything but a timer, or a request that still stops the clock, can change the page."""
        activity, now = self._network.activity, self._loop.time()
        return (
            activity.has_open_source
            or activity.has_pending_operation
            or self._tabs.is_opening_tab
            or len(self._tabs.tabs) > 1
            or any(request.pause_end_time <= now for request in self._network.list_open_requests())
        )

    async def _wait_for_real_time(self, page_time: float, max_step_ms: float) -> float:
        """Wait until real time is a step past `page_time`, a time of the event loop. Return the ms to advance."""
        activity = self._network.activity
        step_ms = min(_OPERATION_STEP_MS if activity.has_pending_operation else _REAL_TIME_STEP_MS, max_step_ms)
        await asyncio.sleep(page_time + step_ms / 1000 - self._loop.time())
        return min(max(step_ms, (self._loop.time() - page_time) * 1000), max_step_ms, _MAX_CATCH_UP_MS)

    def _list_awaited_requests(self) -> list[TrackedRequest]:
        return [request for request in self._network.list_open_requests() if not request.is_stream]

    async def _wait_for_late_responses(self) -> None:
        """Follow real time until the requests that are open now are answered, or record one that times out."""
        requests = self._list_awaited_requests()
        while requests and not self._network.unanswered_url:
            oldest = min(requests, key=lambda request: request.start_time)
            if self._loop.time() - oldest.start_time > self._network.timeout_seconds:
                self._network.unanswered_url = oldest.url
                return
            step_ms = await self._wait_for_real_time(self._loop.time(), _REAL_TIME_STEP_MS)
            await self._run_tick(step_ms, watching=False, exact=True)
            self._on_real_time(step_ms / 1000)
            still_open = {id(request) for request in self._list_awaited_requests()}
            requests = [request for request in requests if id(request) in still_open]

    async def _run_tick(self, ms: float, watching: bool, exact: bool = False) -> dict[str, Any]:
        """Advance every tab, and return the active tab's state. A tab in the background keeps running."""
        tabs = list(self._tabs.tabs)
        reports: list[dict[str, Any]] = []
        tick: dict[str, Any] = {}
        for tab in reversed(tabs):
            try:
                tab_ms = tick.get("elapsed", ms)
                tab_tick = await tab.call_probe("time", ms=tab_ms, watching=watching and not tick, exact=exact)
                reports += tab_tick["activity"]
            except (DocumentReplacedError, Error) as error:
                if isinstance(error, Error) and (tab is tabs[0] or not await tab.wait_for_close()):
                    raise
                await self._network.drain_requests()
                tab_tick = {"elapsed": ms, "changed": True, "next": 0, "stop": 0, "fonts": False}
            tick = tick or tab_tick
        self._network.activity.update(reports)
        has_switched_tab = self._observed_tab is not self._tabs.active_tab
        self._observed_tab = self._tabs.active_tab
        return tick | {"changed": tick["changed"] or has_switched_tab}
