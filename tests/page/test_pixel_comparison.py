import numpy as np
import pytest

from broker.page.diff.pixel_comparison import find_differing_pixels


def build_image(gray_levels):
    gray = np.array(gray_levels, dtype=np.uint8)
    return np.stack([gray, gray, gray, np.full_like(gray, 255)], axis=-1)


@pytest.mark.parametrize(("gray_level", "expected_count"), [(255, 0), (229, 0), (228, 1)])
@pytest.mark.parametrize("row", [0, 127, 128, 299])
def test_isolated_pixel_differs_above_threshold(gray_level, expected_count, row):
    levels = np.full((300, 5), 255)
    before = build_image(levels)
    levels[row, 2] = gray_level
    diff_mask = find_differing_pixels(before, build_image(levels), 0.1)
    assert diff_mask.sum() == diff_mask[row, 2] == expected_count


def test_antialiased_edge_is_ignored_but_moved_edge_is_not():
    sharp, antialiased, moved = (build_image([[0, 0, 0, level, 255, 255, 255]] * 300) for level in (255, 128, 0))
    assert not find_differing_pixels(sharp, antialiased, 0.1).any()
    assert find_differing_pixels(sharp, moved, 0.1).sum() == 300
