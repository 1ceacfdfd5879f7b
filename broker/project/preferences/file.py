"""Reads and parses `broker.prefs.toml` without importing pydantic."""

import tomllib
from pathlib import Path

from broker.core.files import PREFERENCES_FILE
from broker.core.plan import Table
from broker.core.text import truncate
from broker.errors import BrokerError, check_format_version

PREFERENCES_VERSION = 1
MAX_PREFERENCES_BYTES = 2_000_000


def read_preferences_text(project_directory: Path) -> str:
    try:
        with (project_directory / PREFERENCES_FILE).open("rb") as file:
            content = file.read(MAX_PREFERENCES_BYTES + 1)
        if len(content) > MAX_PREFERENCES_BYTES:
            raise build_preferences_error(f"it is larger than {MAX_PREFERENCES_BYTES:,} bytes, which is the limit.")
        return content.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        raise build_preferences_error(f"it is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error


def parse_preferences(text: str) -> dict[str, Table]:
    """Return the `[[prefer]]` tables by id, in file order."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise build_preferences_error(f"it is not valid TOML: {error}.") from error
    version, tables = document.pop("version", PREFERENCES_VERSION), document.pop("prefer", [])
    if type(version) is not int or version < 1:
        raise build_preferences_error(f"'version' should be {PREFERENCES_VERSION}.")
    check_format_version(PREFERENCES_FILE, version, PREFERENCES_VERSION)
    if document:
        raise build_preferences_error(
            f"unknown key '{truncate(next(iter(document)))}'. Each preference is a [[prefer]] table."
        )
    if not isinstance(tables, list):
        raise build_preferences_error("each preference is a [[prefer]] table, with double brackets.")
    entries: dict[str, Table] = {}
    for index, table in enumerate(tables):
        if not isinstance(table, dict) or not isinstance(name := table.pop("id", None), str):
            raise build_preferences_error(f"prefer[{index}] needs an 'id' in quotes.")
        if name in entries:
            raise build_preferences_error(f"the id '{truncate(name)}' is used twice.")
        if not isinstance(table.get("archived", False), bool):
            raise build_preferences_error(f"prefer[{index}].archived is true or false, without quotes.")
        entries[name] = table
    return entries


def filter_unarchived(entries: dict[str, Table]) -> dict[str, Table]:
    return {name: strip_archived_flag(entry) for name, entry in entries.items() if not entry.get("archived")}


def strip_archived_flag(entry: Table) -> Table:
    """Return `entry` without its `archived` key, as it is stored in the lock."""
    return {key: value for key, value in entry.items() if key != "archived"}


def build_preferences_error(problem: str) -> BrokerError:
    return BrokerError("malformed", f"{PREFERENCES_FILE}: {problem}")
