"""Calculate the contrast ratio of two colors and the nearest passing foreground."""

import math

from pydantic import Field

from broker.page import color
from broker.tools.calculate.base import CalculatorInputs, CalculatorResult, build_input_error, round_for_reply


class ContrastInputs(CalculatorInputs):
    foreground: str = Field(max_length=200, description="any CSS colour")
    background: str = Field(max_length=200, description="any opaque CSS colour")
    ratio: float = Field(4.5, ge=1, le=21, description="to reach: 4.5 for AA text, 3 for large text, 7 for AAA")


def calculate_contrast(inputs: ContrastInputs) -> CalculatorResult:
    foreground, background = (
        _parse_color_input("foreground", inputs.foreground),
        _parse_color_input("background", inputs.background),
    )
    if background.a < 1:
        raise build_input_error(
            "background is translucent, so the ratio depends on what is behind it. Pass an opaque colour."
        )
    ratio = color.compute_contrast_ratio(foreground, background)
    result: CalculatorResult = {
        "ratio": _floor_ratio(ratio),
        "needs": round_for_reply(inputs.ratio),
        "passes": ratio >= inputs.ratio,
    }
    assumptions = "WCAG 2 ratio in sRGB on a flat background, rounded down."
    if ratio < inputs.ratio:
        nearest = color.find_nearest_passing_color(foreground, [background], inputs.ratio)
        result["nearest"] = nearest and color.to_hex(nearest)
        if nearest:
            result["nearest_ratio"] = _floor_ratio(color.compute_contrast_ratio(nearest, background))
            assumptions += " The nearest foreground keeps the hue."
        else:
            assumptions += " No foreground passes on this background."
    return result | {"assumes": assumptions}


def _parse_color_input(field: str, css: str) -> color.Rgba:
    try:
        return color.parse_color(css)
    except ValueError as error:
        raise build_input_error(f"{field}: {error}.") from error


def _floor_ratio(ratio: float) -> float:
    """Round `ratio` down to two decimals, so that a failing 4.499 is not shown as 4.5."""
    return round_for_reply(math.floor(ratio * 100) / 100)
