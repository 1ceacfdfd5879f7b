"""Visit every page of a state whose `path` is a glob."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit
from zlib import crc32

from broker.core.plan import Context, Plan, get_context, get_page_context, is_crawled, split_context_name
from broker.core.text import truncate
from broker.core.urls import is_same_page, matches_url_pattern
from broker.core.verdict.results import Result, UnknownReason
from broker.page.crawl.frontier import Frontier, QueuedPage
from broker.page.crawl.links import NOT_HTML, escape_url, get_route
from broker.page.facts.navigation import DeclaredPages, Link, Links, PageLinks
from broker.page.facts.request import IndeterminateError
from broker.page.scheduler import FactScheduler
from broker.rules.base import Rule
from broker.session.context_run import ObservationOpener, gather_or_cancel
from broker.session.width_range import run_context

MAX_PAGE_COUNT = 2000
_NEEDS_LOGIN = "needs a login"
_STATUS_IN_MESSAGE = re.compile(r" answered (\d{3})$")


class VisitedPage(NamedTuple):
    url: str
    route: list[str]
    """The URL to load, then the links to follow. It has several items only for a route that the server lacks."""
    results: dict[str, dict[str, Result]]
    """By context name, then requirement. Empty for a page of another shard."""


@dataclass
class CrawlResult:
    pages: list[VisitedPage] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    first_snapshots: dict[str, object] = field(default_factory=dict)
    error: IndeterminateError | None = None
    """Why the pages are not all that the state stands for."""


class _PageLoad(NamedTuple):
    links: PageLinks | IndeterminateError
    results: dict[str, Result]
    snapshot: object

    @property
    def status(self) -> int | None:
        if isinstance(self.links, PageLinks):
            return 200
        match = _STATUS_IN_MESSAGE.search(self.links.message)
        return int(match[1]) if match else None


class Crawler:
    def __init__(
        self,
        open_observation: ObservationOpener,
        plan: Plan,
        contexts: list[Context],
        rules_by_context: Mapping[str, Mapping[str, Rule]],
        shard: tuple[int, int] | None = None,
    ) -> None:
        """`contexts` are one state at its viewports. The rules run on each matching page that belongs to `shard`."""
        self._open_observation, self._contexts, self._rules_by_context = open_observation, contexts, rules_by_context
        self._plan = plan
        self.on_page: Callable[[str], None] = lambda url: None
        self._shard = shard
        self._state = contexts[0].state
        self._base_path = urlsplit(plan["settings"]["app"].get("url", "").replace("{port}", "0")).path.rpartition("/")[
            0
        ]
        self._frontier = Frontier(self._get_skip_reason)
        self._routes: dict[QueuedPage, list[str]] = {}
        self._result = CrawlResult()

    async def crawl_pages(self) -> CrawlResult:
        try:
            async with self._open_observation(self._contexts[0], "none") as observation:
                declared_urls = await FactScheduler(observation).run_task(iter(DeclaredPages()))
        except IndeterminateError as error:
            return CrawlResult(error=error)
        self._frontier.add_listed_pages([self._base_path + "/", self._base_path + self._state["path"]])
        # Links come first: their labels tell which of the declared pages is a logout.
        page_count, pages = 0, self._frontier.take_pages()
        while pages:
            page_count += len(pages)
            if page_count > MAX_PAGE_COUNT:
                message = (
                    f"{self._state['pattern']} leads to more than {MAX_PAGE_COUNT:,} pages: narrow it, or add skip"
                )
                self._result.error = IndeterminateError(UnknownReason.TOO_LARGE, message)
                break
            # Each level is processed in order, so the same pages are sampled on every run.
            for page, loads in zip(
                pages, await gather_or_cancel([self._visit_page(page) for page in pages]), strict=True
            ):
                self._record_page(page, loads)
            self._frontier.add_listed_pages(declared_urls)
            declared_urls, pages = [], self._frontier.take_pages()
        self._result.left_out = self._frontier.list_left_out()
        if not self._result.pages and not self._result.error:
            problem = next((f": {urls[0]} ({reason})" for reason, urls in self._result.left_out.items()), "")
            message = f"no page matches {self._state['pattern']}{problem}"
            self._result.error = IndeterminateError(UnknownReason.NOT_LOADED, message)
        return self._result

    def _get_skip_reason(self, url: str) -> str | None:
        if not url.startswith(f"{self._base_path}/") or url.startswith("//"):
            return ""
        return "skip" if any(self._matches_glob(url, glob) for glob in self._state.get("skip", ())) else None

    def _matches_glob(self, url: str, glob: str) -> bool:
        path = url.removeprefix(self._base_path)
        route = get_route(path)
        return any(
            matches_url_pattern(candidate, glob) for candidate in (path, route, f"{route.rstrip('/')}/index.html")
        )

    async def _visit_page(self, page: QueuedPage) -> list[_PageLoad]:
        self._routes[page] = [page.url]
        loads = await gather_or_cancel([self._load_page(page, context) for context in self._contexts])
        self.on_page(page.url)
        if loads[0].status == 404 and page.referrer:
            # A history route exists only in the browser if the server has no fallback for it.
            self._routes[page] = [*self._routes[page.referrer], page.url]
            if (await self._load_page(page, self._contexts[0], run_rules=False)).status == 200:
                return await gather_or_cancel([self._load_page(page, context) for context in self._contexts])
        return loads

    async def _load_page(self, page: QueuedPage, context: Context, run_rules: bool = True) -> _PageLoad:
        context = get_page_context(context, list(map(escape_url, self._routes[page])))
        is_checked = run_rules and self._matches_glob(page.url, self._state["pattern"]) and self._is_in_shard(page.url)
        rules = self._rules_by_context[context.name] if is_checked else {}
        run = await run_context(self._open_observation, self._plan, context, rules, [Links()])
        return _PageLoad(run.facts[0], run.results, None if self._result.pages else run.snapshot)

    def _is_in_shard(self, url: str) -> bool:
        number, count = self._shard or (1, 1)
        return crc32(get_route(url).encode()) % count == number - 1

    def _record_page(self, page: QueuedPage, loads: list[_PageLoad]) -> None:
        first_links = loads[0].links
        if reason := self._get_non_page_reason(loads[0]):
            return self._frontier.leave_out(page.url, reason)
        # A state's own steps may navigate.
        if (
            isinstance(first_links, PageLinks)
            and not self._state["steps"]
            and not is_same_page(first_links.url, page.url)
        ):
            return self._record_redirect(page, first_links)
        is_match = self._matches_glob(page.url, self._state["pattern"])
        for load in loads:
            if isinstance(load.links, PageLinks):
                self._frontier.add_links(load.links.links, page)
            elif not is_match and load.links.reason is not UnknownReason.NOT_LOADED:
                # This page is not checked, but its links could lead to pages that are.
                self._result.error = self._result.error or load.links
        if is_match:
            named_loads = {context.name: load for context, load in zip(self._contexts, loads, strict=True)}
            if not self._result.pages:
                self._result.first_snapshots = {
                    name: load.snapshot for name, load in named_loads.items() if load.snapshot
                }
            results = {name: load.results for name, load in named_loads.items() if load.results}
            self._result.pages.append(VisitedPage(page.url, list(map(escape_url, self._routes[page])), results))
        return None

    def _record_redirect(self, page: QueuedPage, destination: PageLinks) -> None:
        if destination.has_password_field and self._has_login:
            message = f"{truncate(page.url)} redirected to {truncate(destination.url)}, which asks for a password"
            self._result.error = self._result.error or IndeterminateError(UnknownReason.NOT_LOADED, message)
        elif destination.has_password_field:
            self._frontier.leave_out(page.url, _NEEDS_LOGIN)
        elif self._get_skip_reason(destination.url) == "":
            self._frontier.leave_out(page.url, "leaves the app")
        self._frontier.add_links([Link(destination.url)], page)

    @property
    def _has_login(self) -> bool:
        return "setup" in self._state or "storage" in self._state

    def _get_non_page_reason(self, load: _PageLoad) -> str | None:
        """Return why the URL is no page of this state. A server error is a page that fails to load."""
        if load.status in (404, 405, 410):
            return "not found"
        if load.status == 403 or (load.status == 401 and not self._has_login):
            return _NEEDS_LOGIN
        if isinstance(load.links, PageLinks):
            return None if "html" in load.links.content_type else NOT_HTML
        return NOT_HTML if load.links.message.endswith("(a download)") else None


def group_crawled_contexts(plan: Plan, names: Iterable[str]) -> list[list[Context]]:
    """Return the contexts of each crawled state."""
    groups: dict[str, list[Context]] = {}
    for name in names:
        if is_crawled(plan, name):
            groups.setdefault(split_context_name(name)[0], []).append(get_context(plan, name))
    return list(groups.values())
