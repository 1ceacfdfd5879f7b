"""Detects that an agent's hook and MCP server use different git worktrees.

An agent that enters a worktree runs its hooks there, while its MCP server stays in the directory where it started.
Each side records its worktree in the shared git directory, under the id of the agent process that started both.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import orjson

from broker.core.files import write_atomically
from broker.core.repository import Worktree, find_worktree

Subcommand = Literal["hook", "mcp"]
RECORD_VERSION = 1
_RECORD_DIRECTORY = "broker-agents"
_WRAPPER_PATTERN = re.compile(r"broker\S* (-C .+ )?(hook|mcp)\W*$", re.IGNORECASE)
"""Matches the command line of a shell or launcher between the agent and the broker."""


def record_worktree(subcommand: Subcommand, directory: Path) -> None:
    """Record that the calling agent's `subcommand` uses the worktree that contains `directory`."""
    worktree = find_worktree(directory)
    # The server records itself in any repository, because the agent may create the first worktree later.
    if worktree is None or (subcommand == "hook" and not worktree.list_sibling_roots()):
        return
    import psutil

    with suppress(OSError, psutil.Error):  # The git directory may be read-only.
        path = _get_record_path(subcommand, worktree)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, orjson.dumps({"version": RECORD_VERSION, "root": os.fsencode(worktree.root).hex()}))
        for other_path in path.parent.glob("[0-9]*-*.json"):
            if not psutil.pid_exists(int(other_path.name.partition("-")[0])):
                other_path.unlink(missing_ok=True)


def describe_worktree_mismatch(subcommand: Subcommand, directory: Path) -> str:
    """Return a message if the agent's other subcommand uses another worktree than that of `directory`, or ""."""
    worktree = find_worktree(directory)
    if worktree is None or not (sibling_roots := worktree.list_sibling_roots()):
        return ""
    peer_root = _read_recorded_root("mcp" if subcommand == "hook" else "hook", worktree)
    if peer_root is None or peer_root not in sibling_roots or not peer_root.is_dir():
        return ""
    agent_root, server_root = (worktree.root, peer_root) if subcommand == "hook" else (peer_root, worktree.root)
    return (
        f"You work in the git worktree {agent_root}, but the broker's MCP server reads and patches {server_root}. "
        "Call the tools from a shell in your worktree instead: broker call TOOL 'JSON'"
    )


def _read_recorded_root(subcommand: Subcommand, worktree: Worktree) -> Path | None:
    import psutil

    with suppress(OSError, psutil.Error, ValueError, LookupError, TypeError):
        record = orjson.loads(_get_record_path(subcommand, worktree).read_bytes())
        if record["version"] == RECORD_VERSION:
            return Path(os.fsdecode(bytes.fromhex(record["root"])))
    return None


def _get_record_path(subcommand: Subcommand, worktree: Worktree) -> Path:
    import psutil

    process = psutil.Process(os.getppid())
    while _WRAPPER_PATTERN.search(" ".join(process.cmdline())) and (parent := process.parent()):
        process = parent
    # The creation time distinguishes a reused process id.
    name = f"{process.pid}-{process.create_time():.0f}-{subcommand}.json"
    return worktree.common_directory / _RECORD_DIRECTORY / name
