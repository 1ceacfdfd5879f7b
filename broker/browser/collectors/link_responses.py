"""Request the targets of links from the app's server, without rendering them."""

import asyncio
import html
import re
from typing import Any
from urllib.parse import urldefrag, urljoin, urlsplit

from playwright.async_api import APIResponse, Error

from broker.browser.page_load import PageLoad
from broker.core.hashing import compute_digest
from broker.page.crawl.links import get_unsafe_reason, is_file_link
from broker.page.facts.links import LinkResponses
from broker.page.facts.navigation import Link

_MAX_CONCURRENT_REQUEST_COUNT = 6
_MAX_REDIRECT_COUNT = 20
"""Chromium's limit."""
# Servers choose a single-page app's fallback by these headers.
_NAVIGATION_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Sec-Fetch-Dest": "document"}
# A page may link to hundreds of large documents, for which `html.parser` is 20 times slower than these patterns.
_UNRENDERED_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|noscript|template)\b.*?(?:</\1|\Z)>?", re.I | re.S)
_TAG = re.compile(r"<[^<>]*>")
_ATTRIBUTE_VALUE = r"""\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"""
_ANCHOR = re.compile(rf"(?:\sid|<a\s(?:[^<>]*\s)?name){_ATTRIBUTE_VALUE}", re.I)
_ID = re.compile(rf"\sid{_ATTRIBUTE_VALUE}", re.I)
_HEADING = re.compile(r"<(title|h1)\b[^<>]*>(.{0,500}?)</\1", re.I | re.S)
_DYNAMIC_MARKUP = re.compile(r"""<script\b|http-equiv\s*=\s*["']?refresh""", re.I)


async def collect_link_responses(page_load: PageLoad, request: LinkResponses) -> dict[str, dict[str, Any]]:
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_REQUEST_COUNT)

    async def request_with_limit(url: str) -> dict[str, Any]:
        async with semaphore:
            try:
                return await _request_link(page_load, url)
            except Error as error:
                return {"status": 0, "error": "timeout" if "Timeout" in error.message else "connection failed"}

    return dict(zip(request.urls, await asyncio.gather(*map(request_with_limit, request.urls)), strict=True))


async def _request_link(page_load: PageLoad, path: str) -> dict[str, Any]:
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(page_load.app.url))
    url = origin + path
    for _ in range(_MAX_REDIRECT_COUNT):
        if calls := page_load.network.mocks.find_mock("GET", url):
            return {"status": calls["mock"].get("status", 200)}
        response = await _send_request(page_load, "HEAD", url) if is_file_link(Link(url)) else None
        if response is None or response.status >= 400 or "html" in response.headers.get("content-type", ""):
            response = await _send_request(page_load, "GET", url)
        try:
            if not (300 <= response.status < 400 and "location" in response.headers):
                is_html = response.ok and "html" in response.headers.get("content-type", "")
                fields = summarize_html((await response.body()).decode(errors="replace")) if is_html else {}
                return {"status": response.status, **fields}
        finally:
            await response.dispose()
        url = urldefrag(urljoin(url, response.headers["location"])).url
        if not url.startswith(f"{origin}/") or get_unsafe_reason(Link(url.removeprefix(origin))):
            return {"status": response.status}
    return {"status": 302, "error": "redirect loop"}


async def _send_request(page_load: PageLoad, method: str, url: str) -> APIResponse:
    return await page_load.tabs.context.request.fetch(
        url,
        method=method,
        headers=_NAVIGATION_HEADERS,
        max_redirects=0,
        timeout=page_load.app.timeout * 1000,
        ignore_https_errors=urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1"),
    )


def summarize_html(source: str) -> dict[str, Any]:
    """Return the `LinkResponse` fields that describe the document `source`."""
    markup = _UNRENDERED_MARKUP.sub(" ", source)
    words = _TAG.sub(" ", _HEADING.sub(lambda match: "" if match[1].lower() == "title" else match[0], markup)).split()
    anchors = {html.unescape("".join(groups)) for pattern in (_ANCHOR, _ID) for groups in pattern.findall(markup)}
    return {
        "is_html": True,
        "has_scripts": bool(_DYNAMIC_MARKUP.search(source)),
        "text_digest": compute_digest(" ".join(words)) if words else "",
        "headings": [" ".join(html.unescape(_TAG.sub(" ", text)).split()) for _, text in _HEADING.findall(markup)[:2]],
        "anchors": sorted(anchors),
    }
