"""URL normalization and pattern matching."""

import re
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, unquote, urlsplit

_ROUTE_PREFIXES = ("/", "!/")
"""Prefixes of URL fragments that are client-side routes."""


def matches_url_pattern(url: str, pattern: str) -> bool:
    """Return whether the glob `pattern` matches the whole `url` or its path.

    The query and the fragment are compared only if `pattern` has them.
    """
    from wcmatch import glob

    parts = urlsplit(url)
    suffix = (f"?{parts.query}" if "?" in pattern else "") + (f"#{parts.fragment}" if "#" in pattern else "")
    path = unquote(parts.path + suffix)
    full_url = f"{parts.scheme or 'http'}://{parts.netloc or 'app'}{path}"
    escaped_pattern = re.sub(r"[?\[\]]", lambda match: f"\\{match[0]}", unquote(pattern))
    if escaped_pattern.startswith("*/"):
        escaped_pattern = f"*{escaped_pattern}"
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    return any(
        glob.globmatch(candidate, escaped_pattern, flags=flags)
        for candidate in (full_url, path, path.removeprefix("/"))
    )


def matches_landing_url(url: str, pattern: str) -> bool:
    """Return whether `url` matches `pattern`, or is the same page and has the parameters and anchor of `pattern`."""
    if matches_url_pattern(url, pattern):
        return True
    url_parameters = _parse_parameters(url)
    return is_same_page(url, pattern) and all(
        any(name == actual_name and fnmatchcase(value, expected) for actual_name, value in url_parameters)
        for name, expected in _parse_parameters(pattern)
    )


def is_same_page(url: str, other_url: str) -> bool:
    """Return whether the URLs are equal, ignoring a trailing slash, `.html`, the query and the anchor."""
    (location, route), (other_location, other_route) = normalize_page_url(url), normalize_page_url(other_url)
    return location == other_location and (route == other_route or not other_route)


def normalize_page_url(url: str) -> tuple[str, str]:
    """Return the normalized host and path of `url`, and the route in its fragment."""
    parts = urlsplit(url)
    path = re.sub(r"(?:/index)?(?:\.html?)?/*$", "", "/" + unquote(parts.path).lstrip("/"), count=1)
    route = parts.fragment.partition("?")[0].rstrip("/") if parts.fragment.startswith(_ROUTE_PREFIXES) else ""
    return parts.netloc + path, route


def _parse_parameters(url: str) -> list[tuple[str, str]]:
    """Return the query parameters, route parameters and anchor of `url`, which `is_same_page` ignores."""
    parts = urlsplit(url)
    fragment_path, _, route_query = parts.fragment.partition("?")
    anchor = [("#", unquote(fragment_path))] if fragment_path and not fragment_path.startswith(_ROUTE_PREFIXES) else []
    return [*parse_qsl(f"{parts.query}&{route_query}", keep_blank_values=True), *anchor]
