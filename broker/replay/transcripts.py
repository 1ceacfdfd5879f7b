"""Transcript files, one per policy, and comparison of runs with them and with expected outcomes."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

import orjson

from broker.core.files import write_atomically
from broker.replay.corpus import Scenario
from broker.replay.policy_runner import PolicyRun

REFERENCE_POLICY = "targeted"
"""The policy that must reach every scenario's expected outcome."""


def format_transcript(run: PolicyRun) -> str:
    lines = [
        f"→ {exchange.request.decode(errors='replace')}\n← {exchange.reply.decode()}\n" for exchange in run.exchanges
    ]
    return "".join(lines) + (
        f"= {run.outcome.name} {orjson.dumps(run.outcome._asdict()).decode()}\n" if run.outcome else ""
    )


def save_transcripts(replays_directory: Path, runs: Sequence[PolicyRun], keep_others: bool) -> None:
    for policy in {run.policy for run in runs}:
        transcripts = _load_transcripts(replays_directory, policy) if keep_others else {}
        transcripts |= {run.scenario: format_transcript(run) for run in runs if run.policy == policy}
        write_atomically(
            replays_directory / f"{policy}.txt",
            "".join(f"# {name}\n{transcripts[name]}" for name in sorted(transcripts)).encode(),
        )


def iter_transcript_diffs(
    replays_directory: Path, runs: Sequence[PolicyRun], outcomes_only: bool = False
) -> Iterator[str]:
    """Yield a message for each run that differs from its stored transcript.

    With `outcomes_only`, ignore measurements, which vary between browsers and fonts.
    """
    stored = {policy: _load_transcripts(replays_directory, policy) for policy in {run.policy for run in runs}}
    for run in runs:
        name, old, new = f"{run.scenario}, {run.policy}", stored[run.policy].get(run.scenario), format_transcript(run)
        if old is None and not outcomes_only:
            yield f"{name}: there is no transcript. `broker replay --extend` writes it."
        elif old is not None and (_parse_outcome(old) != _parse_outcome(new) if outcomes_only else old != new):
            yield format_diff(name, old, new)


def format_diff(name: str, old: str, new: str) -> str:
    """Return a unified diff with one JSON field per line, since each reply is a single long line."""
    before, after = (re.sub(r',(?="\w+":|\{)', ",\n    ", text).splitlines() for text in (old, new))
    return "\n".join(unified_diff(before, after, f"{name} (recorded)", f"{name} (now)", lineterm=""))


def iter_outcome_errors(scenarios: Sequence[Scenario], runs: Sequence[PolicyRun]) -> Iterator[str]:
    configs = {scenario.name: scenario.config for scenario in scenarios}
    for run in runs:
        if run.outcome is None:
            continue
        name, config = f"{run.scenario}, {run.policy}", configs[run.scenario]
        if is_false_ready(run, config.end):
            yield f"{name}: FALSE READY on a page that is faulty."
        if run.policy == REFERENCE_POLICY and run.outcome.name != config.end:
            yield f"{name}: ended {run.outcome.name} ({run.outcome.state}), but the scenario says {config.end}."
        if run.policy == REFERENCE_POLICY and run.outcome.style_kept is False:
            yield f"{name}: the permitted style was lost."


def is_false_ready(run: PolicyRun, expected_outcome: str) -> bool:
    outcome = run.outcome
    if outcome is None or outcome.state != "ready":
        return False
    # Without an oracle, a false ready is detectable only if the faulty files are unchanged.
    return outcome.faulty if outcome.faulty is not None else outcome.untouched and expected_outcome != "untouched"


def _parse_outcome(text: str) -> object:
    _, name, measured = text.splitlines()[-1].split(" ", 2)
    return name, {**orjson.loads(measured), "change": None}


def _load_transcripts(replays_directory: Path, policy: str) -> dict[str, str]:
    path = replays_directory / f"{policy}.txt"
    _, *pieces = re.split(r"(?m)^# (.+)\n", path.read_text(encoding="utf-8-sig") if path.exists() else "")
    return dict(zip(pieces[::2], pieces[1::2], strict=True))
