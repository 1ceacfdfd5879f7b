"""Rewrite `facts/`: `python -m tests.page.analysis.record`.

Runs this directory's tests against a browser and stores the answer to each fact request that they make.
"""

import asyncio
import json
import shutil
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pytest

from broker.core.plan import format_context_name, get_context
from broker.session.session import Session
from tests.page.analysis.recorded_page import (
    FACTS_DIRECTORY,
    PAGE_DIGEST_KEY,
    PAGES_DIRECTORY,
    RECORDER_PLUGIN_NAME,
    compute_page_digest,
)
from tests.support import build_contract_toml, write_file_tree


class FactRecorder:
    """A pytest plugin that fetches each distinct request once from the browser."""

    __name__ = RECORDER_PLUGIN_NAME

    def __init__(self, runner, source, plan):
        self._runner = runner
        self._source = source
        self._plan = plan
        self._observations = {}
        self._exit_stack = AsyncExitStack()
        self.answers_by_page = {}

    def fetch_answer(self, page_name, request):
        answers = self.answers_by_page.setdefault(page_name, {})
        if request.key not in answers:
            answers[request.key] = orjson.dumps(self._runner.run(self._fetch_live(page_name, request))).decode()
        return json.loads(answers[request.key])

    async def _fetch_live(self, page_name, request):
        if page_name not in self._observations:
            await self.close_page()
            context = get_context(self._plan, format_context_name(page_name, "phone"))
            observation = await self._exit_stack.enter_async_context(self._source.observe_context(context))
            self._observations[page_name] = observation
        return await self._observations[page_name].fetch(request)

    async def close_page(self):
        self._observations.clear()
        await self._exit_stack.aclose()


def write_facts(answers_by_page):
    """Write one JSON object per page, with one request per line."""
    FACTS_DIRECTORY.mkdir(exist_ok=True)
    for page_name, answers in answers_by_page.items():
        entries = [(PAGE_DIGEST_KEY, json.dumps(compute_page_digest(page_name))), *sorted(answers.items())]
        lines = ",\n".join(f"{json.dumps(key)}:{answer}" for key, answer in entries)
        (FACTS_DIRECTORY / f"{page_name}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8", newline="\n")


def record_facts(project_directory):
    """Record the facts, even if assertions fail, and return pytest's exit code."""
    shutil.copytree(PAGES_DIRECTORY, project_directory / "site")
    states = {path.stem: {"path": f"/{path.name}"} for path in PAGES_DIRECTORY.glob("*.html")}
    write_file_tree(project_directory, {"broker.toml": build_contract_toml([{"rule": "fits"}], states)})
    session = Session(project_directory)
    project_state = session.read_project_state()
    plan = project_state.require_plan()
    with asyncio.Runner() as runner:
        recorder = FactRecorder(runner, session.source, plan)
        try:
            runner.run(session.source.prepare_app(project_directory, plan, project_state.revision.digest))
            exit_code = pytest.main(["-q", str(Path(__file__).parent)], plugins=[recorder])
        finally:
            runner.run(recorder.close_page())
            runner.run(session.close())
    if exit_code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        write_facts({name: answers for name, answers in recorder.answers_by_page.items() if answers})
    return exit_code


if __name__ == "__main__":
    with TemporaryDirectory() as temp_directory:
        sys.exit(record_facts(Path(temp_directory)))
