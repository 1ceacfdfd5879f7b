"""Load a page in a new browser context, run the state's steps and advance through the observation period."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

import orjson
from playwright.async_api import Error

from broker.browser import collectors
from broker.browser.app import AppServer
from broker.browser.chromium.isolated_world import DocumentReplacedError, read_probe_source
from broker.browser.chromium.network_events import subscribe_to_network_events
from broker.browser.chromium.tab import Tab
from broker.browser.message_log import BLOCKED_SOCKET_LOG_PREFIX, MessageLog
from broker.browser.network import NetworkInterceptor
from broker.browser.steps import StepExecutor
from broker.browser.tab_group import TabGroup
from broker.browser.virtual_clock import VirtualClock
from broker.browser.write_log import WriteLog
from broker.core.plan import Context, Table
from broker.core.text import truncate
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.locate import TargetNotFoundError
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactRequest, IndeterminateError
from broker.page.facts.timeline import (
    OBSERVATION_PERIOD_MS,
    TIMELINE_START,
    LoadHistoryData,
    Navigation,
)

HYDRATION_MS = 3000
"""Page time to advance before the first step on a new document, so that late scripts can attach handlers."""
STEP_DELAY_MS = 600
POST_SCROLL_DELAY_MS = 2000
_SERVER_DOWN_ERRORS = (
    *("CONNECTION_REFUSED", "CONNECTION_RESET", "CONNECTION_CLOSED", "EMPTY_RESPONSE", "UNSAFE_PORT"),
    *("NAME_NOT_RESOLVED", "ADDRESS_UNREACHABLE", "INTERNET_DISCONNECTED"),
)


class PageLoad:
    def __init__(
        self,
        tabs: TabGroup,
        context: Context,
        app: AppServer,
        write_log: WriteLog,
        on_real_time: Callable[[float], None],
    ) -> None:
        self.tabs = tabs
        self.context = context
        self.app = app
        self._base_url = app.url
        write_log.start_load()
        self.network = NetworkInterceptor(tabs, context.state["mock"], app, write_log)
        self.clock = VirtualClock(tabs, self.network, on_real_time)
        self.timeline_step: int | None = TIMELINE_START
        """The current timeline step of the observation period, or None once the page has settled."""
        self.step_start_ms = 0.0
        self._changes: AsyncIterator[tuple[float, bool]] | None = None
        self.has_node_indexes = False
        self.scroll_position: tuple[int, ...] = ()
        """See `FactRequest.scroll_position`."""
        self._navigations: list[Navigation] = []
        self._requested_url: str | None = None
        self._messages = MessageLog(tabs, app.url, self.network)
        tabs.on_tab_opened = lambda tab: subscribe_to_network_events(tab, self.network)
        subscribe_to_network_events(tabs.active_tab, self.network)

    @property
    def tab(self) -> Tab:
        return self.tabs.active_tab

    @property
    def status(self) -> int:
        """HTTP status of the active tab's document. A pop-up that a script writes has none, and counts as 200."""
        if self.tab is self.tabs.tabs[0]:
            return self.tab.status
        return self.tab.status or self.network.document_statuses.get(self.tab.main_frame_id, 200)

    async def load_and_run_steps(self) -> None:
        """Load the page and execute the state's steps."""
        state = self.context.state
        steps = state["steps"]
        final_step_number = _find_final_action(steps)
        self.network.is_final_step = final_step_number == 0
        await asyncio.gather(
            self.tabs.intercept_requests(self.network.on_request_paused, all_types=bool(state["mock"])),
            self._configure_environment(),
        )
        await self._navigate_to(state["path"])
        executor = StepExecutor(self.tabs, self.clock, self, touch=self.context.viewport["mobile"])
        url = None
        for step_number, step in enumerate(steps, 1):
            if step_number > 1 and step == steps[step_number - 2] and await executor.try_double_click(step):
                continue
            await self.clock.advance_time(STEP_DELAY_MS, exact=True)
            if self._requested_url or url != self.tab.page.url:
                await self.clock.advance_time(HYDRATION_MS, exact=True)
            if not 200 <= self.status < 300:
                return
            self._record_navigation()
            self._messages.clear_dialogs()
            self.network.is_final_step = step_number >= final_step_number
            url, tab = self.tab.page.url, self.tab
            try:
                if "goto" in step or "reload" in step:
                    await self._navigate_to(step.get("goto"))
                else:
                    await executor.run_step(step)
            except TargetNotFoundError as error:
                self.network.check_nothing_withheld()
                raise IndeterminateError(
                    UnknownReason.NOT_LOADED, f"step {step_number}: {error.message}{self._describe_redirect()}"
                ) from error
            except Error:
                # A click can close its pop-up before the browser confirms it.
                if tab is self.tabs.tabs[0] or not await tab.wait_for_close():
                    raise

    async def advance_to_step(self, target_step: int | None) -> None:
        while self.timeline_step is not None and self.timeline_step != target_step:
            await self.advance_one_step(detect_changes=target_step is not None)

    async def advance_one_step(self, detect_changes: bool = True) -> None:
        assert self.timeline_step is not None
        if self._changes is None or not detect_changes:
            # When no more timeline steps are requested, the remaining time can advance in coarser increments.
            self._changes = self.clock.iter_changes(get_watch_ms(self.context) - self.step_start_ms, detect_changes)
        self.has_node_indexes = False
        self.step_start_ms, has_more = await anext(self._changes)
        while has_more and not detect_changes:
            _, has_more = await anext(self._changes)
        self.timeline_step += 1
        if not has_more:
            self.timeline_step = None
            with suppress(DocumentReplacedError):
                if await self.tab.call_probe("sweep"):
                    await self.clock.advance_time(POST_SCROLL_DELAY_MS)
            self._record_navigation()

    async def fetch(self, request: FactRequest[Any]) -> Any:
        """Return the fact for `request` from the current page, without advancing to `request.at`."""
        if request.uses_node_indexes and not self.has_node_indexes:
            await self.fetch(Snapshot())
        return await collectors.collect_fact(self, request)

    def get_history(self) -> LoadHistoryData:
        state = self.context.state
        self.network.check_nothing_withheld()
        blocked_requests = self.network.list_blocked_requests()
        if self.tab.page.url.startswith("chrome-error:"):
            failures = [*(f"blocked {request}" for request in blocked_requests), *self.network.failed_requests]
            raise IndeterminateError(
                UnknownReason.NOT_LOADED, f"led to a page that does not load: {''.join(failures[-1:])}"
            )
        history = LoadHistoryData(
            arrivals=self._navigations,
            url=truncate(self.network.strip_origin(self.tab.page.url), 300),
            status=self.status,
            lands=state.get("lands"),
            redirects=state.get("redirects", False),
            mocks=self.network.mocks.calls,
            dialogs=list(self._messages.dialogs),
            errors=self._messages.errors,
            failed_requests=sorted(set(self.network.failed_requests)),
            blocked=blocked_requests,
        )
        if self._messages.has_more_dialogs:
            history["has_more_dialogs"] = True
        return history

    async def _configure_environment(self) -> None:
        clock = self.context.state.get("clock")
        options = {
            "epoch": datetime.fromisoformat(clock).timestamp() * 1000 if clock else None,
            "loadedAt": time.time() * 1000,
            "socketHosts": self.network.socket_hosts,
            "marker": BLOCKED_SOCKET_LOG_PREFIX,
        }
        script = f"{read_probe_source('surroundings')} surroundings({orjson.dumps(options).decode()});"
        await self.tabs.add_init_script(
            script, worker_script=script + read_probe_source("clock_apis") if clock else None
        )

    async def _navigate_to(self, path: str | None) -> None:
        """Navigate to the app's `path`, or reload if `path` is None."""
        url = self.tab.page.url if path is None else _resolve_app_url(self._base_url, path)
        self._requested_url = self.network.strip_origin(url)
        try:
            await (self.tab.page.reload(timeout=0) if path is None else self.tab.page.goto(url, timeout=0))
        except Error as error:
            if "interrupted by another navigation" in error.message:
                return
            if "net::" not in error.message and "Download is starting" not in error.message:
                raise
            cause = error.message.partition("net::")[2].partition(" ")[0] or "a download"
            if any(error_name in cause for error_name in _SERVER_DOWN_ERRORS):
                raise self.app.get_exit_error() or IndeterminateError(
                    UnknownReason.SERVER_DOWN, f"the app is unreachable ({cause})"
                ) from error
            if self.status < 400:
                raise IndeterminateError(
                    UnknownReason.NOT_LOADED, f"{self._requested_url} does not load ({cause})"
                ) from error
            raise IndeterminateError(
                UnknownReason.NOT_LOADED, f"{self._requested_url} answered {self.status}"
            ) from error

    def _record_navigation(self) -> None:
        if self._requested_url is not None:
            final_url = truncate(self.network.strip_origin(self.tab.page.url), 300)
            self._navigations.append(Navigation(asked=self._requested_url, reached=final_url))
            self._requested_url = None

    def _describe_redirect(self) -> str:
        navigation = self._navigations[-1]
        return (
            f" (after {navigation['asked']} redirected to {navigation['reached']})"
            if navigation["asked"] != navigation["reached"]
            else ""
        )


def get_watch_ms(context: Context) -> float:
    return float(context.state.get("watch", OBSERVATION_PERIOD_MS / 1000) * 1000)


def _find_final_action(steps: list[Table]) -> int:
    """Return the number of the last step that acts on the page, or of its first repetition in a row. 0 if none."""
    actions = [(number, step) for number, step in enumerate(steps, 1) if "wait_for" not in step and "hover" not in step]
    while len(actions) > 1 and actions[-2][1] == actions[-1][1]:
        actions.pop()
    return actions[-1][0] if actions else 0


def _resolve_app_url(base_url: str, path: str) -> str:
    """Resolve `path` under `base_url`, so that `/` is the app's entry page."""
    if path == "/" and urlsplit(base_url).path:
        return base_url
    if urlsplit(path).scheme in ("http", "https") or path.startswith(urlsplit(base_url).path.rstrip("/") + "/"):
        return urljoin(base_url, path)
    return urljoin(base_url.rstrip("/") + "/", "./" + path.lstrip("/"))
