import itertools
import math

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from broker.errors import BrokerError
from broker.tools.calculate import CALCULATORS, compute_row_fit, run_calculator

VALID_INPUTS = {
    "row": {"width": 320, "widths": [132, 136], "gap": 12, "margin": 24},
    "columns": {"width": 1280, "min_width": 280, "gap": 16, "margin": 24},
    "contrast": {"foreground": "#999", "background": "white"},
    "lines": {"text": "Pay for it once download today", "width": 10},
    "fitts": {"distance": 300, "width": 24},
    "judges": {"judges": 5, "error": 0.2, "correlation": 0.3},
    "economics": {"changes": 20, "review_before": 10, "review_after": 2, "upkeep": 0.5, "setup": 45},
}


def calculate_with_overrides(kind, **changes):
    return run_calculator(kind, VALID_INPUTS[kind] | changes)


@pytest.mark.parametrize(
    ("kind", "changes", "expected"),
    [
        ("row", {}, {"fits": False, "spare": -8, "sum": "24 + 132 + 12 + 136 + 24 = 328, 8 px short"}),
        ("row", {"width": 328}, {"fits": True, "spare": 0}),
        ("row", {"width": 0.3, "widths": [0.1, 0.2], "gap": 0, "margin": 0}, {"sum": "0.1 + 0.2 = 0.3, 0 px spare"}),
        ("columns", {}, {"columns": 4, "column_width": 296}),
        ("columns", {"max_columns": 2}, {"columns": 2, "column_width": 608}),
        ("columns", {"width": 328}, {"columns": 1}),
        ("columns", {"width": 320}, {"columns": 0, "short": 8}),
        ("columns", {"width": 10}, {"columns": 0}),
        ("contrast", {}, {"ratio": 2.84, "passes": False, "nearest": "#767676", "nearest_ratio": 4.54}),
        ("contrast", {"foreground": "black"}, {"ratio": 21, "passes": True}),
        ("contrast", {"foreground": "#777"}, {"ratio": 4.47, "passes": False}),
        ("contrast", {"background": "#777", "ratio": 7}, {"nearest": None}),
        ("lines", {}, {"lines": ["Pay for", "it once", "download", "today"], "cost": 22, "greedy_cost": 40}),
        ("lines", {"text": "Pay now\u00a0A$29"}, {"lines": ["Pay", "now\u00a0A$29"]}),
        ("lines", {"text": "a b c", "widths": [4.5, 5, 9], "space": 0.5}, {"lines": ["a b", "c"], "cost": 0}),
        ("fitts", {}, {"bits": 3.755}),
        ("fitts", {"width": 44}, {"bits": 2.967}),
        ("fitts", {"width": 100, "a": 50, "b": 150}, {"bits": 2, "predicted_ms": 350}),
        ("judges", {}, {"effective_judges": 2.273, "majority_error": 0.1503, "if_independent": 0.0579}),
        ("judges", {"judges": 25}, {"majority_error": 0.1281, "effective_limit": 3.333}),
        ("judges", {"correlation": 0}, {"effective_judges": 5, "majority_error": 0.0579}),
        ("judges", {"correlation": 1e-15}, {"majority_error": 0.0579}),
        ("judges", {"correlation": 1}, {"effective_judges": 1, "majority_error": 0.2}),
        ("judges", {"judges": 999, "error": 0.5}, {"majority_error": 0.5}),
        ("economics", {}, {"minutes_before": 200, "minutes_after": 95, "value": 105, "break_even": 7}),
        ("economics", {"hourly_rate": 120, "run_cost": 5}, {"value": 110, "break_even": 10}),
        ("economics", {"run_cost": 7.5}, {"value": -45, "break_even": None}),
    ],
)
def test_results_match_worked_examples(kind, changes, expected):
    result = calculate_with_overrides(kind, **changes)
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize("kind", CALCULATORS)
def test_results_are_small_and_state_their_assumptions(kind):
    assert calculate_with_overrides(kind)["assumes"]
    assert len(orjson.dumps(calculate_with_overrides(kind))) < 300


def test_long_row_sum_is_abbreviated():
    assert str(compute_row_fit(320, [10] * 100, 2, 8)) == "8 + 1000 (100 items) + 99 × 2 + 8 = 1214, 894 px short"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.integers(1, 7), min_size=1, max_size=8), st.integers(7, 16))
def test_line_breaks_agree_with_brute_force(sizes, width):
    def compute_cost(lines):
        return sum((width - len(line)) ** 2 for line in lines[:-1]) if max(map(len, lines)) <= width else math.inf

    words = ["x" * size for size in sizes]
    layouts = (
        "".join(gap + word for gap, word in zip(("", *gaps), words, strict=True)).split("\n")
        for gaps in itertools.product(" \n", repeat=len(words) - 1)
    )
    result = calculate_with_overrides("lines", text=" ".join(words), width=width)
    assert result["cost"] == compute_cost(result["lines"]) == min(map(compute_cost, layouts)) <= result["greedy_cost"]
    assert " ".join(result["lines"]).split() == words


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("row", {"width": -1}),
        ("row", {"widths": [10, -1]}),
        ("row", {"widths": []}),
        ("row", {"gap": math.nan}),
        ("row", {"width": True}),
        ("row", {"colour": "red"}),
        ("columns", {"min_width": 0}),
        ("contrast", {"ratio": 22}),
        ("fitts", {"distance": math.inf}),
        ("judges", {"error": 1.1}),
        ("judges", {"judges": 10**9 + 1}),
        ("economics", {"setup": -5}),
    ],
)
def test_validation_error_names_the_malformed_input(kind, changes):
    with pytest.raises(ValidationError) as error_info:
        calculate_with_overrides(kind, **changes)
    assert error_info.value.errors()[0]["loc"][0] in changes


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("lines", {"width": 7}, "The word 'download' is 8 wide, which exceeds width 7."),
        ("lines", {"text": " "}, "1 to 500 words, and has 0"),
        ("lines", {"text": "a " * 501}, "1 to 500 words, and has 501"),
        ("lines", {"widths": [1], "space": 1}, "6 words, but widths has 1"),
        ("lines", {"widths": [1] * 6}, "space is required with widths"),
        ("contrast", {"foreground": "blurple"}, "foreground: 'blurple' is not a CSS colour"),
        ("contrast", {"background": "#fff8"}, "background is translucent"),
        ("fitts", {"a": 50}, "both a and b"),
        ("fitts", {"a": -500, "b": 1}, "negative time"),
        ("judges", {"judges": 4}, "must be odd"),
        ("economics", {"review_before": 1e-30, "review_after": 0, "upkeep": 0}, "too small"),
    ],
)
def test_impossible_input_raises_a_descriptive_error(kind, changes, message):
    with pytest.raises(BrokerError, match=message):
        calculate_with_overrides(kind, **changes)


def test_an_unknown_kind_suggests_the_nearest():
    with pytest.raises(BrokerError, match="Did you mean 'columns'"):
        run_calculator("column", {})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(list(VALID_INPUTS)), st.data())
def test_any_number_returns_json_or_raises_an_input_error(kind, data):
    field = data.draw(st.sampled_from(list(CALCULATORS[kind].model.model_fields)))
    try:
        result = calculate_with_overrides(kind, **{field: data.draw(st.floats() | st.floats(0, 1) | st.integers())})
    except (ValidationError, BrokerError):
        return
    assert orjson.loads(orjson.dumps(result)) == result
