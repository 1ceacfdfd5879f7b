"""Run fact tasks against the recorded facts of a page in `pages/`."""

import hashlib
import json
from pathlib import Path

from broker.page.facts.driver import TaskDriver
from broker.page.facts.page import Snapshot

PAGES_DIRECTORY = Path(__file__).parent / "pages"
FACTS_DIRECTORY = Path(__file__).parent / "facts"
RECORDER_PLUGIN_NAME = "fact-recorder"
PAGE_DIGEST_KEY = "page_sha256"
_RECORD_HINT = "run `.venv/bin/python -m tests.page.analysis.record`"


def compute_page_digest(page_name):
    return hashlib.sha256((PAGES_DIRECTORY / f"{page_name}.html").read_text(encoding="utf-8").encode()).hexdigest()


def read_recorded_answer(page_name, request):
    facts = json.loads((FACTS_DIRECTORY / f"{page_name}.json").read_text(encoding="utf-8"))
    assert facts[PAGE_DIGEST_KEY] == compute_page_digest(page_name), f"{page_name}.html has changed: {_RECORD_HINT}"
    assert request.key in facts, f"{page_name}.json has no answer for {request.key}: {_RECORD_HINT}"
    return facts[request.key]


class RecordedPage:
    """A parsed snapshot, and the source of the page's other facts."""

    def __init__(self, page_name, fetch_answer):
        self._page_name = page_name
        self._fetch_answer = fetch_answer
        self.page = self.run_task(iter(Snapshot()))

    def run_task(self, task):
        """Return the result of `task`, and set `request_types` to the classes of the requests that it yielded."""
        driver, self.request_types = TaskDriver(task), []
        while (request := driver.pending_request) is not None:
            self.request_types.append(type(request))
            driver.resume(request.parse_answer(self._fetch_answer(self._page_name, request)))
        return driver.get_result()

    def get_node(self, element_id):
        (node,) = (node for node in self.page.nodes if node.attributes.get("id") == element_id)
        return node

    def get_run(self, element_id):
        (run,) = self.page.get_subtree_runs(self.get_node(element_id))
        return run


def get_element_id(node):
    return node and node.attributes["id"]


def summarize_cause(cause):
    """Return `cause` as (element id, property), or None."""
    return cause and (get_element_id(cause.node), cause.property)
