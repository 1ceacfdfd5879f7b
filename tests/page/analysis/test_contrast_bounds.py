import pytest

from broker.page.analysis.contrast_bounds import NO_BOUND, compute_contrast_bounds

PAGE_NAME = "colors"
SAFETY_FACTOR = 0.97


def compute_bound(recording, element_id):
    run = recording.get_run(element_id)
    return recording.run_task(compute_contrast_bounds(recording.page, [run]))[run]


@pytest.mark.parametrize(
    ("element_id", "min_ratio"),
    [
        pytest.param("plain", 21, id="black-on-white"),
        pytest.param("gradient", 13.077, id="black-on-darkest-stop-ccc"),
        pytest.param("untiled", 5.742, id="white-on-uncovered-background-666"),
        pytest.param("overlapped", 7.371, id="black-on-sibling-999"),
    ],
)
def test_bound_is_min_ratio_times_safety_factor(recording, element_id, min_ratio):
    assert compute_bound(recording, element_id) == pytest.approx(min_ratio * SAFETY_FACTOR, abs=0.001)


@pytest.mark.parametrize("element_id", ["crossing", "blended", "shadowed", "faded"])
def test_styles_determine_no_bound(recording, element_id):
    assert compute_bound(recording, element_id) == NO_BOUND
