"""Rules that detect generic copy and placeholder content."""

import re
from collections.abc import Iterator

from broker.page.facts.design import BrokenImages
from broker.page.facts.page import Node, TextRun
from broker.page.facts.request import FactTask
from broker.rules.banned_words import find_phrase_candidates
from broker.rules.heuristics import (
    BUTTON_KINDS,
    CODE_KINDS,
    HEADING_KINDS,
    CandidateFinding,
    StyledElements,
    count_run_characters,
    get_role_or_tag,
)
from broker.rules.thresholds import (
    BASIS_IMPECCABLE,
    BASIS_PROPOSAL,
    Phrases,
    PositiveCount,
    StyleOnlyRule,
    ThresholdRule,
    define_threshold,
)

_EMOJI_PREFIX_KINDS = HEADING_KINDS | BUTTON_KINDS | {"li", "listitem"}
# Matches characters with default emoji presentation, or any character followed by variation selector 16. Plain check
# marks, stars and arrows are text.
_EMOJI = re.compile("[\U0001f300-\U0001faff⌚⌛⏰⏳☔☕⚡⚽⛔✅✨❌❓❗⭐⭕]|.\ufe0f")
_DASH_IN_PROSE = re.compile(r"\w[^\w—]{0,3}—(?=[^\w—]{0,3}\w)")
_SCRIPT_ATTRIBUTES = ("aria-expanded", "aria-controls", "aria-haspopup", "onclick")


class EmojiIcons(StyleOnlyRule):
    """Fewer than `items` headings, buttons and list items start with an emoji."""

    items: PositiveCount = define_threshold(3, "How many make a fault.", BASIS_PROPOSAL)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        first_run_by_node: dict[Node, TextRun] = {}
        for run in elements.runs:
            if elements.is_within(run.node, _EMOJI_PREFIX_KINDS):
                first_run_by_node.setdefault(
                    next(node for node in run.node.iter_ancestors() if get_role_or_tag(node) in _EMOJI_PREFIX_KINDS),
                    run,
                )
        # An emoji without text after it is content, as in a row of reactions.
        emoji_runs = {
            item: first_run
            for item, first_run in first_run_by_node.items()
            if _EMOJI.match(first_run.text.strip()) and any(map(str.isalpha, elements.get_text(item)))
        }
        if len(emoji_runs) >= self.items:
            yield from (
                CandidateFinding(node, f"{len(emoji_runs)} items start with an emoji", runs=[run])
                for node, run in emoji_runs.items()
            )


class DeadLink(StyleOnlyRule):
    """No link has an `href` that is empty, `#` or `javascript:`.

    A link marked as a button, a tab, a toggle or the current page is allowed, and so is "back to top".
    """

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        for node in elements.nodes:
            if node.tag != "a" or get_role_or_tag(node) not in ("a", "link") or "href" not in node.attributes:
                continue
            href = node.attributes["href"].strip().lower()
            if href not in ("", "#") and not href.startswith("javascript:"):
                continue
            is_scripted = any(
                name in _SCRIPT_ATTRIBUTES or name.endswith(("toggle", "dismiss")) for name in node.attributes
            )
            is_inactive = "aria-current" in node.attributes or node.attributes.get("aria-disabled") == "true"
            label = f"{elements.get_text(node)} {node.attributes.get('aria-label', '')}"
            if not (is_scripted or is_inactive or (href == "#" and re.search(r"\btop\W*$", label, re.IGNORECASE))):
                yield CandidateFinding(node, "a link leads nowhere")


class Buzzwords(ThresholdRule):
    """The copy has none of the stock marketing words."""

    words: Phrases = define_threshold(
        [
            *("supercharge", "supercharged", "empower", "empowers", "empowering", "world-class", "best-in-class"),
            *("cutting-edge", "next-generation", "game-changing", "industry-leading", "enterprise-grade"),
            *("revolutionize", "revolutionise", "unleash", "streamline your", "elevate your", "seamless experience"),
        ],
        "The words and phrases.",
        BASIS_IMPECCABLE,
    )

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        return find_phrase_candidates(elements, self.words, "is a buzzword")


class EmDashes(StyleOnlyRule):
    """The prose has fewer than `dashes` em dashes, or fewer than one in `per` characters.

    A dash that stands for an empty cell, or in a link's title, is not prose.
    """

    dashes: PositiveCount = define_threshold(8, "The fewest dashes that make a fault.", BASIS_IMPECCABLE)
    per: PositiveCount = define_threshold(500, "One dash in this many characters is too dense.", BASIS_IMPECCABLE)

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        prose = {
            node: "".join(
                run.text for run in runs if not elements.is_within(run.node, CODE_KINDS | HEADING_KINDS | {"a"})
            )
            for node, runs in elements.runs_by_block.items()
        }
        counts = {node: len(_DASH_IN_PROSE.findall(text)) for node, text in prose.items() if "—" in text}
        dash_count, character_count = (
            sum(counts.values()),
            sum(map(count_run_characters, elements.runs_by_block.values())),
        )
        elements.measured |= {"dashes": dash_count, "characters": character_count}
        if dash_count >= self.dashes and dash_count * self.per >= character_count:
            message = f"{dash_count} em dashes in {character_count} characters"
            yield from (CandidateFinding(node, message) for node, count in counts.items() if count)


class Placeholder(ThresholdRule):
    """There is no filler text and no broken image.

    An example in a field's placeholder or in code is allowed.
    """

    words: Phrases = define_threshold(
        ["lorem ipsum", "John Doe", "Jane Doe", "Acme"], "The filler phrases.", BASIS_PROPOSAL
    )

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        filler_candidates = yield from find_phrase_candidates(elements, self.words, "is filler")
        broken_images = [elements.page.nodes[index] for index in (yield from BrokenImages())]
        return [
            *(
                candidate
                for candidate in filler_candidates
                if candidate.runs[0].kind != "::placeholder" and not elements.is_within(candidate.node, CODE_KINDS)
            ),
            *(CandidateFinding(node, "an image is broken") for node in broken_images if node in elements.node_set),
        ]
