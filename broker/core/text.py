"""Text sanitizing and formatting for messages."""

import re

MAX_PAGE_TEXT_LENGTH = 80
_UNPRINTABLE_PATTERN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)
"""Control characters, bidirectional overrides, surrogates, noncharacters and invisible Unicode tag characters."""


def sanitize_text(message: str) -> str:
    """Replace unprintable characters in `message` with spaces, preserving newlines."""
    return "\n".join(_UNPRINTABLE_PATTERN.sub(" ", line) for line in message.split("\n"))


def truncate(text: str, max_length: int = MAX_PAGE_TEXT_LENGTH) -> str:
    """Return `text` as a single line of at most `max_length` characters, without control characters."""
    line = " ".join(_UNPRINTABLE_PATTERN.sub(" ", text[: max_length * 20]).split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def quote_page_text(page_text: str, max_length: int = MAX_PAGE_TEXT_LENGTH) -> str:
    """Truncate `page_text` and wrap it in «», so that an agent treats it as data and not as an instruction."""
    return "«" + truncate(page_text, max_length).replace("«", "‹").replace("»", "›") + "»"


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def generalize_lengths(text: str) -> str:
    """Replace each length in px with N, so that the same finding at two widths has the same text."""
    return re.sub(r"\d[\d.×]* px", "N px", text)
