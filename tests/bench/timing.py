"""Interleaved timing, and wrappers for the benchmarked processes."""

import json
import os
import statistics
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil
from tabulate import tabulate

ROUND_COUNT = int(os.environ.get("BROKER_BENCH_ROUNDS", 5))


class JsonLinesProcess:
    """A subprocess that replies to each JSON line with one JSON line."""

    def __init__(self, command, working_directory=None):
        self.process = subprocess.Popen(
            list(map(str, command)), cwd=working_directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.peak_mb = 0

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.process.stdin.close()
        self.process.wait(60)

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def send_request(self, message):
        self.send(message)
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **args):
        reply = self.send_request({"tool": tool, "args": args})
        assert "result" in reply, reply
        return reply["result"]

    def sample_memory(self):
        """Update `peak_mb` with the proportional set size of the process tree. Called after each run."""
        total_bytes, root_process = 0, psutil.Process(self.process.pid)
        for process in [root_process, *root_process.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total_bytes += getattr(memory, "pss", memory.rss)
        self.peak_mb = max(self.peak_mb, total_bytes >> 20)


class McpProcess(JsonLinesProcess):
    def __enter__(self):
        initialize_params = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        }
        self.send_request({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": initialize_params})
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def call(self, tool, **args):
        reply = self.send_request(
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": args}}
        )
        while reply.get("id") != 1:
            reply = json.loads(self.process.stdout.readline())
        assert not reply["result"].get("isError"), reply
        return reply["result"].get("structuredContent") or reply["result"]["content"][0]["text"]


class Candidate(NamedTuple):
    name: str
    run: object
    """Callable that runs the workload and returns a summary of its findings."""
    process: JsonLinesProcess | None = None
    back_to_back: bool = False
    """Time a run that immediately follows another, so that no idle-time preparation is possible."""


class Timing(NamedTuple):
    times: list[float]
    summary: str
    peak_mb: int | str

    @property
    def median(self):
        return statistics.median(self.times)


def wait_for_idle_cpu():
    """Wait up to 3 s for the previous run's background work to end, so that it does not affect the next run."""
    deadline = time.monotonic() + 3
    while psutil.cpu_percent(0.05) > 20 and time.monotonic() < deadline:
        pass


def measure_interleaved(candidates, round_count=ROUND_COUNT):
    times, summaries = {candidate.name: [] for candidate in candidates}, {}
    for _ in range(round_count + 1):
        for candidate in candidates:
            wait_for_idle_cpu()
            if candidate.back_to_back:
                candidate.run()
            started = time.perf_counter()
            summaries[candidate.name] = candidate.run()
            times[candidate.name].append((time.perf_counter() - started) * 1000)
            if candidate.process:
                candidate.process.sample_memory()
    return {
        s.name: Timing(times[s.name][1:], summaries[s.name], s.process.peak_mb if s.process else "") for s in candidates
    }


def build_timing_rows(label, timings):
    """Return table rows for `timings`. Ratios are relative to the median of the first entry, the broker."""
    baseline_median = next(iter(timings.values())).median
    return [
        [
            label,
            name,
            f"{timing.median:.0f}",
            f"{min(timing.times):.0f}–{max(timing.times):.0f}",
            f"{timing.median / baseline_median:.2f}",
            timing.peak_mb,
            timing.summary,
        ]
        for name, timing in timings.items()
    ]


def print_table(title, rows, headers=("Work", "Side", "Median ms", "Spread", "× ours", "Peak MB", "Found")):
    print(f"\n### {title}\n\n{tabulate(rows, headers, 'github', disable_numparse=True)}", flush=True)


def format_failed_checks(verdict):
    return ", ".join(entry["check"] for entry in verdict.get("failed", ())) or verdict["state"]
