"""Read a request's fields, and classify it by what sending it can do."""

import re
from email import message_from_bytes
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import orjson

from broker.browser.chromium.interception import InterceptedRequest

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_GRAPHQL_QUERY = re.compile(r"\s*(?:#.*\n\s*)*(?:query\b|fragment\b|\{)")
_GRAPHQL_MUTATION = re.compile(r"(?:^|\})\s*mutation\b")
_PASSWORD_FIELD = re.compile(rb"pass(?:word|wd|phrase|code)|pwd", re.IGNORECASE)
_SIGN_IN = re.compile(r"log.?[io]n|sign.?in|session|token|auth", re.IGNORECASE)
_ACCOUNT_CHANGE = re.compile(r"regist|sign.?up|reset|change|update|delete|users?/?$", re.IGNORECASE)
_TELEMETRY_HOST = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|analytics\.google\.com|doubleclick\.net|ingest\.(?:\w+\.)?sentry\.io"
    r"|api\.segment\.io|api(?:-js|-eu)?\.mixpanel\.com|api2?\.(?:eu\.)?amplitude\.com|plausible\.io|clarity\.ms"
    r"|hotjar\.(?:com|io)|nr-data\.net|browser-intake-[\w-]*datadoghq\.(?:com|eu)|(?:notify|sessions)\.bugsnag\.com"
    r"|cloudflareinsights\.com|vitals\.vercel-insights\.com)$"
)


def parse_request_fields(request: InterceptedRequest) -> Any:
    """Parse the fields of `request` from its JSON body, form body or query string."""
    media_type, body = request.headers.get("content-type", ""), request.body
    if media_type.startswith("multipart/"):
        parts = message_from_bytes(f"Content-Type: {media_type}\n\n".encode() + body).walk()
        named_parts = (
            (part.get_param("name", header="content-disposition"), part.get_payload(decode=True)) for part in parts
        )
        return {
            name: value.decode(errors="replace") for name, value in named_parts if name and isinstance(value, bytes)
        }
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return dict(parse_qsl(body.decode(errors="replace") or urlsplit(request.url).query, True))


def is_write(request: InterceptedRequest) -> bool:
    """Return whether sending `request` can change the app's data. A GraphQL query and a sign-in cannot."""
    if request.method in SAFE_METHODS:
        return False
    fields = parse_request_fields(request)
    operations = fields if isinstance(fields, list) and fields else [fields]
    documents = [operation.get("query") if isinstance(operation, dict) else None for operation in operations]
    if all(
        isinstance(text, str) and _GRAPHQL_QUERY.match(text) and not _GRAPHQL_MUTATION.search(text)
        for text in documents
    ):
        return False
    action = documents[0].partition("(")[0] if isinstance(documents[0], str) else urlsplit(request.url).path
    is_sign_in = _PASSWORD_FIELD.search(request.body) and _SIGN_IN.search(action) and not _ACCOUNT_CHANGE.search(action)
    return not (request.method == "POST" and is_sign_in)


def is_telemetry_url(url: str) -> bool:
    """Return whether `url` is an analytics or error-reporting endpoint, whose response no page shows."""
    return bool(_TELEMETRY_HOST.search(urlsplit(url).hostname or ""))
