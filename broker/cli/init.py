from pathlib import Path

import click

from broker.cli.output import show_progress
from broker.cli.scaffold.archetypes import ARCHETYPES, DEFAULT_ARCHETYPE, Archetype
from broker.cli.scaffold.frameworks import (
    Framework,
    build_static_framework,
    detect_framework,
    get_troubleshooting_hints,
)
from broker.cli.scaffold.known_findings import collect_current_findings
from broker.cli.scaffold.page_summary import PageSummary, collect_page_summary
from broker.cli.scaffold.template import render_contract
from broker.core.files import CONTRACT_FILE, KNOWN_FINDINGS_FILE, LOCK_FILE, write_atomically
from broker.core.plan import get_context, get_width_context, list_covered_contexts
from broker.core.text import format_count, sanitize_text
from broker.errors import BrokerError
from broker.page.facts.request import IndeterminateError
from broker.project.contract.resolve import resolve_contract
from broker.project.contract.sidecar_files import dump_known_findings
from broker.server.event_loop import run_in_session
from broker.session.session import Session


@click.command()
@click.option("--archetype", type=click.Choice(list(ARCHETYPES)), help="The kind of page, for its own defaults.")
@click.option("--root", metavar="DIR", help="A folder of pages to serve as they are, with no command.")
@click.option("--url", help="Where the app answers, if init cannot tell. {port} stands for a free port.")
@click.option("--start", help="With --url: the command that starts the app.")
@click.option("--accept-known", is_flag=True, help="Accept today's findings, so that only new ones block.")
@click.pass_obj
def init(
    project_directory: Path,
    archetype: str | None,
    root: str | None,
    url: str | None,
    start: str | None,
    accept_known: bool,
) -> None:
    """Write a first broker.toml. It is made from the project and its running page, and never overwrites one."""
    if start and not url:
        raise click.UsageError("--start requires --url.")
    if url and not url.startswith(("http://", "https://")):
        raise click.UsageError("--url must start with http:// or https://. For a static directory, give --root.")
    if root and url:
        raise click.UsageError("Give --root or --url, not both.")
    if root and not (project_directory / root).is_dir():
        raise click.UsageError(f"--root: there is no directory '{root}'.")
    has_contract = (project_directory / CONTRACT_FILE).exists() or (project_directory / CONTRACT_FILE).is_symlink()
    if has_contract and (not accept_known or archetype or root or url):
        raise BrokerError("exists", f"{CONTRACT_FILE} exists, and init never overwrites it.")
    if not has_contract:
        app_settings = {key: value for key, value in (("start", start), ("url", url)) if value}
        framework = (
            Framework("a running app", app_settings)
            if app_settings
            else build_static_framework(root)
            if root
            else detect_framework(project_directory)
        )
        is_loaded = _write_contract(
            project_directory, framework, ARCHETYPES[archetype] if archetype else DEFAULT_ARCHETYPE
        )
        if is_loaded and not accept_known:
            _report_finding_count(project_directory)
    if accept_known:
        _write_known_findings(project_directory)


def _write_contract(project_directory: Path, framework: Framework, archetype: Archetype) -> bool:
    """Return whether the first page loads and shows something."""
    initial_contract = render_contract(framework, archetype, PageSummary()).encode()
    resolve_contract(initial_contract)
    with (project_directory / CONTRACT_FILE).open("xb") as file:
        file.write(initial_contract)
    session = Session(project_directory)

    async def inspect_page() -> PageSummary:
        project_state = session.read_project_state()
        plan = project_state.require_plan()
        context = get_context(plan, list_covered_contexts(plan)[0])
        widest_context = get_width_context(context, context.viewport["max_width"])
        async with session.open_scheduler(project_state, widest_context) as scheduler:
            return await scheduler.run_task(collect_page_summary())

    try:
        page_summary = run_in_session(session, inspect_page)
    except IndeterminateError as error:
        lines = [
            f"The page could not be loaded: {error.message}",
            *get_troubleshooting_hints(project_directory, framework.app),
        ]
        click.echo(sanitize_text("\n".join(lines)), err=True)
        click.echo(f"Wrote {CONTRACT_FILE} for {framework.name}. Fix that error first, then run `broker check`.")
        return False
    if (project_directory / CONTRACT_FILE).read_bytes() == initial_contract:
        write_atomically(
            project_directory / CONTRACT_FILE, render_contract(framework, archetype, page_summary).encode()
        )
    if page_summary.is_blank:
        click.echo(
            "Warning: the page at / is blank, so `loads` will fail. Check [app] and the path of [states.home].",
            err=True,
        )
    click.echo(f"Wrote {CONTRACT_FILE} for {framework.name}. Read it, then run `broker check`.")
    return not page_summary.is_blank


def _collect_findings(project_directory: Path) -> dict[str, list[str]]:
    session = Session(project_directory)
    session.progress = show_progress
    return run_in_session(session, lambda: collect_current_findings(session))


def _count_findings(findings: dict[str, list[str]]) -> int:
    """Count a finding once, whatever the number of states that show it."""
    return len(
        {
            (key.rpartition(" in ")[0], fingerprint)
            for key, fingerprints in findings.items()
            for fingerprint in fingerprints
        }
    )


def _report_finding_count(project_directory: Path) -> None:
    try:
        finding_count = _count_findings(_collect_findings(project_directory))
    except IndeterminateError as error:
        click.echo(sanitize_text(f"The app's findings could not be counted: {error.message}"), err=True)
        return
    if finding_count:
        click.echo(
            f"The app has {format_count(finding_count, 'finding')} today. `broker check` lists them. "
            "To accept them, so that only new ones block, run `broker init --accept-known`."
        )


def _write_known_findings(project_directory: Path) -> None:
    try:
        known_findings = _collect_findings(project_directory)
    except IndeterminateError as error:
        raise error.to_broker_error() from error
    write_atomically(project_directory / KNOWN_FINDINGS_FILE, dump_known_findings(known_findings))
    click.echo(
        f"Wrote {format_count(_count_findings(known_findings), 'known finding')} to {KNOWN_FINDINGS_FILE}. Commit it."
    )
    if (project_directory / LOCK_FILE).exists():
        click.echo("They count once the owner has run `broker approve`.")
