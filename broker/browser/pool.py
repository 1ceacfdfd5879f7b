"""A long-lived browser and a pool of tabs that are preopened while idle."""

import asyncio
import os
import sys
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import orjson
from platformdirs import user_cache_path
from playwright.async_api import Browser, Error, Playwright, async_playwright

from broker.browser.chromium.isolated_world import ProbeError
from broker.browser.chromium.tab import CHROMIUM_FLAGS, IGNORED_DEFAULT_FLAGS
from broker.browser.chromium.targets import TargetRouter
from broker.browser.executable import BROWSER_ENV_VAR, find_browser
from broker.browser.memory import get_owner_flag
from broker.browser.tab_group import TabGroup
from broker.core.plan import Table
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError

MAX_SPARE_TAB_COUNT = 6
_NODE_CACHE_ENV_VAR = "NODE_COMPILE_CACHE"
_CLOSE_TIMEOUT_SECONDS = 5
_SPAWN_LOOP_ITERATIONS = 8
_WARMUP_HTML = "<h1>a</h1><p style='font-family: sans-serif'>a <b>a</b> <a href=#>a</a><button>a</button><input></p>"


class BrowserPool:
    """Provides single-use tabs, each in its own browser context so that no storage or cache is shared."""

    flags: Sequence[str] = CHROMIUM_FLAGS

    def __init__(self) -> None:
        self._driver_task: asyncio.Task[Playwright] | None = None
        self._launch_task: asyncio.Task[Browser] | None = None
        self._spare_tabs: list[tuple[bytes, asyncio.Task[TabGroup]]] = []
        self._tabs_to_close: list[TabGroup] = []
        self._recent_options: list[Table] = []
        self._router: TargetRouter | None = None
        self._skip_warmup = False
        self._background_tasks: set[asyncio.Task[None]] = set()

    async def start_driver(self) -> None:
        """Spawn Playwright's driver without awaiting it, so that its startup overlaps with Python imports."""
        self._driver_task = self._driver_task or asyncio.create_task(async_playwright().start())
        self._driver_task.add_done_callback(_retrieve_exception)
        with _enable_node_compile_cache():
            for _ in range(_SPAWN_LOOP_ITERATIONS):
                await asyncio.sleep(0)

    def start_browser(self) -> "asyncio.Task[Browser]":
        """Return the launch task, launching the browser unless it is already running or starting."""
        launch_task = self._launch_task
        if launch_task is None or (
            launch_task.done() and (launch_task.exception() or not launch_task.result().is_connected())
        ):
            self._spare_tabs = []
            launch_task = self._launch_task = asyncio.create_task(self._launch_browser())
            launch_task.add_done_callback(_retrieve_exception)
        return launch_task

    async def acquire_tab(self, options: Table) -> TabGroup:
        """Return an unused tab in a new browser context created with the Playwright `options`."""
        launch_task = self.start_browser()
        self._skip_warmup = True
        self._recent_options = [*self._recent_options, options][-MAX_SPARE_TAB_COUNT:]
        key = orjson.dumps(options)
        if spare := next((entry for entry in self._spare_tabs if entry[0] == key), None):
            self._spare_tabs.remove(spare)
            with suppress(Error, IndeterminateError, ProbeError):
                if not (tabs := await spare[1]).active_tab.page.is_closed():
                    return tabs
        try:
            return await self._open_tab(options)
        except Error:
            # The browser exited while idle and the disconnect event is still pending, or the driver exited, which emits
            # no event.
            if self._launch_task is launch_task and self._driver_task:
                self._start_background_task(self._driver_task.result().stop())
                self._driver_task = self._launch_task = None
            return await self._open_tab(options)

    def release_tab(self, tabs: TabGroup, close_immediately: bool) -> None:
        """Schedule `tabs` for closing. Closing is slow, so up to `MAX_SPARE_TAB_COUNT` are deferred until idle."""
        if close_immediately or len(self._tabs_to_close) >= MAX_SPARE_TAB_COUNT:
            self._start_background_task(tabs.context.close())
        else:
            self._tabs_to_close.append(tabs)

    def preopen_tabs(self) -> None:
        """Close released tabs and open spare tabs with the options that the last call used."""
        while self._tabs_to_close:
            self.release_tab(self._tabs_to_close.pop(), close_immediately=True)
        if not self._recent_options:
            return
        self._skip_warmup = False
        retained_spares, recent_options, self._recent_options = [], self._recent_options, []
        for options in recent_options:
            key = orjson.dumps(options)
            spare = next(
                (entry for entry in self._spare_tabs if entry[0] == key and entry not in retained_spares), None
            )
            retained_spares.append(spare or (key, asyncio.create_task(self._open_warm_tab(options))))
            retained_spares[-1][1].add_done_callback(_retrieve_exception)
        spares = retained_spares + [entry for entry in self._spare_tabs if entry not in retained_spares]
        self._spare_tabs = spares[:MAX_SPARE_TAB_COUNT]
        for _, surplus in spares[MAX_SPARE_TAB_COUNT:]:
            self._start_background_task(self._close_spare_tab(surplus))

    async def close(self) -> None:
        for task in [*self._background_tasks, *(spare for _, spare in self._spare_tabs)]:
            task.cancel()
        if self._launch_task:
            with suppress(Error, IndeterminateError, TimeoutError):
                await asyncio.wait_for((await self._launch_task).close(), _CLOSE_TIMEOUT_SECONDS)
        if self._driver_task:
            await (await self._driver_task).stop()

    async def _launch_browser(self) -> Browser:
        browser = await self._launch_process()
        self._router = await TargetRouter.attach(browser)
        return browser

    async def _launch_process(self) -> Browser:
        executable = find_browser()
        if executable is None:
            raise IndeterminateError(
                UnknownReason.BROWSER_FAILED, f"no browser: run `broker setup`, or set {BROWSER_ENV_VAR}"
            )
        await self.start_driver()
        assert self._driver_task is not None
        launch = partial(
            (await self._driver_task).chromium.launch,
            executable_path=executable,
            args=[*self.flags, get_owner_flag()],
            ignore_default_args=IGNORED_DEFAULT_FLAGS,
        )
        # Chromium's sandbox is unavailable for root and in many containers.
        if sys.platform == "win32" or os.geteuid():
            with suppress(Error):
                return await launch(chromium_sandbox=True)
        return await launch()

    async def _open_tab(self, options: Table) -> TabGroup:
        browser = await asyncio.shield(self.start_browser())
        context = await browser.new_context(accept_downloads=False, **options)
        assert self._router is not None
        return await TabGroup.open(context, self._router)

    async def _open_warm_tab(self, options: Table) -> TabGroup:
        """Open a tab and warm it up, because a new renderer's first layout and first probe call are slow."""
        tabs = await self._open_tab(options)
        if not self._skip_warmup:
            tab = tabs.active_tab
            await tab.call_probe("time", ms=0, watching=False)
            await tab.evaluate(f"document.body.innerHTML = {_WARMUP_HTML!r}")
            await tab.call_probe("snapshot")
            await tab.evaluate("document.body.replaceChildren()")
        return tabs

    async def _close_spare_tab(self, spare: "asyncio.Task[TabGroup]") -> None:
        await (await spare).context.close()

    def _start_background_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._background_tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._background_tasks.discard)
        task.add_done_callback(_retrieve_exception)


@contextmanager
def _enable_node_compile_cache() -> Iterator[None]:
    """Set `NODE_COMPILE_CACHE` for the driver. It is temporary because app commands inherit the environment."""
    previous_value = os.environ.get(_NODE_CACHE_ENV_VAR)
    os.environ[_NODE_CACHE_ENV_VAR] = previous_value or str(user_cache_path("readiness-broker") / "node")
    try:
        yield
    finally:
        if previous_value is None:
            os.environ.pop(_NODE_CACHE_ENV_VAR, None)


def _retrieve_exception(task: "asyncio.Task[Any]") -> None:
    """Mark the exception of `task` as retrieved so that asyncio does not log it. Awaiting `task` still raises."""
    if not task.cancelled():
        task.exception()
