import pytest

from broker.page.analysis.overflow import find_overflow_cause, measure_horizontal_overflow
from broker.page.facts.geometry import Rect
from tests.page.analysis.recorded_page import summarize_cause

PAGE_NAME = "geometry"
BOUNDS = Rect(0, 0, 100, 568)


@pytest.mark.parametrize(("left", "right", "expected_px"), [(10, 90, 0), (0, 130, 30), (-20, 50, 20), (-20, 105, 20)])
def test_measure_horizontal_overflow(left, right, expected_px):
    assert measure_horizontal_overflow(Rect(left, 0, right, 1000), BOUNDS) == expected_px


@pytest.mark.parametrize(
    ("element_id", "expected_cause"),
    [
        ("in-wide", ("wide", "width")),
        ("flex-item", ("flex", "flex-wrap")),
        ("grid-item", ("grid", "grid-template-columns")),
        ("only-item", ("only-item", "width")),
    ],
)
def test_find_overflow_cause(recording, element_id, expected_cause):
    assert summarize_cause(find_overflow_cause(recording.get_node(element_id), BOUNDS)) == expected_cause
