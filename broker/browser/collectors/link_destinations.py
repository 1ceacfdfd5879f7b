"""Follow links in the browser, to see what the page's scripts make of them."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage

from broker.browser.chromium.interception import InterceptedRequest
from broker.browser.chromium.isolated_world import DocumentReplacedError
from broker.browser.page_load import HYDRATION_MS, PageLoad
from broker.browser.request_kinds import is_write
from broker.page.crawl.links import get_unsafe_reason
from broker.page.facts.links import LinkDestinations
from broker.page.facts.navigation import Link

_UNMATCHED_ROUTE_MESSAGE = re.compile(r"No routes? match|No match found for location|Cannot match any routes|NG04002")
"""Logged by React Router, Vue Router and Angular."""
_RETURN_MS = 600


async def collect_link_destinations(page_load: PageLoad, request: LinkDestinations) -> dict[str, Any]:
    tab, network = page_load.tab, page_load.network
    messages: list[str] = []
    withheld_urls: list[str] = []
    document_urls: list[str] = []

    def should_withhold(intercepted: InterceptedRequest) -> bool:
        if network.mocks.find_mock(intercepted.method, intercepted.url):
            return False
        is_unsafe = is_write(intercepted) or bool(get_unsafe_reason(Link(network.strip_origin(intercepted.url))))
        withheld_urls.extend([intercepted.url] * is_unsafe)
        return is_unsafe

    def on_console(message: ConsoleMessage) -> None:
        messages.append(message.text)

    page_load.tabs.should_withhold = should_withhold
    page_load.tabs.context.on("console", on_console)
    tab.page.on("domcontentloaded", lambda page: document_urls.append(page.url))
    start_url = tab.page.url
    destinations: dict[str, Any] = {}
    for url in request.urls:
        messages.clear()
        withheld_urls.clear()
        network.failed_requests.clear()
        with suppress(DocumentReplacedError):
            if not await tab.call_probe("link_elements", "openLink", url=url):
                return destinations or {url: None}
        await page_load.clock.advance_time(HYDRATION_MS)
        fields = await tab.call_probe("link_elements", "describeDestination")
        is_missing = f"{urlsplit(url).path} 404" in network.failed_requests
        destinations[url] = fields | {
            "status": page_load.status if document_urls else 404 if is_missing else 200,
            "is_blank": fields["is_blank"] and not withheld_urls and not network.list_blocked_requests(),
            "is_unmatched_route": any(map(_UNMATCHED_ROUTE_MESSAGE.search, messages)),
        }
        # After an error, the router may show the next route differently than it would in a new load.
        if document_urls or fields["is_blank"] or url == request.urls[-1]:
            break
        if tab.page.url != start_url:
            with suppress(DocumentReplacedError):
                await tab.call_probe("link_elements", "goBack")
            await page_load.clock.advance_time(_RETURN_MS)
        if document_urls or tab.page.url != start_url:
            break
    return destinations
