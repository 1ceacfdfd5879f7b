"""Compare page text with text that an earlier release stored."""

import re


def matches_stored_text(stored_text: str, text: str) -> bool:
    """Return whether the texts are equal. In `stored_text`, U+FFFD stands for a CSS counter that was not read."""
    if "\ufffd" not in stored_text:
        return stored_text == text
    first_part, *other_parts = map(re.escape, stored_text.split("\ufffd"))
    *middle_parts, last_part = other_parts
    # Atomic groups keep the match linear in the number of counters.
    pattern = first_part + "".join(rf"(?>\S+? ?{part})" for part in middle_parts) + rf"\S+ ?{last_part}"
    return re.fullmatch(pattern, text) is not None
