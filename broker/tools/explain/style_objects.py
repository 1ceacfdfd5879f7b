"""Edit inline style objects, such as JSX's `style={{ minWidth: 420 }}` and Vue's `:style`."""

import re

from broker.page.facts.trial import Splice, StyleChange

_STYLE_OBJECT_START = re.compile(r"""style\s*=\s*(?:\{\s*|["'])\{[^{}]*$""")
_LOOKBEHIND_LENGTH = 2000


def is_in_style_object(text: str, position: int) -> bool:
    return _STYLE_OBJECT_START.search(text, max(0, position - _LOOKBEHIND_LENGTH), position) is not None


def build_entry_pattern(name: str) -> str:
    """Return a regex that matches an entry for property `name` with any literal value."""
    return (
        rf"""(?<![\w$-])(?:{_to_camel_case(name)}|["']{re.escape(name)}["'])\s*:\s*(?:"[^"\n]*"|'[^'\n]*'|-?[\d.]+)"""
    )


def build_splice(change: StyleChange, text: str) -> Splice:
    """Return the splice that applies `change` to `text`, which has the object entry at the change's span."""
    start, end = change.start, change.end
    if change.action == "remove":
        return Splice(start, len(text) - len(text[end:].removeprefix(",").lstrip(" ")), "")
    name, _, value = change.css.partition(": ")
    in_double_quotes = text[: text.rfind("{", 0, start)].endswith('"')
    quote = "'" if in_double_quotes or text[end - 1] == "'" else '"'
    entry_source = f"{_to_camel_case(name) if name[0] != '-' else quote + name + quote}: {quote}{value}{quote}"
    return Splice(start, end, entry_source) if change.action == "replace" else Splice(end, end, f", {entry_source}")


def _to_camel_case(name: str) -> str:
    return re.sub(r"-(\w)", lambda match: match[1].upper(), name)
