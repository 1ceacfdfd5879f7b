import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from broker.cli.output import format_verdict
from broker.errors import RuntimeEnvironmentError
from broker.replay.corpus import get_bundled_directory, load_corpus, write_files
from broker.replay.policy import Exchange, PolicyClient, find_policies, load_policy


@click.command()
@click.option("--wire", "show_wire", is_flag=True, help="Print every request and reply as it is on the wire, too.")
def demo(show_wire: bool) -> None:
    """Watch a scripted agent repair a faulty checkout. It works on a copy, in a real browser."""
    (scenario,) = load_corpus(get_bundled_directory("scenarios"), ["checkout"])
    policy = load_policy(*find_policies(["targeted"]))
    click.secho("A page sells an invoice template for A$29, and an agent says that it is finished.", bold=True)
    click.echo("Each step below is one line to `broker serve` and one line back.")
    with TemporaryDirectory(prefix="broker-demo-") as temp_directory:
        app_directory = Path(temp_directory)
        write_files(app_directory, scenario.initial_files)
        command = [sys.executable, "-m", "broker", "-C", temp_directory, "serve"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

            def send_and_print(request: bytes) -> bytes:
                exchange = Exchange(request, _send_request(server, request))
                _print_exchange(exchange, show_wire)
                return exchange.reply

            client = PolicyClient(send_and_print)
            is_repaired = policy(client, app_directory)
            click.secho("\nThen somebody edits one more line of style.css.", bold=True)
            with (app_directory / "site/style.css").open("a", encoding="utf-8") as stylesheet:
                stylesheet.write("h1 { font-size: 28px; }\n")
            is_stale = client("status")["state"] == "stale"
    if not (is_repaired and is_stale):
        raise RuntimeEnvironmentError("demo_failed", "The demo should have reached ready, and then stale.")
    reply_byte_count = sum(len(exchange.reply) for exchange in client.exchanges)
    click.echo(
        f"\nThe agent read {reply_byte_count:,} bytes in {len(client.exchanges)} replies. "
        "Next: `broker init` in your project."
    )


def _send_request(server: "subprocess.Popen[bytes]", request: bytes) -> bytes:
    assert server.stdin and server.stdout
    server.stdin.write(request + b"\n")
    server.stdin.flush()
    if reply := server.stdout.readline().rstrip():
        return reply
    raise RuntimeEnvironmentError("demo_failed", "`broker serve` exited without a reply.")


def _print_exchange(exchange: Exchange, show_wire: bool) -> None:
    result = exchange.result
    if "error" in result:
        raise RuntimeEnvironmentError(result["error"]["code"], result["error"]["message"])
    title = click.style(f"→ {exchange.tool} {result.get('check', '')}".rstrip(), fg="cyan", bold=True)
    click.echo(f"\n{title}  " + click.style(f"({len(exchange.reply):,} bytes back)", dim=True))
    if show_wire:
        click.secho(f"  → {exchange.request.decode()}\n  ← {exchange.reply.decode()}", dim=True)
    for line in _format_exchange(exchange, result):
        click.echo(f"  {line}".rstrip())


def _format_exchange(exchange: Exchange, result: dict[str, Any]) -> list[str]:
    match exchange.tool:
        case "brief":
            return [f"{name:<18}{description}" for name, description in result["require"].items()]
        case "explain":
            return [f"{key:<8}{result[key]}" for key in ("why", "sum", "source", "fix", "keep") if key in result]
        case "patch":
            return [line for edit in exchange.arguments["edits"] for line in _format_edit(edit)]
        case "receipt":
            return [
                format_verdict(result).splitlines()[0],
                f"Passed      {', '.join(result['passed'])}",
                f"Changed     {', '.join(result.get('changed', ['nothing']))}",
                *(
                    f"{click.style('NOT TESTED', fg='yellow')}  {name}: it takes a person"
                    for name in result["not_tested"]
                ),
                f"Good for    {result['purpose']}",
            ]
    return [line for line in format_verdict(result).splitlines() if line]


def _format_edit(edit: dict[str, str]) -> list[str]:
    sides = (("-", "old", "red"), ("+", "new", "green"))
    diff_lines = [
        (f"  {sign} {line.strip()}", color) for sign, side, color in sides for line in edit[side].splitlines()
    ]
    return [edit["path"], *(click.style(line, fg=color) for line, color in diff_lines)]
