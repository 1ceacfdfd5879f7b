"""Finds the directories outside the project that `app.start` and `app.build` can read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

_WORKSPACE_FILES = ("pnpm-workspace.yaml", "lerna.json", "nx.json", "rush.json", "go.work")
_WORKSPACE_TABLES = {"pyproject.toml": b"[tool.uv.workspace]", "Cargo.toml": b"[workspace]"}
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies")
_PATH_PROTOCOLS = ("file:", "link:", "portal:")


def find_workspace_root(project_directory: Path) -> Path:
    """Return the enclosing git work tree, else the nearest declared workspace, else `project_directory`.

    The home directory is never a workspace: its repository holds dotfiles, not the app's sources.
    """
    home_directory = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - Path.home can raise
    candidates = [
        directory
        for directory in (project_directory, *project_directory.parents)
        if not home_directory.is_relative_to(directory)
    ]
    return next((directory for directory in candidates if os.path.lexists(directory / ".git")), None) or next(
        filter(_declares_workspace, candidates), project_directory
    )


def find_linked_packages(project_directory: Path, workspace_root: Path) -> list[Path]:
    """Return the packages outside `workspace_root` that the project links to, directly or through one another."""
    pending = [path for path in (project_directory, *project_directory.parents) if path.is_relative_to(workspace_root)]
    visited, packages = set(pending), list[Path]()
    while pending:
        for target in _list_link_targets(pending.pop()):
            if target in visited or "node_modules" in target.parts or not target.is_dir():
                continue
            visited.add(target)
            pending.append(target)
            if not target.is_relative_to(workspace_root):
                packages.append(target)
    return sorted(packages)


def _declares_workspace(directory: Path) -> bool:
    return (
        any(os.path.lexists(directory / name) for name in _WORKSPACE_FILES)
        or "workspaces" in _read_manifest(directory)
        or any(table in _read_optional_file(directory / name) for name, table in _WORKSPACE_TABLES.items())
    )


def _list_link_targets(package_directory: Path) -> Iterator[Path]:
    manifest = _read_manifest(package_directory)
    for dependencies in map(manifest.get, _DEPENDENCY_KEYS):
        for specifier in dependencies.values() if isinstance(dependencies, dict) else ():
            if isinstance(specifier, str) and specifier.startswith(_PATH_PROTOCOLS) and "\0" not in specifier:
                yield Path(os.path.realpath(package_directory / specifier.partition(":")[2]))
    yield from _list_module_links(package_directory / "node_modules")


def _list_module_links(directory: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.name.startswith("@"):
                yield from _list_module_links(Path(entry.path))
            elif not entry.name.startswith(".") and not _is_plain_directory(entry):
                yield Path(os.path.realpath(entry.path))


def _is_plain_directory(entry: os.DirEntry[str]) -> bool:
    # On Windows, npm links with junctions, which `is_symlink` does not report.
    is_junction = os.name == "nt" and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) != 0
    return not entry.is_symlink() and not is_junction


def _read_manifest(directory: Path) -> dict[str, Any]:
    try:
        manifest = orjson.loads(_read_optional_file(directory / "package.json").decode("utf-8-sig"))
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _read_optional_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
