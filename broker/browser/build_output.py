"""Decides which files in `app.root` are current after a build. Never moves or deletes any of them.

A file that the build did not write was skipped as up to date, is left from an earlier build, or is the owner's.
Only a build from scratch distinguishes these cases.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.core.plan import Table
from broker.errors import check_format_version
from broker.project.storage.revision import encode_path, hash_file, stat_served_files
from broker.project.storage.source_files import is_root_output_only

_MANIFEST_FILE = f"{STATE_DIRECTORY}/build-output.json"
MANIFEST_VERSION = 1


class ServedOutput(NamedTuple):
    directory: Path
    """The project directory, or its copy if the output of the clean build is served."""
    withheld_paths: frozenset[Path] = frozenset()
    untracked_paths: frozenset[str] | None = frozenset()
    """Project paths that never join the revision as served files. None stands for all paths."""


class BuildOutput:
    """Compares `app.root` before and after a build. Construct it before the build starts."""

    def __init__(self, project_directory: Path, app: Table) -> None:
        self._project_directory, self._root = project_directory, app["root"]
        self._is_output_only = is_root_output_only(project_directory, app)
        self._initial_stamps = stat_served_files(project_directory, self._root)
        self._manifest = _read_manifest(project_directory)
        """The signature of each output file when a build of the broker last wrote it."""
        self.written_paths: set[str] = set()
        self.unwritten_paths: set[str] = set()
        """Output files that the build did not write. Source files in `app.root` are not included."""
        self._edited_paths: set[str] = set()

    def record_build(self) -> None:
        """Classify the files in `app.root` after the build has exited."""
        stamps, manifest = stat_served_files(self._project_directory, self._root), {}
        for path, stamp in stamps.items():
            recorded_stamp = self._manifest.get(encode_path(path))
            if stamp != self._initial_stamps.get(path):
                self.written_paths.add(path)
                if self._is_output_only or recorded_stamp or path not in self._initial_stamps:
                    recorded_stamp = list(stamp)
            elif self._is_output_only or recorded_stamp == list(stamp):
                self.unwritten_paths.add(path)
                if recorded_stamp and recorded_stamp != list(stamp):
                    self._edited_paths.add(path)
            if recorded_stamp:
                manifest[encode_path(path)] = recorded_stamp
        self._manifest = manifest
        write_atomically(
            self._project_directory / _MANIFEST_FILE, orjson.dumps({"version": MANIFEST_VERSION, "files": manifest})
        )

    @property
    def generated_paths(self) -> set[str]:
        """The files in `app.root` that are not inputs of a build."""
        return self.unwritten_paths | {path for path in self.written_paths if encode_path(path) in self._manifest}

    def select_output(self, clean_directory: Path | None) -> ServedOutput:
        """Return what to serve, given the project copy in which a clean build has succeeded, if there is one."""
        clean_paths = stat_served_files(clean_directory, self._root).keys() if clean_directory else set[str]()
        orphaned_paths = self.unwritten_paths - clean_paths
        if clean_directory and any(
            hash_file(self._project_directory / path) != hash_file(clean_directory / path)
            for path in self.unwritten_paths - orphaned_paths - self._edited_paths
        ):
            # The incremental build may have missed a change. Files of two builds may not fit together.
            return ServedOutput(clean_directory, _resolve_paths(clean_directory, orphaned_paths), None)
        return ServedOutput(
            self._project_directory,
            _resolve_paths(self._project_directory, orphaned_paths),
            None if self._is_output_only else frozenset(self.written_paths | self.unwritten_paths),
        )


def _resolve_paths(directory: Path, paths: set[str]) -> frozenset[Path]:
    return frozenset((directory / path).resolve() for path in paths)


def _read_manifest(project_directory: Path) -> dict[str, list[float]]:
    # Without a manifest, no file counts as edited, so the clean build decides.
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        manifest = orjson.loads((project_directory / _MANIFEST_FILE).read_bytes())
        check_format_version(_MANIFEST_FILE, manifest["version"], MANIFEST_VERSION)
        return dict(manifest["files"])
    return {}
