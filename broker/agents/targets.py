"""The files that `broker install` adds for each agent. The hooks and the skill come from the plugin."""

import json
import re
import shlex
import sys
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit

from broker.agents.program import format_powershell_command, format_shell_command, has_git_bash
from broker.agents.settings import (
    AgentSettings,
    CopiedFile,
    MergedSettingsFile,
    delete_if_empty,
    get_or_create_container,
)
from broker.core.files import DESIGN_DIRECTORY, KNOWN_FINDINGS_FILE, LOCK_FILE, PREFERENCES_FILE, STATE_DIRECTORY
from broker.core.repository import find_repository_root

_IS_WINDOWS = sys.platform == "win32"
PLUGIN_DIRECTORY = Path(__file__).with_name("plugin")
SKILL_PATH = "skills/broker/SKILL.md"
OWNER_COMMANDS = ("approve", "attest", "prefer *approve", "init *--accept-known")
DENY_RULES = (
    *(
        f"{tool}(*{program} {option}{command}*)"
        for tool in ("Bash", "PowerShell")
        for program in ("broker", "broker.exe")
        for command in OWNER_COMMANDS
        for option in ("", "-C* ")
    ),
    *(
        f"Edit(**/{name})"
        for name in (
            LOCK_FILE,
            f"{DESIGN_DIRECTORY}/**",
            PREFERENCES_FILE,
            KNOWN_FINDINGS_FILE,
            f"{STATE_DIRECTORY}/**",
        )
    ),
)
_BROKER_HOOK_PATTERN = re.compile(r"""(^|[\s/\\"'])broker(\.exe)?["']?\)? hook$""", re.IGNORECASE)


def get_claude_files(project_directory: Path, command: list[str]) -> list[MergedSettingsFile | CopiedFile]:
    shell_command = format_shell_command(command, '"${CLAUDE_PROJECT_DIR:-.}"')
    if _IS_WINDOWS and not has_git_bash():
        shell_command = format_powershell_command(command, "$env:CLAUDE_PROJECT_DIR")

    def add_entries(settings: AgentSettings) -> None:
        _add_hooks({"command": shell_command}, settings)
        deny_rules = get_or_create_container(get_or_create_container(settings, "permissions", {}), "deny", [])
        deny_rules += [rule for rule in DENY_RULES if rule not in deny_rules]

    def remove_entries(settings: AgentSettings, original: AgentSettings) -> None:
        _remove_hooks(settings, original)
        original_rules = get_or_create_container(
            get_or_create_container(dict(original), "permissions", {}).copy(), "deny", []
        )
        permissions = get_or_create_container(settings, "permissions", {})
        permissions["deny"] = [
            rule
            for rule in get_or_create_container(permissions, "deny", [])
            if rule not in DENY_RULES or rule in original_rules
        ]
        delete_if_empty(permissions, "deny")
        delete_if_empty(settings, "permissions")

    return [
        MergedSettingsFile(
            ".mcp.json", partial(_add_server, "mcpServers", command, {}), partial(_remove_server, "mcpServers")
        ),
        MergedSettingsFile(".claude/settings.json", add_entries, remove_entries),
        CopiedFile(f".claude/{SKILL_PATH}", PLUGIN_DIRECTORY / SKILL_PATH),
    ]


def get_codex_files(project_directory: Path, command: list[str]) -> list[MergedSettingsFile | CopiedFile]:
    project_expression, powershell_command = ".", format_powershell_command(command, ".")
    if repository_root := find_repository_root(project_directory):
        project_expression = '"$(git rev-parse --show-toplevel)"' + "".join(
            f"/{shlex.quote(name)}" for name in project_directory.relative_to(repository_root).parts
        )
        project_path = project_directory.relative_to(repository_root).as_posix()
        powershell_command = format_powershell_command(command, "(git rev-parse --show-toplevel)", project_path)
    hook_commands = {"command": format_shell_command(command, project_expression)}
    if _IS_WINDOWS:
        hook_commands["commandWindows"] = powershell_command
    add_server = partial(_add_server, "mcp_servers", command, {"startup_timeout_sec": 30, "tool_timeout_sec": 600})
    return [
        MergedSettingsFile(".codex/config.toml", add_server, partial(_remove_server, "mcp_servers")),
        MergedSettingsFile(".codex/hooks.json", partial(_add_hooks, hook_commands), _remove_hooks),
        CopiedFile(".codex/rules/broker.rules", PLUGIN_DIRECTORY.with_name("codex.rules")),
        CopiedFile(f".agents/{SKILL_PATH}", PLUGIN_DIRECTORY / SKILL_PATH),
    ]


def _add_server(key: str, command: list[str], defaults: AgentSettings, settings: AgentSettings) -> None:
    servers = get_or_create_container(
        settings, key, tomlkit.table(True) if isinstance(settings, tomlkit.TOMLDocument) else {}
    )
    if "broker" in servers and not _is_broker_server(servers["broker"]):
        raise ValueError("another MCP server is already named 'broker'")
    server = servers.get("broker", {})
    options = server.get("args", [])
    options = options[options.index("-C") : -1] if "-C" in options else []
    required_settings = {"command": command[0], "args": [*command[1:], *options, "mcp"]}
    for name, value in (
        required_settings | {name: server.get(name, value) for name, value in defaults.items()}
    ).items():
        if server.get(name) != value:
            server[name] = value
    if "broker" not in servers:
        servers["broker"] = _build_inline_table(server) if _has_dotted_keys(settings, key) else server


def _has_dotted_keys(settings: AgentSettings, key: str) -> bool:
    """Return whether `key` is written with dotted keys, where a new table header would capture later keys."""
    body = settings.body if isinstance(settings, tomlkit.TOMLDocument) else []
    return any(name is not None and name.key == key and name.is_dotted() for name, _ in body)


def _build_inline_table(values: AgentSettings) -> AgentSettings:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _remove_server(key: str, settings: AgentSettings, original: AgentSettings) -> None:
    if key in settings and _is_broker_server(get_or_create_container(settings, key, {}).get("broker")):
        del settings[key]["broker"]
        delete_if_empty(settings, key)


def _is_broker_server(server: object) -> bool:
    if not isinstance(server, dict) or not isinstance(arguments := server.get("args"), list):
        return False
    command = [server.get("command"), *arguments[: arguments.index("-C") if "-C" in arguments else -1]]
    # `PureWindowsPath` accepts both slashes and backslashes as separators.
    return arguments[-1:] == ["mcp"] and PureWindowsPath(str(command[-1])).stem.lower() == "broker"


def _read_plugin_hooks() -> dict[str, list[Any]]:
    return dict(json.loads((PLUGIN_DIRECTORY / "hooks/hooks.json").read_bytes())["hooks"])


def _add_hooks(commands_by_key: dict[str, str], settings: AgentSettings) -> None:
    for event, new_groups in _read_plugin_hooks().items():
        groups = get_or_create_container(get_or_create_container(settings, "hooks", {}), event, [])
        if not _find_broker_hooks(groups):
            groups += new_groups
        for hook in _find_broker_hooks(groups):
            hook.update({key: f"{command} hook" for key, command in commands_by_key.items()})


def _remove_hooks(settings: AgentSettings, original: AgentSettings) -> None:
    events = get_or_create_container(settings, "hooks", {})
    for event in _read_plugin_hooks():
        groups = get_or_create_container(events, event, [])
        for group in list(groups):
            if broker_hooks := _find_broker_hooks([group]):
                group["hooks"] = [hook for hook in group["hooks"] if hook not in broker_hooks]
                if not group["hooks"]:
                    groups.remove(group)
        delete_if_empty(events, event)
    delete_if_empty(settings, "hooks")


def _find_broker_hooks(groups: list[Any]) -> list[AgentSettings]:
    hook_lists = (group.get("hooks") for group in groups if isinstance(group, dict))
    hooks = (
        hook for hook_list in hook_lists if isinstance(hook_list, list) for hook in hook_list if isinstance(hook, dict)
    )
    return [hook for hook in hooks if _BROKER_HOOK_PATTERN.search(str(hook.get("command")))]
