import asyncio

import pytest

from broker.errors import BrokerError
from broker.harness.calibration import LabelledItem, score_answers, score_judge
from broker.harness.drift import check_drift
from broker.harness.pairwise import compare
from broker.harness.proportion import compute_proportion
from broker.harness.rubric import Rubric, lock_rubric
from broker.models.judge import Judge
from broker.models.usage import ModelUsage
from tests.models.provider_server import GPT, JEV, build_completion, build_error_response, build_jev_choice

RUBRIC = Rubric(criteria={"specificity": "It names the element."})


async def produce_vague_report(case, ledger):
    return "Could be nicer."


async def produce_specific_report(case, ledger):
    ledger.add_usage("executor", ModelUsage(calls=1, usd=0.25))
    return "The Pay button is grey."


def build_preference_reply(better):
    return build_completion({"reasoning": "It names the button.", "better": better})


def run_comparison(provider, lock_directory, case_count, rubric=RUBRIC, seed=0):
    cases = [f"/page{number}" for number in range(case_count)]
    options = {
        "rubric": rubric,
        "lock": lock_directory / "rubric.lock",
        "grader": provider.build_settings(GPT),
        "seed": seed,
    }
    return asyncio.run(compare(cases, produce_vague_report, produce_specific_report, **options))


def test_better_side_wins_in_either_position(provider, tmp_path):
    def build_grading_response(request):
        assert (tmp_path / "rubric.lock").exists()
        assert "candidate" not in str(request.body)
        first_half = request.body["messages"][-1]["content"].partition("Second report")[0]
        return build_preference_reply("first" if "Pay button" in first_half else "second")

    provider.respond = build_grading_response
    result = run_comparison(provider, tmp_path, 6)
    assert (result.wins, result.losses, result.better) == (6, 0, "candidate")
    assert [spend.usd for spend in result.cost.values()] == pytest.approx([0, 1.5, 6 * 0.00045])


def test_position_bias_cancels_out_and_seed_determines_order(provider, tmp_path):
    provider.respond = lambda request: build_preference_reply("first")
    first, same_seed, other_seed = (run_comparison(provider, tmp_path, 6, seed=seed) for seed in (0, 0, 1))
    assert (first.wins, first.losses, first.better) == (3, 3, None)
    assert first.bouts == same_seed.bouts != other_seed.bouts


def test_ties_and_errors_do_not_count_as_wins(provider, tmp_path):
    provider.queue_replies(build_preference_reply("tie"), build_error_response(500))
    result = run_comparison(provider, tmp_path, 2)
    assert (result.ties, result.ungraded, result.win_rate.value, result.better) == (1, 1, None, None)


def test_a_changed_rubric_is_refused_before_any_call(provider, tmp_path):
    lock_rubric(RUBRIC, tmp_path / "rubric.lock")
    with pytest.raises(BrokerError, match="does not match the hash"):
        run_comparison(provider, tmp_path, 2, Rubric(criteria={"length": "It is long."}))
    assert provider.requests == []


@pytest.mark.parametrize(("content", "message"), [('{"version": 2}', "has format 2"), ("", "not a rubric lock")])
def test_an_unreadable_lock_is_refused(tmp_path, content, message):
    (tmp_path / "rubric.lock").write_text(content)
    with pytest.raises(BrokerError, match=message):
        lock_rubric(RUBRIC, tmp_path / "rubric.lock")


@pytest.mark.parametrize(("count", "total", "low", "high"), [(8, 10, 0.4902, 0.9433), (0, 20, 0, 0.1611)])
def test_wilson_intervals(count, total, low, high):
    assert (compute_proportion(count, total).low, compute_proportion(count, total).high) == pytest.approx(
        (low, high), abs=1e-4
    )


def test_a_judge_is_scored_on_accuracy_calibration_and_unknowns(provider):
    provider.queue_replies(
        build_jev_choice(0.9, 0.1), build_jev_choice(0.9, 0.1), build_jev_choice(0.45, 0.55), build_error_response(429)
    )
    items = [LabelledItem("Is it clear?", "Welcome", label) for label in ("pass", "fail", "fail", "pass")]
    score = asyncio.run(score_judge(Judge(provider.build_settings(JEV)), items))
    assert (score.accuracy, score.unknown, score.false_passes) == (
        compute_proportion(1, 2),
        compute_proportion(2, 4),
        compute_proportion(1, 2),
    )
    assert score.unknown_reasons == {"uncertain": 1, "rate_limit": 1}
    assert score.brier == pytest.approx((0.02 + 1.62 + 0.405) / 3)
    assert score.calibration_error == pytest.approx((2 * 0.4 + 0.45) / 3)


def test_empty_answers_give_no_metrics():
    score = score_answers([])
    assert (score.accuracy.value, score.brier, score.calibration_error) == (None, None, None)


def test_drift_reports_css_selectors_but_not_named_targets():
    selectors = ["nav > a:nth-child(2)", 'a[href="/pricing"]', "#pricing", "a"]
    drift = check_drift(['link "Pricing"', 'button "#1 > plan"', 'text "Docs"', 'link "Docs', *selectors])
    assert (drift.selectors, drift.invalid, drift.share) == (selectors, ['link "Docs'], compute_proportion(4, 8))
