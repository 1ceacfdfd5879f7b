import pytest

from broker.page.analysis.contrast_exemptions import (
    find_disabled_runs,
    find_icon_runs,
    find_runs_behind_modal,
    has_alphanumeric,
)
from tests.page.analysis.recorded_page import get_element_id

PAGE_NAME = "exemptions"


def find_exempt_ids(recording, find_exempt_runs):
    return [
        get_element_id(run.node) for run in recording.run_task(find_exempt_runs(recording.page, recording.page.runs))
    ]


def test_disabled_controls_and_their_labels_are_exempt(recording):
    assert find_exempt_ids(recording, find_disabled_runs) == [
        "disabled",
        "disabled-label",
        "aria-button",
        "unclickable",
    ]


def test_ligatures_and_icon_letters_are_exempt(recording):
    assert find_exempt_ids(recording, find_icon_runs) == ["ligature", "close"]


def test_only_text_outside_dialog_is_behind_modal(recording):
    all_ids = {get_element_id(run.node) for run in recording.page.runs}
    assert all_ids - set(find_exempt_ids(recording, find_runs_behind_modal)) == {"dialog-text", "dialog-button"}


@pytest.mark.parametrize(("text", "expected"), [("7", True), ("税", True), ("\ufffd", True), ("→ _ •", False)])
def test_has_alphanumeric(text, expected):
    assert has_alphanumeric(text) is expected
