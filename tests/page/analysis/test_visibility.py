import pytest

from broker.page.analysis.visibility import (
    describe_hidden_cause,
    find_hidden_cause,
    find_hiding_style,
    get_character_visibility,
)
from broker.page.facts.elements import GlyphBoxes
from broker.page.facts.pixels import TextPixels
from tests.page.analysis.recorded_page import summarize_cause

PAGE_NAME = "visibility"


@pytest.mark.parametrize(
    ("element_id", "expected_cause", "expected_description"),
    [
        ("in-removed", ("removed", "display"), "#removed is not displayed"),
        ("in-transparent", ("transparent", "opacity"), "#transparent has opacity 0.05"),
        ("in-invisible", ("invisible", "visibility"), "#invisible has visibility hidden"),
        ("tiny", ("tiny", "font-size"), "hidden by the font-size of #tiny"),
        ("blurred", ("blurred", "filter"), "hidden by the filter of #blurred"),
        ("white", ("white", "color"), "#white has the colour of its background"),
        ("off-page", ("off-page", "position"), "#off-page lies off the page"),
        ("in-collapsed", ("collapsed", "overflow"), "cut off by #collapsed"),
        ("covered", ("cover", "z-index"), "covered by #cover"),
        ("empty", ("empty", "content"), "#empty shows nothing"),
    ],
)
def test_hidden_node_has_cause(recording, element_id, expected_cause, expected_description):
    cause = recording.run_task(find_hidden_cause(recording.page, recording.get_node(element_id)))
    assert summarize_cause(cause) == expected_cause
    assert describe_hidden_cause(recording.page, cause) == expected_description


@pytest.mark.parametrize("element_id", ["plain", "overridden", "softened", "truncated", "half-covered", "swatch"])
def test_visible_node_has_no_cause(recording, element_id):
    assert recording.run_task(find_hidden_cause(recording.page, recording.get_node(element_id))) is None


def test_hiding_style_ignores_occlusion(recording):
    assert find_hiding_style(recording.page, recording.get_run("covered")) is None


@pytest.mark.parametrize(
    ("element_id", "expected_mask", "expected_cause", "expected_request_types"),
    [
        ("plain", "11111", None, []),
        ("white", "00000", ("white", "color"), []),
        ("truncated", "11110000", ("truncated", "overflow"), [GlyphBoxes]),
        ("covered", "0000000", ("cover", "z-index"), [TextPixels]),
        ("half-covered", "11110000", ("half-cover", "z-index"), [TextPixels, GlyphBoxes]),
    ],
)
def test_character_visibility(recording, element_id, expected_mask, expected_cause, expected_request_types):
    run = recording.get_run(element_id)
    visibility = recording.run_task(get_character_visibility(recording.page, [run]))[run]
    assert "".join(str(int(is_visible)) for is_visible in visibility.visible) == expected_mask
    assert summarize_cause(visibility.cause) == expected_cause
    assert recording.request_types == expected_request_types


def test_ellipsis_hides_characters_before_clip_edge(recording):
    run = recording.get_run("ellipsis")
    visibility = recording.run_task(get_character_visibility(recording.page, [run]))[run]
    assert visibility.visible == [True] * 2 + [False] * 6


def test_ellipsis_cause_is_truncating_element(recording):
    run = recording.get_run("ellipsis")
    visibility = recording.run_task(get_character_visibility(recording.page, [run]))[run]
    assert describe_hidden_cause(recording.page, visibility.cause) == "cut off by #ellipsis"
