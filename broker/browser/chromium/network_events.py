"""Translate a tab's DevTools network events into calls on a listener."""

from base64 import b64decode
from collections.abc import Callable
from typing import Any, Protocol

from broker.browser.chromium.tab import Tab


class NetworkListener(Protocol):
    def on_request_started(self, request_id: str, url: str, resource_type: str) -> None: ...
    def on_response_received(self, request_id: str, status: int, headers: dict[str, str]) -> None: ...
    def on_data_received(self, request_id: str, length: int, data: bytes) -> None: ...
    def on_request_finished(self, request_id: str, error: str = "") -> None: ...


def subscribe_to_network_events(tab: Tab, listener: NetworkListener) -> None:
    """A loading frame is reported as a request of type `Frame`."""

    def on_request(event: Any) -> None:
        # A worker's main script has no loader. Only the worker's own session would report its end.
        if event["loaderId"]:
            listener.on_request_started(event["requestId"], event["request"]["url"], event.get("type"))

    def on_response(event: Any) -> None:
        headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
        if event["type"] == "Document" and event.get("frameId") == tab.main_frame_id:
            tab.status = event["response"]["status"]
        listener.on_response_received(event["requestId"], event["response"]["status"], headers)

    def on_navigation_requested(event: Any) -> None:
        if event["disposition"] == "currentTab" and event["url"].startswith("http"):
            listener.on_request_started(event["frameId"], event["url"], "Frame")

    handlers: dict[str, Callable[[Any], None]] = {
        "Network.requestWillBeSent": on_request,
        "Network.responseReceived": on_response,
        "Network.dataReceived": lambda event: listener.on_data_received(
            event["requestId"], event["dataLength"], b64decode(event.get("data", ""))
        ),
        "Network.loadingFinished": lambda event: listener.on_request_finished(event["requestId"]),
        "Network.loadingFailed": lambda event: listener.on_request_finished(
            event["requestId"], "" if event.get("canceled") else event["errorText"]
        ),
        "Page.frameRequestedNavigation": on_navigation_requested,
        "Page.frameStartedLoading": lambda event: listener.on_request_started(event["frameId"], "", "Frame"),
        "Page.frameStoppedLoading": lambda event: listener.on_request_finished(event["frameId"]),
        "Page.frameDetached": lambda event: listener.on_request_finished(event["frameId"]),
    }
    for name, handler in handlers.items():
        tab.cdp.on(name, handler)
