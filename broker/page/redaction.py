"""Redaction of facts that are stored: in the journal, a design or a recording."""

from typing import Any

from broker.core.redaction import SecretRedactor

_RUN_TEXT_COLUMN, _SEGMENT_RUN_COLUMN, _SEGMENT_START_COLUMN = 4, 6, 7


def redact_fact(redactor: SecretRedactor, fact: Any) -> Any:
    is_snapshot = isinstance(fact, dict) and fact.keys() >= {"nodes", "runs", "styles", "fonts"}
    return redact_snapshot(redactor, fact) if is_snapshot else redactor.redact_value(fact)


def redact_snapshot(redactor: SecretRedactor, snapshot: Any) -> Any:
    """Mask the secrets in `snapshot`, also those that span several text runs. Tags and CSS keywords are kept."""
    if not redactor:
        return snapshot
    redacted = {
        key: value for key, value in snapshot.items() if key not in ("nodes", "runs", "styles", "fonts", "pieces")
    }
    redacted = snapshot | redactor.redact_value(redacted)
    redacted["styles"] = [
        {name: redactor.redact_value(value) if "url(" in str(value) else value for name, value in style.items()}
        for style in snapshot["styles"]
    ]
    joined_text = redactor.redact_text("".join(row[_RUN_TEXT_COLUMN] for row in snapshot["runs"]))
    redacted["runs"], offset = [], 0
    for row in snapshot["runs"]:
        end = offset + len(row[_RUN_TEXT_COLUMN])
        redacted["runs"].append(_replace_text(row, redactor.redact_text(joined_text[offset:end])))
        offset = end
    if "pieces" in snapshot:
        redacted["pieces"] = [_redact_segment(redactor, row, redacted["runs"]) for row in snapshot["pieces"]]
    return redacted


def _redact_segment(redactor: SecretRedactor, row: list[Any], runs: list[list[Any]]) -> list[Any]:
    text, start = row[_RUN_TEXT_COLUMN], row[_SEGMENT_START_COLUMN]
    if row[_SEGMENT_RUN_COLUMN] is None:
        return _replace_text(row, redactor.redact_text(text))
    masked_text = runs[row[_SEGMENT_RUN_COLUMN]][_RUN_TEXT_COLUMN][start : start + len(text)]
    return _replace_text(row, masked_text) if redactor.mask in masked_text else row


def _replace_text(row: list[Any], text: str) -> list[Any]:
    return [*row[:_RUN_TEXT_COLUMN], text, *row[_RUN_TEXT_COLUMN + 1 :]]
