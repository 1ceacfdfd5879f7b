"""The sensor result type, and pagination of its rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson

PAGE_BYTES = 3000


class SensorReport(NamedTuple):
    summary: str
    rows: Iterable[str] = ()
    """Most relevant first. The digest never reads them, so a generator avoids computing them."""


def format_top_counts(counts: Counter[Any], limit: int) -> str:
    """Format the `limit` largest counts, such as `12 link, 3 button, …`."""
    parts = [f"{count} {name}" for name, count in counts.most_common(limit)]
    return ", ".join(parts + ["…"] * (len(counts) > limit))


def paginate_rows(rows: Iterable[str], max_page_bytes: int) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    page_bytes = 0
    for row in rows:
        row_bytes = len(orjson.dumps(row)) + 1
        if pages[-1] and page_bytes + row_bytes > max_page_bytes:
            pages.append([])
            page_bytes = 0
        pages[-1].append(row)
        page_bytes += row_bytes
    return pages
