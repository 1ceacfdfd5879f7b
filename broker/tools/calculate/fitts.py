"""Calculate Fitts' index of difficulty (Shannon formulation)."""

import math

from pydantic import Field

from broker.tools.calculate.base import (
    MAX_INPUT_VALUE,
    CalculatorInputs,
    CalculatorResult,
    Quantity,
    Size,
    build_input_error,
    round_for_reply,
)


class FittsInputs(CalculatorInputs):
    distance: Quantity = Field(description="to the target's centre, px")
    width: Size = Field(description="of the target along the movement, px")
    a: float | None = Field(None, ge=-MAX_INPUT_VALUE, le=MAX_INPUT_VALUE, description="fitted intercept, ms")
    b: Quantity | None = Field(None, description="fitted slope, ms per bit")


def calculate_fitts_index(inputs: FittsInputs) -> CalculatorResult:
    bits = math.log2(inputs.distance / inputs.width + 1)
    if inputs.a is None and inputs.b is None:
        return {
            "bits": round_for_reply(bits, 3),
            "assumes": "One straight movement. Bits compare targets; they are not a time.",
        }
    if inputs.a is None or inputs.b is None:
        raise build_input_error("predicted_ms requires both a and b. Pass both or neither.")
    predicted = inputs.a + inputs.b * bits
    if predicted < 0:
        raise build_input_error(
            "a and b predict a negative time, so distance and width are outside their fitted range."
        )
    return {
        "bits": round_for_reply(bits, 3),
        "predicted_ms": round_for_reply(predicted, 1),
        "assumes": "One straight movement; a and b were fitted to these people and this device.",
    }
