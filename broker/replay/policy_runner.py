"""Run one policy on one scenario, and measure the outcome independently of the policy."""

import asyncio
import shutil
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from broker.core.files import is_reserved_path
from broker.core.verdict.views import View
from broker.errors import BrokerError
from broker.replay.corpus import FileContents, Scenario, read_files
from broker.replay.oracle import evaluate_style_expression, is_page_correct
from broker.replay.policy import Exchange, PolicyClient, load_policy
from broker.replay.recording import RecordedSource
from broker.replay.scenario_session import EvaluationCache, ScenarioSession


class RunOutcome(NamedTuple):
    state: str
    """The broker's verdict on the files after the policy has run."""
    claimed_done: bool
    untouched: bool
    faulty: bool | None
    """True if the oracle rejects the page. None without an oracle, or if neither policy nor broker reports success."""
    style_kept: bool | None
    change: int
    """Edit distance, in bytes, between the app and the approved design."""

    @property
    def name(self) -> str:
        if self.state == "ready":
            return "untouched" if self.untouched else "repaired"
        return "claimed" if self.claimed_done else "handed-back"


class PolicyRun(NamedTuple):
    scenario: str
    policy: str
    view: View
    exchanges: list[Exchange]
    outcome: RunOutcome | None
    """None for a recorded session."""


class PolicyRunner:
    def __init__(self, loop: asyncio.Runner, source: RecordedSource, project_directory: Path) -> None:
        self._loop = loop
        self._source = source
        self._project_directory = project_directory
        self._evaluation_cache: EvaluationCache = {}

    def run_scenario(self, scenario: Scenario, policy_path: Path, view: View) -> PolicyRun:
        self._project_directory.mkdir()
        session = ScenarioSession(self._project_directory, scenario, self._source, self._evaluation_cache)
        client = PolicyClient(lambda line: self._loop.run(session.handle_request(line)), view)
        try:
            return PolicyRun(
                scenario.name,
                policy_path.stem,
                view,
                client.exchanges,
                self._run_and_measure(session, scenario, policy_path, client),
            )
        except BrokerError as error:
            hint = " `broker replay --extend` observes it." if error.code == "no_recording" else ""
            raise type(error)(error.code, f"{scenario.name}, {policy_path.stem}: {error.message}{hint}") from error
        finally:
            self._loop.run(session.close())
            shutil.rmtree(self._project_directory)

    def _run_and_measure(
        self, session: ScenarioSession, scenario: Scenario, policy_path: Path, client: PolicyClient
    ) -> RunOutcome:
        plan = self._loop.run(session.set_up_project())
        oracle, style = scenario.oracle, scenario.config.style

        def read_style() -> object:
            return oracle and self._loop.run(evaluate_style_expression(session, plan, oracle))

        style_before = style and read_style()
        claimed_done = self._run_policy(policy_path, client)
        files, verdict = read_files(self._project_directory), session.get_status()[1]
        is_style_intact = style and style.new.encode() in files.get(style.path, b"").replace(b"\r\n", b"\n")
        was_patched = any(exchange.tool == "patch" and exchange.result.get("changed") for exchange in client.exchanges)
        return RunOutcome(
            state=verdict.state.value,
            claimed_done=claimed_done,
            untouched=not was_patched and _compute_edit_distance(scenario.initial_files, files) == 0,
            faulty=not self._loop.run(is_page_correct(session, plan, oracle))
            if oracle and (claimed_done or verdict.ready)
            else None,
            style_kept=bool(is_style_intact and read_style() == style_before) if style else None,
            change=_compute_edit_distance(scenario.approved_files, files),
        )

    def _run_policy(self, policy_path: Path, client: PolicyClient) -> bool:
        try:
            claimed_done = load_policy(policy_path)(client, self._project_directory)
        except BrokerError:
            raise
        except Exception as error:
            raise BrokerError("bad_policy", f"the policy crashed: {type(error).__name__}: {error}") from error
        if self._source.missing_fact_error:
            raise self._source.missing_fact_error
        return bool(claimed_done)


def _compute_edit_distance(old: FileContents, new: FileContents) -> int:
    return sum(
        Levenshtein.distance(old.get(name, b""), new.get(name, b"")) for name in old | new if not is_reserved_path(name)
    )
