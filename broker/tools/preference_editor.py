"""Edits preferences. Entries are added or archived but never deleted, and TOML comments are preserved."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal, NamedTuple

import tomlkit

from broker.core.files import LOCK_FILE, PREFERENCES_FILE, write_atomically
from broker.core.plan import Plan, Table
from broker.core.text import truncate
from broker.errors import BrokerError, suggest_close_match
from broker.project.contract.lock import ContractLock
from broker.project.preferences.file import (
    MAX_PREFERENCES_BYTES,
    PREFERENCES_VERSION,
    build_preferences_error,
    parse_preferences,
    read_preferences_text,
    strip_archived_flag,
)
from broker.project.preferences.merge import (
    add_preferences,
    format_preference_check_id,
    get_approved_preferences,
    remove_preferences,
)
from broker.project.preferences.model import MAX_ID_LENGTH, resolve_preference
from broker.project.preferences.ranking import record_preference_use, sort_by_recency
from broker.project.storage.lockfile import write_lock
from broker.session.session import Session

MAX_ACTIVE_COUNT = 50
PreferenceStatus = Literal["active", "proposed", "changed", "leaving", "archived"]
PENDING_STATUSES = ("proposed", "changed", "leaving")
_FILE_HEADER = (
    f"# A preference counts once the owner has run `broker prefer approve`.\nversion = {PREFERENCES_VERSION}\n"
)
_ID_WORD_COUNT = 4


class PreferenceRow(NamedTuple):
    id: str
    status: PreferenceStatus
    entry: Table
    check: tuple[str, Table] | None


class PreferenceApproval(NamedTuple):
    rows: list[PreferenceRow]
    evicted: list[PreferenceRow]
    """Preferences to archive in order to stay within `MAX_ACTIVE_COUNT`."""
    lock: ContractLock


class PreferenceEditor:
    """Edits a snapshot of the preferences file and the lock."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._project = session.project
        self._project_state = session.read_project_state()
        self._text = read_preferences_text(self._project.directory)
        self._entries = parse_preferences(self._text)
        self._approved = get_approved_preferences(self._project_state.lock.plan) if self._project_state.lock else {}
        self.rows = {name: self._build_row(name) for name in self._entries | self._approved}

    @classmethod
    @contextmanager
    def open_locked(cls, session: Session) -> Iterator["PreferenceEditor"]:
        """Yield an editor inside a journal transaction, so that concurrent processes do not overwrite changes."""
        with session.project.journal.begin_transaction():
            yield cls(session)

    def propose_entry(self, entry: Table, name: str | None) -> PreferenceRow:
        """Add `entry` as a proposal. If an equal entry exists, record its use or restore it from the archive."""
        if existing_row := next(
            (row for row in self.rows.values() if row.entry == entry and name in (None, row.id)), None
        ):
            if existing_row.status == "active":
                self.record_use([existing_row.id])
            else:
                self.set_archived([existing_row.id], archived=False)
            return PreferenceEditor(self._session).rows[existing_row.id]
        if name in self.rows:
            raise BrokerError("bad_arguments", f"The id '{name}' is already in use.")
        name = self._generate_id(entry["say"]) if name is None else name
        check = resolve_preference(name, entry)
        if declared_plan := self._project_state.declared_plan:
            add_preferences(remove_preferences(declared_plan), {name: entry}, declared_plan)
        self._edit_file(lambda tables: tables.append({"id": name, **entry}))
        return PreferenceRow(name, "proposed", entry, check)

    def record_use(self, names: Sequence[str]) -> None:
        for row in self._get_rows(names):
            if row.id not in self._approved:
                raise BrokerError("bad_arguments", f"'{row.id}' is {row.status}, not active.")
        record_preference_use(self._project.journal, names)

    def set_archived(self, names: Sequence[str], archived: bool) -> None:
        """Set the `archived` flag of `names` in the file only. The lock stays in effect until the owner approves."""
        self._get_rows(names)

        def update_tables(tables: Any) -> None:
            for name in dict.fromkeys(names):
                if name not in self._entries:
                    tables.append({"id": name, **self._approved[name]})
            for table in (table for table in tables if table["id"] in names):
                if archived:
                    table["archived"] = True
                else:
                    table.pop("archived", None)

        self._edit_file(update_tables)

    def prepare_approval(self, names: Sequence[str]) -> PreferenceApproval:
        """Compute the effect of approving `names`, or all pending preferences if `names` is empty.

        Other changes to the contract stay unapproved.
        """
        rows = [row for row in (self._get_rows(names) or self.rows.values()) if row.status in PENDING_STATUSES]
        lock = self._get_base_lock()
        active = {name: entry for name, entry in self._approved.items() if name not in {row.id for row in rows}}
        evictable_ids = [
            candidate_id
            for candidate_id in sort_by_recency(self._project.journal, lock.plan)
            if candidate_id in active and self._is_evictable(candidate_id, lock.plan)
        ]
        active |= {row.id: row.entry for row in rows if row.status != "leaving"}
        # If the batch exceeds the limit, evict its first entries. Never evict its last text-only entry.
        evictable_ids += [row.id for row in rows if row.id in active and not row.check][:-1]
        excess_count = max(0, len(active) - MAX_ACTIVE_COUNT)
        if excess_count > len(evictable_ids):
            raise BrokerError(
                "too_many_preferences",
                f"At most {MAX_ACTIVE_COUNT} preferences are active, "
                "and those with a check are never archived automatically. "
                f"Archive {excess_count - len(evictable_ids)} of those first.",
            )
        retained_entries = {name: entry for name, entry in active.items() if name not in evictable_ids[:excess_count]}
        plan = add_preferences(remove_preferences(lock.plan), retained_entries, lock.plan)
        return PreferenceApproval(
            rows, [self.rows[name] for name in evictable_ids[:excess_count]], ContractLock(plan, lock.reviewed)
        )

    def apply_approval(self, approval: PreferenceApproval) -> None:
        archived_ids = [row.id for row in approval.evicted] + [
            row.id for row in approval.rows if row.status == "leaving"
        ]
        if archived_ids:
            self.set_archived(archived_ids, archived=True)
        write_lock(self._project.directory, self._project.journal, approval.lock)
        record_preference_use(self._project.journal, [row.id for row in approval.rows if row.id not in archived_ids])

    def _get_base_lock(self) -> ContractLock:
        project_state = self._project_state
        if lock_problem := next(
            (description for description in project_state.unapproved if description.startswith(LOCK_FILE)), None
        ):
            raise BrokerError("unapproved", f"{lock_problem}. Restore it, or run `broker approve` first.")
        if project_state.lock:
            return project_state.lock
        if project_state.declared_plan is None:
            raise BrokerError("malformed", project_state.malformed)
        return ContractLock(project_state.declared_plan, reviewed=False)

    def _is_evictable(self, name: str, plan: Plan) -> bool:
        return format_preference_check_id(name) not in plan["require"] and not self.rows[name].check

    def _build_row(self, name: str) -> PreferenceRow:
        approved = self._approved.get(name)
        file_entry = self._entries.get(name)
        entry = strip_archived_flag(file_entry or approved or {})
        status: PreferenceStatus = "proposed" if approved is None else "active" if approved == entry else "changed"
        if file_entry is None or file_entry.get("archived"):
            status = "archived" if approved is None else "leaving"
        return PreferenceRow(name, status, entry, resolve_preference(name, entry))

    def _get_rows(self, names: Sequence[str]) -> list[PreferenceRow]:
        for name in names:
            if name not in self.rows:
                raise BrokerError(
                    "bad_arguments", f"No preference '{truncate(name)}'.{suggest_close_match(name, self.rows)}"
                )
        return [self.rows[name] for name in dict.fromkeys(names)]

    def _generate_id(self, text: str) -> str:
        stem = "-".join(re.findall(r"[^\W_]+", text.lower())[:_ID_WORD_COUNT])[: MAX_ID_LENGTH - 6] or "preference"
        return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in self.rows)

    def _edit_file(self, update_tables: Callable[[Any], object]) -> None:
        text = self._text.replace("\r\n", "\n").removesuffix("\n") + "\n"
        document = tomlkit.parse(text if text.strip() else _FILE_HEADER)
        update_tables(document.setdefault("prefer", tomlkit.aot()))
        content = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in self._text else "\n").encode()
        if len(content) > MAX_PREFERENCES_BYTES:
            raise build_preferences_error(
                f"it would be larger than {MAX_PREFERENCES_BYTES:,} bytes, which is the limit."
            )
        parse_preferences(content.decode())
        write_atomically(self._project.directory / PREFERENCES_FILE, content)
