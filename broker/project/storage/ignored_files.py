"""Lists the files that git ignores but that `app.start` or `app.build` may read, such as generated code."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from broker.core.files import CONTRACT_FILE, RESERVED_NAMES
from broker.core.plan import Table, has_app_commands
from broker.project.storage.source_files import (
    OUTPUT_DIRECTORIES,
    get_root_prefix,
    list_external_directories,
    list_ignored_entries,
)

MAX_DIRECTORY_FILE_COUNT = 2_000
"""An ignored directory with more files is treated as a dependency or a cache, so that `status` stays fast."""
DEPENDENCY_DIRECTORIES = frozenset({"node_modules", "bower_components", "vendor", ".venv", "venv"})
_SKIPPED_NAMES = frozenset(
    {
        *DEPENDENCY_DIRECTORIES,
        *RESERVED_NAMES,
        *("__pycache__", "cache", "tmp", "temp", "target", "log", "logs"),
        *("coverage", "htmlcov", "test-results", "playwright-report", "storybook-static"),
        *("next-env.d.ts", "nohup.out", "Thumbs.db"),
    }
)
_SKIPPED_SUFFIXES = (".log", ".jsonl", ".pid", ".lock", ".pyc", ".tmp", ".tsbuildinfo", ".egg-info", "-shm", "~")
_CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")


def list_ignored_inputs(project_directory: Path, app: Table) -> list[str]:
    """Return project-relative paths. Omits dot paths, dependencies, caches, logs and the app's own build output."""
    if not has_app_commands(app) or "sources" in app:
        return []
    root_prefix = get_root_prefix(project_directory, app.get("root", "."))
    entries = {
        get_root_prefix(project_directory, str(directory)) + entry
        for directory in (project_directory, *list_external_directories(project_directory, app))
        for entry in list_ignored_entries(project_directory, directory)
    }
    paths = set[str]()
    for entry in entries:
        if not any(_is_skipped(name) for name in entry.split("/") if name != ".."):
            files = list(islice(_walk_inputs(project_directory, entry.rstrip("/")), MAX_DIRECTORY_FILE_COUNT + 1))
            paths.update(files if len(files) <= MAX_DIRECTORY_FILE_COUNT else ())
    return sorted(path for path in paths if not (root_prefix and path.startswith(root_prefix)))


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _SKIPPED_NAMES or name.endswith(_SKIPPED_SUFFIXES)


def _walk_inputs(project_directory: Path, path: str) -> Iterator[str]:
    directory = project_directory / path
    if not directory.is_dir():
        yield path
    elif not directory.is_symlink() and not _is_output_or_cache(directory):
        with suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                if not _is_skipped(entry.name):
                    child_path = f"{path}/{entry.name}"
                    yield from _walk_inputs(project_directory, child_path) if entry.is_dir() else (child_path,)


def _is_output_or_cache(directory: Path) -> bool:
    # The `dist` of a library is an input of the app. The `dist` beside a contract is an app's own output.
    is_app_output = directory.name in OUTPUT_DIRECTORIES and os.path.lexists(directory.parent / CONTRACT_FILE)
    return is_app_output or any(os.path.lexists(directory / name) for name in _CACHE_MARKERS)
