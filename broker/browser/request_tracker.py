"""Track the requests that are in flight, to tell when the page clock may advance."""

import asyncio
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from broker.browser.chromium.interception import SCRIPT_RESOURCE_TYPES

_SCRIPT_PAUSE_SECONDS = 2
"""How long the page clock stops for a script's request. It then follows real time, so the page's timeouts can fire."""
_RESOURCE_PAUSE_SECONDS = 10
"""The same for other requests, which a dev server may have to compile."""
_STREAM_IDLE_SECONDS = 0.1
_UNTRACKED_RESOURCE_TYPES = ("EventSource", "WebSocket", "Media", "Ping", "Preflight", "Prefetch", "CSPViolationReport")
_STREAM_CONTENT_TYPE = re.compile(r"event-stream|ndjson|jsonl|json-seq|stream\+json|multipart/|grpc|connect\+")
_ICON_SUFFIXES = (".ico", ".png", ".svg", ".gif")


@dataclass
class TrackedRequest:
    url: str
    resource_type: str
    start_time: float = 0
    pause_end_time: float = 0
    """The page clock stays stopped for this request until then."""
    content_type: str | None = None
    """None until the response headers have arrived."""
    remaining_bytes: int | None = None
    received_bytes: int = 0
    is_held: bool = False

    @property
    def is_stream(self) -> bool:
        """Whether the response is a series of messages, whose end the page does not wait for."""
        content_type = self.content_type or ""
        return bool(_STREAM_CONTENT_TYPE.search(content_type) or ("text/plain" in content_type and self.received_bytes))


class RequestTracker:
    def __init__(self, is_ignored: Callable[[str], bool]) -> None:
        self.requests: dict[str, TrackedRequest] = {}
        self._is_ignored = is_ignored
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    @property
    def is_navigating(self) -> bool:
        return any(request.resource_type == "Frame" for request in self._list_pausing_requests())

    @property
    def is_pausing_clock(self) -> bool:
        return bool(self._list_pausing_requests())

    def list_open_requests(self, read_urls: Collection[str]) -> list[TrackedRequest]:
        """Return the requests that can still deliver data to the page, given the `fetch` bodies that it reads."""
        return [
            request
            for request in self.requests.values()
            if request.resource_type != "Frame"
            and not request.is_held
            # Chromium never reports the end of a body that no script reads.
            and (request.resource_type != "Fetch" or request.content_type is None or request.url in read_urls)
        ]

    def start_request(self, request_id: str, url: str, resource_type: str) -> None:
        # The browser fetches a tab's icon at a time of its own, and no script sees the result.
        is_icon = resource_type == "Other" and urlsplit(url).path.endswith(_ICON_SUFFIXES)
        is_local = url.startswith(("data:", "blob:"))
        if not (resource_type in _UNTRACKED_RESOURCE_TYPES or is_icon or is_local or self._is_ignored(url)):
            was_held = request_id in self.requests and self.requests[request_id].is_held
            self.requests[request_id] = TrackedRequest(url, resource_type)
            self.set_held(request_id, was_held)

    def set_held(self, request_id: str, is_held: bool) -> None:
        """Mark the request as held by the broker, or as sent now."""
        if request := self.requests.get(request_id):
            is_script = request.resource_type in SCRIPT_RESOURCE_TYPES
            request.is_held, request.start_time = is_held, self._loop.time()
            request.pause_end_time = request.start_time + (
                _SCRIPT_PAUSE_SECONDS if is_script else _RESOURCE_PAUSE_SECONDS
            )
        self._changed.set()

    def record_response(self, request_id: str, status: int, headers: dict[str, str]) -> None:
        if request := self.requests.get(request_id):
            request.content_type = headers.get("content-type", "")
            length = headers.get("content-length", "")
            if request.resource_type == "Fetch":
                has_length = length.isdecimal() and "content-encoding" not in headers
                request.remaining_bytes = 0 if status == 204 else int(length) if has_length else None
            self.record_data(request_id, 0)

    def record_data(self, request_id: str, length: int) -> None:
        if request := self.requests.get(request_id):
            request.received_bytes += length
            if request.remaining_bytes is not None and request.received_bytes >= request.remaining_bytes:
                self.finish_request(request_id)
            elif request.resource_type == "Fetch":
                idle_end_time = self._loop.time() + _STREAM_IDLE_SECONDS
                request.pause_end_time = min(idle_end_time, request.start_time + _SCRIPT_PAUSE_SECONDS)
                if request.is_stream:
                    request.pause_end_time = 0
                self._changed.set()

    def finish_request(self, request_id: str) -> TrackedRequest | None:
        self._changed.set()
        return self.requests.pop(request_id, None)

    async def wait_for_change(self) -> bool:
        """Wait for an event or the end of a pause. Return False at once if no request pauses the clock."""
        end_times = [request.pause_end_time for request in self._list_pausing_requests()]
        if end_times:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(end_times)):
                    await self._changed.wait()
        return bool(end_times)

    def _list_pausing_requests(self) -> list[TrackedRequest]:
        now = self._loop.time()
        return [request for request in self.requests.values() if request.pause_end_time > now and not request.is_held]
