"""The journal: attempts, failures, observations and key-value state, persisted in SQLite."""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from broker.core.verdict.readiness import Attempt, AttemptStatus, EvidenceIdentity
from broker.core.verdict.results import Result
from broker.project.storage.database import Database
from broker.project.storage.notes import NoteKey, Value

JOURNAL_VERSION = 1
MAX_ATTEMPT_COUNT = 20
MAX_REVISION_COUNT = 10
MAX_FAILING_REVISION_COUNT = 200

_SCHEMA = """
    CREATE TABLE attempts (id INTEGER PRIMARY KEY, identity BLOB, fate TEXT, results BLOB);
    CREATE TABLE failures (revision TEXT, fingerprint TEXT, PRIMARY KEY (revision, fingerprint));
    CREATE TABLE observed (revision TEXT, name TEXT, value BLOB, PRIMARY KEY (revision, name));
    CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB)
"""
_SELECT_NEWEST_REVISIONS = "SELECT revision FROM {table} GROUP BY revision ORDER BY max(rowid) DESC LIMIT ?"
_SELECT_ATTEMPTS = "SELECT id, identity, fate, results FROM attempts ORDER BY id DESC LIMIT ?"
_FINISHED_MARKER_FILE = "finished"
_get_first_column = itemgetter(0)


class Journal:
    def __init__(self, state_directory: Path) -> None:
        self.path = state_directory / "journal.sqlite"
        self._db = Database(self.path, JOURNAL_VERSION, _SCHEMA)
        self._finished_marker_path = state_directory / _FINISHED_MARKER_FILE
        """File with the id of the latest attempt once it has finished. It is outside the database, so that a database
        that has lost its newest rows, or is full, cannot report an older success as the latest.
        """

    def close(self) -> None:
        self._db.close()

    def begin_transaction(self) -> AbstractContextManager[None]:
        """Return a transaction context, which is also the project's inter-process lock. Never await inside it."""
        return self._db.begin_transaction()

    def start_attempt(self, identity: EvidenceIdentity) -> int:
        with self.begin_transaction():
            self._finished_marker_path.write_bytes(b"")
            # Derive the id from the clock, so that a recreated journal never reuses one.
            attempt_id = max(time.time_ns(), self._get_latest_attempt_id() + 1)
            row = (attempt_id, orjson.dumps(list(identity)), AttemptStatus.STARTED.value, _encode_value([]))
            self._db.execute("INSERT INTO attempts VALUES (?, ?, ?, ?)", *row)
            self._db.execute(
                f"DELETE FROM attempts WHERE id NOT IN (SELECT id FROM ({_SELECT_ATTEMPTS}))", MAX_ATTEMPT_COUNT
            )
        return attempt_id

    def finish_attempt(self, attempt_id: int, status: AttemptStatus, results: list[Result]) -> bool:
        """Store `status` and `results`, and return whether `attempt_id` is still the latest attempt."""
        with self.begin_transaction():
            self._db.execute(
                "UPDATE attempts SET fate = ?, results = ? WHERE id = ?",
                status.value,
                _encode_value(results),
                attempt_id,
            )
            if is_latest := attempt_id == self._get_latest_attempt_id():
                self._finished_marker_path.write_bytes(b"%d" % attempt_id)
        return is_latest

    def get_latest_attempt(self) -> Attempt | None:
        """Return the most recently started attempt, even if an older one finished after it."""
        for attempt_id, attempt in self._db.select_rows(_decode_attempt_row, _SELECT_ATTEMPTS, 1):
            is_superseded = (
                self._finished_marker_path.exists() and self._finished_marker_path.read_bytes() != b"%d" % attempt_id
            )
            return Attempt(attempt.identity, AttemptStatus.STARTED) if is_superseded else attempt
        return None

    def list_attempts(self) -> list[Attempt]:
        """Return the revisions that have stored observations, newest first."""
        return [
            attempt for _, attempt in self._db.select_rows(_decode_attempt_row, _SELECT_ATTEMPTS, MAX_ATTEMPT_COUNT)
        ]

    def record_failures(self, revision: str, fingerprints: Iterable[str]) -> None:
        self._db.execute_many(
            "REPLACE INTO failures VALUES (?, ?)", ((revision, fingerprint) for fingerprint in fingerprints)
        )
        self._prune_revisions("failures", MAX_FAILING_REVISION_COUNT)

    def get_failures(self, revision: str) -> set[str]:
        return set(
            self._db.select_rows(_get_first_column, "SELECT fingerprint FROM failures WHERE revision = ?", revision)
        )

    def clear_failures(self) -> None:
        self._db.execute("DELETE FROM failures")

    def store_observations(self, revision: str, values: dict[str, Any]) -> None:
        """Store `values` as the observations of `revision`, for comparison with later revisions."""
        rows = ((revision, name, _encode_value(value)) for name, value in values.items())
        self._db.execute_many("REPLACE INTO observed VALUES (?, ?, ?)", rows)
        self._prune_revisions("observed", MAX_REVISION_COUNT)

    def get_observation(self, revision: str, name: str) -> Any:
        rows = self._db.select_rows(
            _decode_value, "SELECT value FROM observed WHERE revision = ? AND name = ?", revision, name
        )
        return rows[0] if rows else None

    def list_observed_revisions(self) -> list[str]:
        """Return the revisions that have stored observations, newest first."""
        return self._db.select_rows(
            _get_first_column, _SELECT_NEWEST_REVISIONS.format(table="observed"), MAX_REVISION_COUNT
        )

    def get_value(self, key: NoteKey[Value]) -> Value:
        rows: list[Value] = self._db.select_rows(_decode_value, "SELECT value FROM notes WHERE name = ?", key.name)
        return rows[0] if rows else key.create_default()

    def set_value(self, key: NoteKey[Value], value: Value) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", key.name, _encode_value(value))

    def _get_latest_attempt_id(self) -> int:
        return int(self._db.select_rows(_get_first_column, "SELECT max(id) FROM attempts")[0] or 0)

    def _prune_revisions(self, table: str, max_count: int) -> None:
        self._db.execute(
            f"DELETE FROM {table} WHERE revision NOT IN ({_SELECT_NEWEST_REVISIONS.format(table=table)})", max_count
        )


def invalidate_latest_attempt(state_directory: Path) -> None:
    """Mark the latest attempt as unfinished, for an evaluation that fails before it can be recorded.

    Requires neither the database nor free disk space.
    """
    with suppress(OSError):
        os.truncate(state_directory / _FINISHED_MARKER_FILE, 0)


def _decode_attempt_row(row: tuple[int, bytes, str, bytes]) -> tuple[int, Attempt]:
    attempt_id, identity, status, results = row
    return int(attempt_id), Attempt(
        EvidenceIdentity(*orjson.loads(identity)), AttemptStatus(status), _decode_value((results,))
    )


def _encode_value(value: object) -> bytes:
    return zlib.compress(orjson.dumps(value), 1)


def _decode_value(row: tuple[bytes]) -> Any:
    return orjson.loads(zlib.decompress(row[0]))
