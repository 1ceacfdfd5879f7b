import pytest

from broker.page.analysis.clipping import clip_to_region, find_clipping_cause, get_render_layers, has_ellipsis
from broker.page.facts.geometry import EMPTY_RECT, Rect
from tests.page.analysis.recorded_page import get_element_id, summarize_cause

PAGE_NAME = "geometry"


def get_layer(recording, element_id):
    return get_render_layers(recording.page)[recording.get_node(element_id)]


@pytest.mark.parametrize(
    ("element_id", "expected_rect", "expected_cause"),
    [
        ("in-hidden", Rect(0, 0, 100, 20), ("hidden", "overflow")),
        ("inset", Rect(10, 105, 90, 135), ("inset", "clip-path")),
        ("polygon", Rect(0, 150, 50, 170), ("polygon", "clip-path")),
        ("rect", Rect(10, 200, 30, 240), ("rect", "clip")),
        ("one-pixel", EMPTY_RECT, ("one-pixel", "clip")),
    ],
)
def test_clipped_box_and_cause(recording, element_id, expected_rect, expected_cause):
    clip_region, box = get_layer(recording, element_id).box_clip, recording.get_node(element_id).box
    assert clip_to_region(clip_region, box) == expected_rect
    assert summarize_cause(find_clipping_cause(clip_region, box)) == expected_cause


def test_scroll_container_region_spans_its_content(recording):
    clip_region = get_layer(recording, "in-scroller").box_clip
    assert clip_region.rect == Rect(0, 50, 100, 250)
    assert get_element_id(clip_region.scroll_container) == "scroller"


def test_fixed_box_is_clipped_only_by_viewport(recording):
    clip_region = get_layer(recording, "fixed").box_clip
    assert (clip_region.rect, clip_region.is_fixed) == (Rect(0, 0, 320, 568), True)


def test_opacity_multiplies_across_ancestors(recording):
    assert get_layer(recording, "translucent").opacity == 0.25


def test_paint_effect_applies_to_descendants(recording):
    assert summarize_cause(get_layer(recording, "in-filtered").altered_by) == ("filtered", "filter")
    assert get_layer(recording, "translucent").altered_by is None


@pytest.mark.parametrize(("element_id", "expected"), [("ellipsis", True), ("flex", False), ("hidden", False)])
def test_has_ellipsis(recording, element_id, expected):
    assert has_ellipsis(recording.get_node(element_id)) is expected
