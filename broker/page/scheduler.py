"""Schedule the fact requests of many pure tasks against one observation of a page."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from broker.core.plan import Context, Plan
from broker.core.verdict.results import UnknownReason
from broker.errors import BrokerError
from broker.page.facts.driver import TaskDriver
from broker.page.facts.request import FactRequest, FactTask, IndeterminateError

ResultT = TypeVar("ResultT")


StoredWrites = Literal["none", "same_revision", "any_revision"]
"""Which earlier responses answer the page's writes, in place of sending them again."""


class Observation(Protocol):
    """Provides the facts of one context at one revision."""

    async def fetch(self, request: FactRequest[Any]) -> Any:
        """Return the fact for `request` as JSON data. Raise `IndeterminateError` if it is unavailable."""


class FactSource(Protocol):
    """A provider of facts: the browser or a recording."""

    @property
    def observer(self) -> str:
        """The id of the software that makes the observations. Reading it must not launch a browser."""

    async def prepare_app(self, project_directory: Path, plan: Plan, revision: str) -> None:
        """Make the app's current files observable. Raise `IndeterminateError` on failure."""

    async def stop_app(self) -> None:
        """Stop the app's commands, so that the next `prepare_app` builds or starts it again."""

    def observe_context(
        self, context: Context, stored_writes: StoredWrites = "none"
    ) -> AbstractAsyncContextManager[Observation]: ...

    def get_served_hashes(self) -> Mapping[str, str]:
        """Return, by project path, the hashes of files served since `prepare_app` that the revision may omit."""

    def run_idle_tasks(self) -> None:
        """Run idle tasks, such as opening tabs, between tool calls."""

    async def close(self) -> None: ...


class FactScheduler:
    """Runs tasks and caches their facts, so that each distinct request is fetched once."""

    def __init__(self, observation: Observation) -> None:
        self._observation = observation
        self._facts: dict[str, Any] = {}

    def get_cached_fact(self, request: FactRequest[ResultT]) -> ResultT | None:
        fact = self._facts.get(request.key)
        return None if isinstance(fact, IndeterminateError) else fact

    async def run_task(self, task: FactTask[ResultT]) -> ResultT:
        (result,) = await self.run_tasks([task])
        if isinstance(result, IndeterminateError):
            raise result
        return result

    async def run_tasks(
        self, tasks: Sequence[FactTask[ResultT]], isolate_errors: bool = False
    ) -> list[ResultT | IndeterminateError]:
        """Run `tasks` and return the result or `IndeterminateError` of each.

        The earliest and least invasive request is served first, because page time and key presses are irreversible.
        With `isolate_errors`, an unexpected exception becomes that task's `IndeterminateError` and the other tasks
        continue.
        """
        drivers = [TaskDriver(task) for task in tasks]
        blocked: dict[str, tuple[FactRequest[Any], list[TaskDriver[ResultT]]]] = {}

        def advance_task(driver: TaskDriver[ResultT]) -> None:
            while (request := driver.pending_request) is not None:
                if request.key not in self._facts:
                    blocked.setdefault(request.key, (request, []))[1].append(driver)
                    return
                driver.resume(self._facts[request.key])

        for driver in drivers:
            advance_task(driver)
        while blocked:
            request, waiters = blocked.pop(min(blocked, key=lambda key: blocked[key][0].sort_key))
            try:
                self._facts[request.key] = request.parse_answer(await self._observation.fetch(request))
            except IndeterminateError as error:
                self._facts[request.key] = error
            except Exception as error:
                if isinstance(error, BrokerError) or not isolate_errors:
                    raise
                self._facts[request.key] = _describe_crash(error)
            for driver in waiters:
                advance_task(driver)
        return [_get_task_outcome(driver, isolate_errors) for driver in drivers]


def _get_task_outcome(driver: TaskDriver[ResultT], catch_crashes: bool) -> ResultT | IndeterminateError:
    try:
        return driver.get_result()
    except IndeterminateError as error:
        return error
    except Exception as error:
        if not catch_crashes:
            raise
        return _describe_crash(error)


def _describe_crash(error: Exception) -> IndeterminateError:
    logging.getLogger("broker").debug("A check crashed", exc_info=error)
    return IndeterminateError(UnknownReason.RULE_CRASHED, f"{type(error).__name__}: {error}")
