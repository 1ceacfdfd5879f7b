"""Shared calculator utilities: bounded input types and exact decimal arithmetic."""

from fractions import Fraction
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from broker.errors import BrokerError

CalculatorResult = dict[str, object]

MAX_INPUT_VALUE = 1_000_000
Quantity = Annotated[float, Field(ge=0, le=MAX_INPUT_VALUE)]
Size = Annotated[float, Field(ge=0.001, le=MAX_INPUT_VALUE)]


class CalculatorInputs(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True, defer_build=True)


def build_input_error(message: str) -> BrokerError:
    return BrokerError("impossible_input", message)


def to_fraction(number: float) -> Fraction:
    """Convert `number` via its decimal representation, so that 0.1 + 0.2 equals 0.3."""
    return Fraction(str(number))


def round_for_reply(number: float | Fraction, decimal_places: int = 6) -> float:
    """Round `number` to `decimal_places`. Return whole numbers as int, so that they serialize without ".0"."""
    rounded = round(float(number), decimal_places)
    return int(rounded) if rounded.is_integer() and abs(rounded) < 2**53 else rounded
