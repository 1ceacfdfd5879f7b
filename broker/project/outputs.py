"""Reports and build output inside the project, which the revision excludes."""

from hashlib import sha256
from pathlib import Path

from broker.core.files import RESERVED_NAMES, write_atomically
from broker.errors import BrokerError
from broker.project.project import Project
from broker.project.storage.notes import (
    OUTPUT_FILES,
)
from broker.project.storage.revision import hash_file


def write_output(project: Project, path: Path, content: bytes) -> None:
    """Write a report to `path`. Inside the project, it is excluded from the revision until it is edited."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # A pipe or a device must not be replaced by a rename.
        return
    path = path.resolve()
    if path in (project.directory / name for name in RESERVED_NAMES) or path == project.journal.path:
        raise BrokerError("bad_place", f"{path.name} is reserved by the broker. Use another path for the report.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with project.journal.begin_transaction():
        if path.is_relative_to(project.directory):
            output_hashes = {path.relative_to(project.directory).as_posix(): sha256(content).hexdigest()}
            project.journal.set_value(OUTPUT_FILES, project.journal.get_value(OUTPUT_FILES) | output_hashes)
        write_atomically(path, content)


def record_build_outputs(project: Project, paths: list[str]) -> None:
    """Exclude the build outputs in `paths` from the revision until they are edited."""
    with project.journal.begin_transaction():
        existing_outputs = {
            path: content_hash
            for path, content_hash in project.journal.get_value(OUTPUT_FILES).items()
            if (project.directory / path).exists()
        }
        project.journal.set_value(
            OUTPUT_FILES, existing_outputs | {path: hash_file(project.directory / path) for path in paths}
        )
