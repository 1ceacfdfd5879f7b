"""Benchmark of the contrast and target size rules against axe-core and AccessLint."""

from contextlib import closing
from functools import partial
from pathlib import Path

from broker.browser.executable import find_browser
from broker.browser.static import StaticServer
from tests.bench.fixtures import NODE_MODULES, prepare_pages
from tests.bench.timing import Candidate, JsonLinesProcess, build_timing_rows, measure_interleaved, print_table
from tests.support import BROKER_COMMAND, build_contract_toml, write_file_tree

DESKTOP = {"desktop": {"width": 1280, "height": 720}}


def write_project(project_directory, root, path, require):
    return write_file_tree(
        project_directory,
        {"broker.toml": build_contract_toml(require, {"page": {"path": path}}, DESKTOP, {"root": str(root)})},
    )


def format_finding_counts(broker):
    """Return the number of elements with findings for each check of the last evaluation, as text."""
    results = broker.call("status", view="full")["results"]
    counts = {r["check"]: sum(1 + len(f.get("also", ())) for f in r.get("findings", ())) for r in results}
    unknown = [f"{result['check']} unknown" for result in results if result["outcome"] == "unknown"]
    return ", ".join([f"{name} {count}" for name, count in counts.items() if count] + unknown)


def compare_with_peers(temp_directory, name, root, path):
    node_command = ["node", Path(__file__).with_name("checkers.cjs"), NODE_MODULES, find_browser()]
    project_directory = write_project(
        temp_directory / name, root, path, [{"rule": "contrast"}, {"rule": "target-size"}]
    )
    with (
        closing(StaticServer(root)) as server,
        JsonLinesProcess([*BROKER_COMMAND, "serve"], project_directory) as broker,
        JsonLinesProcess(node_command) as peer,
    ):
        evaluate = partial(broker.call, "evaluate")
        candidates = [
            Candidate("broker", evaluate, broker),
            Candidate("broker, rushed", evaluate, broker, back_to_back=True),
        ]
        for checker, label in (("axe", "axe-core"), ("accesslint", "AccessLint"), ("load", "loading alone")):
            candidates.append(
                Candidate(label, partial(peer.send_request, {"checker": checker, "url": server.url + path}), peer)
            )
        timings, finding_counts = measure_interleaved(candidates), format_finding_counts(broker)
    return build_timing_rows(
        name,
        {
            key: timing._replace(summary=finding_counts) if "broker" in key else timing
            for key, timing in timings.items()
        },
    )


def main(temp_directory):
    for page in prepare_pages():
        print_table(
            f"Contrast and target size, page load included: {page[0]}", compare_with_peers(temp_directory, *page)
        )
