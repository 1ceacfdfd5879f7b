"""Redaction of recorded sessions, such that rules take the same path in a replay as they did live."""

import re
from typing import Any

from broker.core.redaction import SecretRedactor, Span, get_redactor
from broker.page.redaction import redact_fact

_PLACEHOLDER = "ǂ"
"""A caseless letter. Rules treat a run of bullets as an icon, and would request other facts for it."""


class ReplayRedactor(SecretRedactor):
    """Also masks the placeholders in recorded facts, so that a replay's replies equal the recorded ones."""

    def __bool__(self) -> bool:
        return True

    def find_spans(self, text: str) -> list[Span]:
        return [*super().find_spans(text), *(match.span() for match in re.finditer(f"{_PLACEHOLDER}+", text))]


def redact_recorded_facts(redactor: SecretRedactor, observations: dict[str, dict[str, Any]]) -> dict[str, object]:
    """Replace the secrets in each `[answer]` of `observations`. Keys and error messages are already redacted."""
    replacer = SecretRedactor(redactor.values, redactor.public_words, mask=_PLACEHOLDER)
    return {
        name: {key: [redact_fact(replacer, fact[0])] if len(fact) == 1 else fact for key, fact in facts.items()}
        for name, facts in observations.items()
    }


def redact_request_key(key: str) -> str:
    """Mask the secrets in the arguments of a fact request's `key`, which can quote page text."""
    kind, separator, arguments = key.partition(" ")
    return kind + separator + get_redactor().redact_text(arguments)
