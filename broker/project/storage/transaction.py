"""Atomic multi-file writes, with rollback if the process is killed."""

from base64 import b64decode, b64encode
from hashlib import sha256
from pathlib import Path

import orjson

from broker.core.files import (
    LOCK_BACKUP_FILE,
    LOCK_FILE,
    STATE_DIRECTORY,
    list_temp_files,
    stage_writes,
    write_atomically,
)
from broker.errors import BrokerError, check_format_version
from broker.project.storage.journal import Journal
from broker.project.storage.revision import hash_file

_UNDO_FILE = f"{STATE_DIRECTORY}/undo.json"
_INTERNAL_FILES = (LOCK_FILE, LOCK_BACKUP_FILE, _UNDO_FILE)
UNDO_VERSION = 1


def write_transaction(
    project_directory: Path, journal: Journal, old_contents: dict[str, bytes], new_contents: dict[str, bytes]
) -> None:
    with journal.begin_transaction():
        files = {
            path: {"before": b64encode(old_contents[path]).decode(), "after": sha256(content).hexdigest()}
            for path, content in new_contents.items()
        }
        write_atomically(project_directory / _UNDO_FILE, orjson.dumps({"version": UNDO_VERSION, "files": files}))
        try:
            with stage_writes({project_directory / path: content for path, content in new_contents.items()}):
                for path in new_contents:
                    if (project_directory / path).read_bytes() != old_contents[path]:
                        (project_directory / _UNDO_FILE).unlink()
                        raise BrokerError("changed", f"{path} was modified during the patch. Nothing was changed.")
            (project_directory / _UNDO_FILE).unlink()
        finally:
            roll_back_unfinished_writes(project_directory, journal)


def roll_back_unfinished_writes(project_directory: Path, journal: Journal) -> None:
    """Roll back the writes of a process that was killed while writing a patch or the lock."""
    undo_path = project_directory / _UNDO_FILE
    if not undo_path.exists() and not any(list_temp_files(project_directory / path) for path in _INTERNAL_FILES):
        return
    # If the writer is still running, it removes these files before this transaction can begin.
    with journal.begin_transaction():
        files = _read_undo_log(project_directory) if undo_path.exists() else {}
        for path in (*_INTERNAL_FILES, *files):
            for temp_path in list_temp_files(project_directory / path):
                temp_path.unlink()
        for path, (old_content, new_hash) in files.items():
            # Any other hash means that the file still has the old content or was edited later.
            if hash_file(project_directory / path) == new_hash:
                write_atomically(project_directory / path, old_content)
        undo_path.unlink(missing_ok=True)


def _read_undo_log(project_directory: Path) -> dict[str, tuple[bytes, str]]:
    try:
        stored = orjson.loads((project_directory / _UNDO_FILE).read_bytes())
        check_format_version(_UNDO_FILE, stored["version"], UNDO_VERSION)
        if not all(
            (project_directory / path).resolve().is_relative_to(project_directory.resolve()) for path in stored["files"]
        ):
            raise ValueError("a path in 'files' is outside the project directory")
        return {path: (b64decode(file["before"]), file["after"]) for path, file in stored["files"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        message = (
            f"{_UNDO_FILE} is damaged, so an interrupted patch may be partly applied. Check the files, then delete it."
        )
        raise BrokerError("damaged_undo", message) from error
