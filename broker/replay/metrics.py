"""Metrics aggregated over policy runs. Sizes are bytes of a reply line, excluding the line ending."""

import gzip
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple, TypedDict

from tabulate import tabulate

from broker.replay.corpus import Scenario
from broker.replay.policy_runner import PolicyRun
from broker.replay.transcripts import is_false_ready

VERDICT_TOOLS = ("evaluate", "status", "receipt")
OUTCOME_NAMES = ("untouched", "repaired", "handed-back", "claimed")


class ReplySizes(TypedDict):
    calls: int
    full_bytes: int
    compact_bytes: int
    reduction: float
    """In percent."""
    compact_mean: int
    compact_median: int
    compact_worst: int
    full_median: int
    full_worst: int


class PolicyMetrics(TypedDict):
    ends: dict[str, int]
    false_ready: int
    false_claims: int
    """Runs in which the policy claimed completion but the page is faulty."""
    styles_kept: int
    styles: int
    median_change: int | None
    """Median edit distance, in bytes, between the approved design and a repaired page."""


class ReplayMetrics(ReplySizes):
    scenarios: int
    evaluations: int
    verdicts: ReplySizes
    gzip: dict[str, int]
    by_tool: dict[str, ReplySizes]
    by_policy: dict[str, ReplySizes]
    by_scenario: dict[str, ReplySizes]
    stated_ends: dict[str, int]
    policies: dict[str, PolicyMetrics]
    views_disagree: list[str]


class _ReplyPair(NamedTuple):
    run: PolicyRun
    tool: str
    compact: bytes
    full: bytes


def compute_metrics(scenarios: Sequence[Scenario], runs: Sequence[PolicyRun]) -> ReplayMetrics:
    compact_runs, full_runs = ([run for run in runs if run.view == view] for view in ("compact", "full"))
    pairs = list(zip(compact_runs, full_runs, strict=True))
    calls = [
        _ReplyPair(run, compact.tool, compact.reply, full.reply)
        for run, full_run in pairs
        for compact, full in zip(run.exchanges, full_run.exchanges, strict=False)
    ]

    def group_sizes(key: Callable[[_ReplyPair], str]) -> dict[str, ReplySizes]:
        return {
            name: _compute_sizes([call for call in calls if key(call) == name]) for name in sorted(set(map(key, calls)))
        }

    return ReplayMetrics(
        scenarios=len({run.scenario for run in runs}),
        evaluations=sum(call.tool == "evaluate" for call in calls),
        **_compute_sizes(calls),
        verdicts=_compute_sizes([call for call in calls if call.tool in VERDICT_TOOLS]),
        gzip={
            "full_bytes": sum(len(gzip.compress(call.full)) for call in calls),
            "compact_bytes": sum(len(gzip.compress(call.compact)) for call in calls),
        },
        by_tool=group_sizes(lambda call: call.tool),
        by_policy=group_sizes(lambda call: call.run.policy),
        by_scenario=group_sizes(lambda call: call.run.scenario),
        stated_ends=dict(sorted(Counter(scenario.config.end for scenario in scenarios).items())),
        policies=compute_policy_metrics(scenarios, compact_runs),
        views_disagree=[
            f"{run.scenario}, {run.policy}"
            for run, full_run in pairs
            if _get_requests_and_outcome(run) != _get_requests_and_outcome(full_run)
        ],
    )


def compute_policy_metrics(scenarios: Sequence[Scenario], runs: Sequence[PolicyRun]) -> dict[str, PolicyMetrics]:
    expected_outcomes = {scenario.name: scenario.config.end for scenario in scenarios}
    metrics = {}
    for policy in sorted({run.policy for run in runs if run.outcome}):
        policy_runs = [run for run in runs if run.policy == policy]
        outcomes = [run.outcome for run in policy_runs if run.outcome]
        changes = [outcome.change for outcome in outcomes if outcome.name == "repaired"]
        metrics[policy] = PolicyMetrics(
            ends={name: sum(outcome.name == name for outcome in outcomes) for name in OUTCOME_NAMES},
            false_ready=sum(is_false_ready(run, expected_outcomes[run.scenario]) for run in policy_runs),
            false_claims=sum(bool(outcome.claimed_done and outcome.faulty) for outcome in outcomes),
            styles_kept=sum(bool(outcome.style_kept) for outcome in outcomes),
            styles=sum(outcome.style_kept is not None for outcome in outcomes),
            median_change=round(median(changes)) if changes else None,
        )
    return metrics


def build_policy_rows(policies: dict[str, PolicyMetrics]) -> list[list[object]]:
    header: list[object] = ["policy", *OUTCOME_NAMES, "false claims", "false ready", "styles kept", "median change"]
    return [header] + [
        [
            name,
            *metrics["ends"].values(),
            metrics["false_claims"],
            metrics["false_ready"],
            f"{metrics['styles_kept']} of {metrics['styles']}",
            "–" if metrics["median_change"] is None else metrics["median_change"],
        ]
        for name, metrics in policies.items()
    ]


def format_table(rows: list[list[object]], table_format: str = "simple") -> str:
    align = ["left", *["right"] * (len(rows[0]) - 1)]
    return tabulate(rows, "firstrow", table_format, colalign=align if rows[1:] else None, disable_numparse=True)


def format_outcome_table(scenarios: Sequence[Scenario], runs: Sequence[PolicyRun]) -> str:
    return format_table(build_policy_rows(compute_policy_metrics(scenarios, runs)))


def compute_reduction(full_bytes: int, compact_bytes: int) -> float:
    return round(100 * (1 - compact_bytes / full_bytes), 1) if full_bytes else 0.0


def _get_requests_and_outcome(run: PolicyRun) -> object:
    """Return all requests of `run`, including patches, and its outcome."""
    return [exchange.request for exchange in run.exchanges], run.outcome


def _compute_sizes(calls: Sequence[_ReplyPair]) -> ReplySizes:
    compact, full = [len(call.compact) for call in calls] or [0], [len(call.full) for call in calls] or [0]
    return ReplySizes(
        calls=len(calls),
        full_bytes=sum(full),
        compact_bytes=sum(compact),
        reduction=compute_reduction(sum(full), sum(compact)),
        compact_mean=round(sum(compact) / len(compact)),
        compact_median=round(median(compact)),
        compact_worst=max(compact),
        full_median=round(median(full)),
        full_worst=max(full),
    )
