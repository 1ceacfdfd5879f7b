"""Check results, as stored in the journal and shown in the full view."""

from enum import StrEnum
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from broker.core.plan import format_context_name, split_context_name

Outcome = Literal["pass", "fail", "unknown", "inapplicable"]
MET_OUTCOMES = ("pass", "inapplicable")
CheckKey = tuple[str, str]
"""(requirement id, context name)."""


class UnknownReason(StrEnum):
    """The reason for an `unknown` outcome."""

    NOT_RUN = "not_run"
    INTERRUPTED = "interrupted"
    DUPLICATED = "duplicated"
    FLAKY = "flaky"
    NOT_TESTED = "not_tested"
    NOT_LOADED = "not_loaded"
    BROWSER_FAILED = "browser_failed"
    SERVER_DOWN = "server_down"
    MOCK_UNUSED = "mock_unused"
    TIMED_OUT = "timed_out"
    TOO_LARGE = "too_large"
    RULE_CRASHED = "rule_crashed"
    BAD_TARGET = "bad_target"
    AMBIGUOUS_TARGET = "ambiguous_target"
    AMBIGUOUS_AMOUNT = "ambiguous_amount"
    NOT_EXAMINED = "not_examined"
    AXE_INCOMPLETE = "axe_incomplete"
    NO_DESIGN = "no_design"
    NO_TOKENS = "no_tokens"
    JUDGE_UNSURE = "judge_unsure"
    NO_JUDGEMENT = "no_judgement"
    APP_FAILED = "app_failed"


ENVIRONMENT_REASONS = frozenset({UnknownReason.BROWSER_FAILED, UnknownReason.SERVER_DOWN, UnknownReason.APP_FAILED})


class FindingRecord(TypedDict):
    """One cause of a failure, with the first element that shows it."""

    why: str
    cause: str
    """Equal across checks for findings that the same change would fix."""
    selector: NotRequired[str]
    text: NotRequired[str]
    box: NotRequired[list[float]]
    measured: NotRequired[dict[str, Any]]
    also: NotRequired[list[str]]
    """Selectors of the other elements with this cause."""
    widths: NotRequired[list[list[int]]]
    """In a width range: the first and last width of each band with this cause. The other fields are of the first."""
    pages: NotRequired[list[str]]
    """In a crawl: the first pages with this cause, of `page_count`. `route` leads to the first."""
    page_count: NotRequired[int]
    route: NotRequired[list[str]]


class Result(TypedDict):
    check: str
    state: str
    viewport: str
    outcome: Outcome
    advisory: NotRequired[bool]
    reason: NotRequired[str]
    why: NotRequired[str]
    findings: NotRequired[list[FindingRecord]]
    measured: NotRequired[dict[str, Any]]


def get_check_key(result: Result) -> CheckKey:
    return result["check"], format_context_name(result["state"], result["viewport"])


def get_result_messages(result: Result) -> list[str]:
    messages = [finding["why"] for finding in result.get("findings", ())]
    return messages or [result.get("why") or result.get("reason", "").replace("_", " ")]


def create_result(check: CheckKey, outcome: Outcome) -> Result:
    state, viewport = split_context_name(check[1])
    return Result(check=check[0], state=state, viewport=viewport, outcome=outcome)


def create_unknown_result(check: CheckKey, reason: UnknownReason, why: str = "") -> Result:
    result = create_result(check, "unknown")
    result["reason"] = reason.value
    if why:
        result["why"] = why
    return result
