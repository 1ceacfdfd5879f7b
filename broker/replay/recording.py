"""A fact source that reads from a recording and optionally fills it from a live source."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import orjson

from broker.core.hashing import SHORT_DIGEST_LENGTH, compute_digest
from broker.core.plan import Context, Plan, list_referenced_files
from broker.core.text import truncate
from broker.core.verdict.results import UnknownReason
from broker.errors import BrokerError
from broker.page.facts.request import FactRequest, IndeterminateError
from broker.page.scheduler import FactSource, Observation, StoredWrites
from broker.project.storage.revision import hash_file
from broker.replay.archive import Archive
from broker.replay.redaction import redact_request_key

RecordedFacts = dict[str, Any]
"""Maps a request key to `[answer]`, or to `[reason, message]` if the result is indeterminate."""


class Recording:
    """Recorded facts, grouped by observation (one revision in one context)."""

    def __init__(self, archive: Archive | None = None) -> None:
        self._archive = archive
        self.used_facts: dict[str, RecordedFacts] = {}
        """The facts read or written since the recording was opened."""
        self._facts: dict[str, RecordedFacts] = {}

    def get_fact(self, key: str, request_key: str) -> list[Any] | None:
        if key not in self._facts:
            self._facts[key] = self._archive.get_value(key, {}) if self._archive else {}
        fact: list[Any] | None = self._facts[key].get(request_key)
        if fact is not None:
            self.used_facts.setdefault(key, {})[request_key] = fact
        return fact

    def put_fact(self, key: str, request_key: str, fact: list[Any]) -> None:
        self._facts.setdefault(key, {})[request_key] = self.used_facts.setdefault(key, {})[request_key] = fact


def merge_facts(parts: Iterable[dict[str, RecordedFacts]]) -> dict[str, RecordedFacts]:
    """Merge `parts` and sort the keys, so output is deterministic. Later parts override earlier ones."""
    combined: dict[str, RecordedFacts] = {}
    for part in parts:
        for key, facts in part.items():
            combined.setdefault(key, {}).update(facts)
    return {key: dict(sorted(facts.items())) for key, facts in sorted(combined.items())}


class RecordedSource:
    """Serves recorded facts. A missing fact is fetched from `live_source` if set, else it is an error."""

    def __init__(self, recording: Recording, observer: str, live_source: FactSource | None = None) -> None:
        self.recording = recording
        self.observer = observer
        self.live_source = live_source
        self.key_prefix = ""
        """Prepended to every key. Facts are shared only between keys with the same prefix."""
        self.missing_fact_error: BrokerError | None = None
        """Stored as well as raised, because tools convert exceptions to error replies."""
        self._revision = ""
        self._app_fingerprint: object = None

    async def prepare_app(self, project_directory: Path, plan: Plan, revision: str) -> None:
        self._revision = revision[:SHORT_DIGEST_LENGTH]
        self._app_fingerprint = [
            plan["settings"]["app"],
            [hash_file(project_directory / path) for path in list_referenced_files(plan)],
        ]
        key = f"{self.key_prefix}{self._revision}"
        if self.live_source:
            try:
                await self.live_source.prepare_app(project_directory, plan, revision)
            except IndeterminateError as error:
                self.recording.put_fact(key, "prepare", [error.reason.value, error.message])
                raise
        elif failure := self.recording.get_fact(key, "prepare"):
            _decode_fact(failure)

    async def stop_app(self) -> None:
        if self.live_source:
            await self.live_source.stop_app()

    @asynccontextmanager
    async def observe_context(
        self, context: Context, stored_writes: StoredWrites = "none"
    ) -> AsyncIterator[Observation]:
        config_digest = compute_digest([context.state, context.viewport, self._app_fingerprint])[:6]
        async with AsyncExitStack() as stack:
            live_observation = (
                await stack.enter_async_context(self.live_source.observe_context(context, stored_writes))
                if self.live_source
                else None
            )
            yield _RecordedObservation(
                self, f"{self.key_prefix}{self._revision} {context.name} {config_digest}", live_observation
            )

    def get_served_hashes(self) -> Mapping[str, str]:
        return self.live_source.get_served_hashes() if self.live_source else {}

    def run_idle_tasks(self) -> None:
        if self.live_source:
            self.live_source.run_idle_tasks()

    async def close(self) -> None:
        if self.live_source:
            await self.live_source.close()


class _RecordedObservation:
    def __init__(self, source: RecordedSource, key: str, live_observation: Observation | None) -> None:
        self._source = source
        self._key = key
        self._live_observation = live_observation

    async def fetch(self, request: FactRequest[Any]) -> Any:
        request_key = redact_request_key(request.key)
        fact = self._source.recording.get_fact(self._key, request_key)
        if fact is None:
            fact = await self._fetch_live(request)
            self._source.recording.put_fact(self._key, request_key, fact)
        return _decode_fact(fact)

    async def _fetch_live(self, request: FactRequest[Any]) -> list[Any]:
        if self._live_observation is None:
            message = f"Nothing is recorded for '{truncate(request.key)}' of {self._key.rpartition(' ')[0]}."
            self._source.missing_fact_error = BrokerError("no_recording", message)
            raise self._source.missing_fact_error
        try:
            return [_copy_via_json(await self._live_observation.fetch(request))]
        except IndeterminateError as error:
            return [error.reason.value, error.message]


def _decode_fact(fact: list[Any]) -> Any:
    if len(fact) > 1:
        raise IndeterminateError(UnknownReason(fact[0]), fact[1])
    return _copy_via_json(fact[0])


def _copy_via_json(answer: Any) -> Any:
    """Copy `answer` via JSON, so rules get the same types live and replayed and cannot mutate the recording."""
    return orjson.loads(orjson.dumps(answer))
