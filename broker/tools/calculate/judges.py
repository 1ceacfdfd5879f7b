"""Calculate the error rate of a majority vote of judges with correlated errors."""

import math
from itertools import accumulate

from pydantic import Field

from broker.tools.calculate.base import CalculatorInputs, CalculatorResult, build_input_error, round_for_reply


class JudgesInputs(CalculatorInputs):
    judges: int = Field(ge=1, le=999, description="an odd number")
    error: float = Field(ge=0, le=1, description="each judge's error rate")
    correlation: float = Field(ge=0, le=1, description="of errors, between any two judges")


def calculate_judge_reliability(inputs: JudgesInputs) -> CalculatorResult:
    judge_count, correlation = inputs.judges, inputs.correlation
    if judge_count % 2 == 0:
        raise build_input_error(f"judges must be odd, because {judge_count} can tie.")
    limit = {"effective_limit": round_for_reply(1 / correlation, 3)} if correlation >= 1e-9 else {}
    return {
        "effective_judges": round_for_reply(judge_count / (1 + (judge_count - 1) * correlation), 3),
        **limit,
        "majority_error": _round_probability(_compute_majority_error(judge_count, inputs.error, correlation)),
        "if_independent": _round_probability(_compute_majority_error(judge_count, inputs.error, 0)),
        "assumes": "Judges share one error rate and one pairwise correlation (beta-binomial).",
    }


def _compute_majority_error(judge_count: int, error_rate: float, correlation: float) -> float:
    if correlation == 1 or error_rate in (0, 1):
        return error_rate

    # B(k+α, n−k+β)/B(α, β) as rising products, each factor divided by α+β. Unlike lgamma, this stays accurate as the
    # correlation nears 0, where it becomes the binomial.
    step = correlation / (1 - correlation)

    def compute_log_rising_products(base: float) -> list[float]:
        return [0.0, *accumulate(math.log(base + index * step) for index in range(judge_count))]

    log_incorrect, log_correct, log_total = (
        compute_log_rising_products(error_rate),
        compute_log_rising_products(1 - error_rate),
        compute_log_rising_products(1)[judge_count],
    )
    return math.fsum(
        math.exp(math.log(math.comb(judge_count, k)) + log_incorrect[k] + log_correct[judge_count - k] - log_total)
        for k in range(judge_count // 2 + 1, judge_count + 1)
    )


def _round_probability(probability: float) -> float:
    """Round to four decimals, or to two significant digits below 0.001, so that it never rounds to 0."""
    return round_for_reply(probability, 4) if probability >= 0.001 else float(f"{probability:.2g}")
