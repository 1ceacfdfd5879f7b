"""`broker prefer`: anyone may propose a preference; only the owner may approve one."""

import tomllib
from pathlib import Path
from typing import Any

import click
import orjson

from broker.cli.output import json_option
from broker.core.files import LOCK_FILE, PREFERENCES_FILE
from broker.core.text import truncate
from broker.errors import BrokerError
from broker.project.preferences.ranking import describe_preference
from broker.rules import load_rule_class
from broker.session.session import Session
from broker.tools.preference_editor import PENDING_STATUSES, PreferenceEditor, PreferenceRow

_ids_argument = click.argument("ids", nargs=-1, required=True)


@click.group(invoke_without_command=True)
@click.pass_context
def prefer(ctx: click.Context) -> None:
    """Remember the owner's preferences in broker.prefs.toml. Only approved ones count."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_preferences)


@prefer.command("list")
@click.option("--all", "everything", is_flag=True, help="The archive too.")
@json_option
@click.pass_obj
def list_preferences(start_directory: Path, everything: bool, as_json: bool) -> None:
    """Show each preference and whether it counts."""
    all_rows = PreferenceEditor(Session(start_directory)).rows.values()
    rows = [row for row in all_rows if everything or row.status != "archived"]
    if as_json:
        entries = [{"id": row.id, "status": row.status, "check": bool(row.check), **row.entry} for row in rows]
        click.echo(
            orjson.dumps({"preferences": entries, "archived": sum(row.status == "archived" for row in all_rows)})
        )
        return
    _print_preferences(rows)
    if len(rows) < len(all_rows):
        click.echo(f"{len(all_rows) - len(rows)} in the archive; --all shows them.")
    elif not rows:
        click.echo('No preferences. Propose one with: broker prefer add "Headings are in sentence case"')


@prefer.command()
@click.argument("say")
@click.option("--id", "name", help="Default: its first words.")
@click.option("--target", help='What the check examines: role "name", text "…", or else CSS.')
@click.option("--property", help="The CSS property to check on every match of --target.")
@click.option("--equals")
@click.option("--contains")
@click.option("--matches", help="A regular expression.")
@click.option("--at-least")
@click.option("--at-most")
@click.option("--rule", help="Check it with this rule in place of a CSS property; see `broker rules`.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Another key of the rule.")
@click.option("--state", "states", multiple=True, help="Default: all.")
@click.option("--viewport", "viewports", multiple=True, help="Default: all.")
@click.option("--advisory", is_flag=True, help="Report its check, but never block.")
@click.pass_obj
def add(start_directory: Path, /, say: str, name: str | None, settings: tuple[str, ...], **option_values: Any) -> None:
    """Propose a preference. With --property or --rule it becomes a check; otherwise the brief carries it."""
    normalized_options = {
        key: list(value) if isinstance(value, tuple) else value for key, value in option_values.items()
    }
    entry = {
        "say": " ".join(say.split()),
        **{k: v for k, v in normalized_options.items() if v not in (None, False, [])},
    }
    with PreferenceEditor.open_locked(Session(start_directory)) as editor:
        row = editor.propose_entry(entry | dict(map(_parse_setting, settings)), name)
    _print_preferences([row])
    if not row.check and any(map(str.isdigit, say)):
        click.echo("It is only words. To have its number checked, give --target and --property, or --rule.")


@prefer.command()
@click.argument("ids", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.pass_obj
def approve(start_directory: Path, ids: tuple[str, ...], yes: bool) -> None:
    """As the owner, make these count as the file has them. Default: all that wait."""
    session = Session(start_directory)
    displayed_approval = PreferenceEditor(session).prepare_approval(ids)
    if not displayed_approval.rows:
        click.echo("Nothing waits for approval.")
        return
    _print_preferences(displayed_approval.rows, show_hint=False)
    for row in displayed_approval.evicted:
        click.echo(f"To make room, the least recently used goes to the archive: {row.id}")
    if not yes:
        click.confirm("Approve?", abort=True)
    with PreferenceEditor.open_locked(session) as editor:
        if editor.prepare_approval(ids) != displayed_approval:
            raise BrokerError(
                "changed_meanwhile", "The preferences changed after they were displayed. Nothing was approved."
            )
        editor.apply_approval(displayed_approval)
    click.echo(f"Approved. Commit {PREFERENCES_FILE} and {LOCK_FILE}.")


@prefer.command()
@_ids_argument
@click.pass_obj
def archive(start_directory: Path, ids: tuple[str, ...]) -> None:
    """Put these away. An active one counts until the owner approves of that."""
    _set_archived(Session(start_directory), ids, archived=True)


@prefer.command()
@_ids_argument
@click.pass_obj
def restore(start_directory: Path, ids: tuple[str, ...]) -> None:
    """Bring these back from the archive, as proposals."""
    _set_archived(Session(start_directory), ids, archived=False)


@prefer.command()
@_ids_argument
@click.pass_obj
def use(start_directory: Path, ids: tuple[str, ...]) -> None:
    """Note that these were just used, so that they lead the brief and are the last to be archived."""
    PreferenceEditor(Session(start_directory)).record_use(ids)


def _set_archived(session: Session, ids: tuple[str, ...], archived: bool) -> None:
    with PreferenceEditor.open_locked(session) as editor:
        editor.set_archived(ids, archived)
    _print_preferences([row for row in PreferenceEditor(session).rows.values() if row.id in ids])


def _print_preferences(rows: list[PreferenceRow], show_hint: bool = True) -> None:
    for row in rows:
        click.echo(f"{row.status:9} {row.id}: {describe_preference(row.entry)}")
        if row.check:
            description = load_rule_class(row.check[0]).model_validate(row.check[1]).describe_requirement()
            click.echo(f"{'':9} {'advisory ' * bool(row.entry.get('advisory'))}check: {truncate(description, 5000)}")
    if show_hint and any(row.status in PENDING_STATUSES for row in rows):
        click.echo("Nothing changes until the owner runs `broker prefer approve`.")


def _parse_setting(assignment: str) -> tuple[str, Any]:
    """Parse a KEY=VALUE `assignment`. The value is parsed as TOML if valid, else kept as a string."""
    key, separator, value = assignment.partition("=")
    if not separator or key.strip() in ("id", "archived"):
        raise click.BadParameter(f"expected KEY=VALUE with a key of the rule, got '{truncate(assignment)}'")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError:
        return key.strip(), value
