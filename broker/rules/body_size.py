from collections import Counter
from collections.abc import Iterator

from broker.page.facts.page import Node
from broker.rules.heuristics import BUTTON_KINDS, HEADING_KINDS, CandidateFinding, StyledElements, count_run_characters
from broker.rules.thresholds import BASIS_PROPOSAL, NonNegativeNumber, PositiveCount, StyleOnlyRule, define_threshold

_NON_BODY_KINDS = (
    HEADING_KINDS
    | BUTTON_KINDS
    | {"nav", "navigation", "footer", "contentinfo", "doc-footnote", "tooltip"}
    | {"small", "sub", "sup", "rt", "figcaption", "caption", "label", "legend", "th", "svg"}
)
_LINK_KINDS = frozenset({"a", "link"})


class BodySize(StyleOnlyRule):
    """Body text is at least `min` px.

    Body text is the size that most of the prose has, and every passage of `passage` characters or more.
    Headings, controls, lone links, navigation, footers, captions, code and `<small>` are not body text.
    """

    min: NonNegativeNumber = define_threshold(16, "The smallest size, in px.", "the browsers' default size")
    passage: PositiveCount = define_threshold(
        120, "A block with this many characters is body text at any size.", BASIS_PROPOSAL
    )

    def iter_candidates(self, elements: StyledElements) -> Iterator[CandidateFinding]:
        prose_blocks = [
            [run for run in runs if not elements.is_within(run.node, _NON_BODY_KINDS)]
            for block, runs in elements.runs_by_block.items()
            if not all(elements.is_within(run.node, _LINK_KINDS) for run in runs)
            and not any(map(_is_footer, block.iter_ancestors()))
        ]
        length_by_size: Counter[float] = Counter()
        for run in (run for runs in prose_blocks for run in runs):
            length_by_size[run.font.size] += count_run_characters([run])
        if not length_by_size:
            return
        elements.measured["size"] = dominant_size = max(length_by_size, key=lambda size: (length_by_size[size], size))
        for runs in prose_blocks:
            small_runs = [run for run in runs if run.font.size < self.min - 0.01]
            body_runs = (
                small_runs
                if count_run_characters(small_runs) >= self.passage
                else [run for run in small_runs if run.font.size == dominant_size]
            )
            if body_runs:
                size = body_runs[0].font.size
                measured = {"px": size, "short_by": round(self.min - size, 2)}
                message = f"body text is {size:g} px, under {self.min:g}"
                yield CandidateFinding(body_runs[0].node, message, "font-size", size, measured, body_runs)


def _is_footer(node: Node) -> bool:
    """Return whether the id or a class of `node` is "footer", as on pages without semantic markup."""
    return node.attributes.get("id") == "footer" or "footer" in node.attributes.get("class", "").split()
