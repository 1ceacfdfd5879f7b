"""The revision: a content hash of the app's files. Only files whose stat signature changed are rehashed."""

import os
import time
from collections.abc import Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, NamedTuple

import orjson

from broker.core.change_time import get_change_time_ns
from broker.core.hashing import compute_digest
from broker.core.plan import Table
from broker.project.storage.ignored_files import list_ignored_inputs
from broker.project.storage.journal import Journal
from broker.project.storage.notes import LOCAL_STATE, OUTPUT_FILES, REVISION, SERVED_FILES, SOURCE_FILES
from broker.project.storage.source_files import (
    get_root_prefix,
    is_static_app,
    list_all_sources,
    list_external_sources,
    list_nested_files,
    list_sources,
    walk_files,
)

# File timestamps are coarse: a file modified within this interval can change again and keep its signature.
_TIMESTAMP_RESOLUTION_NS = 2_000_000_000
_LOW_64_BITS = 2**64 - 1
_MAX_HASHED_IGNORED_BYTES = 20_000_000

StatSignature = tuple[int, float, int, int]
"""(change time in ns, mtime, size, inode). Changes with any write, even one that restores mtime."""


class Revision(NamedTuple):
    digest: str
    stat_digest: str
    """Digest of the files' stat signatures. Changes with any write, even one that is later reverted."""


def compute_revision(project_directory: Path, app: Table, journal: Journal) -> Revision:
    signatures = stat_revision_files(project_directory, app, journal)
    return apply_local_state(
        project_directory, app, journal, hash_revision_files(project_directory, journal, signatures)
    )


def stat_revision_files(project_directory: Path, app: Table, journal: Journal) -> dict[str, StatSignature]:
    external_paths = [] if "sources" in app else list_external_sources(project_directory, app)
    signatures = _stat_files(project_directory, app, list_sources(project_directory, app) + external_paths)
    output_hashes = journal.get_value(OUTPUT_FILES)
    for path in output_hashes.keys() & signatures.keys():
        if hash_file(project_directory / path) == output_hashes[path]:
            del signatures[path]
    return _find_edited_served_files(project_directory, journal) | signatures if "root" in app else signatures


def hash_revision_files(project_directory: Path, journal: Journal, signatures: dict[str, StatSignature]) -> Revision:
    """Return the revision of the files in `signatures` alone, which is the same in every clone."""
    cutoff_ns = time.time_ns() - _TIMESTAMP_RESOLUTION_NS
    stat_digest = sha256(os.fsencode("\0".join(signatures)) + orjson.dumps(list(signatures.values()))).hexdigest()
    cached_stat_digest, cached_digest = journal.get_value(REVISION)
    if stat_digest == cached_stat_digest:
        return Revision(cached_digest, stat_digest)

    cached_files = journal.get_value(SOURCE_FILES)
    files, has_recent_changes = {}, False
    for path, signature in signatures.items():
        name = encode_path(path)
        cached_signature, content_hash = cached_files.get(name, (None, ""))
        if cached_signature != list(signature):
            content_hash = hash_file(project_directory / path)
        is_recent = signature[0] > cutoff_ns
        has_recent_changes |= is_recent
        files[name] = [None if is_recent else list(signature), content_hash]
    revision = compute_digest({name: content_hash for name, (_, content_hash) in files.items()})
    if files != cached_files or not has_recent_changes:
        with journal.begin_transaction():
            journal.set_value(SOURCE_FILES, files)
            journal.set_value(REVISION, ("" if has_recent_changes else stat_digest, revision))
    return Revision(revision, stat_digest)


def apply_local_state(project_directory: Path, app: Table, journal: Journal, source_revision: Revision) -> Revision:
    """Return `source_revision`, changed by any edit to an ignored input since `record_local_state`.

    Ignored files differ between clones, so only their edits count, and only while the source files stay the same.
    """
    source_digest, digest, recorded_files = recorded_state = journal.get_value(LOCAL_STATE)
    if source_digest != source_revision.digest:
        return source_revision
    files = _hash_ignored_inputs(project_directory, app, journal, recorded_files)
    if edits := _diff_hashes(recorded_files, files):
        digest = compute_digest([digest, edits])
    elif files != recorded_files:
        with journal.begin_transaction():
            if journal.get_value(LOCAL_STATE) == recorded_state:
                journal.set_value(LOCAL_STATE, (source_digest, digest, files))
    return source_revision._replace(digest=digest)


def record_local_state(project_directory: Path, app: Table, journal: Journal, source_digest: str, digest: str) -> bool:
    """Record that the sources of `source_digest`, with the current ignored inputs, have the revision `digest`.

    Return whether an ignored input has changed since the previous call.
    """
    recorded_files = journal.get_value(LOCAL_STATE)[2]
    files = _hash_ignored_inputs(project_directory, app, journal, recorded_files)
    journal.set_value(LOCAL_STATE, (source_digest, digest, files))
    return bool(_diff_hashes(recorded_files, files))


def _hash_ignored_inputs(
    project_directory: Path, app: Table, journal: Journal, cached_files: dict[str, list[Any]]
) -> dict[str, list[Any]]:
    cutoff_ns, output_hashes = time.time_ns() - _TIMESTAMP_RESOLUTION_NS, journal.get_value(OUTPUT_FILES)
    files = {}
    for path, signature in _stat_files(project_directory, app, list_ignored_inputs(project_directory, app)).items():
        change_time_ns, mtime, size, _ = signature
        cached_signature, content_hash = cached_files.get(encode_path(path), (None, ""))
        if cached_signature != list(signature):
            is_hashed = size <= _MAX_HASHED_IGNORED_BYTES or path in output_hashes
            content_hash = hash_file(project_directory / path) if is_hashed else f"{mtime} {size}"
        if content_hash != output_hashes.get(path):
            files[encode_path(path)] = [None if change_time_ns > cutoff_ns else list(signature), content_hash]
    return files


def _diff_hashes(old_files: dict[str, list[Any]], new_files: dict[str, list[Any]]) -> dict[str, str]:
    """Return the new hash of each path whose hash differs. A deleted file has an empty hash."""
    old_hashes, new_hashes = ({(path, record[1]) for path, record in files.items()} for files in (old_files, new_files))
    return {path: new_files[path][1] if path in new_files else "" for path, _ in sorted(old_hashes ^ new_hashes)}


def encode_path(path: str) -> str:
    """Return `path` with the bytes that are not UTF-8 escaped, so that JSON can hold it."""
    return os.fsencode(path).decode(errors="backslashreplace")


def record_served_files(project_directory: Path, journal: Journal, served_hashes: Mapping[str, str]) -> None:
    """Record the hash that each path was served with.

    A file outside the revision is added to it once its hash differs. It is not added immediately, because the revision
    must be the same before and after an evaluation, and in every clone.
    """
    cutoff_ns = time.time_ns() - _TIMESTAMP_RESOLUTION_NS
    with journal.begin_transaction():
        records, revision_hashes = journal.get_value(SERVED_FILES), get_file_hashes(journal)
        for path in sorted(served_hashes.keys() - revision_hashes.keys()):
            content_hash, _ = records.get(path, (served_hashes[path], None))
            signature = _stat_path(project_directory / path)
            is_signature_cacheable = signature[0] < cutoff_ns and hash_file(project_directory / path) == content_hash
            records[path] = [content_hash, signature if is_signature_cacheable else None]
        journal.set_value(SERVED_FILES, records)


def _find_edited_served_files(project_directory: Path, journal: Journal) -> dict[str, StatSignature]:
    edited_signatures = {}
    for path, (content_hash, cached_signature) in journal.get_value(SERVED_FILES).items():
        signature = _stat_path(project_directory / path)
        if list(signature) != cached_signature and hash_file(project_directory / path) != content_hash:
            edited_signatures[path] = signature
    return edited_signatures


def stat_source_files(project_directory: Path, app: Table) -> dict[str, StatSignature]:
    """Return the stat signature of each source file of `app`."""
    paths = list_all_sources(project_directory, app) + list_external_sources(project_directory, app)
    return _stat_files(project_directory, app, paths)


def stat_served_files(project_directory: Path, root: str) -> dict[str, StatSignature]:
    """Return the stat signature of each file served from `root`."""
    if not (project_directory / root).is_dir():
        return {}
    prefix = get_root_prefix(project_directory, root)
    paths = list(walk_files(project_directory, prefix, include_dot_directories=bool(prefix)))
    return _stat_files(project_directory, {"root": root}, paths)


def get_file_hashes(journal: Journal) -> dict[str, str]:
    """Return each file's content hash, as of the last `compute_revision` call."""
    return {name: content_hash for name, (_, content_hash) in journal.get_value(SOURCE_FILES).items()}


def hash_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError):
        return "unreadable"


def _stat_files(project_directory: Path, app: Table, paths: list[str]) -> dict[str, StatSignature]:
    signatures = {}
    base = f"{project_directory}{os.sep}"
    for path in paths:
        try:
            file_stat = os.stat(base + path)  # noqa: PTH116 - a Path for each file triples the cost
        except OSError:
            continue  # Deleted but still in git's index, or a dangling symlink.
        if S_ISREG(file_stat.st_mode):
            signatures[path] = _build_signature(base + path, file_stat)
        elif S_ISDIR(file_stat.st_mode):
            target = (project_directory / path).resolve()
            if (project_directory / path).is_symlink() and (
                is_static_app(app) or _is_symlink_loop(project_directory, path, target)
            ):
                signatures[f"{path} -> {(project_directory / path).readlink()}"] = _build_signature(
                    base + path, file_stat
                )
            else:
                signatures |= _stat_files(project_directory, app, sorted(list_nested_files(project_directory, path)))
    return signatures


def _stat_path(path: Path) -> StatSignature:
    try:
        return _build_signature(path, path.stat())
    except OSError:
        return 0, 0.0, 0, 0


def _build_signature(path: str | Path, file_stat: os.stat_result) -> StatSignature:
    # Some file systems have inode numbers over 64 bits, which orjson cannot serialize.
    return get_change_time_ns(path, file_stat), file_stat.st_mtime, file_stat.st_size, file_stat.st_ino & _LOW_64_BITS


def _is_symlink_loop(project_directory: Path, path: str, target: Path) -> bool:
    return any(parent.resolve().is_relative_to(target) for parent in (project_directory / path).parents)
