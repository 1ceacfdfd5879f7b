"""Run the checks of one context at one width."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, TypeVar

from broker.core.plan import Context
from broker.core.verdict.results import Result, create_unknown_result
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactRequest, FactTask, IndeterminateError
from broker.page.scheduler import FactScheduler, Observation, StoredWrites
from broker.rules.base import Rule
from broker.rules.execution import run_check
from broker.session.navigation_guard import NavigationGuard

ResultT = TypeVar("ResultT")
ObservationOpener = Callable[[Context, StoredWrites], AbstractAsyncContextManager[Observation]]


class ContextRun(NamedTuple):
    results: dict[str, Result]
    """By requirement."""
    facts: list[Any]
    """The answer to each extra request, or its `IndeterminateError`."""
    snapshot: object = None
    """The settled page as JSON, if a rule asked for it."""


async def run_rules(
    observation: Observation, context_name: str, rules: Mapping[str, Rule], requests: Sequence[FactRequest[Any]] = ()
) -> ContextRun:
    scheduler = FactScheduler(observation)
    tasks: list[FactTask[Any]] = [run_check((name, context_name), rule) for name, rule in rules.items()]
    outcomes = await scheduler.run_tasks([*tasks, *map(iter, requests)], isolate_errors=True)
    results = {
        name: create_unknown_result((name, context_name), outcome.reason, outcome.message)
        if isinstance(outcome, IndeterminateError)
        else outcome
        for name, outcome in zip(rules, outcomes, strict=False)
    }
    page = scheduler.get_cached_fact(Snapshot())
    return ContextRun(results, outcomes[len(rules) :], page and page.raw)


async def load_and_run_rules(
    open_observation: ObservationOpener,
    context: Context,
    rules: Mapping[str, Rule],
    requests: Sequence[FactRequest[Any]] = (),
    stored_writes: StoredWrites = "none",
) -> ContextRun:
    async with open_observation(context, stored_writes) as observation:
        return await run_rules(NavigationGuard(observation), context.name, rules, requests)


async def gather_or_cancel(awaitables: Sequence[Awaitable[ResultT]]) -> list[ResultT]:
    """Return the results in order. The first exception cancels the others and is raised."""

    async def await_result(awaitable: Awaitable[ResultT]) -> ResultT:
        return await awaitable

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(await_result(awaitable)) for awaitable in awaitables]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
