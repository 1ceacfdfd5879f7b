"""Classify the real-time work that `probe/activity.js` reports."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

_RELOAD_PROTOCOLS = ("vite-hmr", "vite-ping")
_RELOAD_PATH = re.compile(
    r"(?:/_next/(?:webpack-|turbopack-)?hmr|/__webpack_hmr|/rsbuild-hmr|/ng-cli-ws|/sockjs-node|/livereload|/esbuild"
    r"|/browser-sync/socket\.io|/phoenix/live_reload|/storybook-server-channel|/__reload__|/__parcel_\w+"
    r"|/static/django-browser-reload|/_bun/hmr|/_framework/aspnetcore-browser-refresh)(?:/|$)"
)
_RELOAD_GREETING = re.compile(r'\{"type":"(?:hot|liveReload)"\}|\{"command":"hello","protocols":\["http://livereload')
"""The first message of webpack-dev-server, whose path `/ws` is also common in apps, and of LiveReload."""
_MAX_AWAITED_REFRESH_SECONDS = 30
_REFRESH_MARGIN_SECONDS = 2
"""The delay of a `Refresh` header starts only once the document has loaded."""


@dataclass
class PageActivity:
    """The work in all documents, as of the latest tick."""

    has_open_request: Callable[[str], bool]
    """Whether a request for the URL is in flight."""
    has_open_source: bool = False
    """Whether a socket, event stream or worker could change the page at any time."""
    has_pending_operation: bool = False
    """Whether a browser operation that ends soon, such as an IndexedDB transaction, is in progress."""
    read_urls: set[str] = field(default_factory=set)
    """The responses whose bodies a script is reading."""
    reload_urls: set[str] = field(default_factory=set)
    """The dev server's own reload sockets."""
    is_response_used: dict[str, bool] = field(default_factory=dict)
    """By URL, for the cross-origin writes of all documents so far."""
    refresh_deadline: float = 0
    """The monotonic time until which a `Refresh` header may still navigate."""

    def record_refresh_header(self, value: str) -> None:
        if (match := re.match(r"\s*([0-9]{1,9})", value)) and int(match[1]) <= _MAX_AWAITED_REFRESH_SECONDS:
            self.refresh_deadline = time.monotonic() + int(match[1]) + _REFRESH_MARGIN_SECONDS

    def update(self, reports: list[dict[str, Any]]) -> None:
        channels = [channel for report in reports for channel in report["channels"]]
        self.reload_urls.update(channel["url"] for channel in channels if _is_reload_channel(channel))
        workers = (url for report in reports for url in report["workers"] if not _RELOAD_PATH.search(url))
        self.has_open_source = any(workers) or any(channel["url"] not in self.reload_urls for channel in channels)
        self.has_open_source |= time.monotonic() < self.refresh_deadline
        read_urls = {url for report in reports for url in report["read_urls"]}
        # A body can reach the script after its request has ended, and a decompressed stream has no request.
        has_local_read = not all(map(self.has_open_request, read_urls))
        self.has_pending_operation = has_local_read or any(report["operations"] for report in reports)
        self.read_urls = read_urls.union(*(report["streamed_urls"] for report in reports))
        for report in reports:
            for url, is_used in report["foreign_writes"].items():
                self.is_response_used[url] = is_used or self.is_response_used.get(url, False)


def _is_reload_channel(channel: dict[str, str]) -> bool:
    return (
        channel["protocols"] in _RELOAD_PROTOCOLS
        or bool(_RELOAD_PATH.search(urlsplit(channel["url"]).path))
        or bool(_RELOAD_GREETING.match(channel["first_message"]))
    )
