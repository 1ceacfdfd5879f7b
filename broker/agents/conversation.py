"""The Stop hook's state for each conversation, stored in the journal."""

from collections.abc import Mapping
from typing import NamedTuple

from broker.core.hashing import compute_digest
from broker.project.storage.journal import Journal
from broker.project.storage.notes import HOOK_TURNS

MAX_CONVERSATION_COUNT = 50


class ConversationState(NamedTuple):
    """The field order is a stored format. Each digest covers the files and the contract."""

    baseline_digest: str = ""
    """The state before the agent's unchecked edits. Stop checks any other state."""
    blocked_revision: str = ""
    idle_block_count: int = 0
    """Number of consecutive blocks that did not consume a repair attempt."""
    was_blocked: bool = False
    is_turn_open: bool = True
    """True from a prompt until a Stop passes or notifies the owner. An interrupted turn has no Stop event."""
    checked_digest: str = ""
    """The state at the start of the session, or at the last Stop that passed its check or notified the owner."""
    has_inherited_edits: bool = False
    """Whether the previous conversation had unchecked edits when this one started."""
    unlocked_requirements: Mapping[str, str] = {}
    """A digest of each requirement that the lock did not contain at the start of the turn, by id."""


def load_conversation(journal: Journal, conversation_id: object) -> ConversationState | None:
    fields = journal.get_value(HOOK_TURNS).get(_get_key(conversation_id))
    return ConversationState(*fields) if fields else None


def load_latest_conversation(journal: Journal) -> ConversationState | None:
    return next((ConversationState(*fields) for fields in reversed(journal.get_value(HOOK_TURNS).values())), None)


def save_conversation(journal: Journal, conversation_id: object, conversation: ConversationState) -> None:
    key = _get_key(conversation_id)
    with journal.begin_transaction():
        other_entries = [entry for entry in journal.get_value(HOOK_TURNS).items() if entry[0] != key]
        journal.set_value(HOOK_TURNS, dict([*other_entries, (key, list(conversation))][-MAX_CONVERSATION_COUNT:]))


def _get_key(conversation_id: object) -> str:
    return compute_digest(str(conversation_id))
