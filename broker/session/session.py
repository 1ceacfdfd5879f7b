"""A session holds a project and a fact source across tool calls."""

import gc
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from broker.browser.executable import get_observer_id
from broker.core.files import STATE_DIRECTORY
from broker.core.plan import Context, Plan, Table, has_app_commands, is_external_server
from broker.core.redaction import SecretRedactor, set_redactor
from broker.core.verdict.readiness import Verdict, compute_verdict
from broker.core.verdict.results import Result
from broker.errors import BrokerError, RuntimeEnvironmentError
from broker.project.attempts import finish_attempt, start_attempt
from broker.project.project import Project, find_project_directory
from broker.project.secrets import collect_secrets, list_public_words
from broker.project.state import ProjectState
from broker.project.storage.journal import invalidate_latest_attempt
from broker.project.storage.revision import record_served_files
from broker.session.app_build import AppLock, accept_app_writes, build_app, run_with_app_writes

if TYPE_CHECKING:
    from broker.page.scheduler import FactScheduler, FactSource, Observation, StoredWrites
    from broker.session.evaluation import Evaluation, EvaluationProgressCallback

_IDLE_CALLS_PER_GC = 25
"""The CLI makes automatic garbage collection rare for speed, and each closed tab leaves reference cycles."""


class Session:
    inline_screenshots = False
    """Whether replies may contain inline screenshots."""

    def __init__(self, start_directory: Path, source: "FactSource | None" = None) -> None:
        self.start_directory = start_directory
        self.progress: EvaluationProgressCallback | None = None
        self.concurrency: int | None = None
        """Maximum number of contexts that the browser observes concurrently."""
        self.base_weakenings: list[str] = []
        """Ways in which the contract is weaker than on the base branch. Recorded with each attempt."""
        self._source = source
        self._project: Project | None = None
        self._app_lock = AppLock()
        self._observed_app: Table | None = None
        """The `app` table of a server that an observation has left running."""
        self._idle_call_count = 0
        self.redactor = SecretRedactor()

    @property
    def project(self) -> Project:
        """The project, located lazily so that a server can start before the contract exists."""
        if self._project is None or not self._project.journal.path.exists():
            self._project = Project.find_nearest(self.start_directory)
        return self._project

    @property
    def source(self) -> "FactSource":
        if self._source is None:
            from broker.browser.source import BrowserSource

            self._source = BrowserSource(self.concurrency)
        return self._source

    async def start_driver(self) -> None:
        """Start the browser driver early, so that its startup overlaps with the remaining imports."""
        if self._source is None:
            from broker.browser.pool import BrowserPool

            await (pool := BrowserPool()).start_driver()
            from broker.browser.source import BrowserSource

            self._source = BrowserSource(self.concurrency, pool)

    def read_project_state(self) -> ProjectState:
        project_state = self.project.read_state(self._source.observer if self._source else get_observer_id())
        self.activate_redactor(project_state.plan)
        return project_state

    def activate_redactor(self, plan: Plan | None) -> None:
        """Redact the secrets of `plan` in this task's outputs. Earlier secrets stay: a running app may hold them."""
        secrets, public_words = self.redactor.values | self.collect_secrets(plan), list_public_words(plan)
        redactor = type(self.redactor)(secrets, public_words)
        if (redactor.values, redactor.public_words) != (self.redactor.values, self.redactor.public_words):
            self.redactor = redactor
        set_redactor(self.redactor)

    def collect_secrets(self, plan: Plan | None) -> set[str]:
        return collect_secrets(self.project.directory, plan)

    def get_status(self) -> tuple[ProjectState, Verdict]:
        """Return the project state and current verdict. A pass for a bare URL is stale: the page may have changed."""
        project_state, verdict = self.get_last_verdict()
        if verdict.ready and is_external_server(project_state.require_plan()["settings"]["app"]):
            verdict = compute_verdict(verdict.inputs._replace(now=project_state.identity._replace(context="unseen")))
        return project_state, verdict

    def get_last_verdict(self) -> tuple[ProjectState, Verdict]:
        """Like `get_status`, but assume that a page at a bare URL is unchanged since the last evaluation."""
        project_state = self.read_project_state()
        return project_state, self.project.get_verdict(project_state)

    async def evaluate_project(self) -> tuple[ProjectState, Verdict]:
        try:
            project = self.project
            await self.start_driver()
            project_state = self.read_project_state()
        except (RuntimeEnvironmentError, OSError):
            invalidate_latest_attempt(find_project_directory(self.start_directory) / STATE_DIRECTORY)
            raise
        from broker.session.evaluation import build_indeterminate_evaluation

        if project_state.plan is None:
            return project_state, project.get_verdict(project_state)
        async with self._app_lock.hold(self.project, project_state.require_plan()) as lock_held:
            attempt_number, error = start_attempt(project, project_state, self.base_weakenings), None
            if lock_held:
                built_state, error = await build_app(project, self.source, project_state)
                if built_state.identity != project_state.identity:
                    attempt_number = start_attempt(project, built_state, self.base_weakenings)
                project_state = built_state
            if error:
                evaluation = build_indeterminate_evaluation(project_state.require_plan(), error)
            else:
                project_state, evaluation = await run_with_app_writes(
                    project, self.source, project_state, partial(self.run_checks, project_state)
                )
            if not error and (served_hashes := self.source.get_served_hashes()):
                record_served_files(project.directory, project.journal, served_hashes)
            self.activate_redactor(project_state.plan)  # The app's commands may have written a dotenv file.
            project_state = finish_attempt(project, attempt_number, project_state, *evaluation)
            return project_state, project.get_verdict(project_state)

    async def run_checks(self, project_state: ProjectState) -> "Evaluation":
        from broker.session.evaluation import evaluate_plan

        is_app_prepared = has_app_commands(project_state.require_plan()["settings"]["app"])
        return await evaluate_plan(self.project.directory, project_state, self.source, self.progress, is_app_prepared)

    def get_own_results(self, project_state: ProjectState, verdict: Verdict) -> list[Result]:
        """Return the results of the checks that this session observes."""
        return list(verdict.results)

    def adjust_reply(self, reply: dict[str, Any]) -> None:
        """Let a subclass change the verdict `reply` that `broker check` prints."""

    @asynccontextmanager
    async def open_scheduler(
        self, project_state: ProjectState, context: Context, stored_writes: "StoredWrites" = "any_revision"
    ) -> AsyncIterator["FactScheduler"]:
        """Yield a scheduler for a new observation of `context`. Its facts are never recorded as evidence."""
        from broker.page.scheduler import FactScheduler

        async with self.open_observation(project_state, context, stored_writes) as observation:
            yield FactScheduler(observation)

    @asynccontextmanager
    async def open_observation(
        self, project_state: ProjectState, context: Context, stored_writes: "StoredWrites" = "any_revision"
    ) -> AsyncIterator["Observation"]:
        set_redactor(self.redactor)
        app = project_state.require_plan()["settings"]["app"]
        self._observed_app = app if "start" in app else None
        async with self._app_lock.hold(self.project, project_state.require_plan(), accept_writes=True):
            await self.source.prepare_app(
                self.project.directory, project_state.require_plan(), project_state.revision.digest
            )
            async with self.source.observe_context(context, stored_writes) as observation:
                yield observation

    def run_idle_tasks(self) -> None:
        if self._source:
            self._source.run_idle_tasks()
        self._idle_call_count += 1
        if self._idle_call_count % _IDLE_CALLS_PER_GC == 0:
            gc.collect()

    async def close(self) -> None:
        if self._source:
            with ExitStack() as stack:
                # A database writes when it is closed. The project may be gone, which must not prevent closing.
                if self._observed_app and self._project and self._project.journal.path.exists():
                    with suppress(BrokerError, OSError):
                        stack.enter_context(accept_app_writes(self._project, self._observed_app))
                await self._source.close()
        if self._project:
            self._project.journal.close()
