"""Calculate minimum-raggedness line breaks: minimize Σ(width − line)², excluding the last line."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from math import lcm

from pydantic import Field

from broker.tools.calculate.base import (
    CalculatorInputs,
    CalculatorResult,
    Quantity,
    Size,
    build_input_error,
    round_for_reply,
    to_fraction,
)

MAX_WORD_COUNT = 500


class LinesInputs(CalculatorInputs):
    text: str = Field(max_length=10_000, description="broken at spaces")
    width: Size = Field(description="of a line: in characters, or in the unit of `widths`")
    widths: list[Quantity] | None = Field(
        None, max_length=MAX_WORD_COUNT, description="the measured width of each word"
    )
    space: Quantity | None = Field(None, description="the width of a space; needed with `widths`")


def calculate_line_breaks(inputs: LinesInputs) -> CalculatorResult:
    words = _split_words(inputs.text)
    widths = _get_word_widths(inputs, words)
    # Scale all widths to integers to keep the search exact and fast.
    measures = [
        to_fraction(measure) for measure in (inputs.width, 1 if inputs.space is None else inputs.space, *widths)
    ]
    unit = lcm(*(measure.denominator for measure in measures))
    width, space, *sizes = (int(measure * unit) for measure in measures)
    paragraph = _Paragraph(sizes, space, width)
    optimal_breaks = paragraph.find_optimal_breaks()
    width_assumption = "Each character is 1 wide" if inputs.widths is None else "Widths as given"
    return {
        "lines": [" ".join(words[start:end]) for start, end in pairwise(optimal_breaks)],
        "cost": round_for_reply(Fraction(paragraph.get_total_cost(optimal_breaks), unit**2)),
        "greedy_cost": round_for_reply(Fraction(paragraph.get_total_cost(paragraph.find_greedy_breaks()), unit**2)),
        "assumes": f"{width_assumption}; no hyphens; cost is the sum of squared slack, last line free.",
    }


def _split_words(text: str) -> list[str]:
    words = re.findall(r"[\S\u00a0\u2007\u202f]+", text)  # do not split at no-break spaces
    if not 1 <= len(words) <= MAX_WORD_COUNT:
        raise build_input_error(f"text must have 1 to {MAX_WORD_COUNT} words, and has {len(words)}.")
    return words


def _get_word_widths(inputs: LinesInputs, words: list[str]) -> Sequence[float]:
    if inputs.widths is not None and inputs.space is None:
        raise build_input_error("space is required with widths: the width of a space in the same unit.")
    widths: Sequence[float] = [len(word) for word in words] if inputs.widths is None else inputs.widths
    if len(widths) != len(words):
        raise build_input_error(f"text has {len(words)} words, but widths has {len(widths)} numbers.")
    for word, width in zip(words, widths, strict=True):
        if width > inputs.width:
            raise build_input_error(
                f"The word {word[:40]!r} is {round_for_reply(width)} wide, "
                f"which exceeds width {round_for_reply(inputs.width)}."
            )
    return widths


class _Paragraph:
    """Line-breaking solver. A `breaks` list has the index of each line's first word, then the word count."""

    def __init__(self, sizes: list[int], space: int, width: int) -> None:
        self.word_count = len(sizes)
        self.offsets = [0, *accumulate(size + space for size in sizes)]
        self.available_width = width + space

    def get_slack(self, start: int, end: int) -> int:
        return self.available_width - (self.offsets[end] - self.offsets[start])

    def get_line_cost(self, start: int, end: int) -> int:
        return 0 if end == self.word_count else self.get_slack(start, end) ** 2

    def get_total_cost(self, breaks: list[int]) -> int:
        return sum(self.get_line_cost(start, end) for start, end in pairwise(breaks))

    def find_line_ends(self, start: int) -> list[int]:
        """Return the valid end indexes for a line that begins at word `start`, longest line first."""
        return [end for end in range(self.word_count, start, -1) if self.get_slack(start, end) >= 0]

    def find_greedy_breaks(self) -> list[int]:
        breaks = [0]
        while breaks[-1] < self.word_count:
            breaks.append(self.find_line_ends(breaks[-1])[0])
        return breaks

    def find_optimal_breaks(self) -> list[int]:
        costs, breaks = {self.word_count: 0}, {self.word_count: [self.word_count]}
        for start in reversed(range(self.word_count)):
            totals = {end: self.get_line_cost(start, end) + costs[end] for end in self.find_line_ends(start)}
            end = min(totals, key=totals.__getitem__)
            costs[start], breaks[start] = totals[end], [start, *breaks[end]]
        return breaks[0]
