"""Restores the files that version 0.1.0 moved out of `app.root` and left there when it was killed during a build."""

import os
import shutil
from pathlib import Path

from broker.core.files import STATE_DIRECTORY
from broker.project.storage.journal import Journal

_BACKUP_DIRECTORY = f"{STATE_DIRECTORY}/earlier-build"


def restore_stranded_output(project_directory: Path, root: str, journal: Journal) -> None:
    """Move the backup into `root`. A file whose path is taken is kept in `.broker/earlier-build-conflicts-*`."""
    backup_directory = project_directory / _BACKUP_DIRECTORY
    if not backup_directory.is_dir():
        return
    with journal.begin_transaction():
        if backup_directory.is_dir() and not _merge_directory(backup_directory, project_directory / root):
            from tempfile import mkdtemp  # `status` should not pay for this import.

            conflict_directory = mkdtemp(prefix=f"{backup_directory.name}-conflicts-", dir=backup_directory.parent)
            shutil.move(backup_directory, conflict_directory)


def _merge_directory(source: Path, destination: Path) -> bool:
    """Move each entry of `source` that `destination` lacks. Remove `source` and return True if none remains."""
    destination.mkdir(parents=True, exist_ok=True)
    for entry in list(source.iterdir()):
        target = destination / entry.name
        if not os.path.lexists(target):
            shutil.move(entry, target)
        elif target.is_dir() and entry.is_dir() and not entry.is_symlink():
            _merge_directory(entry, target)
    if any(source.iterdir()):
        return False
    source.rmdir()
    return True
