import pytest

from broker.page.analysis.pointer_targets import find_inline_targets, find_pointer_targets, format_control_name
from broker.page.facts.geometry import Rect
from tests.page.analysis.recorded_page import get_element_id

PAGE_NAME = "controls"


def find_targets_by_id(recording, explicit_nodes=()):
    targets = recording.run_task(find_pointer_targets(recording.page, explicit_nodes))
    return {get_element_id(target.node): target for target in targets}


def test_targets_are_enabled_controls_and_elements_with_handlers(recording):
    assert list(find_targets_by_id(recording)) == [
        *("large", "small", "round", "extended", "covered", "half-covered", "click-through"),
        *("scripted", "checkbox", "inline", "standalone"),
    ]


def test_explicit_node_becomes_target(recording):
    targets = find_targets_by_id(recording, [recording.get_node("static")])
    assert targets.keys() - find_targets_by_id(recording).keys() == {"static"}


@pytest.mark.parametrize(
    ("element_id", "expected_parts"),
    [
        ("checkbox", [("label", Rect(30, 310, 110, 350)), ("checkbox", Rect(10, 310, 26, 326))]),
        ("extended", [("extended", Rect(150, 10, 180, 40))]),
    ],
)
def test_parts_include_labels_and_pseudo_elements(recording, element_id, expected_parts):
    parts = find_targets_by_id(recording)[element_id].parts
    assert [(get_element_id(part.node), part.extent) for part in parts] == expected_parts


def test_only_link_in_sentence_is_inline(recording):
    targets = find_targets_by_id(recording)
    assert find_inline_targets(recording.page, list(targets.values())) == {targets["inline"]}


@pytest.mark.parametrize(("element_id", "expected"), [("large", "«Pay»"), ("small", "«Close»"), ("round", "#round")])
def test_format_control_name(recording, element_id, expected):
    assert format_control_name(recording.page, recording.get_node(element_id)) == expected
