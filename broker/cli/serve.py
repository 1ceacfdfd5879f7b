import sys
from pathlib import Path

import click
import orjson

from broker import tools
from broker.cli.output import get_exit_code
from broker.cli.stdin import detach_stdin
from broker.errors import BrokerError
from broker.server import jsonl
from broker.server.event_loop import run_in_session
from broker.session.session import Session

_CALL_EXAMPLE = """broker call explain '{"check": "fits"}'"""


@click.command()
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Save the calls in this new file, for `broker replay FILE` and `broker report FILE`.",
)
@click.pass_obj
def serve(start_directory: Path, record: Path | None) -> None:
    """Answer tool calls on stdin and stdout. Each is one line of JSON."""

    def write_reply(request: bytes, reply_line: bytes) -> None:
        if recorder:
            recorder.save_call(request, reply_line)
        sys.stdout.buffer.write(reply_line + b"\n")
        sys.stdout.buffer.flush()

    recorder = None
    if record:
        from broker.replay.session_recording import RecordingSession

        recorder = RecordingSession(start_directory, record)
    session = recorder or Session(start_directory)
    request_stream = detach_stdin()
    run_in_session(session, lambda: jsonl.serve_requests(session, request_stream, write_reply))


@click.command(epilog=f"\b\nTools: {', '.join(tools.TOOLS)}.\nExample: {_CALL_EXAMPLE}")
@click.argument("tool")
@click.argument("args", default="{}", metavar="[JSON]")
@click.pass_obj
def call(start_directory: Path, tool: str, args: str) -> None:
    """Call one tool and print its result. JSON is its arguments, or - to read them from stdin."""
    try:
        arguments = orjson.loads(sys.stdin.buffer.read().decode("utf-8-sig") if args == "-" else args)
    except ValueError as error:
        raise BrokerError("bad_json", f"The arguments are not JSON: {error}. Example: {_CALL_EXAMPLE}") from error
    session = Session(start_directory)
    result = run_in_session(session, lambda: tools.call_tool(session, tool, arguments))
    click.echo(orjson.dumps(result))
    sys.exit(get_exit_code(result) if "ready" in result else 0)
