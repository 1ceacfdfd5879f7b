"""A task shared by several rules runs once."""

import asyncio

from broker.core.verdict.results import UnknownReason
from broker.page.facts.design import TokenFile
from broker.page.facts.driver import TaskDriver
from broker.page.facts.request import IndeterminateError
from broker.page.scheduler import FactScheduler


class EchoObservation:
    async def fetch(self, request):
        if request.path == "missing":
            raise IndeterminateError(UnknownReason.NO_TOKENS, "no such file")
        return request.path


def run_rules_with_shared_task(*paths):
    contents = []

    def read_files():
        for path in paths:
            contents.append((yield from TokenFile(path)))
        return "".join(contents)

    def run_late_rule():
        yield from TokenFile("other")
        return (yield from shared)

    shared = TaskDriver(read_files())
    return asyncio.run(FactScheduler(EchoObservation()).run_tasks([iter(shared), run_late_rule(), iter(shared)]))


def test_shared_task_runs_once_for_all_rules():
    assert run_rules_with_shared_task("a", "b", "c") == ["abc"] * 3


def test_shared_task_error_propagates_to_all_rules():
    assert [result.message for result in run_rules_with_shared_task("a", "missing")] == ["no such file"] * 3
