"""List the pages that an app declares: those in its sitemaps, and the HTML files of a static root."""

import asyncio
import gzip
import re
import ssl
from contextlib import suppress
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, ProxyHandler, build_opener
from xml.etree.ElementTree import ParseError, fromstring

from broker.browser.app import AppServer

_MAX_SITEMAP_COUNT = 50
_MAX_SITEMAP_BYTES = 50_000_000
"""The limit of the sitemaps protocol."""
_DOCUMENT_START = re.compile(rb"<(?:!doctype|html|head|title|body)\b", re.IGNORECASE)
_TEMPLATE_START = re.compile(rb"\s*(?:---|\{%|\{\{)")
_NON_PAGE_DIRECTORIES = (
    "node_modules",
    "bower_components",
    "vendor",
    "venv",
    "coverage",
    "htmlcov",
    "playwright-report",
)


async def list_declared_pages(app: AppServer) -> list[str]:
    """Return paths with their queries. A sitemap names the production host, so its hosts are ignored."""
    root = app.plan["settings"]["app"].get("root")
    files = _list_html_files(app.project_directory / root) if root else []
    return [*await asyncio.to_thread(_read_sitemaps, app.url, app.timeout), *files]


def _list_html_files(root: Path) -> list[str]:
    paths = []
    for file in sorted(
        [
            *root.glob("*.htm*"),
            *(file for directory in _list_page_directories(root) for file in directory.glob("*.htm*")),
        ]
    ):
        with suppress(OSError), file.open("rb") as stream:
            start = stream.read(4096)
            # A fragment or a template is not a page until something includes or renders it.
            is_document = _DOCUMENT_START.search(start) and not _TEMPLATE_START.match(start)
            if is_document and file.suffix in (".html", ".htm") and not file.name.startswith("."):
                paths.append("/" + quote(file.relative_to(root).as_posix()))
    return paths


def _list_page_directories(directory: Path) -> list[Path]:
    children = [
        child
        for child in directory.iterdir()
        if child.is_dir()
        and not child.is_symlink()
        and child.name[0] != "."
        and child.name not in _NON_PAGE_DIRECTORIES
    ]
    return [*children, *(descendant for child in children for descendant in _list_page_directories(child))]


def _read_sitemaps(app_url: str, timeout_seconds: float) -> list[str]:
    base = urlsplit(app_url)
    origin = f"{base.scheme}://{base.netloc}"
    robots = _download(f"{origin}/robots.txt", timeout_seconds).decode(errors="replace")
    named_paths = map(_strip_host, re.findall(r"(?im)^sitemap:\s*(https?://\S+)", robots))
    sitemap_paths = list(dict.fromkeys([f"{base.path.rstrip('/')}/sitemap.xml", *named_paths]))
    page_paths: list[str] = []
    for sitemap_path in sitemap_paths:
        content = _download(origin + sitemap_path, timeout_seconds)
        with suppress(ParseError, OSError, EOFError, ValueError):
            if sitemap_path.endswith(".gz"):
                content = gzip.GzipFile(fileobj=BytesIO(content)).read(_MAX_SITEMAP_BYTES)
            tree = fromstring(content.strip())
            page_paths += (_strip_host(location.text or "") for location in tree.iterfind("{*}url/{*}loc"))
            for location in tree.iterfind("{*}sitemap/{*}loc"):
                if (path := _strip_host(location.text or "")) not in sitemap_paths and len(
                    sitemap_paths
                ) < _MAX_SITEMAP_COUNT:
                    sitemap_paths.append(path)
    return page_paths


def _strip_host(url: str) -> str:
    parts = urlsplit(url.strip())
    return parts._replace(scheme="", netloc="", path="/" + parts.path.lstrip("/")).geturl()


class _NoRedirects(HTTPRedirectHandler):
    """A redirect could lead to another host."""

    def redirect_request(self, *arguments: object, **options: object) -> None:
        return None


def _download(url: str, timeout_seconds: float) -> bytes:
    """Return the body of a 2xx response, or nothing."""
    tls = ssl.create_default_context() if url.startswith("https:") else None
    if tls and urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1"):
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    opener = build_opener(ProxyHandler({}), _NoRedirects, HTTPSHandler(context=tls))
    with suppress(OSError, HTTPException, ValueError), opener.open(url, timeout=timeout_seconds) as response:
        return bytes(response.read(_MAX_SITEMAP_BYTES))
    return b""
