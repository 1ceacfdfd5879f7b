"""Answer requests from a state's mocks."""

from difflib import SequenceMatcher
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from broker.browser.chromium.interception import Headers, InterceptedRequest
from broker.browser.request_kinds import SAFE_METHODS, parse_request_fields
from broker.browser.static import guess_content_type
from broker.core.plan import Table
from broker.core.urls import matches_url_pattern
from broker.page.facts.timeline import MockCalls

_MIN_NAME_SIMILARITY = 0.6


class MockTable:
    def __init__(self, mocks: list[Table], project_directory: Path) -> None:
        self.calls = [MockCalls(mock=mock, bodies=[]) for mock in mocks]
        self._project_directory = project_directory

    def find_mock(self, method: str, url: str) -> MockCalls | None:
        for calls in self.calls:
            if calls["mock"].get("method", method).upper() == method and matches_url_pattern(url, calls["mock"]["url"]):
                return calls
        return None

    def list_unused_write_mocks(self) -> list[Table]:
        """Return the mocks that expect a request, which may be a write, and have not had one."""
        unused_mocks = (calls["mock"] for calls in self.calls if not (calls["bodies"] or calls["mock"].get("optional")))
        return [
            mock
            for mock in unused_mocks
            if mock.get("calls") != 0 and mock.get("method", "POST").upper() not in SAFE_METHODS
        ]

    async def answer_request(self, request: InterceptedRequest, mock: Table) -> None:
        if mock["abort"]:
            return await request.abort()
        file = self._project_directory / mock["file"] if "file" in mock else None
        body = file.read_bytes() if file else orjson.dumps(mock["json"]) if "json" in mock else b""
        media_type = guess_content_type(file) if file else "application/json"
        headers = [("Content-Type", media_type), ("Content-Length", str(len(body))), *build_cors_headers(request)]
        return await request.fulfill(mock["status"], headers, body)


def resembles_mock(request: InterceptedRequest, mock: Table) -> bool:
    """Return whether `request` has the fields that `mock` expects, or a last path segment like that of its URL."""
    fields = parse_request_fields(request)
    if mock.get("sent") and isinstance(fields, dict) and mock["sent"].keys() <= fields.keys():
        return True
    names = (urlsplit(url).path.rstrip("/*").rpartition("/")[2].lower() for url in (request.url, mock["url"]))
    shorter, longer = sorted(names, key=len)
    return bool(shorter) and (
        shorter in longer or SequenceMatcher(None, shorter, longer).ratio() >= _MIN_NAME_SIMILARITY
    )


def build_cors_headers(request: InterceptedRequest) -> Headers:
    headers = request.headers
    return [
        ("Access-Control-Allow-Origin", headers.get("origin", "*")),
        ("Access-Control-Allow-Credentials", "true"),
        ("Access-Control-Allow-Methods", headers.get("access-control-request-method", request.method)),
        ("Access-Control-Allow-Headers", headers.get("access-control-request-headers", "*")),
    ]
