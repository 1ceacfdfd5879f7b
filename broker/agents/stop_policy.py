"""Policy that decides from a verdict whether an agent may stop. Performs no I/O."""

from broker.core.text import truncate
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.core.verdict.views import VerdictReply, expand_entries

MAX_IDLE_BLOCK_COUNT = 3
_OWNER_REASONS = frozenset(
    {UnknownReason.NOT_TESTED, UnknownReason.JUDGE_UNSURE, UnknownReason.NO_JUDGEMENT, UnknownReason.NO_DESIGN}
)
_MAX_LISTED_PROBLEM_COUNT = 5


def should_evaluate(reply: VerdictReply) -> bool:
    """Return whether the evidence is missing, stale, or unknown for a reason that a rerun could resolve."""
    if reply["ready"] or "failed" in reply:
        return False
    if "unknown" in reply:
        return bool(_get_unknown_reasons(reply) - _OWNER_REASONS)
    return reply["met"] < reply["of"]


def get_stop_reason(reply: VerdictReply, idle_block_count: int) -> str | None:
    """Return why the agent may stop although `reply` is not ready, or None if it can still make progress."""
    if reply.get("attempts_left") == 0:
        return "The repair attempts are spent; your next prompt renews them."
    if not reply.keys() & {"failed", "malformed", "stale"}:
        reasons = _get_unknown_reasons(reply)
        if reasons & ENVIRONMENT_REASONS:
            return "The browser or the app could not be run."
        if reasons <= _OWNER_REASONS:
            commands = ["`broker approve`"] if "unapproved" in reply or UnknownReason.NO_DESIGN in reasons else []
            commands += ["`broker attest`"] if reasons - {UnknownReason.NO_DESIGN} else []
            return f"Only you can settle what is left, with {' and '.join(commands)}."
    if idle_block_count >= MAX_IDLE_BLOCK_COUNT:
        return f"The agent was sent back {MAX_IDLE_BLOCK_COUNT} times and got no further."
    return None


def format_unresolved_problems(reply: VerdictReply) -> str:
    """Return a one-line summary, for the owner, of the problems that keep `reply` from being ready."""
    problems = [reply["malformed"]] if "malformed" in reply else []
    problems += [f"not approved: {change}" for change in reply.get("unapproved", ())]
    problems += ["files changed during the check"] if "stale" in reply else []
    for entry in (*reply.get("failed", ()), *reply.get("unknown", ())):
        problems.append(f"{entry['check']}: {entry.get('why') or entry.get('reason', 'fails').replace('_', ' ')}")
    overflow = (
        [f"and {len(problems) - _MAX_LISTED_PROBLEM_COUNT} more"] if len(problems) > _MAX_LISTED_PROBLEM_COUNT else []
    )
    return "; ".join([truncate(problem, 200) for problem in problems[:_MAX_LISTED_PROBLEM_COUNT]] + overflow)


def _get_unknown_reasons(reply: VerdictReply) -> set[str]:
    return {reason for entry in expand_entries(reply.get("unknown", ())) for reason in entry["reason"].split(", ")}
