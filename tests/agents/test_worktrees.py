"""The hook and the MCP server when the agent enters a git worktree. This process acts as the agent."""

import asyncio
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from tests.agents.test_hook import assert_stop_allowed, break_project, send_hook_event, write_project
from tests.support import BROKER_COMMAND, run_broker


def create_worktree(repository, *committed_paths):
    """Commit `committed_paths` and return a linked worktree that is nested in `repository`, as Claude Code's are."""
    worktree = repository / ".claude/worktrees/feature"
    for arguments in (["init"], ["add", *committed_paths], ["commit", "-m", "base"], ["worktree", "add", worktree]):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=repository, check=True, capture_output=True)
    return worktree


def test_mcp_calls_are_refused_while_agent_is_in_another_worktree(tmp_path):
    worktree = create_worktree(write_project(tmp_path), ".")
    tool_name = "mcp__broker__status"

    async def call_tools():
        server = StdioServerParameters(
            command=BROKER_COMMAND[0], args=[*BROKER_COMMAND[1:], "mcp"], cwd=tmp_path, env=dict(os.environ)
        )
        async with Client(server) as client:
            decision = send_hook_event(worktree, "PreToolUse", tool_name=tool_name)["hookSpecificOutput"]
            assert decision["permissionDecision"] == "deny" and str(worktree) in decision["permissionDecisionReason"]
            assert send_hook_event(worktree, "PreToolUse", tool_name="mcp__kafka-broker__list") is None
            result = await client.call_tool("status", {})
            assert result.is_error and "other_worktree" in result.content[0].text
            break_project(worktree)
            assert "broker call TOOL" in send_hook_event(worktree, "Stop")["reason"]
            assert send_hook_event(tmp_path, "PreToolUse", tool_name=tool_name) is None
            assert not (await client.call_tool("status", {})).is_error

    asyncio.run(call_tools())


def test_stop_checks_worktree_copy_of_project_in_subdirectory(tmp_path):
    environment = {"CLAUDE_PROJECT_DIR": str(write_project(tmp_path / "web"))}
    worktree = create_worktree(tmp_path, ".")
    send_hook_event(tmp_path / "web", "UserPromptSubmit", environment, prompt="Use a worktree.")
    break_project(worktree / "web")
    send_hook_event(worktree, "UserPromptSubmit", environment, prompt="Continue.")
    assert send_hook_event(worktree, "Stop", environment)["decision"] == "block"


def test_stop_checks_worktree_that_agent_left_mid_turn(tmp_path):
    worktree = create_worktree(write_project(tmp_path), ".")
    send_hook_event(worktree, "UserPromptSubmit", prompt="A question.")
    send_hook_event(worktree, "Stop")
    send_hook_event(tmp_path, "UserPromptSubmit", prompt="Restyle it.")
    break_project(tmp_path)
    assert f"another git worktree: {tmp_path}." in send_hook_event(worktree, "Stop")["reason"]


@pytest.mark.parametrize("has_project_variable", [True, False])
def test_worktree_without_contract_does_not_use_enclosing_one(tmp_path, has_project_variable):
    worktree = create_worktree(write_project(tmp_path), "site")
    environment = {"CLAUDE_PROJECT_DIR": str(tmp_path) if has_project_variable else ""}
    assert "broker.toml is missing" in assert_stop_allowed(send_hook_event(worktree, "Stop", environment))
    process = run_broker(worktree, "status")
    assert process.returncode == 2 and "worktree 'feature' has no broker.toml" in process.stderr
