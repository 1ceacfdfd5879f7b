import pytest

from broker.page.analysis.hit_area import HitAreas, iter_target_spans
from broker.page.analysis.pointer_targets import find_pointer_targets
from broker.page.facts.geometry import Rect
from broker.page.facts.pointer import HitMap, HitMaps
from tests.page.analysis.recorded_page import get_element_id

PAGE_NAME = "controls"


def measure_target(recording, element_id, min_size=24):
    targets = recording.run_task(find_pointer_targets(recording.page))
    (target,) = (target for target in targets if get_element_id(target.node) == element_id)
    hit_areas = HitAreas(recording.page, targets, min_size)
    recording.run_task(hit_areas.measure_targets([target]))
    return hit_areas, target


@pytest.mark.parametrize(
    ("element_id", "min_size", "expected_bounds", "expected_fits_square", "expected_request_types"),
    [
        ("large", 40, Rect(10, 10, 50, 50), True, []),
        ("large", 41, Rect(10, 10, 50, 50), False, []),
        ("small", 24, Rect(60, 10, 76, 26), False, []),
        ("round", 24, Rect(100, 10, 124, 34), False, []),
        ("checkbox", 24, Rect(30, 310, 110, 350), True, []),
        ("extended", 24, Rect(150, 10, 180, 40), True, [HitMaps]),
        ("half-covered", 24, Rect(10, 130, 30, 170), False, [HitMaps]),
    ],
)
def test_hit_area(recording, element_id, min_size, expected_bounds, expected_fits_square, expected_request_types):
    hit_areas, target = measure_target(recording, element_id, min_size)
    assert (hit_areas[target].bounds, hit_areas[target].fits_square) == (expected_bounds, expected_fits_square)
    assert recording.request_types == expected_request_types


@pytest.mark.parametrize("element_id", ["covered", "click-through"])
def test_target_without_clicks_has_no_hit_area(recording, element_id):
    hit_areas, target = measure_target(recording, element_id)
    assert hit_areas[target] is None


@pytest.mark.parametrize(("margin_px", "expected_ids"), [(10, []), (11, ["small"])])
def test_find_overlapping_targets(recording, margin_px, expected_ids):
    hit_areas, target = measure_target(recording, "large")
    neighbors = hit_areas.find_overlapping_targets(target, target.node.box.inflate_by(margin_px, margin_px))
    assert [get_element_id(neighbor.node) for neighbor in neighbors] == expected_ids


def test_target_spans_decode_run_lengths():
    hit_map = HitMap("mapped", 10, 20, [[-1, 2, 7, 3], [0, 1, -1, 4]])
    assert list(iter_target_spans(hit_map)) == [(7, Rect(12, 20, 15, 21)), (0, Rect(10, 21, 11, 22))]
