"""The responses to a context's real writes, so that loading the context again sends no write twice.

The reads that follow the first write are logged too, because a restarted server may have lost what was written.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from broker.browser.chromium.interception import Headers
from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.core.hashing import compute_digest
from broker.core.plan import Context
from broker.errors import check_format_version

WRITE_LOG_VERSION = 1
_MAX_BODY_BYTES = 20_000_000
_MAX_LOG_COUNT = 2000
_ORIGIN_PLACEHOLDER = "{origin}"
_TRANSFER_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


@dataclass
class LoggedResponse:
    method: str
    url: str
    """Without the app's origin."""
    is_write: bool
    is_document: bool
    status: int | None = None
    """None if no response arrived, and 0 if the connection failed."""
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str = ""
    """The bytes, decoded as Latin-1."""

    def set_response(self, status: int, headers: Headers, origin: str) -> None:
        self.status = status
        self.headers = [
            (name, value.replace(origin, _ORIGIN_PLACEHOLDER))
            for name, value in headers
            if name not in _TRANSFER_HEADERS
        ]

    def append_body(self, data: bytes) -> None:
        if len(self.body) < _MAX_BODY_BYTES:
            self.body += data.decode("latin-1")

    def get_headers(self, origin: str) -> Headers:
        headers = [(name, value.replace(_ORIGIN_PLACEHOLDER, origin)) for name, value in self.headers]
        return [*headers, ("content-length", str(len(self.body)))]


class WriteLog:
    """One log serves all the loads of one observation."""

    def __init__(self, project_directory: Path, context: Context, revision: str) -> None:
        self._path = (
            project_directory / STATE_DIRECTORY / "writes" / f"{compute_digest([context.name, context.state])}.json"
        )
        self._revision = revision
        self._responses: list[LoggedResponse] = []
        self._replayable: list[LoggedResponse] = []
        self._replayed: list[LoggedResponse] = []
        self._is_modified = False
        self.has_written = False
        """Whether the current load has sent or replayed a write."""

    def load_stored_responses(self, any_revision: bool) -> None:
        """Start from the stored log. From another revision, it is used only with `any_revision`, less its pages."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = orjson.loads(self._path.read_bytes())
            check_format_version(self._path.name, stored["version"], WRITE_LOG_VERSION)
            responses = [LoggedResponse(**response) for response in stored["responses"]]
            if stored["revision"] == self._revision:
                self._responses = responses
            elif any_revision:
                self._responses = [response for response in responses if response.is_write or not response.is_document]

    def start_load(self) -> None:
        self._replayable, self._replayed, self.has_written = list(self._responses), [], False

    def take_response(self, method: str, url: str, is_write: bool) -> LoggedResponse | None:
        """Return the response that an earlier load got for this request, if any."""
        if not (is_write or self.has_written):
            return None
        candidates = [entry for entry in self._replayable if (entry.method, entry.is_write) == (method, is_write)]
        matches = [entry for entry in candidates if entry.url == url]
        if is_write:
            # A write's URL may hold a random id. One that is sent more often than before gets its last response.
            path = urlsplit(url).path
            matches += [entry for entry in candidates if urlsplit(entry.url).path == path]
            matches += [entry for entry in reversed(self._replayed) if (entry.method, entry.url) == (method, url)]
            matches += candidates
        if not matches:
            return None
        self._replayable = [entry for entry in self._replayable if entry is not matches[0]]
        self._replayed.append(matches[0])
        self.has_written |= is_write
        return matches[0]

    def add_request(self, method: str, url: str, is_write: bool, is_document: bool) -> LoggedResponse | None:
        """Return the entry to fill in for a request that is really sent, or None if it need not be logged."""
        self.has_written |= is_write
        if not self.has_written:
            return None
        self._responses.append(LoggedResponse(method, url, is_write, is_document))
        self._is_modified = True
        return self._responses[-1]

    def save(self, redact_text: Callable[[str], str]) -> None:
        if not self._is_modified:
            return
        responses = [
            asdict(entry) | {"url": redact_text(entry.url), "body": redact_text(entry.body)}
            for entry in self._responses
        ]
        content = {"version": WRITE_LOG_VERSION, "revision": self._revision, "responses": responses}
        with suppress(OSError):  # A read-only project has no log, and the journal reports that error.
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._path, orjson.dumps(content))
            paths = list(self._path.parent.glob("*.json"))
            if len(paths) > _MAX_LOG_COUNT:
                min(paths, key=lambda path: path.stat().st_mtime).unlink()
