"""Benchmark of each tool and rule per interface on the smallest and largest pages, and of worst cases."""

import json
import shutil
import time
from contextlib import contextmanager
from functools import partial

from tests.bench.checkers import write_project
from tests.bench.fixtures import CACHE_DIRECTORY, prepare_pages
from tests.bench.timing import JsonLinesProcess, McpProcess, print_table, wait_for_idle_cpu
from tests.support import BROKER_COMMAND, build_page_html, run_broker, write_file_tree

CALLS = {
    "evaluate": {},
    "status": {},
    "brief": {},
    "receipt": {},
    "inspect": {},
    "explain": {"check": "contrast"},
    "compare": {},
    "calculate": {"kind": "row", "width": 320, "widths": [132, 136], "gap": 12, "margin": 24},
    "patch": {"edits": [{"path": "notes.txt", "old": "note", "new": "note"}]},
}
FIRST_CHILD_TARGET = {"target": "body > :first-child"}
RULES = [
    {"rule": "amount", "equals": "AUD 29", **FIRST_CHILD_TARGET},
    {"rule": "text", "absent": "Payment confirmed"},
    {"rule": "element", "is": "visible", **FIRST_CHILD_TARGET},
    {"rule": "reachable", "target": "a", "near": "Home"},
    {"rule": "css", "property": "display", "equals": "block", **FIRST_CHILD_TARGET},
    {"rule": "count", "target": "a", "at_least": 1},
    {"rule": "banned-words", "words": ["synergy"]},
    *(
        {"rule": name}
        for name in ("fits", "contrast", "target-size", "focus-visible", "keyboard-trap", "zoom-clipping")
    ),
    *({"rule": name} for name in ("axe", "body-size", "typefaces", "no-errors", "manual")),
    *({"pack": name} for name in ("calm", "slop", "tokens")),
]
GRADIENT_PARAGRAPH = (
    '<p style="padding:12px;background:linear-gradient(90deg,#fff,#cde);color:{}">Text on a gradient.</p>'
)
WORST_CASES = {
    "focus-visible, 1,000 tab stops": (
        "focus-visible",
        "".join(f'<p><a href="#{n}">Link {n}</a></p>' for n in range(1000)),
    ),
    "contrast, 500 dark lines on gradients": ("contrast", GRADIENT_PARAGRAPH.format("#000") * 500),
    "contrast, 500 pale lines on gradients": ("contrast", GRADIENT_PARAGRAPH.format("#888") * 500),
}
INTERFACE_NAMES = ("lines", "MCP", "CLI")


def time_call(function):
    """Call `function` and return the elapsed milliseconds, as text, and its result."""
    wait_for_idle_cpu()
    started = time.perf_counter()
    result = function()
    return f"{(time.perf_counter() - started) * 1000:.0f}", result


def call_through_cli(project_directory, tool, **args):
    process = run_broker(project_directory, "call", tool, json.dumps(args))
    assert process.stdout, process.stderr
    return json.loads(process.stdout)


def measure_tools(callers):
    """Time each tool through each of `callers`. Servers get one untimed warm-up call per tool."""
    times = []
    for tool, args in CALLS.items():
        for server_caller in callers[:2]:
            server_caller(tool, **args)
        times.append([time_call(partial(caller, tool, **args))[0] for caller in callers])
    return times


def measure_rule(callers, project_directory, root, path, requirement):
    (project_directory / "broker.lock").unlink()
    shutil.rmtree(project_directory / ".broker")
    write_project(project_directory, root, path, [requirement])
    times, verdicts = zip(*(time_call(partial(caller, "evaluate")) for caller in callers), strict=True)
    assert "malformed" not in verdicts[0], verdicts[0]
    return [*times, verdicts[0]["state"]]


@contextmanager
def open_interfaces(project_directory, root, path):
    write_project(project_directory, root, path, [{"rule": "contrast"}, {"rule": "fits"}])
    contract_text = (project_directory / "broker.toml").read_text() + 'repair.allow = ["*.txt"]'
    write_file_tree(project_directory, {"notes.txt": "note", "broker.toml": contract_text})
    run_broker(project_directory, "approve", "--yes", "--design")
    with (
        JsonLinesProcess([*BROKER_COMMAND, "serve"], project_directory) as lines,
        McpProcess([*BROKER_COMMAND, "mcp"], project_directory) as mcp,
    ):
        for server in (lines, mcp):
            server.call("evaluate")
        yield [lines.call, mcp.call, partial(call_through_cli, project_directory)]


def benchmark_worst_cases(project_directory):
    root = write_file_tree(
        CACHE_DIRECTORY / "cliffs",
        {f"{number}.html": build_page_html(body) for number, (_, body) in enumerate(WORST_CASES.values())},
    )
    with open_interfaces(project_directory, root, "/1.html") as callers:
        rows = [
            [label, *measure_rule(callers, project_directory, root, f"/{number}.html", {"rule": rule})]
            for number, (label, (rule, _)) in enumerate(WORST_CASES.items())
        ]
    print_table("The likely cliffs, one run in ms", rows, ["Work", *INTERFACE_NAMES, "Verdict"])


def main(temp_directory):
    all_pages = prepare_pages()
    for name, root, path in (all_pages[0], all_pages[-1]):
        with open_interfaces(temp_directory / name, root, path) as callers:
            rows = [[tool, *times] for tool, times in zip(CALLS, measure_tools(callers), strict=True)]
            print_table(f"Each tool, one run in ms: {name}", rows, ["Tool", *INTERFACE_NAMES])
            rows = [
                [rule.get("rule", rule.get("pack")), *measure_rule(callers, temp_directory / name, root, path, rule)]
                for rule in RULES
            ]
            print_table(f"`evaluate` with one rule, one run in ms: {name}", rows, ["Rule", *INTERFACE_NAMES, "Verdict"])
    benchmark_worst_cases(temp_directory / "cliffs")
