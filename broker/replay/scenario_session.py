"""A session that serves one scenario through the JSON Lines handler and injects its faults."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import orjson

from broker.core.plan import Context, Plan
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import FactRequest, IndeterminateError
from broker.page.scheduler import Observation, StoredWrites
from broker.project.attempts import approve_plan
from broker.project.state import ProjectState
from broker.replay.corpus import InjectedFault, Scenario, apply_scenario_edits, read_files, write_files
from broker.replay.recording import RecordedSource
from broker.server import jsonl
from broker.session.evaluation import Evaluation
from broker.session.session import Session

_SIMULATED_ERRORS = {
    "browser-dies": (UnknownReason.BROWSER_FAILED, "the browser crashed or could not start"),
    "page-hangs": (UnknownReason.NOT_LOADED, "the page hangs"),
}
EvaluationCache = dict[object, bytes]


class ScenarioSession(Session):
    def __init__(
        self, project_directory: Path, scenario: Scenario, source: RecordedSource, evaluation_cache: EvaluationCache
    ) -> None:
        """`evaluation_cache` is shared between sessions: rules are pure, so equal facts are evaluated once."""
        self._fault_source = FaultInjectingSource(source)
        super().__init__(project_directory, self._fault_source)
        self._scenario = scenario
        self._recorded_source = source
        self._evaluation_cache = evaluation_cache
        self._evaluation_count = 0
        self._active_faults: list[InjectedFault] = []

    async def set_up_project(self) -> Plan:
        write_files(self.start_directory, self._scenario.approved_files)
        plan = self.read_project_state().require_plan()
        approve_plan(self.project, plan)
        if self._scenario.config.passed_before:
            await self.evaluate_project()
        write_files(self.start_directory, self._scenario.initial_files)
        return plan

    async def handle_request(self, line: bytes) -> bytes:
        if orjson.loads(line)["tool"] == "evaluate":
            self._evaluation_count += 1
            self._active_faults = [
                fault for fault in self._scenario.config.mishap if self._evaluation_count in fault.evaluations
            ]
        self._fault_source.active_error = next(
            (_SIMULATED_ERRORS[fault.what] for fault in self._active_faults if fault.what in _SIMULATED_ERRORS), None
        )
        reply = await jsonl.handle_request(self, line)
        self._apply_fault_edits("edit-after")
        self._active_faults, self._fault_source.active_error = [], None
        if self._recorded_source.missing_fact_error:
            raise self._recorded_source.missing_fact_error
        return reply

    async def run_checks(self, project_state: ProjectState) -> Evaluation:
        key = project_state.identity, self._fault_source.active_error
        if key not in self._evaluation_cache:
            self._evaluation_cache[key] = orjson.dumps(tuple(await super().run_checks(project_state)))
        self._apply_fault_edits("edit-during")
        return Evaluation(*orjson.loads(self._evaluation_cache[key]))

    def _apply_fault_edits(self, fault_kind: str) -> None:
        for edit in (fault.edit for fault in self._active_faults if fault.what == fault_kind and fault.edit):
            files = apply_scenario_edits(read_files(self.start_directory), [edit], self._scenario.name)
            write_files(self.start_directory, {edit.path: files[edit.path]})


class FaultInjectingSource:
    """A fact source that fails every request with `active_error` while that is set."""

    def __init__(self, source: RecordedSource) -> None:
        self.observer = source.observer
        self.active_error: tuple[UnknownReason, str] | None = None
        self._source = source

    async def prepare_app(self, project_directory: Path, plan: Plan, revision: str) -> None:
        await self._source.prepare_app(project_directory, plan, revision)

    async def stop_app(self) -> None:
        await self._source.stop_app()

    @asynccontextmanager
    async def observe_context(
        self, context: Context, stored_writes: StoredWrites = "none"
    ) -> AsyncIterator[Observation]:
        async with self._source.observe_context(context, stored_writes) as observation:
            yield self if self.active_error else observation

    async def fetch(self, request: FactRequest[Any]) -> Any:
        assert self.active_error is not None
        raise IndeterminateError(*self.active_error)

    def get_served_hashes(self) -> Mapping[str, str]:
        return {}

    def run_idle_tasks(self) -> None:
        self._source.run_idle_tasks()

    async def close(self) -> None:
        """Do nothing: the wrapped source outlives the session so that its browser is reused."""
