"""The typed keys of the journal's `notes` table. Names and tuple order are a stored format."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypedDict, TypeVar

from broker.core.plan import Plan

Value = TypeVar("Value")


class NoteKey(Generic[Value]):
    def __init__(self, name: str, create_default: Callable[[], Value]) -> None:
        self.name = name
        self.create_default = create_default


class Baseline(TypedDict):
    revision: str
    files: dict[str, str]
    pages: str
    """A digest of the revision's snapshots."""


class Attestation(TypedDict):
    holds: bool
    by: str
    note: str


RESOLVED_PLAN = NoteKey[tuple[str, Plan | None]]("resolved", lambda: ("", None))
"""The contract's cache key and its plan."""
VALIDATED_LOCK = NoteKey[str]("sound_lock", str)
"""The cache key of the last lock that passed full validation."""
BASE_CHANGES = NoteKey[tuple[str, Sequence[str]]]("against_base", lambda: ("", []))
"""A digest of the written plan, and how it requires less than the base branch."""
REVISION = NoteKey[tuple[str, str]]("revision", lambda: ("", ""))
"""A digest of the source files' stamps, and the revision computed from them."""
SOURCE_FILES = NoteKey[dict[str, list[Any]]]("files", dict)
"""`[stamp, content hash]` by source path."""
SERVED_FILES = NoteKey[dict[str, list[Any]]]("served", dict)
"""`[content hash, stamp]` by path, for served files that the revision does not list."""
OUTPUT_FILES = NoteKey[dict[str, str]]("outputs", dict)
"""Content hash by path, for reports and build output that the revision excludes."""
LOCAL_STATE = NoteKey[tuple[str, str, dict[str, list[Any]]]]("local_state", lambda: ("", "", {}))
"""A digest of the source files, the revision that stands for them, and `[stamp, content hash]` by ignored input."""
CONCURRENT_WRITES = NoteKey[tuple[str, list[str]]]("overtaken_by", lambda: ("", []))
"""The revision after the latest attempt, and the first paths that were written during it."""
BASELINES = NoteKey[list[Baseline]]("baselines", list)
REPAIR_BUDGET = NoteKey[list[Any]]("budget", list)
"""The fields of the repair budget."""
ATTESTATIONS = NoteKey[dict[str, dict[str, Attestation]]]("attestations", dict)
"""By revision, then by requirement digest."""
HOOK_TURNS = NoteKey[dict[str, list[Any]]]("turns", dict)
"""The fields of the Stop hook's state, by conversation digest."""
PREFERENCE_USE = NoteKey[list[str]]("preferences_used", list)
"""Preference names, least recently used first."""
