import pytest

from broker.core.verdict.results import UnknownReason
from broker.page.analysis.locate import TargetNotFoundError, locate_target
from broker.page.facts.request import IndeterminateError
from tests.page.analysis.recorded_page import get_element_id

PAGE_NAME = "text"


@pytest.mark.parametrize(
    ("target", "options", "expected_ids"),
    [
        ("#total", {}, ["total"]),
        ('text "Total $29.50"', {}, ["total"]),
        ('button "save"', {}, ["save"]),
        ('button "Remove"', {"each": True}, ["remove-apples", "remove-pears"]),
        ('button "Remove"', {"near": "Pears"}, ["remove-pears"]),
    ],
)
def test_locates_visible_matches(recording, target, options, expected_ids):
    matches = recording.run_task(locate_target(recording.page, target, **options))
    assert [get_element_id(match.node) for match in matches] == expected_ids


def test_transparent_checkbox_resolves_to_its_label(recording):
    (match,) = recording.run_task(locate_target(recording.page, "#agree"))
    assert match == (recording.get_node("agree"), recording.get_node("agree-label"), None)


@pytest.mark.parametrize(
    ("target", "near", "expected_message"),
    [
        ('text "Secret fee"', None, 'text "Secret fee" is not seen: #secret has opacity 0'),
        ('button "Remov"', None, 'button "Remov" is missing; nearest: «Remove»'),
        ("#zzzz", None, "#zzzz is missing"),
        ('button "Remove"', "Plums", "no button \"Remove\" is near 'Plums'"),
    ],
)
def test_missing_or_hidden_target_raises_error(recording, target, near, expected_message):
    with pytest.raises(TargetNotFoundError) as error:
        recording.run_task(locate_target(recording.page, target, near))
    assert error.value.message == expected_message


@pytest.mark.parametrize(
    ("target", "expected_reason"),
    [('button "Remove"', UnknownReason.AMBIGUOUS_TARGET), ("p[", UnknownReason.BAD_TARGET)],
)
def test_ambiguous_or_invalid_target_is_indeterminate(recording, target, expected_reason):
    with pytest.raises(IndeterminateError) as error:
        recording.run_task(locate_target(recording.page, target))
    assert error.value.reason is expected_reason
