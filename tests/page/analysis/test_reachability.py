import pytest

from broker.page.analysis.locate import TargetMatch
from broker.page.analysis.reachability import check_reachability
from tests.page.analysis.recorded_page import summarize_cause

PAGE_NAME = "controls"


def check_element(recording, element_id):
    node = recording.get_node(element_id)
    return recording.run_task(check_reachability(recording.page, TargetMatch(node, node, None)))


@pytest.mark.parametrize(
    ("element_id", "expected_obstacle", "expected_cause"),
    [
        ("large", "", None),
        ("half-covered", "", None),
        ("covered", "is covered by #cover", ("cover", "z-index")),
        ("disabled", "is disabled", ("disabled", "disabled")),
        ("inert", "is inert", ("inert-root", "inert")),
        ("click-through", "takes no clicks", ("click-through", "pointer-events")),
    ],
)
def test_obstacle_and_cause(recording, element_id, expected_obstacle, expected_cause):
    reachability = check_element(recording, element_id)
    assert (reachability.obstacle, summarize_cause(reachability.cause)) == (expected_obstacle, expected_cause)


def test_click_point_is_center_of_unobstructed_control(recording):
    point = check_element(recording, "large").point
    assert (point.x, point.y) == (30, 30)


def test_click_point_avoids_covered_half(recording):
    point = check_element(recording, "half-covered").point
    assert 10 <= point.x < 30
    assert point.y == 150
