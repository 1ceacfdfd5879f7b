from broker.core.text import quote_page_text
from broker.page.css import get_first_font_family
from broker.page.facts.page import TextRun
from broker.page.facts.request import FactTask
from broker.rules.heuristics import (
    CODE_KINDS,
    CandidateFinding,
    StyledElements,
    count_run_characters,
    find_first_visible_run,
)
from broker.rules.thresholds import BASIS_PROPOSAL, PositiveCount, ThresholdRule, define_threshold

_SYSTEM_FONT_ALIASES = ("-apple-system", "blinkmacsystemfont", "ui-sans-serif")


class Typefaces(ThresholdRule):
    """Text is set in at most `max` typefaces.

    A typeface is the first family that the text asks for. Code and icon fonts do not count.
    """

    max: PositiveCount = define_threshold(2, "The most typefaces.", BASIS_PROPOSAL)

    def find_candidates(self, elements: StyledElements) -> FactTask[list[CandidateFinding]]:
        run_by_typeface = {}
        for typeface, runs in group_runs_by_typeface(elements).items():
            if visible_run := (yield from find_first_visible_run(elements.page, runs)):
                run_by_typeface[typeface] = visible_run
        elements.measured["typefaces"] = [quote_page_text(typeface) for typeface in run_by_typeface]
        message = f"{len(run_by_typeface)} typefaces, over {self.max}"
        return [
            CandidateFinding(
                run.node, f"{message}: {quote_page_text(typeface)} is extra", "font-family", typeface, runs=[run]
            )
            for typeface, run in list(run_by_typeface.items())[self.max :]
        ]


def group_runs_by_typeface(elements: StyledElements) -> dict[str, list[TextRun]]:
    """Group the text runs by typeface, most used typeface first."""
    runs_by_typeface: dict[str, list[TextRun]] = {}
    for run in elements.word_runs:
        if not elements.is_within(run.node, CODE_KINDS):
            runs_by_typeface.setdefault(get_primary_typeface(elements.get_style(run.node)["font-family"]), []).append(
                run
            )
    return dict(sorted(runs_by_typeface.items(), key=lambda item: -count_run_characters(item[1])))


def get_primary_typeface(font_stack: str) -> str:
    typeface = get_first_font_family(font_stack).lower()
    return "system-ui" if typeface in _SYSTEM_FONT_ALIASES else typeface
