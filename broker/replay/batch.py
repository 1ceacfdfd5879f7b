"""Run policies over a corpus in worker processes, using a recording or the browser."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from multiprocessing import SimpleQueue
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from broker.core.files import write_atomically
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.core.verdict.views import View
from broker.errors import BrokerError, RuntimeEnvironmentError
from broker.replay.archive import Archive, ArchivePacker
from broker.replay.corpus import Scenario
from broker.replay.policy_runner import PolicyRun, PolicyRunner
from broker.replay.recording import RecordedFacts, RecordedSource, Recording, merge_facts
from broker.session.evaluation import EvaluationProgressCallback

OBSERVATIONS_FILENAME = "observations.jsonl"
OBSERVER_ID = "recording"
"""Replaces the browser's identity, which differs between machines."""
_finished_queue: "SimpleQueue[str] | None" = None


class ReplayConfig(NamedTuple):
    scenarios: Sequence[Scenario]
    policies: Sequence[Path]
    views: Sequence[View]
    recording: Path | None
    live: bool = False
    """Whether facts missing from the recording are fetched from the browser."""


class ReplayResult(NamedTuple):
    runs: list[PolicyRun]
    facts: dict[str, RecordedFacts]
    """All facts used if `ReplayConfig.live` is set, otherwise empty."""


def run_scenarios(config: ReplayConfig, jobs: int | None, progress: EvaluationProgressCallback) -> ReplayResult:
    scenarios = config.scenarios
    worker_count = min(jobs or os.cpu_count() or 1, len(scenarios))
    shards = [config._replace(scenarios=scenarios[offset::worker_count]) for offset in range(worker_count)]
    finished_queue: SimpleQueue[str] = SimpleQueue()
    with ProcessPoolExecutor(worker_count, initializer=_initialize_worker, initargs=(finished_queue,)) as pool:
        futures, finished_count = [pool.submit(_run_shard, shard) for shard in shards], 0
        while wait(futures, timeout=0.2).not_done or not finished_queue.empty():
            while not finished_queue.empty():
                progress(finished_count := finished_count + 1, len(scenarios), finished_queue.get())
        results = [future.result() for future in futures]
    runs = sorted((run for result in results for run in result.runs), key=lambda run: run[:3])
    return ReplayResult(runs, merge_facts(result.facts for result in results))


def save_facts(path: Path, facts: dict[str, RecordedFacts], keep_others: bool) -> None:
    for reason, message in _iter_indeterminate_facts(facts.values()):
        if reason in ENVIRONMENT_REASONS | {UnknownReason.TIMED_OUT}:
            raise RuntimeEnvironmentError(reason, f"Nothing was recorded, because {message}.")
    if keep_others and path.exists():
        archive = Archive(path)
        facts = merge_facts([{name: archive.get_value(name) for name in archive.list_names()}, facts])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, ArchivePacker.HEADER + ArchivePacker().pack_lines(facts))


def get_recording_path(replays_directory: Path) -> Path:
    if not (replays_directory / OBSERVATIONS_FILENAME).is_file():
        raise BrokerError(
            "no_recording",
            f"There is no {OBSERVATIONS_FILENAME} in {replays_directory}. `broker replay --record` makes it.",
        )
    return replays_directory / OBSERVATIONS_FILENAME


def _iter_indeterminate_facts(observations: Iterable[RecordedFacts]) -> Iterator[list[str]]:
    return (fact for facts in observations for fact in facts.values() if len(fact) > 1)


def _initialize_worker(finished_queue: "SimpleQueue[str]") -> None:
    global _finished_queue
    _finished_queue = finished_queue


def _run_shard(config: ReplayConfig) -> ReplayResult:
    source = RecordedSource(Recording(Archive(config.recording) if config.recording else None), OBSERVER_ID)
    runs = []
    with asyncio.Runner() as loop, TemporaryDirectory(prefix="broker-") as temp_directory:
        if config.live:
            from broker.browser.source import BrowserSource

            source.live_source = BrowserSource()
        policy_runner = PolicyRunner(loop, source, Path(temp_directory) / "app")
        try:
            for scenario in config.scenarios:
                runs += [
                    policy_runner.run_scenario(scenario, policy, view)
                    for policy in config.policies
                    for view in config.views
                ]
                if _finished_queue:
                    _finished_queue.put(scenario.name)
        finally:
            loop.run(source.close())
    return ReplayResult(runs, source.recording.used_facts if config.live else {})
