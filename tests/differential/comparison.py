"""Load pages in plain Playwright and in the broker, and list the differences in text, errors and requests."""

import asyncio
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import async_playwright

from broker.browser.executable import find_browser
from broker.browser.pool import BrowserPool
from broker.browser.source import BrowserSource
from broker.core.plan import get_context
from broker.page.analysis.visibility import get_character_visibility
from broker.page.analysis.visible_text import apply_text_transform
from broker.page.facts.page import Snapshot
from broker.page.facts.request import IndeterminateError
from broker.page.facts.timeline import OBSERVATION_PERIOD_MS, LoadHistory
from broker.session.session import Session
from tests.differential.plain_browser import observe_plain_page
from tests.differential.servers import open_logging_proxy
from tests.support import build_contract_toml, write_file_tree

CONCURRENCY = 6
# The browser requests these for itself, at times that no page controls.
IGNORED_REQUESTS = {"GET /favicon.ico"}


@dataclass
class Case:
    name: str
    state: dict
    """A state of a contract. Its step targets are CSS selectors."""
    viewport: dict = field(default_factory=lambda: {"width": 1280, "height": 720})
    has_scripts: bool = True
    """Whether the page can change after it loads."""
    has_occluded_text: bool = False
    """Whether the page clips, covers or camouflages text on purpose, which the reference cannot detect."""
    compares_text: bool = True

    @property
    def wait_seconds(self):
        return OBSERVATION_PERIOD_MS / 1000 if self.has_scripts else 0.3


@dataclass
class Outcome:
    words: Counter = field(default_factory=Counter)
    errors: set = field(default_factory=set)
    requests: Counter = field(default_factory=Counter)
    occluded_words: Counter = field(default_factory=Counter)
    """Words that the broker read and found to be wholly or partly invisible."""
    unknown_reason: str | None = None


def count_words(texts):
    return Counter(word for text in texts for word in text.split())


def build_outcome(origin, texts, errors, requests):
    """Normalize an observation. How often a page repeats a GET depends on polling and caching, so each counts once."""
    request_counts = {request: 1 if request.startswith("GET") else requests.count(request) for request in requests}
    return Outcome(
        count_words(texts),
        {" ".join(re.sub(r":\d{4,5}\b", "", error.replace(origin, "")).split())[:100] for error in errors},
        Counter({request: count for request, count in request_counts.items() if request not in IGNORED_REQUESTS}),
    )


async def observe_in_plain_browser(browser, port, case):
    async with open_logging_proxy(port) as (origin, requests):
        return build_outcome(origin, *await observe_plain_page(browser, origin, case), requests)


def read_page_facts():
    """Return the visible texts, the other texts that the broker read, and the console errors."""
    history = yield from LoadHistory()
    page = yield from Snapshot()
    runs = [run for run in page.runs if run.kind != "::marker"]
    visibility_by_run = yield from get_character_visibility(page, runs)
    visible_texts = [apply_text_transform(run) for run in runs if all(visibility_by_run[run].visible)]
    other_texts = [apply_text_transform(run) for run in runs if not all(visibility_by_run[run].visible)]
    return visible_texts, other_texts, history["errors"]


async def observe_in_broker(pool, port, case):
    async with open_logging_proxy(port) as (origin, requests):
        with tempfile.TemporaryDirectory() as directory:
            app = {"url": origin, "timeout": 120}
            contract = build_contract_toml([{"rule": "fits"}], {"page": case.state}, {"main": case.viewport}, app)
            session = Session(write_file_tree(Path(directory), {"broker.toml": contract}), BrowserSource(pool=pool))
            project_state = session.read_project_state()
            context = get_context(project_state.require_plan(), "page@main")
            try:
                async with session.open_scheduler(project_state, context) as scheduler:
                    visible_texts, other_texts, errors = await scheduler.run_task(read_page_facts())
            except IndeterminateError as error:
                return Outcome(unknown_reason=error.message)
            finally:
                session.project.journal.close()
        outcome = build_outcome(origin, visible_texts, errors, requests)
        outcome.occluded_words = count_words(other_texts)
        return outcome


async def observe_cases(observe, browser, port, cases):
    semaphore = asyncio.Semaphore(CONCURRENCY)

    async def observe_case(case):
        async with semaphore:
            return await observe(browser, port, case)

    return await asyncio.gather(*map(observe_case, cases))


async def collect_plain_outcomes(port, cases):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_browser())
        return await observe_cases(observe_in_plain_browser, browser, port, cases)


async def collect_broker_outcomes(port, cases):
    pool = BrowserPool()
    try:
        return await observe_cases(observe_in_broker, pool, port, cases)
    finally:
        await pool.close()


def list_differences(case, expected, actual):
    """Return how the broker's outcome `actual` differs from the plain browser's outcome `expected`."""
    if actual.unknown_reason:
        return {"unknown": actual.unknown_reason}
    missing_words = expected.words - actual.words
    if case.has_occluded_text:
        missing_words -= actual.occluded_words
    differences = {
        "missing text": [*missing_words.elements()],
        "extra text": [*(actual.words - expected.words).elements()],
        "missing errors": sorted(expected.errors - actual.errors),
        "extra errors": sorted(actual.errors - expected.errors),
        "missing requests": [*(expected.requests - actual.requests).elements()],
        "extra requests": [*(actual.requests - expected.requests).elements()],
    }
    return {kind: items for kind, items in differences.items() if items and (case.compares_text or "text" not in kind)}


def compare_cases(port, cases):
    """Run `cases` against the server at `port`, and return the differences of each case that has any, by name."""
    expected_outcomes = asyncio.run(collect_plain_outcomes(port, cases))
    actual_outcomes = asyncio.run(collect_broker_outcomes(port, cases))
    return {
        case.name: differences
        for case, expected, actual in zip(cases, expected_outcomes, actual_outcomes, strict=True)
        if (differences := list_differences(case, expected, actual))
    }
