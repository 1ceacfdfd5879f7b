import json
import os
import subprocess
import tomllib
from fnmatch import fnmatchcase

import pytest
from click.testing import CliRunner

from broker import __version__
from broker.agents import program
from broker.agents.targets import PLUGIN_DIRECTORY
from broker.cli import broker
from broker.errors import BrokerError
from broker.session.session import Session
from tests.support import build_contract_toml, build_page_html, write_file_tree

FITS = [{"id": "fits", "rule": "fits"}]
EXISTING_SETTINGS = {
    ".mcp.json": '{"mcpServers": {"db": {"command": "db", "env": {"NAME": "café"}}}}',
    ".claude/settings.json": '{\n\t"permissions": {"allow": [], "deny": ["Edit(**/broker.lock)"]},\n'
    '\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "lint"}]}]}\n}\n',
    ".codex/config.toml": '# Mine\nmodel = "m"  # why\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1\n',
    ".codex/hooks.json": "{}",
}


def run_install(project_directory, *arguments):
    result = CliRunner().invoke(broker, ["-C", str(project_directory), "install", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_files(project_directory):
    paths = (path for path in project_directory.rglob("*") if path.is_file() and ".broker" not in path.parts)
    return {path.relative_to(project_directory).as_posix(): path.read_bytes() for path in paths}


def read_settings(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


@pytest.mark.parametrize("convert_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_install_is_idempotent_and_undo_restores_original_bytes(tmp_path, convert_text):
    before = read_files(
        write_file_tree(tmp_path, {path: convert_text(text) for path, text in EXISTING_SETTINGS.items()})
    )
    run_install(tmp_path, "claude"), run_install(tmp_path, "codex")
    after_first_install = read_files(tmp_path)
    run_install(tmp_path, "claude"), run_install(tmp_path, "codex")
    assert read_files(tmp_path) == after_first_install
    assert list(read_settings(tmp_path / ".mcp.json")["mcpServers"]) == ["db", "broker"]
    assert list(read_settings(tmp_path / ".codex/config.toml")["mcp_servers"]) == ["db", "broker"]
    assert after_first_install[".codex/config.toml"].startswith(convert_text('# Mine\nmodel = "m"  # why\n').encode())
    assert len(read_settings(tmp_path / ".claude/settings.json")["hooks"]["Stop"]) == 2
    run_install(tmp_path, "claude", "--undo"), run_install(tmp_path, "codex", "--undo")
    assert read_files(tmp_path) == before


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_undo_removes_what_it_created_even_after_a_change_of_command(tmp_path, agent):
    run_install(tmp_path, agent)
    run_install(tmp_path, agent, "--command", "uv run broker")
    assert b"".join(read_files(tmp_path).values()).count(b'broker hook"') == 4
    run_install(tmp_path, agent, "--undo")
    assert [path.name for path in tmp_path.iterdir()] == [".broker"]


def test_undo_keeps_later_edits(tmp_path):
    run_install(write_file_tree(tmp_path, EXISTING_SETTINGS), "claude")
    path = tmp_path / ".claude/settings.json"
    write_file_tree(
        tmp_path, {path: json.dumps(read_settings(path) | {"model": "m"}), ".claude/skills/broker/SKILL.md": "Mine"}
    )
    run_install(tmp_path, "claude", "--undo")
    assert read_settings(path) == json.loads(EXISTING_SETTINGS[".claude/settings.json"]) | {"model": "m"}
    assert read_files(tmp_path)[".claude/skills/broker/SKILL.md"] == b"Mine"


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "m"',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\nx = 1\n[mcp_servers.more]\ncommand = "more"\n',
    ],
)
def test_install_supports_every_toml_table_syntax(tmp_path, text):
    run_install(write_file_tree(tmp_path, {".codex/config.toml": text}), "codex")
    settings = read_settings(tmp_path / ".codex/config.toml")
    assert settings["mcp_servers"].pop("broker")["args"][-1] == "mcp"
    assert settings == tomllib.loads(text)
    run_install(tmp_path, "codex", "--undo")
    assert read_files(tmp_path) == {".codex/config.toml": text.encode()}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        *(
            (".claude/settings.json", invalid_content)
            for invalid_content in ("{,}", "[]", '{"hooks": []}', '{"a": 1, "a": 2}', b"\xff\xfe")
        ),
        (".mcp.json", '{"mcpServers": {"broker": {"command": "kafka"}}}'),
        (".mcp.json", '{"mcpServers": {"broker": {"command": "kafka-broker", "args": ["mcp"]}}}'),
        (".codex/config.toml", "[half"),
    ],
)
def test_settings_that_cannot_be_merged_are_named_and_nothing_changes(tmp_path, path, content):
    before = read_files(write_file_tree(tmp_path, {path: content}))
    with pytest.raises(BrokerError, match=path):
        run_install(tmp_path, "codex" if "codex" in path else "claude")
    assert read_files(tmp_path) == before


def test_only_owner_commands_are_denied(tmp_path):
    run_install(tmp_path, "claude")
    rules = [
        rule[5:-1]
        for rule in read_settings(tmp_path / ".claude/settings.json")["permissions"]["deny"]
        if "Bash" in rule
    ]
    owner_commands = ["approve --yes", "-C app attest x", "prefer approve 1", "init --archetype x --accept-known"]
    for command in [*owner_commands, "check", "init", "prefer list"]:
        assert any(fnmatchcase(f".venv/bin/broker {command}", rule) for rule in rules) == (command in owner_commands)


def test_the_written_hook_runs_with_no_environment_activated(tmp_path):
    run_install(
        write_file_tree(tmp_path, {"broker.toml": build_contract_toml(FITS), "site/index.html": build_page_html("Hi")}),
        "claude",
    )
    command = read_settings(tmp_path / ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    event = b'{"hook_event_name": "SessionStart"}'
    process = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, input=event, capture_output=True)
    assert b"fits" in process.stdout


def test_an_environment_inside_the_project_is_named_by_a_relative_path(tmp_path, monkeypatch):
    (write_file_tree(tmp_path, {".venv/bin/broker": ""}) / ".venv/bin/broker").chmod(0o755)
    monkeypatch.setattr(program.sysconfig, "get_path", lambda name: str(tmp_path / ".venv/bin"))
    run_install(tmp_path, "claude")
    assert read_settings(tmp_path / ".mcp.json")["mcpServers"]["broker"]["command"] == "./.venv/bin/broker"
    assert str(tmp_path).encode() not in b"".join(read_files(tmp_path).values())


def test_installing_leaves_evidence_current(tmp_path):
    write_file_tree(
        tmp_path,
        {
            "broker.toml": build_contract_toml(FITS, app={"root": "dist", "build": "make"}),
            "index.html": build_page_html("Hi"),
        },
    )
    before = Session(tmp_path).read_project_state().identity
    run_install(tmp_path, "claude"), run_install(tmp_path, "codex")
    assert Session(tmp_path).read_project_state().identity == before


def test_plugin_version_matches_package_version():
    assert read_settings(PLUGIN_DIRECTORY / ".claude-plugin/plugin.json")["version"] == __version__


@pytest.mark.parametrize(
    ("command", "expected_claude", "expected_codex"),
    [
        ("broker", "broker hook", "broker hook"),
        ('"C:/Ann O\'Neil/broker.exe"', *["& 'C:/Ann O''Neil/broker.exe' hook"] * 2),
        (
            "./.venv/Scripts/broker.exe",
            "& (Join-Path $env:CLAUDE_PROJECT_DIR .venv/Scripts/broker.exe) hook",
            "& (Join-Path (git rev-parse --show-toplevel) .venv/Scripts/broker.exe) hook",
        ),
    ],
)
def test_hook_command_uses_powershell_syntax_on_windows(
    tmp_path, monkeypatch, command, expected_claude, expected_codex
):
    monkeypatch.setattr("broker.agents.targets._IS_WINDOWS", True)
    monkeypatch.setattr("broker.agents.targets.has_git_bash", lambda: False)
    (tmp_path / ".git").mkdir()
    for agent in ("claude", "codex", "claude", "codex"):
        run_install(tmp_path, agent, "--command", command)
    (claude_group,) = read_settings(tmp_path / ".claude/settings.json")["hooks"]["Stop"]
    (codex_group,) = read_settings(tmp_path / ".codex/hooks.json")["hooks"]["Stop"]
    assert claude_group["hooks"][0]["command"] == expected_claude
    assert codex_group["hooks"][0]["commandWindows"] == expected_codex
