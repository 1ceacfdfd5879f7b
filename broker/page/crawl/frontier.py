"""The queue of a breadth-first crawl. It ends on any site, because it samples URL spaces that have no end."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from broker.page.crawl.links import (
    MAX_URL_LENGTH,
    NOT_HTML,
    get_route,
    get_unsafe_reason,
    is_file_link,
    list_parameters,
    remove_anchor,
)
from broker.page.facts.navigation import Link

MAX_PARAMETER_VALUE_COUNT = 10
MAX_NUMBERED_PAGE_COUNT = 250
"""For routes that differ only in their numbers, such as `/products/17`."""
MAX_NUMBERED_CHAIN_LENGTH = 20
"""For such routes that are reached only through one another, such as the months of a calendar."""
SAMPLED = "similar to visited pages"

PageKey = tuple[str, tuple[tuple[str, str], ...]]


class QueuedPage(NamedTuple):
    url: str
    referrer: "QueuedPage | None" = None
    chain_length: int = 0


def get_page_key(url: str) -> PageKey:
    return get_route(url), tuple(list_parameters(url))


class Frontier:
    def __init__(self, get_skip_reason: Callable[[str], str | None]) -> None:
        """`get_skip_reason` returns None for a URL to visit, and "" for one that is outside the site."""
        self._get_skip_reason = get_skip_reason
        self._queue: list[QueuedPage] = []
        self._seen_keys: set[PageKey] = set()
        self._left_out: dict[PageKey, tuple[str, str]] = {}
        self._unsafe_keys: set[PageKey] = set()
        self._parameter_values: dict[tuple[str, str], set[str]] = {}
        self._routes: set[str] = set()
        self._route_count_by_template: Counter[str] = Counter()

    def add_listed_pages(self, urls: Iterable[str]) -> None:
        """Queue the pages of a finite list, such as a sitemap. They are never sampled."""
        for url in urls:
            self._add_link(Link(url), None)

    def add_links(self, links: Iterable[Link], referrer: QueuedPage) -> None:
        for link in links:
            self._add_link(link, referrer)

    def take_pages(self, max_count: int | None = None) -> list[QueuedPage]:
        """Remove and return the first queued pages, by default all."""
        pages = [page for page in self._queue if get_page_key(page.url) not in self._unsafe_keys]
        self._queue = [] if max_count is None else pages[max_count:]
        return pages[:max_count]

    def leave_out(self, url: str, reason: str) -> None:
        self._left_out[get_page_key(url)] = reason, url

    def list_left_out(self) -> dict[str, list[str]]:
        urls_by_reason: dict[str, list[str]] = {}
        for reason, url in self._left_out.values():
            urls_by_reason.setdefault(reason, []).append(url)
        return urls_by_reason

    def _add_link(self, link: Link, referrer: QueuedPage | None) -> None:
        url = remove_anchor(link.url)
        skip_reason = self._get_skip_reason(url) if len(url) <= MAX_URL_LENGTH else ""
        if skip_reason == "":
            return
        key = get_page_key(url)
        if unsafe_reason := get_unsafe_reason(link):
            # A link to the page itself, such as `href="#"`, leaves the action to a script.
            if referrer is None or key != get_page_key(referrer.url):
                self._exclude_unsafe(url, unsafe_reason, link)
            return
        if key in self._seen_keys or key in self._unsafe_keys:
            return
        page = QueuedPage(url, referrer, _count_chain(url, referrer))
        reason = skip_reason or (NOT_HTML if is_file_link(link) else None)
        if reason is None and referrer and not self._is_in_sample(key, page.chain_length):
            reason = SAMPLED
        if reason:
            self.leave_out(url, reason)
        else:
            self._record_page(key)
            self._queue.append(page)

    def _exclude_unsafe(self, url: str, reason: str, link: Link) -> None:
        key = get_page_key(url)
        # `<a href="/items/1" data-method="delete">` shares its URL with a page, and a "Log out" link may too.
        is_shared_url = link.method.lower() != "get" or key[0] == "/"
        if not is_shared_url and (key not in self._seen_keys or any(page.url == url for page in self._queue)):
            self._unsafe_keys.add(key)
        if key in self._unsafe_keys or key not in self._seen_keys:
            self.leave_out(url, reason)

    def _is_in_sample(self, key: PageKey, chain_length: int) -> bool:
        route, parameters = key
        if route not in self._routes:
            is_under_limit = self._route_count_by_template[_get_template(route)] < MAX_NUMBERED_PAGE_COUNT
            return is_under_limit and chain_length <= MAX_NUMBERED_CHAIN_LENGTH
        known_values = ((value, self._parameter_values.get((route, name), set())) for name, value in parameters)
        return not parameters or any(
            value not in values and len(values) < MAX_PARAMETER_VALUE_COUNT for value, values in known_values
        )

    def _record_page(self, key: PageKey) -> None:
        route, parameters = key
        self._seen_keys.add(key)
        self._left_out.pop(key, None)
        self._route_count_by_template[_get_template(route)] += route not in self._routes
        self._routes.add(route)
        for name, value in parameters:
            self._parameter_values.setdefault((route, name), set()).add(value)


def _get_template(route: str) -> str:
    return re.sub(r"\d+", "0", route)


def _count_chain(url: str, referrer: QueuedPage | None) -> int:
    """Return how many links in a row have led to a route like this one, or to a longer one that repeats a segment."""
    if referrer is None:
        return 0
    route, referrer_route = get_route(url), get_route(referrer.url)
    segments = route.split("/")
    # A relative link on a server that answers every path gives /a/a/a/… without end.
    if len(segments) - len(set(segments)) > 2:
        return MAX_NUMBERED_CHAIN_LENGTH + 1
    return referrer.chain_length + 1 if _get_template(route) == _get_template(referrer_route) else 0
