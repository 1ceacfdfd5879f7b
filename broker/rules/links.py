import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.controls import PLACEHOLDER_FRAGMENTS, activate_controls, is_disabled, is_placeholder_link
from broker.page.crawl.links import get_route, get_unsafe_reason, is_file_link
from broker.page.facts.links import LinkDestination, LinkDestinations, LinkElements, LinkResponse, LinkResponses
from broker.page.facts.navigation import Link, Links
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageWideRule, RowScope, RuleResult

MAX_FOLLOWED_LINK_COUNT = 40
_ROUTE_SAMPLE_SIZE = 3
_MISSING_STATUSES = (404, 410)
_TARGETLESS_FRAGMENTS = (*PLACEHOLDER_FRAGMENTS, "top", "close", "/")
"""`#close` and `#/` end a `:target` style without scrolling."""
_NOT_FOUND_TEXT = (
    r"(?:error:? )?404(?: error)?|(?:(?:this|that|the) )?(?:page|route) (?:was |is |could |can)?(?:not|n['’]t) (?:be )?"
    r"(?:found|exist)|(?:(?:this|that|the) )?page does(?: not|n['’]t) exist|not found|404 (?:page )?not found"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página n(?:o|ão) encontrada|pagina non trovata"
    r"|pagina niet gevonden|страница не найдена|ページが見つかりません|页面(?:未找到|不存在)"
)
_NOT_FOUND_HEADING = re.compile(rf"(?:^|[|:·–—!,-] )(?:{_NOT_FOUND_TEXT})(?:[.!]?$|[.!:]\s| [|·–—-] )", re.IGNORECASE)
_ERROR_TOPIC = re.compile(r"404|not.?found|error", re.IGNORECASE)
_NO_ELEMENT = "which names no element"


class LinksRule(PageWideRule):
    """Each link within the app leads to a page, and its fragment to an element of that page.

    Hidden links count. A route or fragment that the page's scripts handle passes, unless it shows a "not found" page.
    Links to other sites, and those that log out or change data, are never requested. See
    [links and controls](links-and-controls.md).
    """

    @property
    def row_scope(self) -> RowScope:
        return RowScope.NONE

    def describe_requirement(self) -> str:
        return f"every link within the app leads to a page or an element{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        links = (yield from Links()).links
        elements, has_scripts = yield from LinkElements()
        unsafe_urls = {link.url for link in links if get_unsafe_reason(link)}
        check = _LinkCheck(page, has_scripts, {link.url: link for link in links})
        for node_index, url, has_target in elements:
            node = page.nodes[node_index]
            if node in area and url not in unsafe_urls and url in check.links and not is_disabled(node):
                check.nodes.setdefault(url, []).append(node)
                if has_target or is_placeholder_link(node):
                    check.urls_with_target.add(url)
        yield from check.find_problems()
        findings = [
            _build_finding(page, node, check.links[url], problem)
            for url, nodes in check.nodes.items()
            if (problem := check.problems.get(url))
            for node in nodes
        ]
        return RuleResult(findings, len(check.nodes), check.error)


@dataclass
class _LinkCheck:
    page: Page
    has_scripts: bool
    links: dict[str, Link]
    nodes: dict[str, list[Node]] = field(default_factory=dict)
    urls_with_target: set[str] = field(default_factory=set)
    problems: dict[str, str] = field(default_factory=dict)
    """By URL: the clause that says what is wrong."""
    error: IndeterminateError | None = None
    _routes: list[str] = field(default_factory=list)
    """The URLs for which a script chooses the page."""
    _unrendered_fragments: list[str] = field(default_factory=list)
    """The URLs whose fragment is not in the server's HTML, to which a script may add it."""

    def find_problems(self) -> FactTask[None]:
        page_location = _get_location(self.page.url)
        remote_urls = [url for url in self.nodes if _get_location(url) != page_location]
        for url in self.nodes:
            if _get_location(url) == page_location:
                self._check_local_fragment(url)
        if remote_urls:
            responses = yield from LinkResponses(tuple(dict.fromkeys(map(_get_location, remote_urls))))
            routes_by_text: dict[str, set[str]] = {}
            for location, response in responses.items():
                routes_by_text.setdefault(response.text_digest, set()).add(get_route(location))
            for url in remote_urls:
                response = responses[_get_location(url)]
                is_shell = not response.text_digest or len(routes_by_text[response.text_digest]) > 1
                self._check_response(url, response, is_shell)
        yield from self._clear_handled_links()
        yield from self._follow_links()

    def _check_local_fragment(self, url: str) -> None:
        if url in self.urls_with_target or not _needs_target(url):
            return
        if _is_hash_route(url) and self.has_scripts:
            self._routes.append(url)
        else:
            self.problems[url] = _NO_ELEMENT

    def _check_response(self, url: str, response: LinkResponse, is_shell: bool) -> None:
        if not response.status:
            message = f"the link to {quote_page_text(url)} got no response ({response.error})"
            reason = UnknownReason.TIMED_OUT if response.error == "timeout" else UnknownReason.NOT_EXAMINED
            self.error = self.error or IndeterminateError(reason, message)
        elif response.error:
            self.problems[url] = f"which is a {response.error}"
        elif response.status in _MISSING_STATUSES or response.status >= 500:
            self.problems[url] = f"which answers {response.status}"
        elif not response.is_html:
            return
        elif is_shell and response.has_scripts:
            if is_file_link(Link(url)):
                self.problems[url] = "which answers with the app's page instead of a file"
            elif not self.links[url].is_download:
                self._routes.append(url)
        elif self._is_not_found_page(url, response.headings):
            self.problems[url] = "which shows a not-found page"
        elif _needs_target(url) and not _has_anchor(url, response.anchors):
            if not response.has_scripts:
                self.problems[url] = _NO_ELEMENT
            else:
                (self._routes if _is_hash_route(url) else self._unrendered_fragments).append(url)

    def _clear_handled_links(self) -> FactTask[None]:
        """Remove the problems of the links that a script handles instead of the browser."""
        if not (self.problems and self.has_scripts):
            return
        urls_by_node = {self.nodes[url][0]: url for url in self.problems}
        for node, activation in (yield from activate_controls(self.page, list(urls_by_node), are_links=True)).items():
            url = urls_by_node[node]
            if _get_location(url) == _get_location(self.page.url):
                if activation.outcome in ("effect", "removed"):
                    del self.problems[url]
            elif activation.is_default_prevented or activation.outcome == "removed":
                del self.problems[url]
                self._routes.insert(0, url)

    def _follow_links(self) -> FactTask[None]:
        # One visit lists all the anchors of a page.
        visited_urls = {_get_location(url): url for url in reversed(self._unrendered_fragments)}
        urls = [
            *_sample_routes(self._routes)[:MAX_FOLLOWED_LINK_COUNT],
            *list(visited_urls.values())[:MAX_FOLLOWED_LINK_COUNT],
        ]
        destinations: dict[str, LinkDestination | None] = {}
        while remaining_urls := tuple(url for url in urls if url not in destinations):
            destinations |= yield from LinkDestinations(remaining_urls)
        for url in self._routes:
            if (destination := destinations.get(url)) and (problem := self._describe_destination(url, destination)):
                self.problems[url] = problem
        for url in self._unrendered_fragments:
            if (destination := destinations.get(visited_urls[_get_location(url)])) is None:
                message = f"the link to {quote_page_text(url)} was not followed to look for its fragment"
                self.error = self.error or IndeterminateError(UnknownReason.NOT_EXAMINED, message)
            elif not _has_anchor(url, destination.anchors):
                self.problems[url] = _NO_ELEMENT

    def _describe_destination(self, url: str, destination: LinkDestination) -> str | None:
        if destination.status in _MISSING_STATUSES or destination.status >= 500:
            return f"which answers {destination.status}"
        if destination.is_unmatched_route:
            return "which matches no route"
        if self._is_not_found_page(url, destination.headings):
            return "which shows a not-found page"
        if destination.is_blank:
            return "which shows a page without content"
        is_missing = _needs_target(url) and not _is_hash_route(url) and not _has_anchor(url, destination.anchors)
        return _NO_ELEMENT if is_missing else None

    def _is_not_found_page(self, url: str, headings: Sequence[str]) -> bool:
        # A link may lead to an article about the error, or to a demo of the error page.
        is_intended = _ERROR_TOPIC.search(f"{url} {self.links[url].label}")
        return not is_intended and any(map(_NOT_FOUND_HEADING.search, headings))


def _get_location(url: str) -> str:
    return url.partition("#")[0]


def _get_fragment(url: str) -> str:
    """Return the fragment of `url` without a text directive."""
    return url.partition("#")[2].partition(":~:")[0]


def _is_hash_route(url: str) -> bool:
    """Return whether the fragment of `url` is a route or holds parameters."""
    return _get_fragment(url).startswith(("/", "!")) or "=" in _get_fragment(url)


def _needs_target(url: str) -> bool:
    return _get_fragment(url).lower() not in _TARGETLESS_FRAGMENTS


def _has_anchor(url: str, anchors: Sequence[str]) -> bool:
    fragment = _get_fragment(url)
    return any(name in anchors for name in (fragment, unquote(fragment), f"user-content-{unquote(fragment)}"))


def _sample_routes(urls: Iterable[str]) -> list[str]:
    """Return `urls`, with only the first few of those that differ in nothing but numbers and their query."""
    counts: Counter[str] = Counter()
    sampled_urls = []
    for url in urls:
        pattern = re.sub(r"[^/]*\d[^/]*", "0", urlsplit(url)._replace(query="").geturl())
        counts[pattern] += 1
        if counts[pattern] <= _ROUTE_SAMPLE_SIZE:
            sampled_urls.append(url)
    return sampled_urls


def _build_finding(page: Page, node: Node, link: Link, problem: str) -> Finding:
    target = _get_location(link.url)
    if target == _get_location(page.url):
        target = f"#{_get_fragment(link.url)}"
    elif problem == _NO_ELEMENT or _is_hash_route(link.url):
        target = link.url
    cause = f"{quote_page_text(target)}, {problem}"
    return Finding(f"a link leads to {cause}", node, cause)
