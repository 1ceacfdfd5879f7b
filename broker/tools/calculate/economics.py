"""Calculate whether the time saved by automated checks exceeds their setup cost."""

from pydantic import Field

from broker.tools.calculate.base import (
    MAX_INPUT_VALUE,
    CalculatorInputs,
    CalculatorResult,
    Quantity,
    build_input_error,
    round_for_reply,
    to_fraction,
)

_MAX_JSON_INTEGER = 2**53


class EconomicsInputs(CalculatorInputs):
    changes: int = Field(ge=0, le=MAX_INPUT_VALUE, description="N, the changes to review")
    review_before: Quantity = Field(description="r₀, minutes a change without checks")
    review_after: Quantity = Field(description="r₁, minutes a change with checks")
    setup: Quantity = Field(description="S, minutes, once")
    upkeep: Quantity = Field(0, description="u, minutes a change")
    hourly_rate: Quantity = Field(60, description="h, money an hour")
    run_cost: Quantity = Field(0, description="c, money a change")


def calculate_economics(inputs: EconomicsInputs) -> CalculatorResult:
    before, after = to_fraction(inputs.review_before), to_fraction(inputs.review_after) + to_fraction(inputs.upkeep)
    setup, rate_per_minute, run_cost = (
        to_fraction(inputs.setup),
        to_fraction(inputs.hourly_rate) / 60,
        to_fraction(inputs.run_cost),
    )
    minutes_before, minutes_after = inputs.changes * before, setup + inputs.changes * after
    benefit = (before - after) * rate_per_minute - run_cost
    break_even = setup * rate_per_minute // benefit + 1 if benefit > 0 else None
    if break_even and break_even > _MAX_JSON_INTEGER:
        raise build_input_error("The saving per change is too small: break_even would exceed 2**53.")
    return {
        "minutes_before": round_for_reply(minutes_before),
        "minutes_after": round_for_reply(minutes_after),
        "value": round_for_reply((minutes_before - minutes_after) * rate_per_minute - inputs.changes * run_cost, 2),
        "break_even": break_even,
        "assumes": f"Every change costs the same, at {round_for_reply(inputs.hourly_rate)} an hour; "
        "faults caught or missed "
        "are not priced. break_even is the first change in profit, null if never.",
    }
