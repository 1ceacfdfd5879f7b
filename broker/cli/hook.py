import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import orjson

from broker.agents.hook import EVENT_HANDLERS, HookResponse, build_not_ready_response
from broker.agents.worktrees import record_worktree
from broker.core.files import CONTRACT_FILE, LOCK_FILE
from broker.core.repository import find_worktree
from broker.errors import BrokerError
from broker.project.project import find_project_directory
from broker.session.session import Session


# Agents interpret exit code 2 as "block", so neither an extra argument nor an error may produce it.
@click.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.pass_obj
def hook(start_directory: Path) -> None:
    """Answer an agent's hook event, read on stdin. `broker install` sets this up."""
    try:
        response = _handle_event(start_directory, sys.stdin.buffer.read())
    except Exception as error:
        from broker.server.jsonl import to_broker_error

        response = build_not_ready_response(f"The hook could not check it: {to_broker_error(error).message}")
    if response:
        click.echo(orjson.dumps(response))


def _handle_event(start_directory: Path, raw_event: bytes) -> HookResponse:
    event = _parse_event(raw_event)
    event_name = event.get("hook_event_name")
    if isinstance(event_name, str) and event_name not in EVENT_HANDLERS:
        return None
    project_directory = _find_agent_project(start_directory, event.get("cwd"))
    if project_directory is None:
        return None
    if not isinstance(event_name, str):
        raise BrokerError("bad_event", "The hook input must be a JSON object with a string 'hook_event_name'.")
    record_worktree("hook", project_directory)
    if event_name != "PreToolUse" and not _has_own_contract(project_directory):
        reason = f"Nothing is checked in this git worktree, because {project_directory / CONTRACT_FILE} is missing."
        return build_not_ready_response(reason) if event_name == "Stop" else None
    return EVENT_HANDLERS[event_name](Session(project_directory), event)


def _parse_event(raw_event: bytes) -> dict[str, Any]:
    try:
        # Unlike orjson, json accepts a lone surrogate, which can occur at the end of a truncated message.
        event = json.loads(raw_event.decode("utf-8-sig", "replace"))
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def _find_agent_project(start_directory: Path, cwd: object) -> Path | None:
    """Return the project directory found from -C, else `cwd`, else CLAUDE_PROJECT_DIR; or None.

    The result is in the git worktree that contains `cwd`, even if that worktree has no contract.
    """
    agent_directory = Path(cwd) if isinstance(cwd, str) else Path()
    worktree = find_worktree(agent_directory)
    candidates = [agent_directory if start_directory == Path() else start_directory]
    candidates += map(Path, filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")]))
    if worktree and worktree.is_sibling(find_worktree(worktree.root.parent)):
        candidates.append(worktree.root.parent)
    for candidate_directory in candidates:
        with suppress(BrokerError):
            directory = find_project_directory(candidate_directory)
            project_worktree = find_worktree(directory)
            if worktree and project_worktree and worktree.is_sibling(project_worktree):
                return worktree.root / directory.relative_to(project_worktree.root)
            return directory
    return None


def _has_own_contract(directory: Path) -> bool:
    return (directory / CONTRACT_FILE).is_file() or (directory / LOCK_FILE).is_file()
