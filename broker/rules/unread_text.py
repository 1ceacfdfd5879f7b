"""Reports text on a canvas that could hold a phrase but could not be read."""

from collections.abc import Iterable

from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.visible_text import compile_phrase_pattern
from broker.page.facts.request import IndeterminateError
from broker.rules.base import PageArea


def get_unread_text_error(area: PageArea, phrases: Iterable[str]) -> IndeterminateError | None:
    """Return an `IndeterminateError` if a visible canvas in `area` may show one of `phrases`, or else None."""
    page, patterns = area.page, list(map(compile_phrase_pattern, phrases))
    for node in page.nodes:
        text = node.extra.get("unread_text")
        if not text or node not in area or get_render_layers(page).find_concealing_style(node):
            continue
        if text is True or any(pattern.search(text) for pattern in patterns):
            cause = "a worker draws it, or it has too many texts" if text is True else "it is in a WebGL texture"
            return IndeterminateError(
                UnknownReason.NOT_EXAMINED,
                f"could not read the text of {page.build_selector(node)}, because {cause}; add it to `except`",
            )
    return None
