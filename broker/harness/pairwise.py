"""Run two configurations on the same cases, and compare their reports with a blinded grader."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel

from broker.errors import BrokerError
from broker.harness.proportion import Proportion, compute_proportion
from broker.harness.rubric import Rubric, lock_rubric
from broker.models.errors import ModelError
from broker.models.messages import wrap_untrusted
from broker.models.settings import ModelSettings
from broker.models.structured import request_structured_output
from broker.models.usage import ModelUsage, UsageLedger

# Takes a case, such as a URL, and a ledger for its model usage. Returns the report to grade.
Configuration = Callable[[str, UsageLedger], Awaitable[str]]
Side = Literal["baseline", "candidate"]


class GraderPreference(BaseModel):
    reasoning: str
    better: Literal["first", "second", "tie"]


class PairwiseTrial(BaseModel, frozen=True):
    """`result` is the candidate's."""

    case: str
    shown_first: Side
    result: Literal["win", "loss", "tie", "ungraded"]
    why: str


class PairwiseComparison(BaseModel, frozen=True):
    rubric_sha256: str
    seed: int
    bouts: list[PairwiseTrial]
    wins: int
    losses: int
    ties: int
    ungraded: int
    win_rate: Proportion  # wins / (wins + losses)
    better: Side | None  # set only if the interval of `win_rate` excludes 0.5
    cost: dict[str, ModelUsage]  # for the baseline, the candidate and the grader


async def compare(
    cases: Sequence[str],
    baseline: Configuration,
    candidate: Configuration,
    *,
    rubric: Rubric,
    lock: Path,
    grader: ModelSettings,
    seed: int = 0,
) -> PairwiseComparison:
    """Compare `baseline` and `candidate` on `cases`. A case that raises `ModelError` is ungraded."""
    if len(set(cases)) < len(cases):
        raise BrokerError("repeated_case", "'cases' has duplicates, which would make the interval too narrow.")
    digest = lock_rubric(rubric, lock)
    grader.resolve_endpoint()  # Validate the grader's settings before any paid request.
    instructions = "Two reports on the same case follow. Say which is better on these criteria alone:\n" + "\n".join(
        f"- {name}: {meaning}" for name, meaning in rubric.criteria.items()
    )
    sides: dict[Side, Configuration] = {"baseline": baseline, "candidate": candidate}
    ledgers = {name: UsageLedger() for name in (*sides, "grader")}

    async def run_trial(case: str, first: Side) -> PairwiseTrial:
        second: Side = "candidate" if first == "baseline" else "baseline"
        try:
            first_report, second_report = [await sides[side](case, ledgers[side]) for side in (first, second)]
            text = (
                f"The case:\n{wrap_untrusted(case)}\nFirst report:\n{wrap_untrusted(first_report)}\nSecond "
                f"report:\n{wrap_untrusted(second_report)}"
            )
            reply = await request_structured_output(
                grader, GraderPreference, instructions=instructions, text=text, ledger=ledgers["grader"], tier="grader"
            )
        except ModelError as error:
            return PairwiseTrial(case=case, shown_first=first, result="ungraded", why=error.message)
        winner = {"first": first, "second": second}.get(reply.value.better)
        return PairwiseTrial(
            case=case,
            shown_first=first,
            result="tie" if winner is None else "win" if winner == "candidate" else "loss",
            why=reply.value.reasoning,
        )

    trials = [
        await run_trial(case, first) for case, first in zip(cases, _sample_first_sides(len(cases), seed), strict=True)
    ]
    results = [trial.result for trial in trials]
    wins, losses = results.count("win"), results.count("loss")
    win_rate = compute_proportion(wins, wins + losses)
    return PairwiseComparison(
        rubric_sha256=digest,
        seed=seed,
        bouts=trials,
        wins=wins,
        losses=losses,
        ties=results.count("tie"),
        ungraded=results.count("ungraded"),
        win_rate=win_rate,
        better="candidate" if win_rate.low > 0.5 else "baseline" if win_rate.high < 0.5 else None,
        cost={name: ledger.total for name, ledger in ledgers.items()},
    )


def _sample_first_sides(count: int, seed: int) -> list[Side]:
    """Return the side shown first in each trial, balanced so that the grader's position bias cancels out."""
    sides: list[Side] = ["baseline", "candidate"]
    return Random(seed).sample(sides * ((count + 1) // 2), count)
