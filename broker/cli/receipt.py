import sys
from pathlib import Path

import click
import orjson
from tabulate import tabulate

from broker.cli.output import OUTPUT_FILE_TYPE, colorize_status, get_exit_code, json_option
from broker.core.verdict.readiness import VerdictState
from broker.project.outputs import write_output
from broker.server.event_loop import run_in_session
from broker.session.session import Session
from broker.tools.receipt.document import ReceiptDocument, build_receipt_document, render_receipt_markdown
from broker.tools.receipt.summary import build_receipt_reply

_EXISTING_FILE_TYPE = click.Path(exists=True, dir_okay=False, path_type=Path)
_VALIDITY_MESSAGES = {
    "current": "Valid, and for the files and the contract as they are now.",
    "other_revision": "Valid, but for another revision or contract.",
    "altered": "Altered since it was signed.",
    "unknown_key": "Signed by an unknown key. Name its public key with --trust.",
}


@click.command()
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--html", type=OUTPUT_FILE_TYPE, help="Also write one page with a picture of every context.")
@click.option("--sign", "signed", type=OUTPUT_FILE_TYPE, help="Also write it signed, as a DSSE envelope.")
@click.pass_obj
def receipt(start_directory: Path, as_json: bool, markdown: bool, html: Path | None, signed: Path | None) -> None:
    """Say what passed, what changed and what nobody checked."""
    session = Session(start_directory)
    project, (project_state, verdict) = session.project, session.get_last_verdict()
    reply = build_receipt_reply(project, project_state, verdict, "compact" if as_json else "full")
    receipt_document = build_receipt_document(reply, project_state, verdict)
    if signed:
        from broker.tools.receipt.signing import load_or_create_signing_key, sign_receipt

        project_state.require_plan()
        write_output(
            project,
            signed,
            sign_receipt(
                build_receipt_reply(project, project_state, verdict, "full"),
                load_or_create_signing_key(project.directory),
            ),
        )
    if html:
        from broker.tools.receipt.html_report import render_receipt_html

        async def write_html() -> None:
            write_output(
                project, html, (await render_receipt_html(receipt_document, session, project_state, verdict)).encode()
            )

        run_in_session(session, write_html)
    click.echo(
        orjson.dumps(reply)
        if as_json
        else render_receipt_markdown(receipt_document)
        if markdown
        else _format_receipt_text(receipt_document)
    )
    sys.exit(get_exit_code(reply))


@click.command()
@click.argument("file", type=_EXISTING_FILE_TYPE)
@click.option("--trust", multiple=True, type=_EXISTING_FILE_TYPE, help="A public key to trust, beside your own.")
@json_option
@click.pass_obj
def verify(start_directory: Path, file: Path, trust: tuple[Path, ...], as_json: bool) -> None:
    """Check a signed receipt. Exit 0 only if it is valid, current and says ready."""
    from broker.tools.receipt import signing

    project_state, verdict = Session(start_directory).get_last_verdict()
    validity, payload = signing.verify_receipt(
        file.read_bytes(), signing.load_trusted_keys(trust), project_state.identity
    )
    reply = {"receipt": validity.value, **({key: payload[key] for key in ("state", "revision")} if payload else {})}
    message = _VALIDITY_MESSAGES[validity] + (
        f" It says {payload['state']} of {payload['revision']}." if payload else ""
    )
    is_contradicted = verdict.state in (VerdictState.MALFORMED, VerdictState.UNAPPROVED) or (
        verdict.results and not verdict.ready
    )
    if is_contradicted and validity == "current":
        reply["here"] = verdict.state.value
        message += f" The latest verdict here is {verdict.state}."
    click.echo(orjson.dumps(reply) if as_json else message)
    sys.exit(0 if validity == "current" and payload and payload["ready"] and not is_contradicted else 1)


def _format_receipt_text(receipt: ReceiptDocument) -> str:
    rows = [
        [
            colorize_status(row.status),
            row.name,
            "\n".join([row.description + " (advisory)" * row.advisory, *(f"→ {w}" for w in row.reasons[:3])]),
        ]
        for row in receipt.rows
    ]
    parts = [
        f"{colorize_status(receipt.headline, receipt.state)}\n{receipt.summary}",
        tabulate(rows, tablefmt="plain", disable_numparse=True),
        *("\n  ".join([click.style(title, bold=True), *lines]) for title, lines in receipt.sections.items()),
        receipt.purpose,
    ]
    return "\n\n".join(filter(None, parts))
