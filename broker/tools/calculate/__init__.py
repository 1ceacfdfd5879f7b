"""The `calculate` tool: exact design calculations that need no page."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from broker.errors import BrokerError, suggest_close_match
from broker.tools.calculate import contrast, economics, fitts, judges, layout, lines
from broker.tools.calculate.base import CalculatorInputs, CalculatorResult
from broker.tools.calculate.layout import compute_row_fit

__all__ = ["CALCULATORS", "Calculator", "calculate", "compute_row_fit"]


class Calculator(NamedTuple):
    model: type[CalculatorInputs]
    function: Callable[[Any], CalculatorResult]
    summary: str


CALCULATORS: dict[str, Calculator] = {
    "row": Calculator(layout.RowInputs, layout.calculate_row, "whether items fit side by side"),
    "columns": Calculator(layout.ColumnsInputs, layout.calculate_columns, "how many columns fit"),
    "contrast": Calculator(
        contrast.ContrastInputs, contrast.calculate_contrast, "the WCAG ratio and the nearest passing colour"
    ),
    "lines": Calculator(lines.LinesInputs, lines.calculate_line_breaks, "the least ragged line breaks"),
    "fitts": Calculator(fitts.FittsInputs, fitts.calculate_fitts_index, "how hard a target is to hit"),
    "judges": Calculator(
        judges.JudgesInputs, judges.calculate_judge_reliability, "how often a majority of correlated judges is wrong"
    ),
    "economics": Calculator(
        economics.EconomicsInputs, economics.calculate_economics, "when automated checks repay their setup"
    ),
}


def run_calculator(kind: str, inputs: Mapping[str, object]) -> CalculatorResult:
    """Run calculator `kind`. Raise `ValidationError` for malformed `inputs`, `BrokerError` for impossible ones."""
    if kind not in CALCULATORS:
        hint = suggest_close_match(kind, CALCULATORS) or f" The kinds are {', '.join(CALCULATORS)}."
        raise BrokerError("unknown_kind", f"No calculator {kind[:40]!r}.{hint}")
    model, function, _ = CALCULATORS[kind]
    return function(model.model_validate(dict(inputs)))
