"""Find lines of text whose boxes intersect. The `overlap` rule and `compare` both use this detector."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from broker.page.analysis.clipping import clip_to_region
from broker.page.analysis.scroll_index import ScrollIndex
from broker.page.analysis.text_lines import TextLine
from broker.page.facts.geometry import EMPTY_RECT, Rect
from broker.page.facts.page import Page

_SIDE_BEARING_PX = 2


class TextCollision(NamedTuple):
    first: TextLine
    second: TextLine
    rect: Rect
    """The intersection, in the coordinates of `first`."""
    scrolls_together: bool


def get_core_rect(line: TextLine) -> Rect:
    """Return the unclipped part of `line` in which nearly every letter has pixels."""
    return clip_to_region(line.clip_region, line.box.inflate_by(-_SIDE_BEARING_PX, -line.box.height / 4))


def iter_text_collisions(page: Page, lines: Iterable[TextLine]) -> Iterator[TextCollision]:
    """Yield the pairs of `lines` that intersect and that no scrolling separates. Either may be covered."""
    index: ScrollIndex[TextLine] = ScrollIndex(page)
    entries = [(line, core) for line in lines if (core := get_core_rect(line)) is not EMPTY_RECT]
    for line, core in entries:
        for other_core, other in index.find_in_context(core, line.clip_region):
            # The fragments of one run on one line, such as the part before an ellipsis, are the same text.
            if other.run is not line.run or abs(other.box.top - line.box.top) >= 1:
                yield TextCollision(other, line, core.intersect_rect(other_core), scrolls_together=True)
        index.add_item(line, core, line.clip_region)
    for line, core in entries:
        for other_core, other in index.iter_in_outer_contexts(core, line.clip_region):
            yield TextCollision(line, other, core.intersect_rect(other_core), scrolls_together=False)
