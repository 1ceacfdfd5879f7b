"""Keeps the revision unchanged when the app itself writes a database or an ignored file."""

import re

from broker.core.plan import Table
from broker.project.project import Project
from broker.project.storage.notes import LOCAL_STATE
from broker.project.storage.revision import (
    Revision,
    apply_local_state,
    hash_revision_files,
    record_local_state,
    stat_revision_files,
)

_DATABASE_PATTERN = re.compile(
    r"(?:\.(?:db3?|sqlite3?|duckdb|[mr]db)(?:[-.](?:wal|shm|journal))?|(?:^|/)(?:db|database)\.json)$", re.IGNORECASE
)


def is_database_path(path: str) -> bool:
    return _DATABASE_PATTERN.search(path) is not None


class AppWriteTracker:
    """Attributes to the app the writes that occur after construction. Any other write changes the revision."""

    def __init__(self, project: Project, app: Table) -> None:
        self._project, self._app = project, app
        self._signatures = stat_revision_files(project.directory, app, project.journal)
        self._source_revision = hash_revision_files(project.directory, project.journal, self._signatures)
        self.revision = apply_local_state(project.directory, app, project.journal, self._source_revision)
        """Keeps its `digest`. Its `stat_digest` follows the accepted writes."""

    @property
    def has_local_state(self) -> bool:
        """Whether the current source files are those of the latest evaluation."""
        return self._project.journal.get_value(LOCAL_STATE)[0] == self._source_revision.digest

    @property
    def has_write_ahead_log(self) -> bool:
        """Whether a database is open in WAL mode, so that closing it writes its file."""
        paths = (*self._signatures, *self._project.journal.get_value(LOCAL_STATE)[2])
        return any(path.endswith(("-wal", ".wal")) for path in paths)

    def accept_writes(self) -> bool:
        """Record the current databases and ignored files as part of `revision`. Return whether any was written."""
        directory, journal = self._project.directory, self._project.journal
        signatures = stat_revision_files(directory, self._app, journal)
        written_paths = {path for path, _ in signatures.items() ^ self._signatures.items()}
        wrote_database = bool(written_paths) and all(map(is_database_path, written_paths))
        if wrote_database:
            self._signatures, self._source_revision = signatures, hash_revision_files(directory, journal, signatures)
            self.revision = Revision(self.revision.digest, self._source_revision.stat_digest)
        wrote_ignored_file = record_local_state(
            directory, self._app, journal, self._source_revision.digest, self.revision.digest
        )
        return wrote_database or wrote_ignored_file
