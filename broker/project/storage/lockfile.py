"""Reads and writes `broker.lock` and its backup, which is enforced while the lock is damaged or missing."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from broker import __version__
from broker.core.files import LOCK_BACKUP_FILE, LOCK_FILE, write_atomically
from broker.project.contract.lock import ContractLock, DamagedLockError, dump_lock, parse_lock
from broker.project.storage.journal import Journal
from broker.project.storage.notes import VALIDATED_LOCK
from broker.project.storage.source_files import read_committed_file


def read_lock(project_directory: Path, journal: Journal) -> tuple[ContractLock | None, list[str]]:
    """Return the lock and a list of problems. If the lock is damaged or missing, return its last valid version."""
    try:
        content = (project_directory / LOCK_FILE).read_bytes()
        is_validated = (
            journal.get_value(VALIDATED_LOCK) == _compute_validation_key(content)
            and (project_directory / LOCK_BACKUP_FILE).exists()
        )
        lock = parse_lock(content, validate_values=not is_validated)
    except FileNotFoundError:
        problem = f"{LOCK_FILE} is missing"
    except DamagedLockError as error:
        problem = error.message
    else:
        if not is_validated:
            _back_up_lock(project_directory, journal, content)
        return lock, []
    backup_path = project_directory / LOCK_BACKUP_FILE
    backup_content = (
        backup_path.read_bytes() if backup_path.exists() else read_committed_file(project_directory, LOCK_FILE)
    )
    if backup_content is None:
        return None, [problem] if (project_directory / LOCK_FILE).exists() else []
    with suppress(DamagedLockError):
        return parse_lock(backup_content, validate_values=True), [problem]
    return None, [problem]


def write_lock(project_directory: Path, journal: Journal, lock: ContractLock) -> None:
    content = dump_lock(lock)
    with journal.begin_transaction():
        write_atomically(project_directory / LOCK_FILE, content)
        _back_up_lock(project_directory, journal, content)


def _back_up_lock(project_directory: Path, journal: Journal, content: bytes) -> None:
    """Save `content` to a separate file, so that the backup survives the loss of the journal."""
    with journal.begin_transaction():
        write_atomically(project_directory / LOCK_BACKUP_FILE, content)
        journal.set_value(VALIDATED_LOCK, _compute_validation_key(content))


def _compute_validation_key(content: bytes) -> str:
    return f"{__version__} {sha256(content).hexdigest()}"
