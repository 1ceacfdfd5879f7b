"""Handlers for agent hook events. With no file changes, they do not import pydantic or asyncio or start a browser."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from broker.agents.conversation import ConversationState, load_conversation, load_latest_conversation, save_conversation
from broker.agents.stop_policy import format_unresolved_problems, get_stop_reason, should_evaluate
from broker.agents.worktrees import describe_worktree_mismatch
from broker.core.files import CONTRACT_FILE, STATE_DIRECTORY
from broker.core.hashing import compute_digest
from broker.core.repository import find_worktree
from broker.core.text import truncate
from broker.core.verdict.views import VerdictReply
from broker.errors import BrokerError, RuntimeEnvironmentError
from broker.project.attempts import reset_repair_budget
from broker.project.state import ProjectState
from broker.session.reply import build_verdict_reply
from broker.session.session import Session

MAX_CONTEXT_LENGTH = 10_000
EVALUATION_TIMEOUT_SECONDS = 540
"""Shorter than the agent's hook timeout, after which the agent would stop without notifying the user."""
BLOCK_MESSAGE = "The page is not ready, so the work is not done."
_HARNESS_PROMPT_PATTERN = re.compile(
    r"<\w+[-_](notification|message)[\s>]|\A\s*(\[SYSTEM\b|<(?P<tag>\w+[-_][\w-]+)[\s>].*</(?P=tag)>\s*\Z)", re.DOTALL
)
"""Matches a prompt that the agent's harness wrote, such as `<task-notification>` for a finished background task."""
_START_TIME = time.monotonic()

HookEvent = dict[str, Any]
HookResponse = dict[str, Any] | None


def build_not_ready_response(reason: str) -> dict[str, str]:
    """Return a response that allows the agent to stop and shows `reason` to the user."""
    return {"systemMessage": f"broker: the page is NOT READY. {reason}"}


def handle_session_start(session: Session, event: HookEvent) -> HookResponse:
    # Compaction occurs mid-turn, and a resumed conversation may have been interrupted. Both keep their baseline.
    conversation = _load_conversation(session, event)
    if event.get("source") != "compact" and not (conversation and conversation.is_turn_open):
        _save_conversation(session, event, _create_conversation(session, event, session.read_project_state()))
    return {
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": _build_session_context(session)}
    }


def handle_prompt_submit(session: Session, event: HookEvent) -> HookResponse:
    project_state, prompt = session.read_project_state(), str(event.get("prompt"))
    conversation = _load_conversation(session, event) or _create_conversation(session, event, project_state)
    # An agent may resubmit the block reason as a prompt.
    is_echoed_block = event.get("stop_hook_active") is True or (conversation.was_blocked and BLOCK_MESSAGE in prompt)
    is_from_owner = not is_echoed_block and not _HARNESS_PROMPT_PATTERN.search(prompt)
    if not conversation.is_turn_open:
        # Edits between turns are the owner's, unless the harness reports work that ran in the background.
        baseline_digest = _compute_state_digest(project_state) if is_from_owner else conversation.checked_digest
        conversation = conversation._replace(baseline_digest=baseline_digest, is_turn_open=True)
        if is_from_owner:
            conversation = conversation._replace(unlocked_requirements={})
    if is_from_owner:
        conversation = conversation._replace(
            blocked_revision="",
            idle_block_count=0,
            was_blocked=False,
            unlocked_requirements=_digest_unlocked_requirements(project_state) | {**conversation.unlocked_requirements},
        )
        reset_repair_budget(session.project)
    _save_conversation(session, event, conversation)
    return None


def handle_tool_use(session: Session, event: HookEvent) -> HookResponse:
    """Deny a call to the broker's MCP server if that server uses another git worktree than the agent."""
    is_broker_tool = re.fullmatch(r"mcp__(\w+_)?broker__\w+", str(event.get("tool_name")))
    if not is_broker_tool or not (mismatch := describe_worktree_mismatch("hook", session.start_directory)):
        return None
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": mismatch}
    return {"hookSpecificOutput": decision}


def handle_stop(session: Session, event: HookEvent) -> HookResponse:
    """Check the agent's current worktree, and any other in which this turn has started."""
    messages: list[str] = []
    for worktree_session in (session, *_iter_open_sibling_sessions(session, event)):
        if not (response := _check_turn(worktree_session, event)):
            continue
        if worktree_session is not session:
            location = f" That is in another git worktree: {worktree_session.project.directory}."
        else:
            location = f" {describe_worktree_mismatch('hook', session.start_directory)}".rstrip()
        if "decision" in response:
            advice, _, verdict = response["reason"].partition("\n")
            response["reason"] = f"{advice}{location}\n{verdict}"
            return response | ({"systemMessage": "\n".join(messages)} if messages else {})
        messages.append(response["systemMessage"] + ("" if worktree_session is session else location))
    return {"systemMessage": "\n".join(messages)} if messages else None


EVENT_HANDLERS: dict[str, Callable[[Session, HookEvent], HookResponse]] = {
    "SessionStart": handle_session_start,
    "UserPromptSubmit": handle_prompt_submit,
    "PreToolUse": handle_tool_use,
    "Stop": handle_stop,
}


def _check_turn(session: Session, event: HookEvent) -> HookResponse:
    conversation = _load_conversation(session, event) or ConversationState()
    project_state = session.read_project_state()
    digest = _compute_state_digest(project_state)
    has_edits = digest != conversation.baseline_digest
    if not has_edits and not conversation.has_inherited_edits:
        _save_conversation(session, event, conversation._replace(is_turn_open=False, was_blocked=False))
        return None
    reply = _get_current_verdict(session)
    notice = _describe_changed_unlocked_requirements(conversation, project_state)
    if reply["ready"]:
        _save_conversation(session, event, ConversationState(digest, is_turn_open=False, checked_digest=digest))
        return {"systemMessage": f"broker:{notice}"} if notice else None
    is_new_attempt = "failed" in reply and reply["revision"] != conversation.blocked_revision
    idle_block_count = 0 if is_new_attempt else conversation.idle_block_count
    stop_reason = get_stop_reason(reply, idle_block_count) if has_edits else "Another conversation has unchecked edits."
    if stop_reason:
        conversation = conversation._replace(
            was_blocked=False,
            is_turn_open=False,
            checked_digest=digest,
            has_inherited_edits=False,
            unlocked_requirements={},
        )
        _save_conversation(session, event, conversation)
        return build_not_ready_response(f"{stop_reason}{notice} Open: {format_unresolved_problems(reply)}")
    conversation = conversation._replace(
        blocked_revision=reply["revision"], idle_block_count=idle_block_count + 1, was_blocked=True, is_turn_open=True
    )
    _save_conversation(session, event, conversation)
    advice = "Repair it (`explain` gives cause and fix), then `evaluate`. Changing the contract does not lift a check."
    return {"decision": "block", "reason": f"{BLOCK_MESSAGE} {advice}\n{orjson.dumps(reply).decode()}"}


def _get_current_verdict(session: Session) -> VerdictReply:
    reply = build_verdict_reply(session.project, *session.get_status(), "compact")
    return _call_tool(session, "evaluate") if should_evaluate(reply) else reply


def _create_conversation(session: Session, event: HookEvent, project_state: ProjectState) -> ConversationState:
    if any(_iter_open_sibling_sessions(session, event)):
        return ConversationState()  # The agent entered this worktree mid-turn, so its baseline is unknown.
    digest, previous = _compute_state_digest(project_state), load_latest_conversation(session.project.journal)
    has_inherited_edits = previous is not None and (
        previous.has_inherited_edits or (previous.is_turn_open and previous.baseline_digest != digest)
    )
    return ConversationState(digest, is_turn_open=False, checked_digest=digest, has_inherited_edits=has_inherited_edits)


def _iter_open_sibling_sessions(session: Session, event: HookEvent) -> Iterator[Session]:
    """Yield a session for each other git worktree in which the conversation has an open turn."""
    if (worktree := find_worktree(session.project.directory)) is None:
        return
    for root in worktree.list_sibling_roots():
        directory = root / session.project.directory.relative_to(worktree.root)
        if (directory / STATE_DIRECTORY).is_dir() and (directory / CONTRACT_FILE).is_file():
            conversation = _load_conversation(sibling_session := Session(directory), event)
            if conversation and conversation.is_turn_open:
                yield sibling_session


def _compute_state_digest(project_state: ProjectState) -> str:
    """Hash the files and the contract. Exclude `observer`: a browser update is not an edit by the agent."""
    identity = list(project_state.identity._replace(observer=""))
    return compute_digest([identity, project_state.declared_plan, project_state.malformed, project_state.unapproved])


def _digest_requirements(project_state: ProjectState) -> dict[str, str]:
    requirements = project_state.declared_plan["require"] if project_state.declared_plan else {}
    return {name: compute_digest({**requirement, "contexts": None}) for name, requirement in requirements.items()}


def _digest_unlocked_requirements(project_state: ProjectState) -> dict[str, str]:
    locked_names = project_state.lock.plan["require"] if project_state.lock else {}
    return {name: digest for name, digest in _digest_requirements(project_state).items() if name not in locked_names}


def _describe_changed_unlocked_requirements(conversation: ConversationState, project_state: ProjectState) -> str:
    """Name the requirements that changed during the turn before any evaluation or approval could protect them."""
    digests = _digest_requirements(project_state)
    names = [name for name, digest in conversation.unlocked_requirements.items() if digests.get(name) != digest]
    if not names or project_state.declared_plan is None:
        return ""
    return f" This turn changed or removed requirements that were not locked: {truncate(', '.join(names), 200)}."


def _load_conversation(session: Session, event: HookEvent) -> ConversationState | None:
    return load_conversation(session.project.journal, event.get("session_id"))


def _save_conversation(session: Session, event: HookEvent, conversation: ConversationState) -> None:
    save_conversation(session.project.journal, event.get("session_id"), conversation)


def _build_session_context(session: Session) -> str:
    preamble = (
        "This project's pages are checked by the broker. After a change, work is done only when `evaluate` is ready."
    )
    try:
        brief = orjson.dumps(_call_tool(session, "brief")).decode()
    except BrokerError as error:
        return f"{preamble} There is no brief: {error.message}"[:MAX_CONTEXT_LENGTH]
    full_context = f"{preamble} The brief:\n{brief}"
    return (
        full_context
        if len(full_context) <= MAX_CONTEXT_LENGTH
        else f"{preamble} The brief is long: call `brief` before you edit."
    )


def _call_tool(session: Session, tool: str) -> Any:
    """Call `tool` in a separate session, which is closed with its browser before the hook responds."""
    import asyncio

    from broker import tools
    from broker.server.event_loop import run_in_session

    tool_session = Session(session.project.directory)
    remaining_seconds = EVALUATION_TIMEOUT_SECONDS - (time.monotonic() - _START_TIME)
    try:
        return run_in_session(
            tool_session, lambda: asyncio.wait_for(tools.call_tool(tool_session, tool, {}), remaining_seconds)
        )
    except TimeoutError as error:
        raise RuntimeEnvironmentError(
            "timed_out", (f"The tool '{tool}' timed out after {EVALUATION_TIMEOUT_SECONDS} s.")
        ) from error
