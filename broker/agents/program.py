"""The command that runs `broker` in an agent's settings."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path


def find_broker_command(project_directory: Path) -> list[str]:
    """Return the most portable command that runs this installation without an activated virtual environment."""
    scripts_directory = Path(sysconfig.get_path("scripts"))
    script = shutil.which("broker", path=scripts_directory)
    # Git Bash treats a backslash as an escape, and every Windows shell accepts slashes.
    command = [Path(script).as_posix()] if script else [Path(sys.executable).as_posix(), "-m", "broker"]
    executable_directory = Path(command[0]).parent.resolve()
    if executable_directory.is_relative_to(project_directory):
        return [
            f"./{(executable_directory / Path(command[0]).name).relative_to(project_directory).as_posix()}",
            *command[1:],
        ]
    # A virtual environment's scripts directory is on PATH only while the environment is activated.
    is_virtual_environment = sys.prefix != sys.base_prefix
    persistent_directories = [
        directory
        for directory in os.get_exec_path()
        if not (is_virtual_environment and Path(directory) == scripts_directory)
    ]
    script_on_path = shutil.which("broker", path=os.pathsep.join(persistent_directories))
    return ["broker"] if script_on_path and script and Path(script_on_path).samefile(script) else command


def format_shell_command(command: list[str], project_expression: str) -> str:
    """Return `command` as a shell command line.

    Hooks run in the agent's current directory, so a relative executable is prefixed with `project_expression`, a shell
    expression for the project directory.
    """
    command_line = shlex.join(command)
    return (
        f"{project_expression}/{shlex.join([command[0][2:], *command[1:]])}"
        if command[0].startswith("./")
        else command_line
    )


def format_powershell_command(command: list[str], base_expression: str, project_path: str = ".") -> str:
    """Like `format_shell_command`, for PowerShell. `project_path` is relative to `base_expression`."""
    executable, *arguments = command
    if executable.startswith("./"):
        program = f"(Join-Path {base_expression} {_quote_for_powershell((Path(project_path) / executable).as_posix())})"
    else:
        program = _quote_for_powershell(executable)
    # Without the call operator, PowerShell evaluates a quoted program as a string.
    return " ".join([program if program == executable else f"& {program}", *map(_quote_for_powershell, arguments)])


def has_git_bash() -> bool:
    """Return whether Claude Code on Windows runs hooks in Git Bash. Otherwise it uses PowerShell."""
    return "CLAUDE_CODE_GIT_BASH_PATH" in os.environ or shutil.which("git") is not None


def _quote_for_powershell(argument: str) -> str:
    if re.fullmatch(r"[\w./:-]+", argument):
        return argument
    # PowerShell also treats typographic single quotes as delimiters.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", argument) + "'"
