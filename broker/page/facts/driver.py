"""The generator protocol of fact tasks: send a fact, or throw the error that replaces it."""

from collections.abc import Callable
from typing import Any, Generic, cast

from broker.page.facts.request import Fact, FactRequest, FactTask, IndeterminateError


class TaskDriver(Generic[Fact]):
    """Step one task, starting it at first use.

    Any number of tasks may `yield from` the same driver. The task runs once, and each gets its result or exception.
    """

    def __init__(self, task: FactTask[Fact]) -> None:
        self._task = task
        self._request: FactRequest[Any] | None = None
        self._exit: Exception | None = None
        """The `StopIteration` that holds the task's result, or the exception that it raised."""

    @property
    def pending_request(self) -> FactRequest[Any] | None:
        """The request that the task is blocked on, or None once it has finished."""
        if self._request is None and self._exit is None:
            self.resume(None)
        return self._request

    def resume(self, fact: Any) -> None:
        """Answer the pending request with `fact`, which is raised inside the task if it is an error."""
        try:
            self._request = self._task.throw(fact) if isinstance(fact, IndeterminateError) else self._task.send(fact)
        except Exception as error:
            self._request, self._exit = None, error

    def get_result(self) -> Fact:
        """Return the finished task's result, or raise its exception."""
        assert self._exit is not None
        if isinstance(self._exit, StopIteration):
            return cast(Fact, self._exit.value)
        raise self._exit

    def run(self, resolve: Callable[[FactRequest[Any]], FactTask[Any]]) -> FactTask[Fact]:
        """Finish the task, passing each request to `resolve`, which may yield other requests or none."""
        while (request := self.pending_request) is not None:
            fact = yield from catch_indeterminate(resolve(request))
            # Another task that shares this driver may have answered the request in the meantime.
            if request is self._request:
                self.resume(fact)
        return self.get_result()

    def __iter__(self) -> FactTask[Fact]:
        return self.run(FactRequest.__iter__)


def catch_indeterminate(task: FactTask[Fact]) -> FactTask[Fact | IndeterminateError]:
    """Return the result of `task`, or the `IndeterminateError` that it raised."""
    try:
        return (yield from task)
    except IndeterminateError as error:
        return error
