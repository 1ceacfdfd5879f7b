"""The compact and the full view of a verdict. Readiness can be recomputed from either without `ready` or `state`."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from broker.core.hashing import SHORT_DIGEST_LENGTH
from broker.core.verdict.readiness import AttemptStatus, Verdict
from broker.core.verdict.results import MET_OUTCOMES, Result, get_check_key

View = Literal["compact", "full"]
_MAX_LISTED_CHANGE_COUNT = 2
_SELECTOR_PREFIX_PATTERN = re.compile(r"(?<!\S)(?:[\w#.:()-]+ > ){2,}(?=\S+ > )")
"""Matches all but the last two steps of a long selector. `explain` reports the full selector."""

Entry = TypedDict(
    "Entry",
    {
        "check": str,
        "in": NotRequired[list[str]],
        "reason": NotRequired[str],
        "why": NotRequired[str],
        "more": NotRequired[int],
        "as": NotRequired[str],
    },
)
"""One requirement and its affected contexts. `as` names an earlier entry in the list with the same cause. Unknown
entries omit `in` and `reason` if they equal that entry's. `more` is the number of additional causes.
"""


class VerdictReply(TypedDict):
    ready: bool
    state: str
    revision: str
    met: int
    of: int
    """`of` is the number of required checks, and `met` the number that current evidence shows to be met."""
    malformed: NotRequired[str]
    unapproved: NotRequired[list[str]]
    stale: NotRequired[list[str]]
    failed: NotRequired[list[Entry]]
    unknown: NotRequired[list[Entry]]
    advisory: NotRequired[list[Entry]]
    attempts_left: NotRequired[int]
    notes: NotRequired[list[str]]
    identity: NotRequired[dict[str, str]]
    attempt: NotRequired[dict[str, str]]
    """The latest attempt's identity and status. Omitted if it finished with the current identity."""
    results: NotRequired[list[Result]]


def render_verdict(verdict: Verdict, view: View) -> VerdictReply:
    return render_full_view(verdict) if view == "full" else render_compact_view(verdict)


def render_compact_view(verdict: Verdict) -> VerdictReply:
    inputs = verdict.inputs
    required = [result for result in verdict.results if result["check"] not in inputs.advisory]
    reply = VerdictReply(
        ready=verdict.ready,
        state=verdict.state.value,
        revision=inputs.now.revision[:SHORT_DIGEST_LENGTH],
        met=sum(map(_is_met, required)),
        of=sum(name not in inputs.advisory for name, _ in inputs.checks),
    )
    if inputs.malformed:
        reply["malformed"] = inputs.malformed
    if inputs.unapproved:
        listed_changes, remaining_changes = (
            inputs.unapproved[:_MAX_LISTED_CHANGE_COUNT],
            inputs.unapproved[_MAX_LISTED_CHANGE_COUNT:],
        )
        reply["unapproved"] = (
            [*listed_changes, f"and {len(remaining_changes)} more"]
            if len(remaining_changes) > 1
            else [*listed_changes, *remaining_changes]
        )
    if verdict.stale:
        reply["stale"] = list(verdict.stale)
    if failed := _build_entries(result for result in required if result["outcome"] == "fail"):
        reply["failed"] = failed
    if unknown := _build_entries(result for result in required if result["outcome"] == "unknown"):
        reply["unknown"] = _remove_repeated_fields(unknown)
    unmet_advisory_results = (
        result for result in verdict.results if result["check"] in inputs.advisory and not _is_met(result)
    )
    if advisory := _build_entries(unmet_advisory_results):
        reply["advisory"] = advisory
    return reply


def render_full_view(verdict: Verdict) -> VerdictReply:
    reply = render_compact_view(verdict)
    inputs, latest = verdict.inputs, verdict.inputs.latest
    if inputs.unapproved:
        reply["unapproved"] = list(inputs.unapproved)
    reply["identity"] = inputs.now._asdict()
    if latest and (latest.identity != inputs.now or latest.fate is not AttemptStatus.FINISHED):
        reply["attempt"] = {**latest.identity._asdict(), "fate": latest.fate.value}
    reply["results"] = [
        {**result, "advisory": True} if result["check"] in inputs.advisory else result for result in verdict.results
    ]
    return reply


def _is_met(result: Result) -> bool:
    return result["outcome"] in MET_OUTCOMES


def _build_entries(results: Iterable[Result]) -> list[Entry]:
    check_by_cause: dict[str, str] = {}
    by_requirement: dict[str, list[Result]] = {}
    for result in results:
        by_requirement.setdefault(result["check"], []).append(result)
    return [_build_entry(name, group, check_by_cause) for name, group in by_requirement.items()]


def _remove_repeated_fields(entries: list[Entry]) -> list[Entry]:
    """Remove `in` and `reason` where they equal those of the entry that `as` references.

    This is common: a page that fails to load makes every requirement unknown for the same reason.
    """
    by_name = {entry["check"]: entry for entry in entries}
    for entry in entries:
        if referenced_entry := by_name.get(entry.get("as", "")):
            if entry["in"] == referenced_entry["in"]:
                del entry["in"]
            if entry["reason"] == referenced_entry["reason"]:
                del entry["reason"]
    return entries


def expand_entries(entries: Sequence[Entry]) -> list[Entry]:
    """Return `entries` with omitted `in` and `reason` fields restored from the entry that `as` references."""
    by_name = {entry["check"]: entry for entry in entries}
    referenced_entries = (by_name[entry.get("as", entry["check"])] for entry in entries)
    shared_fields = (
        {key: referenced_entry[key] for key in ("in", "reason") if key in referenced_entry}
        for referenced_entry in referenced_entries
    )
    return [cast(Entry, {**fields, **entry}) for fields, entry in zip(shared_fields, entries, strict=True)]


def _build_entry(name: str, group: list[Result], check_by_cause: dict[str, str]) -> Entry:
    entry: Entry = {"check": name, "in": [get_check_key(result)[1] for result in group]}
    if reasons := dict.fromkeys(result["reason"] for result in group if "reason" in result):
        entry["reason"] = ", ".join(reasons)
    causes: dict[str, str] = {}
    for result in group:
        for finding in result.get("findings", []):
            causes.setdefault(finding["cause"], finding["why"])
        if why := result.get("why"):
            causes.setdefault(why, why)
        elif "reason" in result:
            causes.setdefault(result["reason"], "")
    if causes:
        cause, why = next(iter(causes.items()))
        if check_by_cause.setdefault(cause, name) != name:
            entry["as"] = check_by_cause[cause]
        elif why:
            entry["why"] = _SELECTOR_PREFIX_PATTERN.sub("… ", why)
        if len(causes) > 1:
            entry["more"] = len(causes) - 1
    return entry
