"""Copies the app's inputs to a temporary directory, where `app.build` finds no earlier output and no cache."""

import os
import shutil
from collections.abc import Set
from pathlib import Path

from broker.core.plan import Table
from broker.project.storage.ignored_files import DEPENDENCY_DIRECTORIES, list_ignored_inputs
from broker.project.storage.revision import stat_source_files

CLEAN_BUILD_ENVIRONMENT = {"UV_NO_SYNC": "1", "pnpm_config_verify_deps_before_run": "false"}
"""Stops package managers from reinstalling the linked dependencies, which belong to the project, for the copy."""


def copy_build_inputs(project_directory: Path, app: Table, output_paths: Set[str], temp_directory: Path) -> Path:
    """Copy the inputs except `output_paths` below `temp_directory`, and return the copy of `project_directory`."""
    full_app = {key: value for key, value in app.items() if key != "sources"}
    paths = {*stat_source_files(project_directory, app), *list_ignored_inputs(project_directory, full_app)}
    files = [Path(os.path.normpath(project_directory / path)) for path in paths - output_paths]
    files = [file for file in files if file.is_file()]
    root = Path(os.path.normpath(project_directory / app["root"]))
    base_directory = Path(os.path.commonpath([project_directory, root, *files]))
    directories = {project_directory, *project_directory.parents, *(path for file in files for path in file.parents)}
    copies = {
        directory: temp_directory / directory.relative_to(base_directory)
        for directory in directories
        if directory.is_relative_to(base_directory)
    }
    for copy in copies.values():
        copy.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy2(file, copies[file.parent] / file.name)
    for directory, copy in copies.items():
        for name in DEPENDENCY_DIRECTORIES:
            if (directory / name).is_dir():
                _link_entries(directory / name, copy / name)
    if root.is_dir():
        (temp_directory / root.relative_to(base_directory)).mkdir(parents=True, exist_ok=True)
    return copies[project_directory]


def _link_entries(source: Path, destination: Path) -> None:
    """Link each entry, not `source` itself, so that a command such as `npm ci` deletes only the links."""
    destination.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if entry.name not in (".cache", ".tmp", ".vite-temp") and not os.path.lexists(destination / entry.name):
            (destination / entry.name).symlink_to(entry, target_is_directory=entry.is_dir())
