"""The `broker` command. Each subcommand parses its arguments, calls the library and prints the result."""

import gc
import os
import signal
import sys
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click

from broker import __version__
from broker.core.imports import import_attribute
from broker.errors import RuntimeEnvironmentError, suggest_close_match

COMMANDS = {
    "serve": "broker.cli.serve:serve",
    "call": "broker.cli.serve:call",
    "check": "broker.cli.check:check",
    "status": "broker.cli.status:status",
    "approve": "broker.cli.approve:approve",
    "attest": "broker.cli.approve:attest",
    "mcp": "broker.cli.mcp:mcp",
    "receipt": "broker.cli.receipt:receipt",
    "verify": "broker.cli.receipt:verify",
    "init": "broker.cli.init:init",
    "install": "broker.cli.install:install",
    "hook": "broker.cli.hook:hook",
    "prefer": "broker.cli.prefer:prefer",
    "rules": "broker.cli.rules:rules",
    "schema": "broker.cli.schema:schema",
    "audit": "broker.cli.audit:audit",
    "replay": "broker.cli.replay:replay",
    "report": "broker.cli.replay:report",
    "equivalence": "broker.cli.equivalence:equivalence",
    "demo": "broker.cli.demo:demo",
    "setup": "broker.cli.setup:setup",
}


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from broker.tools import TOOLS

            hint = (
                f" It is a tool: `broker call {cmd_name}`."
                if cmd_name in TOOLS
                else suggest_close_match(cmd_name, COMMANDS)
            )
            ctx.fail(f"No command '{cmd_name}'.{hint}")
        command: click.Command = import_attribute(COMMANDS[cmd_name])
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Convert `KeyboardInterrupt` and `BrokenPipeError`, for which click would exit with 1 ("not ready")."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as error:
            raise RuntimeEnvironmentError(
                "interrupted", "Interrupted. An unfinished evaluation counts as not ready."
            ) from error
        except BrokenPipeError as error:
            raise _build_no_output_error() from error


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "start_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="Look for broker.toml in DIR and above it.",
)
@click.version_option(__version__, prog_name="broker")
@click.pass_context
def broker(ctx: click.Context, start_directory: Path) -> None:
    """A web page is ready only with complete, current evidence from a real browser.

    Exit 0: ready. 1: not ready. 2: wrong usage or contract. 3: the environment failed.
    """
    ctx.obj = start_directory


def main() -> None:
    is_debug = bool(os.environ.get("BROKER_DEBUG"))
    if is_debug:
        import logging

        logging.basicConfig()
        logging.getLogger("broker").setLevel(logging.DEBUG)
    # A large page creates many small, long-lived objects. With the default thresholds, cyclic garbage collection takes
    # a fifth of the run time.
    gc.set_threshold(100_000, 5, 5)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _prepare_streams()
        broker(prog_name="broker")
    except Exception as error:
        if is_debug:
            raise
        from broker.core.text import sanitize_text
        from broker.server.jsonl import to_broker_error

        broker_error = to_broker_error(error)
        with suppress(OSError):
            click.echo(f"broker: {sanitize_text(broker_error.message)}", err=True)
        _discard_unwritable_output()
        sys.exit(broker_error.exit_code)


def _build_no_output_error() -> RuntimeEnvironmentError:
    return RuntimeEnvironmentError("no_output", "Stopped, because standard output is closed.")


def _prepare_streams() -> None:
    if sys.stdout is None:
        raise _build_no_output_error()
    if isinstance(sys.stdout, TextIOWrapper):
        # Windows encodes redirected output in a legacy code page, which corrupts a Markdown receipt.
        sys.stdout.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 - lasts as long as the process


def _discard_unwritable_output() -> None:
    """Redirect unwritable stdout and stderr to the null device.

    Otherwise the interpreter retries the flush at shutdown, prints an error and changes the exit code.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
