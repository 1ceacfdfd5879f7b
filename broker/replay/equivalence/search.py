"""Run the production code over the input space, and find each mutant's smallest counterexample."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import TypedDict

from broker.core.verdict.readiness import compute_verdict
from broker.core.verdict.views import render_compact_view, render_full_view
from broker.replay.equivalence.mutants import MUTANTS, Compactor
from broker.replay.equivalence.readers import decide_from_compact, decide_from_full, serialize_without_state
from broker.replay.equivalence.space import (
    MAX_CHECK_COUNT,
    CheckSet,
    ProjectConditions,
    compute_expected_decision,
    describe_combination,
    iter_check_sets,
    iter_verdict_inputs,
    list_project_conditions,
)

_BATCH_SIZE = 32
_MAX_EXAMPLE_COUNT = 10


class EquivalenceResult(TypedDict):
    checks: int
    """The maximum number of checks in a combination."""
    combinations: int
    mismatches: int
    mutants: int
    mutants_caught: int
    by_state: dict[str, int]
    examples: list[str]
    counterexamples: dict[str, str | None]


def prove_equivalence(
    max_check_count: int, jobs: int | None, progress: Callable[[int, int, str], None]
) -> EquivalenceResult:
    check_sets = [checks for count in range(1, max_check_count + 1) for checks in iter_check_sets(count)]
    batches = [check_sets[start : start + _BATCH_SIZE] for start in range(0, len(check_sets), _BATCH_SIZE)]
    state_counts: Counter[str] = Counter()
    mismatches: list[str] = []
    with ProcessPoolExecutor(jobs) as pool:
        for batch_counts, batch_mismatches in pool.map(compare_views, batches):
            state_counts += batch_counts
            mismatches += batch_mismatches
            progress(state_counts.total(), len(check_sets) * len(list_project_conditions()), "combinations")
    counterexamples = {name: find_smallest_counterexample(mutant) for name, mutant in MUTANTS.items()}
    return EquivalenceResult(
        checks=max_check_count,
        combinations=state_counts.total(),
        mismatches=len(mismatches),
        mutants=len(MUTANTS),
        mutants_caught=sum(counterexample is not None for counterexample in counterexamples.values()),
        by_state=dict(sorted(state_counts.items())),
        examples=mismatches[:_MAX_EXAMPLE_COUNT],
        counterexamples=counterexamples,
    )


def compare_views(
    batch: list[CheckSet], conditions_list: list[ProjectConditions] | None = None
) -> tuple[Counter[str], list[str]]:
    """Return the combination count per state, and the combinations that disagree with the specification."""
    conditions_list = conditions_list or list_project_conditions()
    state_counts: Counter[str] = Counter()
    mismatches = []
    for checks in batch:
        for project_conditions, verdict_input in zip(
            conditions_list, iter_verdict_inputs(checks, conditions_list), strict=True
        ):
            expected, verdict = compute_expected_decision(checks, project_conditions), compute_verdict(verdict_input)
            compact_reply, full_reply = render_compact_view(verdict), render_full_view(verdict)
            state_counts[expected.state] += 1
            reported_states = {(reply["state"], reply["ready"]) for reply in (compact_reply, full_reply)}
            agree = (
                decide_from_compact(serialize_without_state(compact_reply))
                == expected
                == decide_from_full(serialize_without_state(full_reply))
            )
            if not agree or reported_states != {(expected.state, expected.state == "ready")}:
                mismatches.append(describe_combination(checks, project_conditions))
    return state_counts, mismatches


def find_smallest_counterexample(mutant: Compactor) -> str | None:
    for checks, project_conditions in _iter_smallest_first():
        (verdict_input,) = iter_verdict_inputs(checks, [project_conditions])
        if decide_from_compact(serialize_without_state(mutant(verdict_input))) != compute_expected_decision(
            checks, project_conditions
        ):
            return describe_combination(checks, project_conditions)
    return None


def _iter_smallest_first() -> Iterator[tuple[CheckSet, ProjectConditions]]:
    """Yield all combinations, ordered by check count and then by `deviation_count`."""
    conditions_list = list_project_conditions()
    for count in range(1, MAX_CHECK_COUNT + 1):
        check_sets = list(iter_check_sets(count))
        for total_deviations in range(
            max(candidate.deviation_count for candidate in check_sets)
            + max(candidate.deviation_count for candidate in conditions_list)
            + 1
        ):
            for check_deviations in range(total_deviations + 1):
                yield from product(
                    [checks for checks in check_sets if checks.deviation_count == check_deviations],
                    [
                        project_conditions
                        for project_conditions in conditions_list
                        if project_conditions.deviation_count == total_deviations - check_deviations
                    ],
                )
