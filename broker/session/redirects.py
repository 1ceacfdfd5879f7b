"""Decide whether a redirect leads to the requested page, when no contract declares the expected URL."""

import re
from urllib.parse import urlsplit

from broker.core.urls import normalize_page_url

_LOCALE = re.compile(r"([a-z]{2})((?:[-_](?:han[st]|latn|cyrl))?(?:[-_](?:[a-z]{2}|\d{3}))?)")
_AMBIGUOUS_CODES = frozenset({"ai", "cv", "hr", "id", "it", "me", "ml", "my", "os", "qa", "to", "tv"})
"""Language and country codes that are also common names of a site's sections."""
_AUTH_OR_ERROR_PATH = re.compile(
    r"(?<![a-z])(?:log.?[io]n|sign.?(?:in|on|up)|o?auth(?:n|enticate|orize)?|sso|saml|sessions?|consent|captcha"
    r"|unauthori[sz]ed|forbidden|denied|maintenance|error|not.?found|40[134])(?![a-z])"
)


def is_equivalent_page(final_url: str, requested_url: str, has_password_field: bool, page_language: str = "") -> bool:
    """Return whether `final_url` is an acceptable redirect target for `requested_url`.

    It may differ in scheme, host variant or locale, or be the entry page of the requested section. `page_language` is
    the final page's `lang` attribute.
    """
    language = page_language.lower().partition("-")[0]
    if _normalize_host(final_url, language) != _normalize_host(requested_url, language):
        return False
    segments, requested_segments = _split_path(final_url), _split_path(requested_url)
    has_new_locale = any(_LOCALE.fullmatch(segment) and segment not in requested_segments for segment in segments)
    requested_path = [
        segment
        for index, segment in enumerate(requested_segments, 1)
        if not _is_optional_locale(segment, language, index == len(requested_segments), has_new_locale)
    ]
    path = [segment for segment in segments if segment in requested_path or not _LOCALE.fullmatch(segment)]
    if path[: len(requested_path)] != requested_path:
        return False
    path_suffix = "/".join(path[len(requested_path) :])
    return (
        not path_suffix
        or bool(_AUTH_OR_ERROR_PATH.search("/".join(requested_path)))
        or not (has_password_field or _AUTH_OR_ERROR_PATH.search(path_suffix))
    )


def _is_optional_locale(segment: str, page_language: str, is_last: bool, is_replaced: bool) -> bool:
    """Return whether a redirect may drop `segment` of the requested path. The last one usually names the page."""
    if not is_last:
        return _is_locale(segment, page_language) or (is_replaced and bool(_LOCALE.fullmatch(segment)))
    return _is_locale(segment, page_language) and (is_replaced or len(segment) > 2 or segment in (page_language, "en"))


def _is_locale(text: str, page_language: str) -> bool:
    from babel.localedata import exists

    if not (match := _LOCALE.fullmatch(text)):
        return False
    language, subtags = match.groups()
    return language == page_language or (exists(language) and (bool(subtags) or language not in _AMBIGUOUS_CODES))


def _normalize_host(url: str, page_language: str) -> str:
    from babel.core import get_global

    host = urlsplit(url).hostname or ""
    prefix, _, domain = host.partition(".")
    is_country = len(prefix) == 2 and prefix not in _AMBIGUOUS_CODES and prefix.upper() in get_global("territory_zones")
    is_variant = prefix in ("www", "m") or is_country or _is_locale(prefix, page_language)
    return domain if is_variant and "." in domain else host


def _split_path(url: str) -> list[str]:
    page, route = normalize_page_url(urlsplit(url.lower())._replace(netloc="", scheme="").geturl())
    return [segment for segment in f"{page}/{route.lstrip('!')}".split("/") if segment not in ("", "index")]
