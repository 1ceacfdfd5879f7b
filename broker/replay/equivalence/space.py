"""The finite input space, its conversion to verdict inputs, and the expected decision for each point."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from broker.core.verdict.readiness import Attempt, AttemptStatus, EvidenceIdentity, VerdictInput
from broker.core.verdict.results import CheckKey, Outcome, Result, UnknownReason, create_result, create_unknown_result

MAX_CHECK_COUNT = 3
CURRENT_IDENTITY = EvidenceIdentity("9f2c41d07ab3" * 2, "contract", "observer", "context")

OUTCOMES_BY_CONDITION: dict[str, tuple[Outcome, ...]] = {
    "pass": ("pass",),
    "inapplicable": ("inapplicable",),
    "fail": ("fail",),
    "unknown": ("unknown",),
    "missing": (),
    "duplicated": ("pass", "pass"),
    "contradicted": ("pass", "fail"),
    "flaky": ("pass",),
}
"""Maps each check condition to the outcomes that the attempt stores for the check."""

_LAYOUTS = {1: ["a"], 2: ["ab", "aa"], 3: ["abc", "aab", "aaa"]}
"""All partitions of checks among requirements, up to renaming. A repeated letter uses the next context."""
_CONTEXTS = ("pay@phone", "pay@desktop", "declined@phone")


class CheckSet(NamedTuple):
    names: tuple[CheckKey, ...]
    conditions: tuple[str, ...]
    advisory: frozenset[str]

    @property
    def deviation_count(self) -> int:
        return sum(condition != "pass" for condition in self.conditions) + len(self.advisory)


class ProjectConditions(NamedTuple):
    attempt_status: AttemptStatus | None
    """None if no attempt was made."""
    changed_identities: tuple[str, ...]
    approved: bool
    well_formed: bool

    @property
    def deviation_count(self) -> int:
        return (
            (self.attempt_status is not AttemptStatus.FINISHED)
            + len(self.changed_identities)
            + (not self.approved)
            + (not self.well_formed)
        )


class ReadinessDecision(NamedTuple):
    state: str
    revision: str
    failed: frozenset[CheckKey]
    unknown: frozenset[CheckKey]


def iter_check_sets(count: int) -> Iterator[CheckSet]:
    for layout in _LAYOUTS[count]:
        names = tuple((name, _CONTEXTS[layout[:index].count(name)]) for index, name in enumerate(layout))
        for advisory, conditions in product(
            _list_subsets(sorted(set(layout))), product(OUTCOMES_BY_CONDITION, repeat=count)
        ):
            yield CheckSet(names, conditions, frozenset(advisory))


def list_project_conditions() -> list[ProjectConditions]:
    attempts: list[tuple[AttemptStatus | None, tuple[str, ...]]] = [
        (None, ()),
        *product(AttemptStatus, _list_subsets(list(EvidenceIdentity._fields))),
    ]
    return [ProjectConditions(*attempt, *flags) for attempt in attempts for flags in product((True, False), repeat=2)]


def iter_verdict_inputs(checks: CheckSet, conditions_list: list[ProjectConditions]) -> Iterator[VerdictInput]:
    pairs = list(zip(checks.names, checks.conditions, strict=True))
    results = [
        _build_result(name, outcome) for name, condition in pairs for outcome in OUTCOMES_BY_CONDITION[condition]
    ]
    flaky = {name for name, condition in pairs if condition == "flaky"}
    for project_conditions in conditions_list:
        attempt_identity = CURRENT_IDENTITY._replace(**dict.fromkeys(project_conditions.changed_identities, "earlier"))
        yield VerdictInput(
            now=CURRENT_IDENTITY,
            checks=checks.names,
            advisory=checks.advisory,
            latest=Attempt(attempt_identity, project_conditions.attempt_status, results)
            if project_conditions.attempt_status
            else None,
            failed_before=flaky,
            malformed="" if project_conditions.well_formed else "unknown key",
            unapproved=() if project_conditions.approved else ("a requirement was removed",),
        )


def compute_expected_decision(checks: CheckSet, project_conditions: ProjectConditions) -> ReadinessDecision:
    """Apply the readiness formula to the inputs. This shares no code with the production verdict."""
    required = {n: c for n, c in zip(checks.names, checks.conditions, strict=True) if n[0] not in checks.advisory}
    outdated = (
        bool(project_conditions.changed_identities) or project_conditions.attempt_status is AttemptStatus.OVERTAKEN
    )
    failed: frozenset[CheckKey] = frozenset()
    unknown: frozenset[CheckKey] = frozenset()
    if project_conditions.attempt_status is AttemptStatus.STARTED and not outdated:
        unknown = frozenset(required)
    if project_conditions.attempt_status is AttemptStatus.FINISHED and not outdated:
        failed = frozenset(name for name, condition in required.items() if condition in ("fail", "contradicted"))
        unknown = (
            frozenset(n for n, condition in required.items() if condition not in ("pass", "inapplicable")) - failed
        )
    if not project_conditions.well_formed:
        state = "malformed"
    elif not project_conditions.approved:
        state = "unapproved"
    elif outdated:
        state = "stale"
    elif failed:
        state = "failing"
    else:
        state = "incomplete" if unknown or not required or project_conditions.attempt_status is None else "ready"
    return ReadinessDecision(state, CURRENT_IDENTITY.revision[:12], failed, unknown)


def describe_combination(checks: CheckSet, project_conditions: ProjectConditions) -> str:
    parts = [
        f"{name} in {context}: {condition}" + (" (advisory)" if name in checks.advisory else "")
        for (name, context), condition in zip(checks.names, checks.conditions, strict=True)
    ]
    parts += (
        []
        if project_conditions.attempt_status is AttemptStatus.FINISHED
        else [f"attempt {project_conditions.attempt_status or 'never made'}"]
    )
    parts += [f"another {identity}" for identity in project_conditions.changed_identities]
    return "; ".join(
        parts
        + ["unapproved"] * (not project_conditions.approved)
        + ["malformed"] * (not project_conditions.well_formed)
    )


def _list_subsets(items: list[str]) -> list[tuple[str, ...]]:
    masks = product((False, True), repeat=len(items))
    return [tuple(item for item, is_included in zip(items, mask, strict=True) if is_included) for mask in masks]


def _build_result(check: CheckKey, outcome: Outcome) -> Result:
    if outcome == "unknown":
        return create_unknown_result(check, UnknownReason.AMBIGUOUS_TARGET, "two buttons match")
    result = create_result(check, outcome)
    if outcome == "fail":
        # All failures have the same cause, to exercise cause deduplication.
        result["findings"] = [{"why": "the form has opacity 0", "cause": "opacity of form"}]
    return result
