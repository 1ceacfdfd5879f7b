"""Errors reported to callers, each with a stable code and a message."""

from collections.abc import Collection, Iterable
from itertools import islice

_MAX_WORD_LENGTH = 100
_MAX_LISTED_CHOICE_COUNT = 12


class BrokerError(Exception):
    """An invalid request or project file, which the caller can correct."""

    exit_code = 2

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        """Support pickling across processes, regardless of the subclass's constructor signature."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class RuntimeEnvironmentError(BrokerError):
    """An environment failure, such as a missing browser, a full disk or a server that does not start."""

    exit_code = 3


class NewerFormatError(BrokerError):
    """A stored file was written by a later release."""


def check_format_version(file_name: str, version: int, supported_version: int) -> None:
    """Refuse a stored file whose format `version` is later than this release reads."""
    if version > supported_version:
        raise NewerFormatError(
            "newer_format", f"{file_name} has format {version}, from a newer broker. Upgrade the broker."
        )


def suggest_close_match(word: str, choices: Iterable[str]) -> str:
    """Return a " Did you mean …?" suffix with the choice closest to `word`, or "" if none is close."""
    from difflib import get_close_matches

    matches = get_close_matches(word[:_MAX_WORD_LENGTH], list(choices), n=1, cutoff=0.7)
    return f" Did you mean '{matches[0]}'?" if matches else ""


def suggest_choices(word: str, choices: Collection[str], heading: str = "Known") -> str:
    """Return a message suffix that suggests the choice closest to `word`, or else lists the first `choices`."""
    return suggest_close_match(word, choices) or f" {heading}: {', '.join(islice(choices, _MAX_LISTED_CHOICE_COUNT))}."
