"""Selects the approved text-only preferences for the `brief` tool."""

from collections.abc import Iterable

import orjson

from broker.core.plan import Plan, Table
from broker.project.preferences.merge import format_preference_check_id, get_approved_preferences
from broker.project.storage.journal import Journal
from broker.project.storage.notes import PREFERENCE_USE

MAX_BRIEF_BYTES = 2000
_MIN_SIMILARITY_SCORE = 80


def select_text_preferences(
    journal: Journal, plan: Plan, about: str | None, include_all: bool
) -> tuple[list[str], int]:
    """Return the most recently used text-only preferences, and the number omitted to fit `MAX_BRIEF_BYTES`.

    Preferences relevant to `about` are first recorded as used. `include_all` disables the limit.
    """
    entries = {
        name: entry
        for name, entry in get_approved_preferences(plan).items()
        if format_preference_check_id(name) not in plan["require"]
    }
    if about:
        record_preference_use(
            journal,
            [name for name in sort_by_recency(journal, plan) if name in entries and _is_relevant(entries[name], about)],
        )
    lines = [describe_preference(entries[name]) for name in reversed(sort_by_recency(journal, plan)) if name in entries]
    line_count = len(lines)
    while not include_all and len(orjson.dumps(lines[:line_count])) > MAX_BRIEF_BYTES:
        line_count -= 1
    return lines[:line_count], len(lines) - line_count


def describe_preference(entry: Table) -> str:
    scope = ", ".join([*entry.get("states", ()), *entry.get("viewports", ())])
    return " ".join(entry["say"].split()) + (f" [{scope}]" if scope else "")


def _is_relevant(entry: Table, about: str) -> bool:
    from rapidfuzz import fuzz, process, utils

    entry_words = utils.default_process(describe_preference(entry)).split()
    query_words = utils.default_process(about).split()
    # Ignore short words such as "the", unless `about` has no others.
    keywords = [word for word in query_words if len(word) > 3] or query_words
    return any(
        process.extractOne(word, entry_words, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY_SCORE)
        for word in keywords
    )


_MAX_HISTORY_LENGTH = 500


def record_preference_use(journal: Journal, names: Iterable[str]) -> None:
    """Record `names` as used. The last name becomes the most recently used."""
    used = dict.fromkeys(names)
    with journal.begin_transaction():
        journal.set_value(
            PREFERENCE_USE,
            [*(name for name in journal.get_value(PREFERENCE_USE) if name not in used), *used][-_MAX_HISTORY_LENGTH:],
        )


def sort_by_recency(journal: Journal, plan: Plan) -> list[str]:
    """Return the approved preference ids, least recently used first.

    Ids never used on this machine come first, in order of approval.
    """
    indexes = {name: index for index, name in enumerate(journal.get_value(PREFERENCE_USE))}
    return sorted(get_approved_preferences(plan), key=lambda name: indexes.get(name, -1))
