"""Scaling benchmarks: a large unchanged project, a tenfold workload and 1,000 evaluations in one process."""

import json
import subprocess
import sys
import time
from functools import partial
from statistics import median

import psutil

from tests.bench.fixtures import generate_page
from tests.bench.timing import Candidate, JsonLinesProcess, build_timing_rows, measure_interleaved, print_table
from tests.support import BROKER_COMMAND, build_contract_toml, run_broker, write_file_tree

RULES = [{"rule": "contrast"}, {"rule": "fits"}]


def benchmark_unchanged_project(project_directory):
    write_file_tree(project_directory, {f"src/{n // 100}/{n}.js": f"export default {n}" for n in range(20_000)})
    write_file_tree(project_directory, {f"node_modules/{n // 100}/{n}.js": "" for n in range(20_000)})
    app = {"root": "dist", "build": "mkdir -p dist && cp index.html dist"}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "index.html": generate_page(50),
        "broker.toml": build_contract_toml(RULES[1:], app=app),
    }
    write_file_tree(project_directory, files)
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=project_directory, check=True)
    run_broker(project_directory, "check")

    def send_hook_event(event):
        return run_broker(
            project_directory,
            "hook",
            input=json.dumps({"hook_event_name": event, "session_id": "1", "cwd": str(project_directory)}),
        )

    send_hook_event("UserPromptSubmit")
    candidates = [
        Candidate("`broker status`", lambda: run_broker(project_directory, "status").stdout.split()[0]),
        Candidate("Stop hook", lambda: send_hook_event("Stop").stdout or "lets go"),
        Candidate("Python, doing nothing", lambda: subprocess.check_output([sys.executable, "-c", ""], text=True)),
    ]
    print_table(
        "Whole processes, with nothing changed", build_timing_rows("20,000 files", measure_interleaved(candidates))
    )


def measure_evaluation(project_directory, elements=50, states=1, requirements=1):
    require = RULES + [{"id": f"t{n}", "rule": "text", "absent": f"Error {n}"} for n in range(requirements)]
    text = build_contract_toml(require, {f"s{n}": {"path": f"/?{n}"} for n in range(states)})
    with JsonLinesProcess(
        [*BROKER_COMMAND, "serve"],
        write_file_tree(project_directory, {"broker.toml": text, "site/index.html": generate_page(elements)}),
    ) as broker:
        return measure_interleaved([Candidate("", partial(broker.call, "evaluate"), broker)], 1 if states > 20 else 3)[
            ""
        ]


def main(temp_directory):
    benchmark_unchanged_project(temp_directory / "idle")
    rows = []
    for dimension, base_count in (("elements", 1000), ("states", 20), ("requirements", 100)):
        small = measure_evaluation(temp_directory / f"{dimension}-few", **{dimension: base_count})
        before = psutil.cpu_times()
        large = measure_evaluation(temp_directory / f"{dimension}-many", **{dimension: 10 * base_count})
        after = psutil.cpu_times()
        cpu_utilization = 1 - (after.idle - before.idle) / (sum(after) - sum(before))
        ratios = f"{large.median / small.median:.1f}", f"{large.peak_mb / small.peak_mb:.1f}"
        rows.append(
            [
                f"{base_count:,} → {10 * base_count:,} {dimension}",
                f"{small.median:.0f} → {large.median:.0f}",
                *ratios,
                f"{cpu_utilization:.0%}",
            ]
        )
    print_table("Ten times the work", rows, ["Work", "ms", "× time", "× memory", "All cores busy"])
    benchmark_repeated_evaluations(temp_directory / "long")


def benchmark_repeated_evaluations(project_directory):
    write_file_tree(project_directory, {"broker.toml": build_contract_toml(RULES)})
    rows, seconds = [], {"evaluate": [], "status": []}
    with JsonLinesProcess([*BROKER_COMMAND, "serve"], project_directory) as broker:
        for number in range(1, 1001):
            write_file_tree(project_directory, {"site/index.html": generate_page(50) + f"<p>{number}</p>"})
            for tool, durations in seconds.items():
                started = time.perf_counter()
                broker.call(tool)
                durations.append(time.perf_counter() - started)
            if number in (10, 100, 500, 1000):
                ms, broker.peak_mb = [f"{median(durations[-9:]) * 1000:.0f}" for durations in seconds.values()], 0
                broker.sample_memory()
                stored_bytes = sum(file.stat().st_size for file in (project_directory / ".broker").rglob("*"))
                broker_rss_mb = psutil.Process(broker.process.pid).memory_info().rss >> 20
                rows.append([number, *ms, broker_rss_mb, broker.peak_mb, stored_bytes >> 10])
    print_table(
        "Evaluations of new revisions in one process",
        rows,
        ["After", "`evaluate` ms", "`status` ms", "Broker MB", "With browser MB", ".broker/ KB"],
    )
