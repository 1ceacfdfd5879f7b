"""Classify links by whether it is safe and useful to open them, and normalize their URLs."""

import re
from mimetypes import MimeTypes
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from broker.core.urls import normalize_page_url
from broker.page.facts.navigation import Link

MAX_URL_LENGTH = 2000
_LOGOUT_WORDS = (
    r"log[-_ ]?(?:me[-_ ]?)?(?:out|off)|sign[-_ ]?(?:out|off)|end[-_ ]?session|abmelden|ausloggen|(?:se )?d[ée]conne\w+"
    r"|cerrar[-_ ]?sesi[óo]n|salir|sair|terminar sess[ãa]o|esci|disconnetti|uitloggen|afmelden|logga ut|logg ut|log ud"
    r"|kirjaudu ulos|wyloguj(?: się)?|odhlásit(?: se)?|çıkış(?: yap)?|выйти|выход|вийти|keluar|đăng xuất|تسجيل الخروج"
    r"|ログアウト|サインアウト|退出(?:登录)?|登出|注销|로그아웃"
)
_LOGOUT_LABEL = re.compile(rf"^\W*(?:{_LOGOUT_WORDS})(?:\W|$)", re.IGNORECASE)
_LOGOUT_URL = re.compile(rf"[/=?&_.-](?:{_LOGOUT_WORDS})(?:[/?&.=#]|$)", re.IGNORECASE)
_LOGIN_PAGE_URL = re.compile(r"/(?:log|sign)[-_]?in(?:\.\w+|/)?$", re.IGNORECASE)
_WRITE_URL = re.compile(
    r"[/=?&](?:delete|destroy|remove|unsubscribe|revoke|add[-_]to[-_]cart)(?:[/?&=#]|\.php|$)", re.IGNORECASE
)
_WRITE_LABEL = re.compile(r"\W*(?:delete|remove|unsubscribe|revoke|approve|reject|add to (?:cart|basket))\W*", re.I)
_TRACKING_PARAMETER = re.compile(r"utm_\w+|[gd]clid|fbclid|msclkid|mc_[ce]id|_ga|_gl")
# The built-in table gives the same answer on every machine, unlike the system's.
_MIME_TYPES = MimeTypes()
_OTHER_FILE_SUFFIXES = (
    ".webp",
    ".docx",
    ".xlsx",
    ".pptx",
    ".epub",
    ".dmg",
    ".apk",
    ".ics",
    ".md",
    ".rss",
    ".atom",
    ".7z",
)

LOGOUT = "logout"
CHANGES_DATA = "changes data"
NOT_HTML = "not HTML"


def get_unsafe_reason(link: Link) -> str | None:
    """Return why opening `link` could end the login or change data, or None if it is safe."""
    url = unquote(link.url)
    # A link labelled as a logout may only lead to the login page, which is a page like any other.
    if _LOGOUT_URL.search(url) or (_LOGOUT_LABEL.search(link.label) and not _LOGIN_PAGE_URL.search(url)):
        return LOGOUT
    is_write = link.method.lower() != "get" or _WRITE_URL.search(url) or _WRITE_LABEL.fullmatch(link.label)
    return CHANGES_DATA if is_write else None


def is_file_link(link: Link) -> bool:
    path = urlsplit(link.url).path.lower()
    media_type, encoding = _MIME_TYPES.guess_type(path)
    return (
        link.is_download
        or bool(encoding)
        or path.endswith(_OTHER_FILE_SUFFIXES)
        or "html" not in (media_type or "html")
    )


def escape_url(url: str) -> str:
    """Percent-encode `url`, so that `${NAME}` in a page's link is never expanded from the environment."""
    return quote(url, safe="%/:?#[]@!$&'()*+,;=")


def remove_anchor(url: str) -> str:
    """Return `url` without a fragment that is not a hash route."""
    location, _, fragment = url.partition("#")
    return url if fragment.startswith(("/", "!/")) else location


def list_parameters(url: str) -> list[tuple[str, str]]:
    """Return the sorted parameters of the query and of the hash route's query, less tracking parameters."""
    parts = urlsplit(remove_anchor(url))
    parameters = parse_qsl(f"{parts.query}&{parts.fragment.partition('?')[2]}", keep_blank_values=True)
    return sorted({(name, value) for name, value in parameters if not _TRACKING_PARAMETER.fullmatch(name)})


def get_route(url: str) -> str:
    """Return the path and hash route of `url`, equal for spellings such as `/a/` and `/a/index.html`."""
    path, hash_route = normalize_page_url(urlsplit(url)._replace(scheme="", netloc="").geturl())
    return f"{path}/#{hash_route}" if hash_route.strip("!") else path or "/"
