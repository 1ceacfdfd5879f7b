from collections.abc import Iterable
from dataclasses import replace

from pydantic import Field

from broker.core.text import quote_page_text
from broker.page.analysis.visible_text import find_visible_phrase
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import RowScope, RuleResult
from broker.rules.heuristics import CandidateFinding, HeuristicRule, StyledElements
from broker.rules.thresholds import Phrases
from broker.rules.unread_text import get_unread_text_error


class BannedWords(HeuristicRule):
    """A person reads none of the `words` on the settled page.

    Case and spacing do not matter, and a word is not found inside a longer one.
    """

    words: Phrases = Field(description="Words or phrases.")

    @property
    def row_scope(self) -> RowScope:
        return RowScope.ALL

    def check_page(self) -> FactTask[RuleResult]:
        result = yield from super().check_page()
        area = yield from self.resolve_area((yield from Snapshot()))
        return replace(result, indeterminate=result.indeterminate or get_unread_text_error(area, self.words))

    def describe_requirement(self) -> str:
        return f"none of these is seen{self.scope_suffix}: {', '.join(self.words)}"

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        return find_phrase_candidates(elements, self.words, "is banned")


def find_phrase_candidates(
    elements: StyledElements, phrases: Iterable[str], message_suffix: str
) -> FactTask[list[CandidateFinding]]:
    candidates = []
    for phrase in phrases:
        for root in elements.area.roots:
            for runs in (yield from find_visible_phrase(elements.page, root, phrase)):
                if runs[0].node in elements.area:
                    candidates.append(
                        CandidateFinding(
                            runs[0].node, f"{quote_page_text(phrase)} {message_suffix}", group_key=phrase, runs=runs
                        )
                    )
    return candidates
