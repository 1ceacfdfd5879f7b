"""The journal's SQLite file: created safely by concurrent processes, and quarantined if corrupt."""

import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from broker.errors import NewerFormatError, RuntimeEnvironmentError, check_format_version

RowT = TypeVar("RowT")
LOCK_TIMEOUT_SECONDS = 60
_MAX_INTEGRITY_CHECK_BYTES = 2_000_000
"""Larger files skip `quick_check` on open. Their corruption is detected on read."""
_ENVIRONMENT_ERROR_CODES = frozenset(
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "LOCKED", "PROTOCOL", "READONLY", "PERM", "CANTOPEN", "IOERR", "FULL", "NOMEM", "TOOBIG")
)


class _CorruptDatabaseError(RuntimeEnvironmentError):
    pass


class Database:
    """SQLite connection that reopens `path` on the next statement if the file was replaced or had an error."""

    def __init__(self, path: Path, version: int, schema: str) -> None:
        self._path, self._version, self._schema = path, version, schema
        self._name = f"{path.parent.name}/{path.name}"
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._in_transaction = False
        self._get_connection()

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        self._in_transaction = True
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self.close()  # Closing rolls back, even if the file is corrupt.
            raise
        finally:
            self._in_transaction = False

    def execute(self, statement: str, *values: object) -> None:
        self.select_rows(tuple, statement, *values)

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        db, row_list = self._get_connection(), list(rows)
        with self._translate_errors():
            db.executemany(statement, row_list)

    def select_rows(self, decode: Callable[[Any], RowT], statement: str, *values: object) -> list[RowT]:
        """Run `statement` and return its rows mapped by `decode`. A decoding error counts as corruption."""
        db = self._get_connection()
        with self._translate_errors():
            return [decode(row) for row in db.execute(statement, values).fetchall()]

    def _get_connection(self) -> sqlite3.Connection:
        if self._in_transaction and self._db is None:
            raise RuntimeEnvironmentError("environment", f"{self._name} was closed by an error during a transaction.")
        if not self._in_transaction and (self._db is None or self._inode != self._read_inode()):
            self.close()
            try:
                self._open_connection()
            except _CorruptDatabaseError as error:
                print(f"broker: {error.message}", file=sys.stderr)
                self._open_connection()
        assert self._db is not None
        return self._db

    def _open_connection(self) -> None:
        if not self._path.exists():
            self._create_file()
        self._inode = self._read_inode()
        with self._translate_errors():
            uri = f"{self._path.absolute().as_uri()}?mode=rw"
            self._db = db = sqlite3.connect(uri, LOCK_TIMEOUT_SECONDS, isolation_level=None, uri=True)
            (version,) = db.execute("PRAGMA user_version").fetchone()
            try:
                check_format_version(self._name, version, self._version)
            except NewerFormatError:
                self.close()
                raise
            is_small = self._path.stat().st_size <= _MAX_INTEGRITY_CHECK_BYTES
            if version < 1 or (is_small and db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]):
                raise ValueError("user_version is not set or quick_check failed")
            db.execute("PRAGMA synchronous = NORMAL")

    def _create_file(self) -> None:
        """Create the database in a temporary file and rename it.

        Processes that switch the same file to WAL mode concurrently get lock errors.
        """
        state_directory, temp_path = self._path.parent, self._path.with_suffix(".draft")
        state_directory.mkdir(mode=0o700, exist_ok=True)  # Private: it will store authenticated pages.
        with self._create_file_lock():
            if self._path.exists():
                return
            (state_directory / ".gitignore").write_text("*\n")
            for stale_path in (temp_path, *_get_sidecar_paths(temp_path), *_get_sidecar_paths(self._path)):
                stale_path.unlink(missing_ok=True)
            try:
                with closing(sqlite3.connect(temp_path)) as db:
                    pragmas = f"PRAGMA user_version = {self._version}; PRAGMA journal_mode = WAL"
                    db.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; {self._schema}; {pragmas}")
            except sqlite3.Error as error:
                raise self._build_environment_error(error) from error
            temp_path.replace(self._path)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, zlib.error, ValueError, TypeError, FileNotFoundError) as error:
            try:
                if (
                    getattr(error, "sqlite_errorcode", 0) & 0xFF in _ENVIRONMENT_ERROR_CODES
                    and self._inode == self._read_inode()
                ):
                    raise self._build_environment_error(error) from error
                raise _CorruptDatabaseError(
                    "damaged_journal", f"{self._quarantine_file()} Its evidence is lost: evaluate again."
                ) from error
            finally:
                self.close()

    def _quarantine_file(self) -> str:
        """Rename the corrupt file and return a message for the user.

        Call this before closing the connection: SQLite writes nothing on close to a file that was renamed.
        """
        with self._create_file_lock():
            if self._inode != self._read_inode() or self._inode is None:
                return f"{self._name} was replaced."
            candidates = (self._path.with_stem(f"{self._path.stem}.damaged-{number}") for number in count(1))
            quarantine_path = next(candidate for candidate in candidates if not candidate.exists())
            if sys.platform == "win32":
                self.close()  # Windows cannot rename an open file.
            self._path.rename(quarantine_path)
            for sidecar_path, destination in zip(
                _get_sidecar_paths(self._path), _get_sidecar_paths(quarantine_path), strict=True
            ):
                with suppress(FileNotFoundError):
                    sidecar_path.rename(destination)
        return f"{self._name} was corrupt and was renamed to {quarantine_path.name}."

    def _build_environment_error(self, error: Exception) -> RuntimeEnvironmentError:
        message = f"{self._name} cannot be used ({error}). Is the disk full, or the directory read-only?"
        return RuntimeEnvironmentError("environment", message)

    def _create_file_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self._path.with_suffix(".turn"), timeout=LOCK_TIMEOUT_SECONDS)

    def _read_inode(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None


def _get_sidecar_paths(path: Path) -> list[Path]:
    return [path.with_name(f"{path.name}-{suffix}") for suffix in ("wal", "shm")]
