"""Unit tests of readiness, the two views and the repair budget. Mutation testing runs against this file."""

import pytest

from broker.core.verdict.budget import RepairBudget, update_budget
from broker.core.verdict.readiness import Attempt, AttemptStatus, EvidenceIdentity, VerdictInput, compute_verdict
from broker.core.verdict.results import create_result, get_check_key
from broker.core.verdict.views import expand_entries, render_compact_view, render_full_view, render_verdict

CURRENT_IDENTITY = EvidenceIdentity("0123456789abcdef", "contract", "observer", "context")
PHONE, DESKTOP = "pay@phone", "pay@desktop"


def build_result(name, outcome, context=PHONE, **fields):
    return {**create_result((name, context), outcome), **fields}


def build_failure(name, *causes, context=PHONE):
    return build_result(
        name, "fail", context, findings=[{"cause": cause, "why": f"{cause} in {context}"} for cause in causes]
    )


def build_verdict(*results, fate=AttemptStatus.FINISHED, attempt_identity=CURRENT_IDENTITY, **overrides):
    checks = list(dict.fromkeys(map(get_check_key, results)))
    return compute_verdict(
        VerdictInput(CURRENT_IDENTITY, checks, frozenset(), Attempt(attempt_identity, fate, results))._replace(
            **overrides
        )
    )


def build_revision_verdict(revision, **outcomes):
    identity = CURRENT_IDENTITY._replace(revision=revision)
    results = (build_result(name, outcome) for name, outcome in outcomes.items())
    return build_verdict(*results, attempt_identity=identity, now=identity, advisory={"advice"})


PASS, FAIL, UNKNOWN = (
    build_result("a", "pass"),
    build_result("b", "fail"),
    build_result("c", "unknown", reason="timed_out"),
)


@pytest.mark.parametrize(
    ("results", "overrides", "state"),
    [
        ([FAIL], {"fate": AttemptStatus.OVERTAKEN, "unapproved": ["removed"], "malformed": "bad key"}, "malformed"),
        ([FAIL], {"fate": AttemptStatus.OVERTAKEN, "unapproved": ["removed"]}, "unapproved"),
        ([FAIL], {"fate": AttemptStatus.OVERTAKEN}, "stale"),
        ([PASS, FAIL, UNKNOWN], {}, "failing"),
        ([PASS, UNKNOWN], {}, "incomplete"),
        ([PASS], {"latest": None}, "incomplete"),
        ([PASS], {"advisory": {"a"}}, "incomplete"),
        ([PASS, FAIL, UNKNOWN], {"advisory": {"b", "c"}}, "ready"),
        ([build_result("a", "inapplicable")], {}, "ready"),
    ],
)
def test_verdict_state_precedence(results, overrides, state):
    verdict = build_verdict(*results, **overrides)
    assert (verdict.state, verdict.ready) == (state, state == "ready")


@pytest.mark.parametrize("name", EvidenceIdentity._fields)
def test_stale_evidence_names_the_identity_and_shows_no_result(name):
    attempt_identity = CURRENT_IDENTITY._replace(**{name: "earlier"})
    summary = {"ready": False, "state": "stale", "revision": "0123456789ab", "met": 0, "of": 1, "stale": [name]}
    attempt = {**attempt_identity._asdict(), "fate": "finished"}
    assert render_full_view(build_verdict(PASS, attempt_identity=attempt_identity)) == {
        **summary,
        "identity": CURRENT_IDENTITY._asdict(),
        "attempt": attempt,
        "results": [],
    }


def test_edit_during_attempt_is_stale_even_if_reverted():
    reply = render_full_view(build_verdict(PASS, fate=AttemptStatus.OVERTAKEN))
    assert (reply["stale"], reply["attempt"]) == (["revision"], {**CURRENT_IDENTITY._asdict(), "fate": "overtaken"})


def test_a_check_without_one_finished_result_is_unknown():
    assert build_verdict(PASS, fate=AttemptStatus.STARTED).results == [
        build_result("a", "unknown", reason="interrupted")
    ]
    assert build_verdict(FAIL, checks=[get_check_key(PASS)]).results == [build_result("a", "unknown", reason="not_run")]
    assert build_verdict(PASS, PASS).results == [build_result("a", "unknown", reason="duplicated")]


def test_failure_overrides_pass_of_same_check():
    assert build_verdict(PASS, build_result("a", "fail")).results == [build_result("a", "fail")]


def test_only_a_check_that_is_met_after_failing_is_flaky():
    results = [PASS, FAIL, UNKNOWN]
    why = "failed before on these same files; retrying is no repair"
    flaky = build_result("a", "unknown", reason="flaky", why=why)
    assert build_verdict(*results, failed_before=set(map(get_check_key, results))).results == [flaky, FAIL, UNKNOWN]


def test_ready_verdict_has_no_optional_fields():
    verdict = build_verdict(
        PASS, build_result("b", "inapplicable"), build_result("advice", "pass"), advisory={"advice"}
    )
    summary = {"ready": True, "state": "ready", "revision": "0123456789ab", "met": 2, "of": 2}
    assert render_verdict(verdict, "compact") == summary
    assert render_verdict(verdict, "full") == {
        **summary,
        "identity": CURRENT_IDENTITY._asdict(),
        "results": [PASS, build_result("b", "inapplicable"), build_result("advice", "pass", advisory=True)],
    }


@pytest.mark.parametrize(("count", "ending"), [(2, []), (3, ["change 2"]), (4, ["and 2 more"])])
def test_compact_view_truncates_changes_and_full_view_lists_all(count, ending):
    changes = [f"change {number}" for number in range(count)]
    verdict = build_verdict(PASS, unapproved=changes)
    assert render_compact_view(verdict)["unapproved"] == changes[:2] + ending
    assert render_full_view(verdict)["unapproved"] == changes


def test_full_view_omits_attempt_before_first_evaluation():
    assert "attempt" not in render_full_view(build_verdict(PASS, latest=None))


def test_compact_view_lists_blocking_and_advisory_results_separately():
    verdict = build_verdict(
        *(PASS, FAIL, UNKNOWN, build_result("advice", "fail")),
        advisory={"advice"},
        malformed="bad",
        unapproved=("removed",),
    )
    assert render_compact_view(verdict) == {
        "ready": False,
        "state": "malformed",
        "revision": "0123456789ab",
        "met": 1,
        "of": 3,
        "malformed": "bad",
        "unapproved": ["removed"],
        "failed": [{"check": "b", "in": [PHONE]}],
        "unknown": [{"check": "c", "in": [PHONE], "reason": "timed_out"}],
        "advisory": [{"check": "advice", "in": [PHONE]}],
    }


def test_a_cause_is_stated_once_and_further_causes_are_counted():
    verdict = build_verdict(
        build_failure("a", "opacity", "width"),
        build_failure("a", "opacity", "colour", context=DESKTOP),
        build_failure("b", "opacity", "width"),
        build_failure("c", "width"),
    )
    assert render_compact_view(verdict)["failed"] == [
        {"check": "a", "in": [PHONE, DESKTOP], "why": f"opacity in {PHONE}", "more": 2},
        {"check": "b", "in": [PHONE], "as": "a", "more": 1},
        {"check": "c", "in": [PHONE], "why": f"width in {PHONE}"},
    ]


def test_unknown_entries_deduplicate_reasons_and_messages():
    verdict = build_verdict(
        build_result("a", "unknown", reason="timed_out", why="slow"),
        build_result("a", "unknown", DESKTOP, reason="not_loaded", why="404"),
        build_result("b", "unknown", reason="timed_out", why="slow"),
        build_result("b", "unknown", DESKTOP, reason="timed_out", why="slow"),
    )
    assert render_compact_view(verdict)["unknown"] == [
        {"check": "a", "in": [PHONE, DESKTOP], "reason": "timed_out, not_loaded", "why": "slow", "more": 1},
        {"check": "b", "reason": "timed_out", "as": "a"},
    ]


def test_unknown_entry_omits_shared_fields_and_can_be_expanded():
    contexts = {"a": PHONE, "b": PHONE, "c": DESKTOP}
    unknowns = [build_result(name, "unknown", context, reason="not_loaded") for name, context in contexts.items()]
    entries = render_compact_view(build_verdict(*unknowns, build_result("d", "unknown", reason="flaky")))["unknown"]
    first, last = (
        {"check": "a", "in": [PHONE], "reason": "not_loaded"},
        {"check": "d", "in": [PHONE], "reason": "flaky"},
    )
    assert entries == [first, {"check": "b", "as": "a"}, {"check": "c", "in": [DESKTOP], "as": "a"}, last]
    assert expand_entries(entries) == [first, first | entries[1], first | entries[2], last]


@pytest.mark.parametrize(
    ("why", "expected"),
    [("#app > main > ul.list > li > a is cut", "… li > a is cut"), ("ul > li > a is cut", "ul > li > a is cut")],
)
def test_a_long_selector_keeps_its_last_two_steps(why, expected):
    assert render_compact_view(build_verdict(build_result("a", "fail", why=why)))["failed"][0]["why"] == expected


def list_spent_attempts(*verdicts):
    budget, spent = RepairBudget(), []
    for verdict in verdicts:
        budget = update_budget(budget, verdict)
        spent.append(budget.spent)
    return spent


def test_only_a_new_revision_that_fails_and_fixes_nothing_spends_an_attempt():
    assert list_spent_attempts(*(build_revision_verdict(revision, a="fail") for revision in "11223")) == [0, 0, 1, 1, 2]
    assert list_spent_attempts(
        build_revision_verdict("1", a="fail"), build_revision_verdict("2", a="unknown", advice="fail")
    ) == [0, 0]


@pytest.mark.parametrize("met", ["pass", "inapplicable"])
def test_alternating_failures_exhaust_budget(met):
    evaluations = [{"a": "fail", "b": met}, {"a": met, "b": "fail"}] * 3
    assert list_spent_attempts(
        *(build_revision_verdict(str(n), **outcomes) for n, outcomes in enumerate(evaluations))
    ) == [0, 0, 0, 1, 2, 3]


def test_fix_after_unknown_outcome_spends_no_attempt():
    evaluations = (build_revision_verdict(outcome, a=outcome, b="fail") for outcome in ("fail", "unknown", "pass"))
    assert list_spent_attempts(*evaluations) == [0, 1, 1]


def test_fixing_only_advisory_check_spends_attempt():
    assert list_spent_attempts(
        *(build_revision_verdict(outcome, a="fail", advice=outcome) for outcome in ("fail", "pass"))
    ) == [0, 1]


def test_ready_and_renewal_reset_the_count_and_an_evaluation_without_results_changes_nothing():
    budget = RepairBudget(3, "1", (f"a {PHONE}",), (f"b {PHONE}",))
    assert update_budget(budget, build_revision_verdict("2", a="pass")) == RepairBudget(revision="2")
    assert update_budget(budget, build_revision_verdict("2", a="pass", c="fail")) == RepairBudget(
        3, "2", (f"c {PHONE}",), (f"a {PHONE}", f"b {PHONE}")
    )
    assert budget.reset_attempts() == RepairBudget(0, "1", (f"a {PHONE}",))
    assert update_budget(budget, build_verdict(FAIL, fate=AttemptStatus.OVERTAKEN)) == budget
