"""Decide what happens to each request of a page load: it is mocked, blocked, replayed or sent."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from playwright.async_api import Error

from broker.browser.activity import PageActivity
from broker.browser.app import AppServer
from broker.browser.chromium.interception import InterceptedRequest
from broker.browser.mocks import MockTable, build_cors_headers, resembles_mock
from broker.browser.request_kinds import SAFE_METHODS, is_telemetry_url, is_write, parse_request_fields
from broker.browser.request_tracker import RequestTracker, TrackedRequest
from broker.browser.static import WITHHELD_FILE_STATUS
from broker.browser.tab_group import TabGroup
from broker.browser.write_log import LoggedResponse, WriteLog
from broker.core.plan import Table
from broker.core.text import truncate
from broker.core.urls import matches_url_pattern
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError
from broker.page.facts.timeline import MAX_MESSAGE_COUNT

_MAX_HOLD_SECONDS = 2
SOCKET_METHOD = "SEND"


class BlockedRequest(NamedTuple):
    method: str
    url: str
    has_readable_response: bool


class NetworkInterceptor:
    def __init__(self, tabs: TabGroup, mocks: list[Table], app: AppServer, write_log: WriteLog) -> None:
        self.mocks = MockTable(mocks, app.project_directory)
        self.tracker = RequestTracker(self._is_unneeded)
        self.activity = PageActivity(lambda url: any(request.url == url for request in self.tracker.requests.values()))
        self.failed_requests: list[str] = []
        self.document_statuses: dict[str, int] = {}
        """By frame id, for pop-ups, whose first response precedes their `Tab`."""
        self.is_final_step = False
        self.unanswered_url: str | None = None
        self.timeout_seconds = app.timeout
        base = urlsplit(app.url)
        self._origin = f"{base.scheme}://{base.netloc}"
        self._tabs, self._write_log = tabs, write_log
        self._allow_patterns: list[str] = app.plan["settings"]["app"].get("allow", [])
        self._block_patterns: list[str] = app.plan["settings"]["app"].get("block", [])
        self._blocked: dict[BlockedRequest, None] = {}
        self._unserved_urls: set[str] = set()
        self._intercepted_urls: set[str] = set()
        self._held_requests: dict[str, InterceptedRequest] = {}
        self._deferred_writes: list[InterceptedRequest] = []
        self._logged_responses: dict[str, LoggedResponse] = {}
        self._unreported_ids: set[str] = set()
        """The requests for which no tab gets `Network` events."""
        self._background_tasks: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        """Whether the page clock should stay stopped for `drain_requests`."""
        return bool(self._held_requests) or self.tracker.is_pausing_clock

    @property
    def socket_hosts(self) -> list[str]:
        """The hosts to which a WebSocket may send messages."""
        socket_urls = (url for url in self._allow_patterns if url.startswith("ws"))
        return [urlsplit(url).netloc for url in (self._origin, *socket_urls)]

    @property
    def has_pending_single_call(self) -> bool:
        """Whether a request that matches a mock with `calls = 1` is awaiting its response."""
        pending_urls = [request.url for request in self.tracker.requests.values()]
        return any(
            (mock["pending"] and calls["bodies"]) or any(matches_url_pattern(url, mock["url"]) for url in pending_urls)
            for calls in self.mocks.calls
            if (mock := calls["mock"]).get("calls") == 1
        )

    def list_open_requests(self) -> list[TrackedRequest]:
        return self.tracker.list_open_requests(self.activity.read_urls)

    def list_blocked_requests(self) -> list[str]:
        return sorted({_format_request(request.method, request.url) for request in self._list_reportable_blocks()})

    def record_blocked_request(self, method: str, url: str, has_readable_response: bool = True) -> None:
        if len(self._blocked) < MAX_MESSAGE_COUNT or has_readable_response:
            self._blocked[BlockedRequest(method, url, has_readable_response)] = None

    def check_nothing_withheld(self) -> None:
        """Raise `IndeterminateError` if the page may show the broker's interference rather than the app's behavior."""
        if self._unserved_urls:
            message = (
                f"{min(self._unserved_urls)} is outside the served directory or in a dot path, so it was not loaded"
            )
            raise IndeterminateError(UnknownReason.NOT_EXAMINED, message)
        for method, url, has_readable_response in sorted(self._list_reportable_blocks()):
            if has_readable_response and self.activity.is_response_used.get(url, True) and not is_telemetry_url(url):
                origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
                advice = f'mock it, or add allow = ["{truncate(origin)}"] to [app], or block = […] if no check needs it'
                raise IndeterminateError(
                    UnknownReason.NOT_EXAMINED, f"blocked {_format_request(method, url)}: {advice}"
                )
        if self._deferred_writes and (unused_mocks := self.mocks.list_unused_write_mocks()):
            write = self._deferred_writes[0]
            message = (
                f"the page never asked for {unused_mocks[0]['url']}, so "
                f"{_format_request(write.method, self.strip_origin(write.url))} was held back: "
                "mock it, or list it in app.allow"
            )
            raise IndeterminateError(UnknownReason.MOCK_UNUSED, message)
        if self.unanswered_url:
            message = (
                f"{self._format_url(self.unanswered_url)} was still unanswered after {self.timeout_seconds:g} s: "
                "raise app.timeout, or mock it (pending = true for a long poll)"
            )
            raise IndeterminateError(UnknownReason.TIMED_OUT, message)

    def strip_origin(self, url: str) -> str:
        """Return `url` without the app's origin, whose port varies between runs."""
        return url.removeprefix(self._origin) if url.startswith(f"{self._origin}/") else url

    async def drain_requests(self) -> None:
        """Release the requests made so far and wait until none pauses the clock.

        Later requests are held until the next call, so that the page's loading states are observed.
        """
        request_ids = {*self.tracker.requests, *self._held_requests}
        while True:
            # Mocked requests go first, because an unused mock defers other writes.
            for request in sorted(self._held_requests.values(), key=self._is_unmocked):
                if request.id in request_ids:
                    self._release_request(request.id)
            if not await self.tracker.wait_for_change():
                return

    def on_request_started(self, request_id: str, url: str, resource_type: str) -> None:
        self._unreported_ids.discard(request_id)
        self.tracker.start_request(request_id, url, resource_type)
        if request_id in self._held_requests:
            self.tracker.set_held(request_id, True)

    def on_response_received(self, request_id: str, status: int, headers: dict[str, str]) -> None:
        if request := self.tracker.requests.get(request_id):
            if status == WITHHELD_FILE_STATUS and headers.get("content-type") == "text/plain":
                self._unserved_urls.add(self._format_url(request.url))
            if status >= 400:
                self._record_failure(request.url, str(status))
            if request.resource_type == "Document":
                self.activity.record_refresh_header(headers.get("refresh", ""))
        self.tracker.record_response(request_id, status, headers)

    def on_data_received(self, request_id: str, length: int, data: bytes) -> None:
        if data and (logged_response := self._logged_responses.get(request_id)):
            logged_response.append_body(data)
        self.tracker.record_data(request_id, length)

    def on_request_finished(self, request_id: str, error: str = "") -> None:
        if (request := self.tracker.finish_request(request_id)) and error:
            self._record_failure(request.url, error)

    def on_request_paused(self, request: InterceptedRequest) -> None:
        if request.is_at_response:
            self._start_background_task(self._pass_response(request))
        # A service worker's request is not held, because the page's request, which is awaited, may depend on it.
        elif request.is_from_script and request.sender in ("tab", "popup") and request.method != "OPTIONS":
            self._held_requests[request.id] = request
            self.tracker.set_held(request.id, True)
            self._start_background_task(self._release_if_blocking(request.id))
        else:
            self._route_request(request)

    async def _release_if_blocking(self, request_id: str) -> None:
        """Release the request if it blocks the main thread: a synchronous request would otherwise deadlock."""
        try:
            await asyncio.wait_for(self._tabs.active_tab.wait_until_responsive(), _MAX_HOLD_SECONDS)
        except TimeoutError:
            self._release_request(request_id)

    def _release_request(self, request_id: str) -> None:
        if request := self._held_requests.pop(request_id, None):
            self.tracker.set_held(request_id, False)
            self._route_request(request)

    def _route_request(self, request: InterceptedRequest) -> None:
        preflight_method = request.headers.get("access-control-request-method") if request.method == "OPTIONS" else None
        method = preflight_method or request.method
        calls = self.mocks.find_mock(method, request.url)
        is_blocked = method not in SAFE_METHODS and self._is_write_blocked(request.url)
        if preflight_method and (calls or is_blocked):
            self._start_background_task(request.fulfill(204, build_cors_headers(request), b""))
        elif calls:
            calls["bodies"].append(parse_request_fields(request))
            self._apply_mock(request, calls["mock"])
        elif is_blocked:
            self._block_request(request)
        elif self._may_replace_mocked_write(request):
            self._defer_write(request)
        else:
            self._send_request(request)

    def _is_unmocked(self, request: InterceptedRequest) -> bool:
        return self.mocks.find_mock(request.method, request.url) is None

    def _is_write_blocked(self, url: str) -> bool:
        if _matches_any_pattern(url, self._allow_patterns):
            return False
        return not url.startswith(f"{self._origin}/") or self._is_unneeded(url)

    def _is_unneeded(self, url: str) -> bool:
        return _matches_any_pattern(url, self._block_patterns)

    def _apply_mock(self, request: InterceptedRequest, mock: Table) -> None:
        self._intercepted_urls.add(request.url)
        if mock["pending"]:
            self._stop_tracking(request)
        else:
            self._start_background_task(self.mocks.answer_request(request, mock))
        if not self.mocks.list_unused_write_mocks():
            deferred_writes, self._deferred_writes = self._deferred_writes, []
            for write in deferred_writes:
                self._send_request(write)

    def _block_request(self, request: InterceptedRequest) -> None:
        self._intercepted_urls.add(request.url)
        has_readable_response = request.is_from_script or request.resource_type == "Document"
        self.record_blocked_request(request.method, request.url, has_readable_response)
        if self.activity.is_response_used.get(request.url, has_readable_response):
            self._start_background_task(request.abort())
        else:
            # A network error would cause an unhandled rejection that the app's users never see.
            self._start_background_task(request.fulfill(204, build_cors_headers(request), b""))

    def _may_replace_mocked_write(self, request: InterceptedRequest) -> bool:
        """Return whether `request` could be the write that an unused mock expects, sent to a renamed endpoint."""
        unused_mocks = self.mocks.list_unused_write_mocks()
        if not unused_mocks or not is_write(request):
            return False
        # An allowed origin is the app's backend. Only a path says that this write is intended.
        if _matches_any_pattern(
            request.url, [pattern for pattern in self._allow_patterns if urlsplit(pattern).path.strip("/*")]
        ):
            return False
        return self.is_final_step or any(resembles_mock(request, mock) for mock in unused_mocks)

    def _defer_write(self, request: InterceptedRequest) -> None:
        self._deferred_writes.append(request)
        self._stop_tracking(request)
        if request.resource_type == "Document":
            # A pending navigation would suspend every DevTools command.
            self._start_background_task(request.abort(keep_document=True))

    def _stop_tracking(self, request: InterceptedRequest) -> None:
        """Also drop the page's own request for the URL, which a service worker may have forwarded as `request`."""
        for request_id, tracked_request in list(self.tracker.requests.items()):
            if request_id == request.id or (request.sender == "service_worker" and tracked_request.url == request.url):
                self.tracker.finish_request(request_id)

    def _send_request(self, request: InterceptedRequest) -> None:
        logged_response = None
        if request.method != "OPTIONS" and (request.resource_type != "Other" or request.method != "GET"):
            log_key = request.method, self.strip_origin(request.url), is_write(request)
            if earlier_response := self._write_log.take_response(*log_key):
                return self._replay_response(request, earlier_response)
            if logged_response := self._write_log.add_request(*log_key, request.resource_type == "Document"):
                self._logged_responses[request.id] = logged_response
        is_awaited = request.is_from_script and request.method != "OPTIONS" and request.sender != "service_worker"
        if is_awaited and request.id not in self.tracker.requests:
            self._unreported_ids.add(request.id)
            self.tracker.start_request(request.id, request.url, request.resource_type)
        needs_response = logged_response or request.id in self._unreported_ids or request.sender == "popup"
        return self._start_background_task(request.resume(pause_at_response=bool(needs_response)))

    def _replay_response(self, request: InterceptedRequest, response: LoggedResponse) -> None:
        if response.status is None and response.is_write:
            self._stop_tracking(request)
        elif response.status is None:
            self._start_background_task(request.resume())
        elif response.status == 0:
            self._start_background_task(request.abort())
        else:
            body = response.body.encode("latin-1", errors="replace")
            self._start_background_task(request.fulfill(response.status, response.get_headers(self._origin), body))

    async def _pass_response(self, request: InterceptedRequest) -> None:
        status, headers = request.response_status, dict(request.response_headers)
        if request.resource_type == "Document":
            self.document_statuses[request.frame_id] = status
        if logged_response := self._logged_responses.get(request.id):
            logged_response.set_response(status, request.response_headers, self._origin)
            content_type = headers.get("content-type", "").partition(";")[0]
            with suppress(Error):  # A redirect or a failed request has no body.
                if "content-length" in headers or content_type.endswith(("/json", "+json", "/html")):
                    logged_response.append_body(await request.read_response_body())
                else:
                    await request.stream_response_body()
        if request.id in self._unreported_ids:
            self._unreported_ids.discard(request.id)
            self.on_request_finished(request.id, "" if 0 < status < 400 else str(status or "net::ERR_FAILED"))
        await request.resume()

    def _list_reportable_blocks(self) -> list[BlockedRequest]:
        return [
            request
            for request in self._blocked
            if not self._is_unneeded(request.url) and request.url not in self.activity.reload_urls
        ]

    def _start_background_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        async def run_coroutine() -> None:
            with suppress(Error):  # The request was cancelled or the page is closed.
                await coroutine

        self._background_tasks.add(task := asyncio.create_task(run_coroutine()))
        task.add_done_callback(self._background_tasks.discard)

    def _record_failure(self, url: str, cause: str) -> None:
        if url not in self._intercepted_urls and len(self.failed_requests) < MAX_MESSAGE_COUNT:
            self.failed_requests.append(f"{self._format_url(url)} {cause}")

    def _format_url(self, url: str) -> str:
        return truncate(self.strip_origin(url).partition("?")[0])


def _format_request(method: str, url: str) -> str:
    return f"{method} {truncate(url.partition('?')[0])}"


def _matches_any_pattern(url: str, patterns: list[str]) -> bool:
    """Return whether `url` matches any of `patterns`. A bare origin matches all of its URLs."""
    return any(url.startswith(f"{pattern.rstrip('/')}/") or matches_url_pattern(url, pattern) for pattern in patterns)
