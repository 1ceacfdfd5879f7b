"""Rules for visual noise: borders, badges and page chrome."""

from collections.abc import Iterator
from itertools import pairwise

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.color import parse_color
from broker.page.css import get_hue
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node
from broker.rules.heuristics import CONTROL_KINDS, CandidateFinding, StyledElements, get_role_or_tag
from broker.rules.thresholds import (
    BASIS_IBR,
    BASIS_PROPOSAL,
    Phrases,
    PositiveCount,
    StyleOnlyRule,
    UnitInterval,
    define_threshold,
)

_BAR_KINDS = frozenset({"nav", "navigation", "toolbar", "menubar"})
_PERIPHERAL_KINDS = frozenset({"header", "banner", "footer", "contentinfo", "aside", "complementary"})
_CONTENT_KINDS = frozenset({"main", "article", "section", "dialog", "figure", "blockquote"})
_MAX_BADGE_HEIGHT_EM = 3
_MAX_HEADER_HEIGHT_PX = 160
_MAX_ROW_HEIGHT_PX = 120


class Gestalt(StyleOnlyRule):
    """The rows of a list share one border, and are not boxed one by one.

    Dividers, rows that touch and grids of cards are allowed.
    """

    items: PositiveCount = define_threshold(3, "How many separately boxed rows make a fault.", BASIS_PROPOSAL)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        rows_by_list: dict[Node | None, list[Node]] = {}
        for node in elements.nodes:
            if get_role_or_tag(node) in ("li", "listitem") and len(elements.get_border_widths(node)) == 4:
                rows_by_list.setdefault(node.parent, []).append(node)
        for rows in rows_by_list.values():
            are_separated = all(below.box.top > above.box.bottom + 1 for above, below in pairwise(rows))
            if len(rows) >= self.items and are_separated and all(row.box.height <= _MAX_ROW_HEIGHT_PX for row in rows):
                message = "each row of the list has its own border"
                yield from (
                    CandidateFinding(row, message, "border-top-width", row.attributes.get("class")) for row in rows
                )


class SignalToNoise(StyleOnlyRule):
    """A status is shown by the colour of its text, not by a coloured badge."""

    alpha: UnitInterval = define_threshold(0.15, "A fill this opaque makes a badge.", BASIS_IBR)
    words: Phrases = define_threshold(
        ["success", "error", "warning", "pending", "active", "inactive", "failed", "completed", "approved", "rejected"],
        "The words that are a status.",
        BASIS_IBR,
    )

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        statuses = {word.casefold() for word in self.words}
        for run in elements.word_runs:
            if run.text.strip().casefold() not in statuses or elements.is_within(run.node, CONTROL_KINDS):
                continue
            badge = next(
                (node for node in run.node.iter_ancestors() if parse_color(node.style.background_color).a), None
            )
            if (
                badge
                and badge.box.height <= run.font.size * _MAX_BADGE_HEIGHT_EM
                and elements.get_text(badge) == run.text.strip()
            ):
                fill = parse_color(badge.style.background_color)
                if fill.a >= self.alpha and get_hue(fill) is not None:
                    message = f"the status {quote_page_text(run.text)} is on a coloured fill"
                    yield CandidateFinding(badge, message, "background-color", fill, runs=[run])


class ContentChrome(StyleOnlyRule):
    """Navigation, header, footer, sidebars and toolbars take at most `share` of the first screen.

    A header that is the page's hero is content, and so is the header or footer of an article.
    """

    share: UnitInterval = define_threshold(0.3, "The most of the viewport's area.", BASIS_IBR)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        layers, viewport = get_render_layers(elements.page), elements.page.viewport
        chrome_rects = {
            node: visible_rect
            for node in elements.nodes
            if _is_chrome(elements, node)
            and (visible_rect := clip_to_region(layers[node].box_clip, node.box).intersect_rect(viewport)).area
        }
        chrome_fraction = _compute_union_area(list(chrome_rects.values())) / viewport.area
        elements.measured["share"] = round(chrome_fraction, 3)
        if chrome_fraction > self.share:
            message = f"chrome takes {chrome_fraction:.0%} of the first screen, over {self.share:.0%}"
            yield from (
                CandidateFinding(node, message)
                for node in sorted(chrome_rects, key=lambda node: -chrome_rects[node].area)
            )


def _is_chrome(elements: StyledElements, node: Node) -> bool:
    if get_role_or_tag(node) in _BAR_KINDS:
        return True
    if get_role_or_tag(node) not in _PERIPHERAL_KINDS or elements.is_within(node, _CONTENT_KINDS):
        return False
    has_main_heading = get_role_or_tag(node) in ("header", "banner") and any(
        descendant.tag == "h1" for descendant in elements.page.get_subtree(node)
    )
    return not (has_main_heading and node.box.height > _MAX_HEADER_HEIGHT_PX)


def _compute_union_area(rects: list[Rect]) -> float:
    """Return the area of the union of `rects`."""
    area = 0.0
    for left, right in pairwise(sorted({x for rect in rects for x in (rect.left, rect.right)})):
        max_bottom = float("-inf")
        for top, bottom in sorted((rect.top, rect.bottom) for rect in rects if rect.left <= left < rect.right):
            area += (right - left) * max(0, bottom - max(top, max_bottom))
            max_bottom = max(max_bottom, bottom)
    return area
