"""Run a fact task in several contexts concurrently."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from broker.core.plan import Context
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.scheduler import FactScheduler
from broker.project.state import ProjectState
from broker.session.navigation_guard import NavigationGuard
from broker.session.session import Session

Answer = TypeVar("Answer")


async def run_in_contexts(
    session: Session,
    project_state: ProjectState,
    contexts: list[Context],
    task_factory: Callable[[Context], FactTask[Answer]],
) -> dict[str, Answer | IndeterminateError]:
    """Return each context's result by name, or an `IndeterminateError` if the page does not match its state."""

    async def run_in_context(context: Context) -> Answer | IndeterminateError:
        async with session.open_observation(project_state, context) as observation:
            return (await FactScheduler(NavigationGuard(observation)).run_tasks([task_factory(context)]))[0]

    # The outer context manager loads no page. It keeps the app running, so that the tasks do not each start it.
    async with session.open_scheduler(project_state, contexts[0]):
        answers = await asyncio.gather(*map(run_in_context, contexts))
    return {context.name: answer for context, answer in zip(contexts, answers, strict=True)}
