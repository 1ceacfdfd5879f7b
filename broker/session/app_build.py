"""Builds or starts the app, one broker at a time. Imports are deferred so that `status` loads no asyncio."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, TypeVar

from broker.core.files import STATE_DIRECTORY
from broker.core.plan import Plan, Table, has_app_commands
from broker.project.app_writes import AppWriteTracker, is_database_path
from broker.project.outputs import record_build_outputs
from broker.project.project import Project
from broker.project.state import ProjectState
from broker.project.storage.revision import Revision, get_file_hashes, stat_source_files
from broker.project.storage.source_files import get_root_prefix

if TYPE_CHECKING:
    from asyncio import Lock

    from broker.page.facts.request import IndeterminateError
    from broker.page.scheduler import FactSource

Value = TypeVar("Value")


class AppLock:
    """Excludes other brokers, which share the project's port and build directory. One session's tasks share it."""

    def __init__(self) -> None:
        self._exit_stack = AsyncExitStack()
        self._holder_count = 0
        self._mutex: Lock | None = None

    @asynccontextmanager
    async def hold(self, project: Project, plan: Plan, accept_writes: bool = False) -> AsyncIterator[bool]:
        """Hold the inter-process lock if `app.start` or `app.build` is set. Yield whether it is held.

        If the first holder passes `accept_writes`, the data that the app writes until the release keeps the revision.
        """
        if not has_app_commands(plan["settings"]["app"]):
            yield False
            return
        from asyncio import Lock

        from broker.project.storage.process_lock import acquire_process_lock

        self._mutex = self._mutex or Lock()
        async with self._mutex:
            if not self._holder_count:
                lock_path = project.directory / STATE_DIRECTORY / "app.turn"
                await self._exit_stack.enter_async_context(acquire_process_lock(lock_path))
                if accept_writes:
                    self._exit_stack.enter_context(accept_app_writes(project, plan["settings"]["app"]))
            self._holder_count += 1
        try:
            yield True
        finally:
            self._holder_count -= 1
            if not self._holder_count:
                await self._exit_stack.aclose()


async def build_app(
    project: Project, source: "FactSource", project_state: ProjectState
) -> "tuple[ProjectState, IndeterminateError | None]":
    """Build or start the app. Return the project state that it was built from, and the error if it failed.

    The commands always run again, because they can read files that no revision covers.
    A file written meanwhile is either command output or a concurrent edit. A second run distinguishes the two.
    """
    from broker.page.facts.request import IndeterminateError

    plan = project_state.require_plan()
    app = plan["settings"]["app"]
    for _ in range(2):
        tracker = AppWriteTracker(project, app)
        previous_stamps = stat_source_files(project.directory, app)
        try:
            await source.stop_app()
            await source.prepare_app(project.directory, plan, tracker.revision.digest)
        except IndeterminateError as error:
            tracker.accept_writes()
            return _refresh_revision(project, project_state), error
        tracker.accept_writes()
        project_state = _replace_revision(project_state, tracker.revision)
        written_paths = [
            path
            for path, stamp in stat_source_files(project.directory, app).items()
            if previous_stamps.get(path) != stamp
        ]
        if all(map(is_database_path, written_paths)) and _refresh_revision(project, project_state) == project_state:
            return project_state, None
        if "root" in app:
            record_build_outputs(
                project,
                [path for path in written_paths if path.startswith(get_root_prefix(project.directory, app["root"]))],
            )
    refreshed_state = _refresh_revision(project, project_state)
    return refreshed_state if refreshed_state.identity == project_state.identity else project_state, None


async def run_with_app_writes(
    project: Project, source: "FactSource", project_state: ProjectState, run_checks: Callable[[], Awaitable[Value]]
) -> tuple[ProjectState, Value]:
    """Await `run_checks`. Return its value, and `project_state` updated for the data that the server wrote."""
    app = project_state.require_plan()["settings"]["app"]
    has_database = "url" in app and any(map(is_database_path, get_file_hashes(project.journal)))
    if "start" not in app and not has_database:
        return project_state, await run_checks()
    tracker = AppWriteTracker(project, app)
    is_current = tracker.revision == project_state.revision
    value = await run_checks()
    if tracker.accept_writes() or tracker.has_write_ahead_log:
        # A server can write after its last response, and a database writes when it is closed.
        await source.stop_app()
        tracker.accept_writes()
    return _replace_revision(project_state, tracker.revision) if is_current else project_state, value


@contextmanager
def accept_app_writes(project: Project, app: Table) -> Iterator[None]:
    """Keep the latest evidence current although the app's commands write data within the block."""
    tracker = AppWriteTracker(project, app)
    try:
        yield
    finally:
        if tracker.has_local_state:
            tracker.accept_writes()


def _refresh_revision(project: Project, project_state: ProjectState) -> ProjectState:
    return _replace_revision(project_state, project.get_revision(project_state.require_plan()))


def _replace_revision(project_state: ProjectState, revision: Revision) -> ProjectState:
    return project_state._replace(revision=revision, identity=project_state.identity._replace(revision=revision.digest))
