import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.core.verdict.readiness import AttemptStatus, EvidenceIdentity, compute_verdict
from broker.core.verdict.views import render_compact_view
from broker.replay.equivalence.mutants import MUTANTS
from broker.replay.equivalence.search import compare_views, find_smallest_counterexample
from broker.replay.equivalence.space import (
    OUTCOMES_BY_CONDITION,
    CheckSet,
    ProjectConditions,
    compute_expected_decision,
    iter_check_sets,
    list_project_conditions,
)
from tests.support import REPOSITORY_ROOT, run_broker

PASSING_CONDITIONS = ProjectConditions(AttemptStatus.FINISHED, (), approved=True, well_formed=True)


def test_a_reduced_space_has_no_mismatch_and_says_that_it_is_reduced(tmp_path):
    result = json.loads(run_broker(tmp_path, "equivalence", "--checks", "2", "--json").stdout)
    assert (result["combinations"], result["mismatches"], result["checks"]) == (78_400, 0, 2)
    assert result["mutants_caught"] == result["mutants"] >= 20
    assert "reduced space" in run_broker(tmp_path, "equivalence", "--checks", "1").stdout


def test_committed_report_matches_current_space_and_mutants():
    report = (REPOSITORY_ROOT / "reports/equivalence.md").read_text(encoding="utf-8")
    check_sets = {checks for count in (1, 2, 3) for checks in iter_check_sets(count)}
    size = len(check_sets) * len(set(list_project_conditions()))
    assert size > 1_000_000
    assert f"{size:,} combinations, 0 mismatches; {len(MUTANTS)} of {len(MUTANTS)}" in report
    assert all(find_smallest_counterexample(mutant) in report for mutant in MUTANTS.values())


@pytest.mark.slow
def test_the_whole_space_gives_the_committed_report(tmp_path):
    assert run_broker(tmp_path, "equivalence").stdout == (REPOSITORY_ROOT / "reports/equivalence.md").read_text(
        encoding="utf-8"
    )


def test_every_dimension_changes_the_verdict():
    two_checks = CheckSet((("a", "pay@phone"), ("b", "pay@phone")), ("pass", "pass"), frozenset())
    assert compute_expected_decision(two_checks, PASSING_CONDITIONS).state == "ready"
    variants = [
        PASSING_CONDITIONS._replace(attempt_status=status)
        for status in (None, AttemptStatus.STARTED, AttemptStatus.OVERTAKEN)
    ]
    variants += [PASSING_CONDITIONS._replace(changed_identities=(name,)) for name in EvidenceIdentity._fields]
    variants += [PASSING_CONDITIONS._replace(approved=False), PASSING_CONDITIONS._replace(well_formed=False)]
    assert all(
        compute_expected_decision(two_checks, project_conditions).state != "ready" for project_conditions in variants
    )
    for condition in OUTCOMES_BY_CONDITION.keys() - {"pass", "inapplicable"}:
        modified = two_checks._replace(conditions=("pass", condition))
        assert compute_expected_decision(modified, PASSING_CONDITIONS).state != "ready"
        assert (
            compute_expected_decision(modified._replace(advisory=frozenset("b")), PASSING_CONDITIONS).state == "ready"
        )
        assert compute_expected_decision(
            modified._replace(names=(two_checks.names[0], ("a", "pay@desktop"))), PASSING_CONDITIONS
        ) != compute_expected_decision(modified, PASSING_CONDITIONS)


@pytest.mark.slow
def test_production_compactor_has_no_counterexample():
    assert (
        find_smallest_counterexample(lambda verdict_input: dict(render_compact_view(compute_verdict(verdict_input))))
        is None
    )


@st.composite
def generate_large_contracts(draw):
    random = draw(st.randoms(use_true_random=False))
    requirements = [f"r{number}" for number in range(draw(st.integers(1, 40)))]
    contexts = [f"s{state}@v{viewport}" for state in range(draw(st.integers(1, 6))) for viewport in range(2)]
    names = tuple((name, context) for name in requirements for context in contexts)
    conditions = ["pass"] * len(names)
    for _ in range(draw(st.integers(0, 30))):
        conditions[random.randrange(len(names))] = random.choice(list(OUTCOMES_BY_CONDITION))
    return CheckSet(names, tuple(conditions), draw(st.frozensets(st.sampled_from(requirements))))


@settings(max_examples=150)
@given(generate_large_contracts(), st.sampled_from(list_project_conditions()))
def test_views_agree_on_contracts_far_larger_than_the_space(checks, around):
    assert compare_views([checks], [PASSING_CONDITIONS, around])[1] == []
