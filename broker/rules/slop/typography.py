"""Rules that detect generic typography and spacing."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.visible_text import apply_text_transform
from broker.page.css import parse_px
from broker.page.facts.page import Node, TextRun
from broker.rules.heuristics import (
    BUTTON_KINDS,
    HEADING_KINDS,
    CandidateFinding,
    StyledElements,
    count_run_characters,
    get_role_or_tag,
)
from broker.rules.thresholds import (
    BASIS_IMPECCABLE,
    BASIS_PROPOSAL,
    NonNegativeNumber,
    Phrases,
    PositiveCount,
    StyleOnlyRule,
    UnitInterval,
    define_threshold,
)
from broker.rules.tokens.defaults import is_default_spacing
from broker.rules.typefaces import group_runs_by_typeface

_EVENLY_SPACED_KINDS = frozenset({"ul", "ol", "dl", "table", "list", "nav", "navigation", "form", "svg"})
_MAX_EYEBROW_GAP_PX = 64


class Eyebrow(StyleOnlyRule):
    """No line of small, spaced capitals sits above a main heading of `heading` px or more."""

    size: NonNegativeNumber = define_threshold(14, "The largest eyebrow, in px.", BASIS_IMPECCABLE)
    tracking: NonNegativeNumber = define_threshold(1.6, "Its least letter spacing, in px.", BASIS_IMPECCABLE)
    heading: NonNegativeNumber = define_threshold(48, "The smallest heading, in px.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        title_kinds = frozenset({"h1"})
        for previous_run, run in pairwise(elements.word_runs):
            if run.font.size < self.heading or not elements.is_within(run.node, title_kinds):
                continue
            is_small = (
                previous_run.font.size <= self.size
                and _get_letter_spacing(elements, previous_run) >= self.tracking - 0.01
            )
            is_adjacent = -run.font.size / 2 <= run.lines[0].top - previous_run.lines[-1].bottom <= _MAX_EYEBROW_GAP_PX
            in_menu = elements.is_within(previous_run.node, frozenset({"nav", "navigation"}))
            if is_small and is_adjacent and apply_text_transform(previous_run).isupper() and not in_menu:
                yield CandidateFinding(
                    previous_run.node,
                    f"the eyebrow {quote_page_text(previous_run.text)} sits above the headline",
                    runs=[previous_run],
                )


class StockFont(StyleOnlyRule):
    """The main typeface is none of `faces`."""

    faces: Phrases = define_threshold(
        ["Inter", "Roboto", "Geist", "Space Grotesk"], "The stock typefaces.", BASIS_IMPECCABLE
    )

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        suffixes = ("", " var", " variable", "variable", " sans")
        stock_typefaces = {typeface.lower() + suffix for typeface in self.faces for suffix in suffixes}
        for typeface, runs in list(group_runs_by_typeface(elements).items())[:1]:
            if typeface in stock_typefaces:
                yield CandidateFinding(
                    runs[0].node, f"the main typeface is {quote_page_text(typeface)}", "font-family", runs=runs
                )


class FlatType(StyleOnlyRule):
    """With `sizes` font sizes or more, the largest is at least `ratio` times the smallest."""

    sizes: PositiveCount = define_threshold(3, "The fewest sizes that make a scale.", BASIS_IMPECCABLE)
    ratio: NonNegativeNumber = define_threshold(2, "Largest over smallest.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        sizes = sorted({round(run.font.size, 1) for run in elements.word_runs})
        elements.measured["sizes"] = sizes
        if len(sizes) >= self.sizes and sizes[-1] < sizes[0] * self.ratio:
            runs = [run for run in elements.word_runs if round(run.font.size, 1) == sizes[-1]]
            message = f"font sizes span only {sizes[0]:g} to {sizes[-1]:g} px, under {self.ratio:g} times"
            yield CandidateFinding(runs[0].node, message, "font-size", runs=runs)


class CrushedType(StyleOnlyRule):
    """No text of over `characters` characters is tightened by `tightening` em or more."""

    tightening: NonNegativeNumber = define_threshold(0.05, "Negative letter spacing, in em.", BASIS_IMPECCABLE)
    characters: PositiveCount = define_threshold(20, "Shorter text may be tight.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for runs in elements.runs_by_block.values():
            tight_runs = [
                run for run in runs if _get_letter_spacing(elements, run) / run.font.size <= 1e-4 - self.tightening
            ]
            if count_run_characters(tight_runs) > self.characters:
                em = round(_get_letter_spacing(elements, tight_runs[0]) / tight_runs[0].font.size, 3)
                yield CandidateFinding(
                    tight_runs[0].node, f"letter spacing is {em:g} em", "letter-spacing", em, runs=tight_runs
                )


class SameSpacing(StyleOnlyRule):
    """Spacing has a rhythm: no one gap makes up over `share` of them, with `distinct` values or fewer in all.

    Gaps are measured between stacked blocks. Lists, tables, forms and running prose are meant to be even. The gaps
    around a heading count only if it was set no further from what precedes it than anything else there is.
    """

    gaps: PositiveCount = define_threshold(10, "The fewest gaps to judge by.", BASIS_IMPECCABLE)
    share: UnitInterval = define_threshold(0.6, "The most that one value may make up.", BASIS_IMPECCABLE)
    distinct: PositiveCount = define_threshold(3, "More values than this are a rhythm.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        all_gaps = list(_iter_block_gaps(elements))
        evenly_spaced_headings = _find_evenly_spaced_headings(elements, all_gaps)
        gaps = [
            gap
            for gap in all_gaps
            if gap.px > 0
            and not _is_continuous_content(gap.above, gap.below)
            and evenly_spaced_headings.issuperset(gap.headings)
        ]
        counts = Counter(gap.px for gap in gaps)
        if len(gaps) >= self.gaps and len(counts) <= self.distinct:
            ((dominant_px, dominant_count),) = counts.most_common(1)
            if dominant_count / len(gaps) > self.share:
                message = f"{dominant_count} of {len(gaps)} gaps are {dominant_px} px"
                yield from (CandidateFinding(gap.below, message) for gap in gaps if gap.px == dominant_px)


class AllCentred(StyleOnlyRule):
    """Of `paragraphs` paragraphs or more, at most `share` are centred."""

    paragraphs: PositiveCount = define_threshold(5, "The fewest paragraphs to judge by.", BASIS_PROPOSAL)
    share: UnitInterval = define_threshold(0.6, "The most that may be centred.", BASIS_PROPOSAL)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        blocks = [
            node
            for node in elements.runs_by_block
            if node.tag == "p" and not elements.is_within(node, HEADING_KINDS | BUTTON_KINDS)
        ]
        centered_blocks = [node for node in blocks if elements.get_style(node)["text-align"].endswith("center")]
        if len(blocks) >= self.paragraphs and len(centered_blocks) / len(blocks) > self.share:
            message = f"{len(centered_blocks)} of {len(blocks)} paragraphs are centred"
            yield from (CandidateFinding(node, message, "text-align") for node in centered_blocks)


def _get_letter_spacing(elements: StyledElements, run: TextRun) -> float:
    return parse_px(elements.get_style(run.node)["letter-spacing"])


class _BlockGap(NamedTuple):
    px: int
    above: Node
    below: Node
    next_heading: Node | None
    """`below` if it is a heading, or else the heading that it starts with."""

    @property
    def headings(self) -> list[Node]:
        return [node for node in (self.above, self.next_heading) if node and get_role_or_tag(node) in HEADING_KINDS]


def _iter_block_gaps(elements: StyledElements) -> Iterator[_BlockGap]:
    for parent in elements.nodes:
        if len(parent.children) > 1 and not elements.is_within(parent, _EVENLY_SPACED_KINDS):
            blocks = [child for child in elements.get_children(parent) if not child.style.display.startswith("inline")]
            for above, below in pairwise(blocks):
                if (px := round(below.box.top - above.box.bottom)) >= 0:
                    yield _BlockGap(px, above, below, _find_leading_heading(elements, below))


def _find_leading_heading(elements: StyledElements, block: Node) -> Node | None:
    node: Node | None = block
    while node and get_role_or_tag(node) not in HEADING_KINDS:
        node = next((child for child in node.children if child in elements.node_set), None)
    return node


def _find_evenly_spaced_headings(elements: StyledElements, gaps: list[_BlockGap]) -> set[Node]:
    """Return the headings whose gap above is no larger than their siblings' gaps and is not the browser default."""
    min_gap_by_parent: dict[Node | None, int] = {}
    for gap in gaps:
        min_gap_by_parent[gap.below.parent] = min(gap.px, min_gap_by_parent.get(gap.below.parent, gap.px))
    return {
        heading
        for gap in gaps
        if (heading := gap.next_heading)
        and gap.px <= min_gap_by_parent.get(heading.parent, 0) + 1
        and not is_default_spacing(heading, gap.px, parse_px(elements.get_style(heading)["font-size"]), tolerance=0.51)
    }


def _is_continuous_content(a: Node, b: Node) -> bool:
    if "p" in (a.tag, b.tag) and HEADING_KINDS.isdisjoint((a.tag, b.tag)):
        return True
    is_repeatable = a.tag == "article" or "class" in a.attributes
    return is_repeatable and (a.tag, a.attributes.get("class")) == (b.tag, b.attributes.get("class"))
