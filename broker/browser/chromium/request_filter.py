"""A browser pool that checks every request, including each redirect hop, against a predicate."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error

from broker.browser.pool import BrowserPool
from broker.browser.tab_group import TabGroup
from broker.core.plan import Table

RequestPredicate = Callable[[str, str, bool], bool]
"""Takes the HTTP method, the URL and whether the request navigates the main frame."""


class FilteredBrowserPool(BrowserPool):
    # The predicate cannot see a pop-up's subresources.
    flags = (*BrowserPool.flags, "--block-new-web-contents")

    def __init__(self, is_allowed: RequestPredicate, block_websockets: bool) -> None:
        super().__init__()
        self._is_allowed, self._block_websockets = is_allowed, block_websockets

    async def acquire_tab(self, options: Table) -> TabGroup:
        tabs = await super().acquire_tab(options)
        tabs.restrict_workers(lambda method, url: self._is_allowed(method, url, False))
        cdp = await tabs.context.new_cdp_session(tabs.active_tab.page)
        main_frame_id = (await cdp.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]

        async def filter_request(event: Any) -> None:
            is_main_document = event["resourceType"] == "Document" and event["frameId"] == main_frame_id
            request_params = {"requestId": event["requestId"]}
            with suppress(Error):  # The request was cancelled or the page is closed.
                if self._is_allowed(event["request"]["method"], event["request"]["url"], is_main_document):
                    await cdp.send("Fetch.continueRequest", request_params)
                else:
                    # "Aborted" is the only error reason that keeps the current document loaded.
                    await cdp.send("Fetch.failRequest", request_params | {"errorReason": "Aborted"})

        cdp.on("Fetch.requestPaused", filter_request)
        await cdp.send("Fetch.enable")
        if self._block_websockets:
            await tabs.add_init_script("WebSocket.prototype.send = () => {}")
        return tabs
