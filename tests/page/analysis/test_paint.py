import pytest

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import get_paint_index, get_rendered_font_size
from broker.page.color import to_hex
from tests.page.analysis.recorded_page import get_element_id

PAGE_NAME = "colors"


@pytest.mark.parametrize(
    ("element_id", "expected_colors"),
    [("plain", ["#000000", "#ffffff"]), ("tinted", ["#ffffff", "#333333"]), ("faded", ["#666666", "#ffffff"])],
)
def test_text_colors_are_composited(recording, element_id, expected_colors):
    colors = get_paint_index(recording.page).get_text_colors(recording.get_run(element_id))
    assert list(map(to_hex, colors)) == expected_colors


@pytest.mark.parametrize("element_id", ["gradient", "shadowed", "overlapped", "overflowing"])
def test_text_colors_require_pixel_sampling(recording, element_id):
    assert get_paint_index(recording.page).get_text_colors(recording.get_run(element_id)) is None


def test_painting_ancestors_omit_transparent_boxes(recording):
    ancestors = get_paint_index(recording.page).get_painting_ancestors(recording.get_node("tinted"))
    assert list(map(get_element_id, ancestors)) == ["tinted", "black"]


@pytest.mark.parametrize(("element_id", "expected_id"), [("overlapped", "panel"), ("tinted", None)])
def test_overlapping_node_excludes_ancestors(recording, element_id, expected_id):
    page, node = recording.page, recording.get_node(element_id)
    overlapping_node = get_paint_index(page).find_overlapping_node(
        node, node.box, get_render_layers(page)[node].box_clip
    )
    assert get_element_id(overlapping_node) == expected_id


@pytest.mark.parametrize(("element_id", "expected_px"), [("plain", 16), ("scaled", 12)])
def test_rendered_font_size_includes_transforms(recording, element_id, expected_px):
    assert get_rendered_font_size(recording.page, recording.get_run(element_id)) == expected_px
