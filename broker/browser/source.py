"""The `FactSource` implementation that uses a live browser."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from broker.browser import executable
from broker.browser.app import AppServer
from broker.browser.chromium.isolated_world import DocumentReplacedError, ProbeError
from broker.browser.load_timeout import LoadTimeout
from broker.browser.login import BrowserStorage, capture_storage
from broker.browser.memory import MAX_PAGE_BYTES, MemoryGuard
from broker.browser.page_load import PageLoad
from broker.browser.pool import BrowserPool
from broker.browser.secrets import expand_variables
from broker.browser.site_index import list_declared_pages
from broker.browser.storage import read_storage_state
from broker.browser.url_cache import UrlCache
from broker.browser.write_log import WriteLog
from broker.core.hashing import compute_digest
from broker.core.plan import Context, Plan, Table
from broker.core.redaction import get_redactor
from broker.core.text import truncate
from broker.core.verdict.results import UnknownReason
from broker.page.facts.links import UrlRequest
from broker.page.facts.navigation import DeclaredPages
from broker.page.facts.request import FactRequest, IndeterminateError, Phase
from broker.page.facts.timeline import LoadHistory, NextTimelineStep
from broker.page.scheduler import StoredWrites
from broker.rules.loads import get_navigation_error

CONTEXT_TIMEOUT_FACTOR = 15
"""Timeout for all of a context's facts, as a multiple of `app.timeout`. Traversing 1,000 tab stops must fit."""
_MIN_CONTEXT_TIMEOUT_SECONDS = 90
_WATCHED_LOAD_COUNT = 5
"""A state's own `watch` is added to that timeout this often, because some requests load the page again."""
_TAB_OPEN_TIMEOUT_SECONDS = 60
_MAX_OPEN_CONTEXT_COUNT = 16
_MIN_WAITING_SECONDS = 0.5
"""A context counts as waiting once it has followed real time for this long."""


class BrowserSource:
    def __init__(self, concurrency: int | None = None, pool: BrowserPool | None = None) -> None:
        self.pool = pool or BrowserPool()
        self.app = AppServer()
        self._observation_count = 0
        self.memory_guard = MemoryGuard()
        self.revision = ""
        self.url_cache = UrlCache()
        self._setup_tasks: dict[str, asyncio.Task[BrowserStorage]] = {}
        self._open_contexts = asyncio.Semaphore(concurrency or _MAX_OPEN_CONTEXT_COUNT)
        self._computing_contexts = asyncio.Semaphore(concurrency or 2 * (os.cpu_count() or 1))
        """A context that follows real time mostly waits, so it gives up its slot here."""

    @property
    def observer(self) -> str:
        return executable.get_observer_id()

    async def prepare_app(self, project_directory: Path, plan: Plan, revision: str) -> None:
        self.revision = revision
        self.url_cache = UrlCache()
        if not self._observation_count:
            self._setup_tasks = {}
        self.pool.start_browser()
        await self.app.serve_project(project_directory, plan, revision)

    async def stop_app(self) -> None:
        await self.app.stop_commands()

    @asynccontextmanager
    async def observe_context(
        self, context: Context, stored_writes: StoredWrites = "none"
    ) -> AsyncIterator["LiveObservation"]:
        write_log = self._open_write_log(context, stored_writes)
        async with self._open_contexts, AsyncExitStack() as stack:
            await self._computing_contexts.acquire()
            computing_slot = stack.enter_context(ExitStack())
            computing_slot.callback(self._computing_contexts.release)
            observation = LiveObservation(self, context, write_log, computing_slot.close, stored_writes)
            self._observation_count += 1
            try:
                with self.memory_guard.monitor_page():
                    yield observation
            finally:
                self._observation_count -= 1
                observation.release_page()
                write_log.save(get_redactor().redact_text)

    async def run_setup(self, context: Context, stored_writes: StoredWrites) -> BrowserStorage:
        """Return the storage that the `setup` of a crawled state leaves. It runs once for all of the pages."""
        key = compute_digest(context.state["setup"])
        if key not in self._setup_tasks:
            setup_context = context._replace(state=context.state["setup"])
            self._setup_tasks[key] = asyncio.create_task(self._capture_setup_storage(setup_context, stored_writes))
        return await asyncio.shield(self._setup_tasks[key])

    async def _capture_setup_storage(self, context: Context, stored_writes: StoredWrites) -> BrowserStorage:
        write_log = self._open_write_log(context, stored_writes)
        observation = LiveObservation(self, context, write_log, lambda: None, stored_writes)
        try:
            if error := get_navigation_error(await observation.fetch(LoadHistory())):
                raise error
            return await observation.capture_storage()
        except IndeterminateError as error:
            raise IndeterminateError(error.reason, f"in the state that it is `from`: {error.message}") from error
        finally:
            observation.release_page()
            write_log.save(get_redactor().redact_text)

    def _open_write_log(self, context: Context, stored_writes: StoredWrites) -> WriteLog:
        write_log = WriteLog(self.app.project_directory, context, self.revision)
        if stored_writes != "none":
            write_log.load_stored_responses(any_revision=stored_writes == "any_revision")
        return write_log

    def get_served_hashes(self) -> Mapping[str, str]:
        return self.app.get_served_hashes()

    def run_idle_tasks(self) -> None:
        self.pool.preopen_tabs()

    async def close(self) -> None:
        await self.pool.close()
        await self.app.close()


class LiveObservation:
    """Loads the page on the first request, and reloads it after a request that modifies it."""

    def __init__(
        self,
        source: BrowserSource,
        context: Context,
        write_log: WriteLog,
        on_waiting: Callable[[], None],
        stored_writes: StoredWrites,
    ) -> None:
        self._write_log = write_log
        self._on_waiting = on_waiting
        self._stored_writes = stored_writes
        self._real_time_seconds = 0.0
        self._source = source
        self._context = context
        self._page_load: PageLoad | None = None
        self._fatal_error: IndeterminateError | None = None
        self._load_timeout = LoadTimeout(source.app.timeout)
        self._elapsed_seconds = 0.0

    async def fetch(self, request: FactRequest[Any]) -> Any:
        """Return the unredacted fact for `request`, within the context's time and memory limits."""
        if isinstance(request, UrlRequest):
            return await self._source.url_cache.fetch_answers(self._context, request, self._fetch_within_limits)
        return await self._fetch_within_limits(request)

    async def _fetch_within_limits(self, request: FactRequest[Any]) -> Any:
        if self._fatal_error:
            raise self._fatal_error
        timeout_seconds, memory_guard = (
            max(_MIN_CONTEXT_TIMEOUT_SECONDS, self._source.app.timeout * CONTEXT_TIMEOUT_FACTOR)
            + _WATCHED_LOAD_COUNT * self._context.state.get("watch", 0),
            self._source.memory_guard,
        )
        timeout_error = IndeterminateError(UnknownReason.TIMED_OUT, f"measuring took more than {timeout_seconds:g} s")
        start_time, initial_kill_count = time.monotonic(), memory_guard.kill_count
        try:
            async with _translate_browser_errors(timeout_seconds - self._elapsed_seconds, timeout_error):
                return await self._fetch_from_page(request)
        except IndeterminateError as error:
            if error.reason is UnknownReason.BROWSER_FAILED and memory_guard.kill_count > initial_kill_count:
                message = f"the page takes more than {MAX_PAGE_BYTES / 1e9:g} GB of memory, which is the limit"
                self._fatal_error = IndeterminateError(UnknownReason.TOO_LARGE, message)
            elif error.reason in (UnknownReason.TIMED_OUT, UnknownReason.BROWSER_FAILED):
                self._fatal_error = error
            raise self._fatal_error or error from None
        finally:
            self._elapsed_seconds += time.monotonic() - start_time
            if request.phase is Phase.INTERACTS:
                self.release_page()

    async def capture_storage(self) -> BrowserStorage:
        assert self._page_load is not None
        timeout_error = IndeterminateError(UnknownReason.TIMED_OUT, "the page's storage could not be read")
        async with _translate_browser_errors(self._source.app.timeout, timeout_error):
            return await capture_storage(self._page_load.tabs)

    async def _fetch_from_page(self, request: FactRequest[Any]) -> Any:
        if isinstance(request, DeclaredPages):
            return await list_declared_pages(self._source.app)
        try:
            page_load = await self._prepare_page(request)
        except IndeterminateError as error:
            self._fatal_error = error
            raise
        return (
            [page_load.timeline_step, page_load.step_start_ms]
            if isinstance(request, NextTimelineStep)
            else await page_load.fetch(request)
        )

    def release_page(self) -> None:
        if self._page_load:
            is_running = self._fatal_error is not None or self._real_time_seconds > 0
            self._source.pool.release_tab(self._page_load.tabs, close_immediately=is_running)
        self._page_load = None

    def _record_real_time(self, seconds: float) -> None:
        self._load_timeout.extend_by(seconds)
        self._real_time_seconds += seconds
        if self._real_time_seconds >= _MIN_WAITING_SECONDS:
            self._on_waiting()

    async def _prepare_page(self, request: FactRequest[Any]) -> PageLoad:
        """Load the page if necessary and advance it to `request.at`, within the remaining load timeout."""
        app, page_load = self._source.app, self._page_load
        if (
            page_load
            and request.at is not None
            and (page_load.timeline_step is None or page_load.timeline_step > request.at)
        ):
            self.release_page()
        if self._page_load and self._page_load.scroll_position > request.scroll_position:
            self.release_page()
        if needs_load := self._page_load is None:
            context = self._context._replace(state=expand_variables(self._context.state))
            options = _build_context_options(context)
            if "storage" in context.state:
                options["storage_state"] = read_storage_state(app.project_directory, context.state["storage"], app.url)
            storage = (
                await self._source.run_setup(self._context, self._stored_writes) if "setup" in context.state else None
            )
            if storage:
                options["storage_state"] = storage.state
            unresponsive_error = IndeterminateError(
                UnknownReason.BROWSER_FAILED, ("the browser timed out while opening a tab")
            )
            async with _translate_browser_errors(max(_TAB_OPEN_TIMEOUT_SECONDS, app.timeout), unresponsive_error):
                tabs = await self._source.pool.acquire_tab(options)
                if storage:
                    await storage.restore_session_items(tabs)
            self._page_load = PageLoad(tabs, context, app, self._write_log, self._record_real_time)
            self._load_timeout = LoadTimeout(app.timeout)
        page_load = self._page_load
        assert page_load is not None
        hang_error = IndeterminateError(UnknownReason.NOT_LOADED, f"the page hangs for over {app.timeout:g} s")
        async with _translate_browser_errors(None, hang_error), self._load_timeout.enforce_timeout():
            if needs_load:
                await page_load.load_and_run_steps()
            await page_load.advance_to_step(request.at)
            if isinstance(request, NextTimelineStep) and page_load.timeline_step is not None:
                await page_load.advance_one_step()
        return page_load


@asynccontextmanager
async def _translate_browser_errors(
    timeout_seconds: float | None, timeout_error: IndeterminateError
) -> AsyncIterator[None]:
    """Apply `timeout_seconds` and convert timeouts and browser errors to `IndeterminateError`."""
    try:
        async with asyncio.timeout(timeout_seconds):
            yield
    except TimeoutError as error:
        raise timeout_error from error
    except DocumentReplacedError as error:
        raise IndeterminateError(UnknownReason.NOT_EXAMINED, "the page navigated during measurement") from error
    except ProbeError as error:
        raise IndeterminateError(
            UnknownReason.NOT_EXAMINED, f"the page could not be measured: {truncate(str(error))}"
        ) from error
    except Error as error:
        raise IndeterminateError(UnknownReason.BROWSER_FAILED, "the browser crashed or could not start") from error


def _build_context_options(context: Context) -> Table:
    viewport, state = context.viewport, context.state
    return {
        "viewport": {"width": viewport["width"], "height": viewport["height"]},
        "is_mobile": viewport["mobile"],
        "has_touch": viewport["mobile"],
        "locale": state.get("locale", "en-US"),
        "color_scheme": state.get("color_scheme", "light"),
        "reduced_motion": "reduce" if state.get("reduced_motion") else "no-preference",
        "timezone_id": "UTC",
    }
