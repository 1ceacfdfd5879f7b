"""Calculate whether a row of items fits and how many columns fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pydantic import Field

from broker.tools.calculate.base import (
    MAX_INPUT_VALUE,
    CalculatorInputs,
    CalculatorResult,
    Quantity,
    Size,
    round_for_reply,
    to_fraction,
)

_MAX_TERM_COUNT = 15


@dataclass(frozen=True)
class RowFit:
    """The width calculation for a row. `str()` gives "24 + 132 + 12 + 136 + 24 = 328, 8 px short"."""

    fits: bool
    needed: float
    spare: float  # negative if the row overflows
    terms: str

    def __str__(self) -> str:
        return f"{self.terms} = {self.needed}, {abs(self.spare)} px {'spare' if self.fits else 'short'}"


def compute_row_fit(width: float, widths: Sequence[float], gap: float = 0, margin: float = 0) -> RowFit:
    """Compute whether the row fits, that is, whether `width` ≥ 2·`margin` + Σ `widths` + gaps."""
    total_item_width, gap_count = sum(map(to_fraction, widths), Fraction()), max(0, len(widths) - 1)
    required_width = 2 * to_fraction(margin) + total_item_width + gap_count * to_fraction(gap)
    inner_terms = [str(round_for_reply(term)) for item in widths for term in (gap, item)][1:]
    if len(inner_terms) > _MAX_TERM_COUNT:
        inner_terms = [
            f"{round_for_reply(total_item_width)} ({len(widths)} items)",
            f"{gap_count} × {round_for_reply(gap)}",
        ]
    terms = [term for term in (str(round_for_reply(margin)), *inner_terms, str(round_for_reply(margin))) if term != "0"]
    return RowFit(
        required_width <= to_fraction(width),
        round_for_reply(required_width),
        round_for_reply(to_fraction(width) - required_width),
        " + ".join(terms) or "0",
    )


class SpacingInputs(CalculatorInputs):
    width: Size = Field(description="the room available, px")
    gap: Quantity = Field(0, description="between neighbours, px")
    margin: Quantity = Field(0, description="on each side, px")


class RowInputs(SpacingInputs):
    widths: list[Quantity] = Field(min_length=1, max_length=1000, description="of each item, px")


def calculate_row(inputs: RowInputs) -> CalculatorResult:
    fit = compute_row_fit(inputs.width, inputs.widths, inputs.gap, inputs.margin)
    return {
        "fits": fit.fits,
        "needed": fit.needed,
        "spare": fit.spare,
        "sum": str(fit),
        "assumes": "Widths include padding and borders; nothing shrinks or wraps.",
    }


class ColumnsInputs(SpacingInputs):
    min_width: Size = Field(description="the least width of a column, px")
    max_columns: int | None = Field(None, ge=1, le=MAX_INPUT_VALUE, description="the most columns wanted")


def calculate_columns(inputs: ColumnsInputs) -> CalculatorResult:
    gap, min_width = to_fraction(inputs.gap), to_fraction(inputs.min_width)
    available_width = to_fraction(inputs.width) - 2 * to_fraction(inputs.margin)
    column_count = max(0, (available_width + gap) // (min_width + gap))
    column_count = min(column_count, inputs.max_columns or column_count)
    detail = (
        {"column_width": round_for_reply((available_width + gap) / column_count - gap)}
        if column_count
        else {"short": round_for_reply(min_width - available_width)}
    )
    return {"columns": column_count, **detail, "assumes": "Equal columns; 0 means that not even one fits."}
