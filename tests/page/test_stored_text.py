import pytest

from broker.page.analysis.stored_text import matches_stored_text


@pytest.mark.parametrize(
    ("stored_text", "text", "expected"),
    [
        ("Step \ufffd of \ufffd", "Step 12 of 14", True),
        ("li «\ufffd Pay»: «\ufffd» is #ccc", "li «3. Pay»: «3.» is #ccc", True),
        ("Step \ufffd Pay", "Step 2 Ship", False),
        ("Step \ufffd", "Step 2 is missing", False),
        ("Step 1", "Step 2", False),
    ],
)
def test_unread_counter_matches_any_value(stored_text, text, expected):
    assert matches_stored_text(stored_text, text) is expected
