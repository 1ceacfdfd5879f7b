"""Collectors for the state of images and loading indicators."""

import mimetypes
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from broker.browser.page_load import PageLoad
from broker.core.text import truncate
from broker.page.facts.content import BrokenAfterLoad, ImageSources, OpenRequests, RemainsAfterScroll

_REACTION_MS = 3000
"""Page time in which a page reacts to a scroll or to a failed image."""
_SVG_TYPE = "image/svg+xml"


async def collect_image_sources(page_load: PageLoad, request: ImageSources) -> list[list[dict[str, Any]]]:
    rows: list[list[dict[str, Any]]] = await page_load.tab.call_probe(
        "image_sources", nodes=request.nodes, timeoutMs=page_load.network.timeout_seconds * 500
    )
    media_types: dict[str, str] | None = None
    for source in (source for sources in rows for source in sources):
        url = source["url"]
        if source["state"] == "broken" and (failure := _find_failure(page_load, url)):
            source["failure"] = failure
        if "stretched_size" in source:
            media_type = mimetypes.guess_type(url)[0]
            if media_type is None:
                media_types = media_types or dict(
                    _iter_media_types((await page_load.tab.send_command("Page.getResourceTree"))["frameTree"])
                )
                media_type = media_types.get(url)
            source["is_vector"] = media_type == _SVG_TYPE
        source["url"] = page_load.network.strip_origin(url)[:300]
    return rows


def _iter_media_types(frame_tree: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from ((resource["url"], resource["mimeType"]) for resource in frame_tree["resources"])
    for child in frame_tree.get("childFrames", ()):
        yield from _iter_media_types(child)


async def collect_broken_after_load(page_load: PageLoad, request: BrokenAfterLoad) -> list[bool]:
    await page_load.tab.call_probe("image_sources", "loadLazyImages", nodes=request.nodes)
    await page_load.clock.advance_time(_REACTION_MS)
    is_broken: list[bool] = await page_load.tab.call_probe("image_sources", "areImagesBroken", nodes=request.nodes)
    return is_broken


async def collect_open_requests(page_load: PageLoad, request: OpenRequests) -> list[str]:
    return await _list_open_urls(page_load)


async def collect_remains_after_scroll(page_load: PageLoad, request: RemainsAfterScroll) -> list[bool]:
    remains = []
    for node in request.nodes:
        await page_load.tab.call_probe("looping_animations", "scrollToNode", node=node)
        await page_load.clock.advance_time(_REACTION_MS)
        is_in_view = await page_load.tab.call_probe("looping_animations", "isNodeInView", node=node)
        remains.append(is_in_view and not await _list_open_urls(page_load))
    return remains


def _find_failure(page_load: PageLoad, url: str) -> str:
    """Return the HTTP status or network error of the first failed request for `url`, or "" if there is none."""
    prefix = truncate(page_load.network.strip_origin(url).partition("#")[0].partition("?")[0]) + " "
    return next(
        (entry.removeprefix(prefix) for entry in page_load.network.failed_requests if entry.startswith(prefix)), ""
    )


async def _list_open_urls(page_load: PageLoad) -> list[str]:
    """Return the paths of the open requests, streams and sockets, and of the `pending` mocks that were called."""
    network = page_load.network
    reports = (await page_load.tab.call_probe("time", ms=0))["activity"]
    urls = {channel["url"] for report in reports for channel in report["channels"]} - network.activity.reload_urls
    urls |= {request.url for request in network.list_open_requests()}
    mock_urls = (calls["mock"]["url"] for calls in network.mocks.calls if calls["mock"]["pending"] and calls["bodies"])
    return sorted({*(truncate(urlsplit(url).path) for url in urls), *mock_urls})
