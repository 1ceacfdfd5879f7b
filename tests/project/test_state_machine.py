"""Stateful test of edits, evaluations, crashes, restarts and approvals against a reference model."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from broker.core.verdict.results import UnknownReason, create_result, create_unknown_result
from broker.core.verdict.views import render_compact_view, render_full_view
from broker.project.attempts import approve_plan, finish_attempt, start_attempt
from broker.project.project import Project
from broker.replay.equivalence.readers import decide_from_compact, decide_from_full, serialize_without_state
from tests.support import build_contract_toml, write_file_tree

CONTEXT = "home@phone"
OUTCOMES = st.sampled_from(["pass", "pass", "pass", "fail", "unknown"])


class ProjectLifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.project_directory = Path(tempfile.mkdtemp())
        self.content, self.phrase, self.observer = "one", "Total", "browser 1"
        self.locked_phrase = self.evidence = self.running = None
        self.is_lock_deleted = False
        self.failed_identities = set()
        self.edit_page(self.content)
        self.edit_contract(self.phrase)
        self.project = Project(self.project_directory)

    def teardown(self):
        self.project.journal.close()
        shutil.rmtree(self.project_directory)

    @property
    def identity(self):
        return self.content, self.locked_phrase or self.phrase, self.observer

    @rule(content=st.sampled_from(["one", "two"]))
    def edit_page(self, content):
        self.content = content
        write_file_tree(self.project_directory, {"site/index.html": content})

    @rule(phrase=st.sampled_from(["Total", "Sum"]))
    def edit_contract(self, phrase):
        self.phrase = phrase
        write_file_tree(
            self.project_directory, {"broker.toml": build_contract_toml([{"rule": "text", "present": phrase}])}
        )

    @rule(observer=st.sampled_from(["browser 1", "browser 2"]))
    def change_observer(self, observer):
        self.observer = observer

    @rule()
    def reopen_project(self):
        self.project.journal.close()
        self.project = Project(self.project_directory)

    @rule()
    def approve_contract(self):
        approve_plan(self.project, self.project.read_state(self.observer).declared_plan)
        self.locked_phrase, self.is_lock_deleted, self.failed_identities = self.phrase, False, set()

    @precondition(lambda self: self.locked_phrase and not self.is_lock_deleted)
    @rule()
    def delete_lock(self):
        (self.project_directory / "broker.lock").unlink()
        self.is_lock_deleted = True

    @rule()
    def abandon_attempt(self):
        self.start_attempt()

    @rule(outcome=OUTCOMES)
    def run_evaluation(self, outcome):
        self.finish_attempt(*self.start_attempt(), outcome)
        self.evidence = self.identity, outcome

    @rule(outcome=OUTCOMES)
    def evaluate_while_editing(self, outcome):
        attempt_id, initial_state = self.start_attempt()
        content = self.content
        self.edit_page("in between")
        self.edit_page(content + "!")
        self.finish_attempt(attempt_id, initial_state, outcome, record_failure=False)
        self.evidence = None, outcome

    @rule(newer_outcome=OUTCOMES)
    def finish_older_attempt_last(self, newer_outcome):
        older_attempt = self.start_attempt()
        self.run_evaluation(newer_outcome)
        self.finish_attempt(*older_attempt, "pass")

    def start_attempt(self):
        project_state = self.project.read_state(self.observer)
        self.evidence = self.identity, "unknown"
        return start_attempt(self.project, project_state), project_state

    def finish_attempt(self, attempt_id, initial_state, outcome, record_failure=True):
        check = ("text", CONTEXT)
        result = (
            create_unknown_result(check, UnknownReason.TIMED_OUT)
            if outcome == "unknown"
            else create_result(check, outcome)
        )
        finish_attempt(self.project, attempt_id, initial_state, [create_result(("loads", CONTEXT), "pass"), result], {})
        self.locked_phrase = self.locked_phrase or self.phrase
        if outcome == "fail" and record_failure:
            self.failed_identities.add(self.identity)

    def get_expected_state(self):
        if self.is_lock_deleted or self.locked_phrase not in (None, self.phrase):
            return "unapproved"
        if self.evidence is None:
            return "incomplete"
        identity, outcome = self.evidence
        if identity != self.identity:
            return "stale"
        if outcome == "fail":
            return "failing"
        return "ready" if outcome == "pass" and identity not in self.failed_identities else "incomplete"

    @invariant()
    def assert_both_views_match_model(self):
        verdict = self.project.get_verdict(self.project.read_state(self.observer))
        assert verdict.state == self.get_expected_state()
        compact_decision, full_decision = (
            decide_from_compact(serialize_without_state(render_compact_view(verdict))),
            decide_from_full(serialize_without_state(render_full_view(verdict))),
        )
        assert compact_decision == full_decision
        assert compact_decision.state == verdict.state


TestLifecycle = ProjectLifecycle.TestCase
TestLifecycle.settings = settings(max_examples=40, stateful_step_count=25)
