"""Terminal output and exit code of a verdict."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import click
import orjson

from broker.core.text import sanitize_text
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.core.verdict.views import expand_entries

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

OUTPUT_FILE_TYPE = click.Path(dir_okay=False, path_type=Path)

_STATUS_COLORS = {
    "ready": "green",
    "PASS": "green",
    "failing": "red",
    "malformed": "red",
    "FAIL": "red",
    "advice": "cyan",
}


def colorize_status(text: str, kind: str = "") -> str:
    return click.style(text, fg=_STATUS_COLORS.get(kind or text, "yellow"), bold=True)


def get_exit_code(reply: Mapping[str, Any]) -> int:
    if reply["state"] == "malformed":
        return 2
    reasons = {reason for entry in reply.get("unknown", ()) for reason in entry.get("reason", "").split(", ")}
    return 0 if reply["ready"] else 3 if reasons & ENVIRONMENT_REASONS and "failed" not in reply else 1


def print_verdict(reply: Mapping[str, Any], as_json: bool, has_contract: bool = False) -> None:
    click.echo(orjson.dumps(reply) if as_json else format_verdict(reply))
    if has_contract and not as_json and (unmet_checks := [*reply.get("failed", ()), *reply.get("unknown", ())]):
        arguments = orjson.dumps({"check": unmet_checks[0]["check"]}).decode()
        click.echo(f"\nFor the cause and what to do: broker call explain '{arguments}'")


def print_verdict_and_exit(reply: Mapping[str, Any], as_json: bool) -> NoReturn:
    print_verdict(reply, as_json, has_contract=True)
    sys.exit(get_exit_code(reply))


def format_verdict(reply: Mapping[str, Any]) -> str:
    state = colorize_status(reply["state"].upper(), reply["state"])
    if "malformed" in reply:
        return f"{state}  {sanitize_text(reply['malformed'])}"
    lines = [f"{state}  {reply['met']} of {reply['of']} required checks met, revision {reply['revision']}"]
    lines += [f"  Not approved: {sanitize_text(change)}" for change in reply.get("unapproved", ())]
    if "unapproved" in reply:
        lines.append("  The locked contract stays in force. Undo the change, or have the owner run `broker approve`.")
    if "stale" in reply:
        lines.append(f"  The {' and '.join(reply['stale'])} changed since the last evaluation. Run `broker check`.")
    rows = [
        _format_check_row("NOT TESTED" if entry.get("reason") == UnknownReason.NOT_TESTED else label, entry)
        for key, label in (("failed", "FAIL"), ("unknown", "UNKNOWN"), ("advisory", "advice"))
        for entry in expand_entries(reply.get(key, ()))
    ]
    if rows:
        from tabulate import tabulate

        lines += ["", tabulate(rows, tablefmt="plain", disable_numparse=True)]
    elif reply["state"] == "incomplete":
        lines.append("  Nothing has been evaluated yet. Run `broker check`.")
    return "\n".join([*lines, *(f"  Note: {sanitize_text(note)}" for note in reply.get("notes", ()))])


def _format_check_row(label: str, entry: Mapping[str, Any]) -> list[str]:
    message = entry.get("why") or (
        f"same cause as {entry['as']}" if "as" in entry else entry.get("reason", "").replace("_", " ")
    )
    contexts = entry["in"]
    context_summary = ", ".join(contexts[:2]) + (f" +{len(contexts) - 2}" if len(contexts) > 2 else "")
    overflow_suffix = f" (and {entry['more']} more)" if "more" in entry else ""
    return [colorize_status(label), entry["check"], context_summary, sanitize_text(message) + overflow_suffix]


def show_progress(completed_count: int, total_count: int, label: str) -> None:
    if sys.stderr.isatty():
        click.echo(
            "\r\033[K" + (f"{completed_count}/{total_count} {label}" if completed_count < total_count else ""),
            err=True,
            nl=False,
        )
