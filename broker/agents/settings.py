"""All-or-nothing edits of an agent's settings files, with backups for uninstalling."""

import codecs
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.errors import BrokerError
from broker.project.storage.journal import Journal

AgentSettings = dict[str, Any]
_BACKUP_DIRECTORY = f"{STATE_DIRECTORY}/before-install"


class MergedSettingsFile(NamedTuple):
    """A JSON or TOML file that contains both the owner's entries and the broker's."""

    path: str
    add: Callable[[AgentSettings], None]
    remove: Callable[[AgentSettings, AgentSettings], None]
    """Removes the broker's entries from the first argument, except those also in the second (the original)."""


class CopiedFile(NamedTuple):
    """A file copied from the package. It is left unchanged once the user has edited it."""

    path: str
    source: Path


class SettingsFileChange(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None
    note: str = ""


def install_files(
    project_directory: Path, files: Sequence[MergedSettingsFile | CopiedFile]
) -> list[SettingsFileChange]:
    changes = [_plan_change(project_directory, file, undo=False) for file in files]
    Journal(project_directory / STATE_DIRECTORY).close()  # Creates the git-ignored state directory.
    for file, change in zip(files, changes, strict=True):
        is_modified = change.before not in (None, change.after)
        if isinstance(file, MergedSettingsFile) and is_modified and not _has_broker_entries(file, change.before):
            _back_up_original(project_directory, change)
    _apply_changes(project_directory, changes)
    return changes


def uninstall_files(
    project_directory: Path, files: Sequence[MergedSettingsFile | CopiedFile]
) -> list[SettingsFileChange]:
    changes = [_plan_change(project_directory, file, undo=True) for file in files]
    _apply_changes(project_directory, changes)
    for change in changes:
        _write_or_delete_file(project_directory, project_directory / _BACKUP_DIRECTORY / change.path, None)
    return changes


def get_or_create_container(settings: AgentSettings, key: str, default: Any) -> Any:
    """Return the table or list at `settings[key]`, setting it to `default` if it is missing."""
    if key not in settings:
        settings[key] = default
    if not isinstance(settings[key], list if isinstance(default, list) else dict):
        raise ValueError(f"'{key}' should be {'a list' if isinstance(default, list) else 'a table of keys'}")
    return settings[key]


def delete_if_empty(settings: AgentSettings, key: str) -> None:
    if not settings[key]:
        del settings[key]


def _back_up_original(project_directory: Path, change: SettingsFileChange) -> None:
    backup_path = project_directory / _BACKUP_DIRECTORY / change.path
    backup_path.parent.mkdir(parents=True, exist_ok=True)
    backup_path.touch(0o600)  # Settings may contain API keys. The write preserves this mode.
    _write_or_delete_file(project_directory, backup_path, change.before)


def _plan_change(project_directory: Path, file: MergedSettingsFile | CopiedFile, *, undo: bool) -> SettingsFileChange:
    before = _read_optional_file(project_directory / file.path)
    if isinstance(file, CopiedFile):
        bundled_content = file.source.read_bytes()
        if before is not None and before.splitlines() != bundled_content.splitlines():
            return SettingsFileChange(file.path, before, before, "differs from this version's, so it is left as it is")
        return SettingsFileChange(file.path, before, None if undo else before or bundled_content)
    try:
        after = (
            _remove_broker_entries(project_directory, file, before)
            if undo
            else _edit_content(file.path, before, file.add)
        )
    except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        message = f"{file.path} cannot be edited: {str(error).rstrip('.')}. Nothing was changed."
        raise BrokerError("bad_settings", message) from error
    return SettingsFileChange(file.path, before, after)


def _remove_broker_entries(project_directory: Path, file: MergedSettingsFile, content: bytes | None) -> bytes | None:
    """Return `content` without the broker's entries, or None if nothing remains.

    Return the original bytes from the backup if the file has had no other edits since installation.
    """
    original = _read_optional_file(project_directory / _BACKUP_DIRECTORY / file.path)

    def strip_entries(file_content: bytes | None) -> bytes:
        return _edit_content(
            file.path, file_content, lambda settings: file.remove(settings, _parse_settings(file.path, original))
        )

    if content is None or not _has_broker_entries(file, content):
        return content
    remaining_content = strip_entries(content)
    if original is not None and _normalize_content(file.path, remaining_content) == _normalize_content(
        file.path, strip_entries(original)
    ):
        return original
    return remaining_content if _normalize_content(file.path, remaining_content) else None


def _has_broker_entries(file: MergedSettingsFile, content: bytes | None) -> bool:
    """Return whether `content` has the broker's MCP server or hooks.

    Deny rules are ignored, because the owner may have written the same ones.
    """
    settings, unmodified_settings = _parse_settings(file.path, content), _parse_settings(file.path, content)
    file.remove(settings, unmodified_settings)
    return _get_leaf_values(settings) != _get_leaf_values(unmodified_settings)


def _get_leaf_values(value: object) -> list[object]:
    if isinstance(value, dict | list):
        return [
            leaf for child in (value.values() if isinstance(value, dict) else value) for leaf in _get_leaf_values(child)
        ]
    return [value]


def _normalize_content(path: str, content: bytes) -> object:
    """Return a value for comparing `content` that ignores formatting but includes comments."""
    return content.decode("utf-8-sig").split() if path.endswith(".toml") else _parse_settings(path, content)


def _parse_settings(path: str, content: bytes | None) -> AgentSettings:
    text = (content or b"").decode("utf-8-sig").replace("\r\n", "\n")
    if path.endswith(".toml"):
        return tomlkit.parse(text)
    settings = json.loads(text if text.strip() else "{}", object_pairs_hook=_reject_duplicate_keys)
    if not isinstance(settings, dict):
        raise ValueError("the top-level value must be a JSON object")
    return settings


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> AgentSettings:
    settings: AgentSettings = {}
    for key, value in pairs:
        if key in settings:
            raise ValueError(f"the key '{key}' appears twice")
        settings[key] = value
    return settings


def _edit_content(path: str, content: bytes | None, edit: Callable[[AgentSettings], None]) -> bytes:
    """Apply `edit` to `content`, preserving the byte order mark, line endings and indentation.

    Return `content` unchanged if `edit` has no effect.
    """
    content = content or b""
    settings = _parse_settings(path, content)
    edit(settings)
    if settings == _parse_settings(path, content):
        return content
    if path.endswith(".toml"):
        text = tomlkit.dumps(settings)
        expected = tomllib.loads(content.decode("utf-8-sig"))
        edit(expected)
        if tomllib.loads(text) != expected:
            raise ValueError("its TOML layout cannot be preserved; write its tables with [headers]")
    else:
        indent = re.search(rb'^([ \t]+)"', content, re.MULTILINE)
        text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return bom + text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()


def _apply_changes(project_directory: Path, changes: list[SettingsFileChange]) -> None:
    applied_changes: list[SettingsFileChange] = []
    try:
        for change in changes:
            if change.after != change.before:
                _write_or_delete_file(project_directory, project_directory / change.path, change.after)
                applied_changes.append(change)
    except OSError:
        for change in applied_changes:
            _write_or_delete_file(project_directory, project_directory / change.path, change.before)
        raise


def _read_optional_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write_or_delete_file(project_directory: Path, path: Path, content: bytes | None) -> None:
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), content)  # Resolve the path to preserve a symlink.
        return
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for parent in path.relative_to(project_directory).parents[:-1]:
            (project_directory / parent).rmdir()
