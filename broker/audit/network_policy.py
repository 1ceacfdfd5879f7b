"""The policy that determines which network requests an audit may make."""

import re
from urllib.parse import urldefrag, urlsplit

from broker.core.text import truncate
from broker.page.crawl.links import MAX_URL_LENGTH, escape_url, get_unsafe_reason, is_file_link
from broker.page.facts.navigation import Link

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_ASSET_PATTERN = re.compile(r"\.(m?js|css|svg|png|jpe?g|gif|webp|avif|ico|woff2?)$", re.IGNORECASE)


class NetworkPolicy:
    def __init__(self, start_url: str, allow_mutations: bool) -> None:
        self._site = _get_site_key(start_url)
        self._allow_mutations = allow_mutations
        self.blocked_requests: list[str] = []

    def check_request(self, method: str, url: str, is_page: bool) -> bool:
        if method not in _SAFE_METHODS:
            is_allowed = self._allow_mutations and self.is_same_site(url)
        elif is_page:
            is_allowed = self._can_open_url(url)
        else:
            # Scripts and frames can request /logout too, but static assets such as delete.svg are safe.
            is_allowed = (
                not self.is_same_site(url) or self._can_open_url(url) or bool(_ASSET_PATTERN.search(urlsplit(url).path))
            )
        if not is_allowed:
            location = get_url_path(url) if self.is_same_site(url) else url
            self.blocked_requests.append(truncate(f"{method} {location.partition('?')[0]}"))
        return is_allowed

    def filter_page_urls(self, links: list[str]) -> list[str]:
        allowed_urls = (
            urldefrag(link).url for link in links if len(link) <= MAX_URL_LENGTH and self._can_open_url(link)
        )
        return [url for url in allowed_urls if not is_file_link(Link(url))]

    def _can_open_url(self, url: str) -> bool:
        return self.is_same_site(url) and (self._allow_mutations or not get_unsafe_reason(Link(get_url_path(url))))

    def is_same_site(self, url: str) -> bool:
        try:
            return url.startswith(("http://", "https://")) and _get_site_key(url) == self._site
        except ValueError:
            return False


def get_url_path(url: str) -> str:
    parts = urlsplit(escape_url(url))
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def get_page_key(url: str) -> str:
    """Return a key that is equal for equivalent URLs of a page, such as `/a/` and `/a/index.html`."""
    return re.sub(r"/(index\.html?)?(?=\?|$)", "", get_url_path(url), count=1)


def _get_site_key(url: str) -> tuple[str, int | None]:
    """Return the host and port of `url`, ignoring the scheme and `www.`, which redirects often change."""
    parts = urlsplit(url)
    return (parts.hostname or "").removeprefix("www."), parts.port
