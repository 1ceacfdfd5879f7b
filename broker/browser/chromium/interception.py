"""Paused requests and responses of the DevTools `Fetch` domain."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from broker.browser.chromium.isolated_world import CdpSender

SCRIPT_RESOURCE_TYPES = ("XHR", "Fetch")
WRITE_PATTERNS = [{"resourceType": name} for name in (*SCRIPT_RESOURCE_TYPES, "Document", "Ping", "Other")]
"""The resource types that can use a method other than GET."""

Sender = Literal["tab", "popup", "worker", "service_worker"]
Headers = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class InterceptedRequest:
    """A request that is paused, before it is sent or at its response, until it is resumed, aborted or fulfilled."""

    send: CdpSender
    sender: Sender
    event: dict[str, Any]

    @property
    def id(self) -> str:
        """The id in `Network` events if it has one. It is the same for every redirect."""
        return str(self.event.get("networkId") or self.event["requestId"])

    @property
    def url(self) -> str:
        return str(self.event["request"]["url"])

    @property
    def method(self) -> str:
        return str(self.event["request"]["method"])

    @property
    def resource_type(self) -> str:
        return str(self.event["resourceType"])

    @property
    def frame_id(self) -> str:
        return str(self.event.get("frameId"))

    @property
    def is_from_script(self) -> bool:
        return self.resource_type in SCRIPT_RESOURCE_TYPES

    @property
    def headers(self) -> dict[str, str]:
        return {name.lower(): value for name, value in self.event["request"]["headers"].items()}

    @property
    def body(self) -> bytes:
        return b"".join(b64decode(part.get("bytes", "")) for part in self.event["request"].get("postDataEntries", ()))

    @property
    def is_at_response(self) -> bool:
        return "responseStatusCode" in self.event or "responseErrorReason" in self.event

    @property
    def response_status(self) -> int:
        """0 if the connection failed."""
        return int(self.event.get("responseStatusCode", 0))

    @property
    def response_headers(self) -> Headers:
        return [(header["name"].lower(), header["value"]) for header in self.event.get("responseHeaders", ())]

    async def resume(self, pause_at_response: bool = False) -> None:
        options = {"interceptResponse": True} if pause_at_response else {}
        await self.send("Fetch.continueRequest", requestId=self.event["requestId"], **options)

    async def abort(self, keep_document: bool = False) -> None:
        # "Aborted" is the only reason for which a failed navigation shows no error page.
        reason = "Aborted" if keep_document else "ConnectionReset"
        await self.send("Fetch.failRequest", requestId=self.event["requestId"], errorReason=reason)

    async def fulfill(self, status: int, headers: Headers, body: bytes) -> None:
        await self.send(
            "Fetch.fulfillRequest",
            requestId=self.event["requestId"],
            responseCode=status,
            responsePhrase="Mocked",
            responseHeaders=[{"name": name, "value": value} for name, value in headers],
            body=b64encode(body).decode(),
        )

    async def read_response_body(self) -> bytes:
        """Wait for the whole body. The page receives nothing until then."""
        reply = await self.send("Fetch.getResponseBody", requestId=self.event["requestId"])
        return b64decode(reply["body"]) if reply["base64Encoded"] else str(reply["body"]).encode()

    async def stream_response_body(self) -> None:
        """Have the `Network.dataReceived` events of this response carry its data."""
        await self.send("Network.streamResourceContent", requestId=self.id)
