import os
import shlex
from contextlib import suppress
from pathlib import Path

import click

from broker.core.files import CONTRACT_FILE, LOCK_FILE
from broker.errors import BrokerError
from broker.project.contract.changes import list_additions
from broker.project.project import Project, find_project_directory

_NEXT_STEP_BY_AGENT = {
    "claude": "Start Claude Code in this directory, and approve the 'broker' MCP server when it asks.",
    "codex": "Start Codex in this directory, trust the project, and trust the hooks in /hooks, or it skips them.",
}


@click.command()
@click.argument("agent", type=click.Choice(list(_NEXT_STEP_BY_AGENT)))
@click.option("--undo", is_flag=True, help="Take out what was added.")
@click.option("--command", help="How the agent starts the broker, such as 'broker'. Default: this installation.")
@click.pass_obj
def install(project_directory: Path, agent: str, undo: bool, command: str | None) -> None:
    """Set an agent up for this project. It gets the MCP server, hooks, a skill and deny rules."""
    from broker.agents import settings, targets
    from broker.agents.program import find_broker_command

    project_directory = project_directory.resolve()
    with suppress(BrokerError):  # The contract may not exist yet: the agent may write it.
        project_directory = find_project_directory(project_directory)
    program = find_broker_command(project_directory) if command is None else _parse_command_option(command)
    files = (targets.get_claude_files if agent == "claude" else targets.get_codex_files)(project_directory, program)
    for path, before, after, note in (settings.uninstall_files if undo else settings.install_files)(
        project_directory, files
    ):
        action = "unchanged" if before == after else "created" if before is None else "updated" if after else "removed"
        click.echo(f"{path}: {note or action}")
    if undo:
        return
    if Path(program[0]).is_absolute():
        click.echo(
            f"The settings name {program[0]}, which only this machine has. Before committing them, put `broker` "
            f"on PATH and run `broker install {agent} --command broker`."
        )
    if not (project_directory / CONTRACT_FILE).is_file():
        click.echo(f"Nothing is checked until there is a {CONTRACT_FILE}. `broker init` writes one.")
    elif _has_unlocked_requirements(project_directory):
        click.echo(f"Run `broker approve` first: an agent could take out unnoticed what {LOCK_FILE} does not hold yet.")
    click.echo(_NEXT_STEP_BY_AGENT[agent])


def _has_unlocked_requirements(project_directory: Path) -> bool:
    try:
        project_state = Project(project_directory).read_state(observer="")
    except BrokerError:
        return False  # The settings are already written. The first check reports this error.
    return project_state.lock is None or bool(
        project_state.declared_plan and list_additions(project_state.lock.plan, project_state.declared_plan)
    )


def _parse_command_option(command: str) -> list[str]:
    try:
        arguments = shlex.split(command.replace(os.sep, "/"))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--command") from error
    if not arguments or Path(arguments[-1]).stem != "broker":
        raise click.BadParameter(f"must end in 'broker', got '{command}'.", param_hint="--command")
    return arguments
