import pytest

from broker.page.analysis.visible_text import (
    HIDDEN_CHARACTER_MARKER,
    compile_phrase_pattern,
    find_visible_phrase,
    get_runs_in_visual_order,
    get_text_from_styles,
    read_visible_text,
)

PAGE_NAME = "text"


@pytest.mark.parametrize(
    ("element_id", "expected_from_styles", "expected_visible"),
    [
        ("total", "Total $29.50", "Total $29.50"),
        ("reversed", "first second", "first second"),
        ("uppercase", "PAID IN FULL", "PAID IN FULL"),
        ("capitalized", "It's Paid", "It's Paid"),
        ("password", "•" * 8, "•" * 8),  # The snapshot does not disclose the length of a password.
        ("secret", "", ""),
        ("white", "White fee", ""),
        ("truncated", "ABCDEFGH", "ABCD" + HIDDEN_CHARACTER_MARKER * 4),
    ],
)
def test_rendered_text(recording, element_id, expected_from_styles, expected_visible):
    page, node = recording.page, recording.get_node(element_id)
    assert get_text_from_styles(page, node).text == expected_from_styles
    assert recording.run_task(read_visible_text(page, get_runs_in_visual_order(node))).text == expected_visible


@pytest.mark.parametrize(
    ("phrase", "expected_run_texts"),
    [("$29.50", [["$2", "9.50"]]), ("remove", [["Remove"], ["Remove"]]), ("White fee", []), ("ABCDEFGH", [])],
)
def test_find_visible_phrase(recording, phrase, expected_run_texts):
    occurrences = recording.run_task(find_visible_phrase(recording.page, recording.page.root, phrase))
    assert [[run.text for run in runs] for runs in occurrences] == expected_run_texts


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("it's paid", "IT’S\n PAID", True),
        ("payment", "pay\u00adment", True),
        ("café", "cafe\u0301", True),
        ("paid", "unpaid", False),
        ("$29", "$29.00", True),
        ("$29", "$29.50", False),
        ("$29", "$29,000", False),
        ("合計", "税込合計金額", True),
    ],
)
def test_phrase_pattern(phrase, text, expected):
    assert bool(compile_phrase_pattern(phrase).search(text)) is expected
