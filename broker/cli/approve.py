"""The owner-only commands `approve` and `attest`."""

import getpass
from pathlib import Path

import click

from broker.core.files import DESIGN_DIRECTORY, LOCK_FILE
from broker.core.hashing import SHORT_DIGEST_LENGTH
from broker.core.plan import Plan
from broker.core.text import format_count, sanitize_text, truncate
from broker.errors import BrokerError, suggest_close_match
from broker.project.attempts import approve_plan
from broker.project.attestations import record_attestation
from broker.project.contract.changes import diff_plans
from broker.project.state import ProjectState
from broker.session.session import Session
from broker.tools.brief import describe_requirements
from broker.tools.receipt.summary import describe_exceptions

_ATTESTABLE_RULES = ("manual", "judged")


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--design", is_flag=True, help="Also take the pages as they look now as the approved design.")
@click.pass_obj
def approve(start_directory: Path, yes: bool, design: bool) -> None:
    """Lock the contract as reviewed. It first shows what differs from broker.lock."""
    session = Session(start_directory)
    project_state = session.read_project_state()
    if project_state.declared_plan is None or project_state.malformed:
        raise BrokerError("malformed", project_state.malformed)
    differences = (
        [change.description for change in diff_plans(project_state.lock.plan, project_state.declared_plan)]
        if project_state.lock
        else []
    )
    for description in dict.fromkeys([*project_state.unapproved, *differences]):
        click.echo(sanitize_text(f"* {description}"))
    if project_state.lock is None or not project_state.lock.reviewed:
        click.echo(
            sanitize_text("\n  ".join(["The contract requires:", *_describe_contract(project_state.declared_plan)]))
        )
    elif not project_state.unapproved and not differences:
        click.echo("The contract is unchanged. Approving renews the repair attempts and clears flaky checks.")
    if design:
        _approve_with_design(session, project_state, project_state.declared_plan, yes)
        return
    if not yes:
        click.confirm("Approve?", abort=True)
    approve_plan(session.project, project_state.declared_plan)
    click.echo(f"Approved. Commit {LOCK_FILE}.")


def _describe_contract(plan: Plan) -> list[str]:
    """Return lines that describe `plan`, including exclusions and known findings.

    Later approvals show only differences, so the owner sees these only once.
    """
    lines = [f"{name}: {description}" for name, description in describe_requirements(plan).items()]
    lines += [f"{name} leaves out {exclusions}" for name, exclusions in describe_exceptions(plan).items()]
    known_findings = plan["settings"].get("known", {})
    return lines + [
        f"{check} accepts {format_count(len(fingerprints), 'known finding')}"
        for check, fingerprints in known_findings.items()
    ]


def _approve_with_design(session: Session, project_state: ProjectState, plan: Plan, yes: bool) -> None:
    from broker.server.event_loop import run_in_session
    from broker.tools.compare.approval import approve_design, capture_proposed_design, describe_design_changes

    design = run_in_session(session, lambda: capture_proposed_design(session, project_state, plan))
    session = Session(session.start_directory)
    click.echo("The design:")
    for description in describe_design_changes(session.project, design):
        click.echo(f"  {description}")
    if not yes:
        click.confirm("Approve the contract and the design?", abort=True)
    approve_design(session, plan, design)
    click.echo(f"Approved. Commit {LOCK_FILE} and {DESIGN_DIRECTORY}/.")


@click.command()
@click.argument("check")
@click.option("--fail", "rejected", is_flag=True, help="Record that it does not hold.")
@click.option("--by", help="Who checked it. Default: your login name.")
@click.option("--note", default="", help="What you saw.")
@click.pass_obj
def attest(start_directory: Path, check: str, rejected: bool, by: str | None, note: str) -> None:
    """Record that you checked a manual requirement. It holds for this revision only."""
    session = Session(start_directory)
    project_state = session.read_project_state()
    requirements = project_state.require_plan()["require"]
    if check not in requirements:
        raise BrokerError("unknown_check", f"No requirement '{check}'.{suggest_close_match(check, requirements)}")
    if requirements[check]["rule"] not in _ATTESTABLE_RULES:
        raise BrokerError("not_attestable", f"'{check}' is measured in the browser, so nobody can attest to it.")
    attester = truncate(by or getpass.getuser())
    record_attestation(
        session.project.journal, project_state, check, holds=not rejected, by=attester, note=truncate(note, 300)
    )
    click.echo(
        f"{check}: {'rejected' if rejected else 'attested'} by {attester} for "
        f"revision {project_state.revision.digest[:SHORT_DIGEST_LENGTH]}."
    )
