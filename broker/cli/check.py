import re
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from broker import tools
from broker.cli.output import OUTPUT_FILE_TYPE, get_exit_code, json_option, print_verdict, show_progress
from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import MET_OUTCOMES
from broker.project.outputs import write_output
from broker.project.state import ProjectState
from broker.server.event_loop import run_in_session
from broker.session.reply import build_verdict_reply
from broker.session.session import Session
from broker.session.single_page import SinglePageSession, create_temporary_project


@dataclass(frozen=True)
class _CheckOptions:
    as_json: bool
    full: bool
    junit: Path | None
    sarif: Path | None
    base: str | None
    accept: bool
    jobs: int | None
    shard: tuple[int, int] | None
    save: Path | None
    merge: bool


def _parse_shard_option(ctx: click.Context, option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"expected K/N with K from 1 to N, got '{value}'.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH|URL]")
@json_option
@click.option("--full", is_flag=True, help="With --json, add every check's result and measurements.")
@click.option("--junit", type=OUTPUT_FILE_TYPE, help="Also write a JUnit report.")
@click.option("--sarif", type=OUTPUT_FILE_TYPE, help="Also write a SARIF report.")
@click.option("--base", metavar="REF", help="Fail if the contract asks less than it does at this git ref.")
@click.option("--accept", is_flag=True, help="A reviewer accepts what --base lists.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Contexts to observe side by side. Default: two a core.")
@click.option("--shard", callback=_parse_shard_option, metavar="K/N", help="Observe only this share of the contexts.")
@click.option("--save", type=OUTPUT_FILE_TYPE, help="Write the shard's results, and exit 0 if its own checks are met.")
@click.option("--merge", is_flag=True, help="Take the arguments as saved shards, and give one verdict.")
@click.pass_obj
def check(start_directory: Path, /, paths: tuple[str, ...], **option_values: Any) -> None:
    """Evaluate the contract in a browser. Given a page, check it on default rules and write nothing."""
    options = _CheckOptions(**option_values)
    page_argument = paths[0] if paths and not options.merge else ""
    if page_argument and (len(paths) > 1 or options.base or options.shard):
        raise click.UsageError("Only one PATH or URL is allowed, and it cannot be combined with --base or --shard.")
    if (
        (options.save and not options.shard)
        or (options.accept and not options.base)
        or (options.merge and options.shard)
    ):
        raise click.UsageError("--save requires --shard, --accept requires --base, and --merge excludes --shard.")
    with (
        create_temporary_project(page_argument, start_directory)
        if page_argument
        else nullcontext(start_directory) as project_directory
    ):
        session = _create_session(project_directory, options, bool(page_argument))
        reply, exit_status = run_in_session(session, lambda: _run_check(session, options, paths))
    print_verdict(reply, options.as_json, has_contract=not page_argument)
    sys.exit(exit_status)


def _create_session(start_directory: Path, options: _CheckOptions, is_single_page: bool) -> Session:
    session = SinglePageSession(start_directory) if is_single_page else Session(start_directory)
    if options.shard:
        from broker.session.shards import ShardSession

        session = ShardSession(start_directory, *options.shard)
    session.progress, session.concurrency = show_progress, options.jobs
    return session


async def _run_check(session: Session, options: _CheckOptions, paths: tuple[str, ...]) -> tuple[dict[str, Any], int]:
    project = session.project
    base_changes, notes = _compare_with_base(session, options.base) if options.base else ([], [])
    if options.accept:
        notes += [f"accepted {description}" for description in base_changes]
    elif base_changes:
        session.base_weakenings = base_changes
        notes.append("a reviewer lets changes against the base through with --accept")
    if options.merge:
        from broker.session.shards import merge_shards

        project_state, skipped_shard_notes = merge_shards(session, [Path(path) for path in paths])
        notes += skipped_shard_notes
        verdict = project.get_verdict(project_state)
    else:
        project_state, verdict = await session.evaluate_project()
    if unrecorded_changes := [
        description for description in session.base_weakenings if description not in project_state.unapproved
    ]:
        # A concurrent broker process has replaced this attempt in the journal.
        project_state = project_state._replace(unapproved=project_state.unapproved + unrecorded_changes)
        verdict = project.get_verdict(project_state)
    reply: dict[str, Any] = {
        **build_verdict_reply(project, project_state, verdict, "full" if options.full else "compact")
    }
    if project_state.unapproved:
        reply["unapproved"] = project_state.unapproved  # Not truncated: the reviewer needs every change.
    session.adjust_reply(reply)
    if notes:
        reply["notes"] = reply.get("notes", []) + notes
    await _write_reports(session, options, project_state, verdict)
    is_shard_passing = (
        options.save and project_state.plan and _save_shard(session, options.save, project_state, verdict)
    )
    return reply, 0 if is_shard_passing and not session.base_weakenings else get_exit_code(reply)


def _compare_with_base(session: Session, ref: str) -> tuple[list[str], list[str]]:
    """Return the changes against `ref` that need review, and notes for the reply."""
    from broker.cli.ci.base_ref import find_changes_against_base

    current_declared_plan = session.read_project_state().declared_plan
    descriptions = (
        find_changes_against_base(session.start_directory, ref, current_declared_plan) if current_declared_plan else []
    )
    if descriptions is None:
        return [], [f"{ref} has no contract here, so nothing was compared with it"]
    return [f"against {ref}: {description}" for description in descriptions], []


def _save_shard(session: Session, output_path: Path, project_state: ProjectState, verdict: Verdict) -> bool:
    from broker.session.shards import dump_shard

    shard_results = session.get_own_results(project_state, verdict)
    write_output(session.project, output_path, dump_shard(project_state.identity, shard_results))
    required_results = (result for result in shard_results if result["check"] not in verdict.inputs.advisory)
    return bool(verdict.results) and all(result["outcome"] in MET_OUTCOMES for result in required_results)


async def _write_reports(
    session: Session, options: _CheckOptions, project_state: ProjectState, verdict: Verdict
) -> None:
    project = session.project
    if options.junit:
        from broker.cli.ci.junit import format_junit

        write_output(project, options.junit, format_junit(verdict))
    if options.sarif:
        from broker.cli.ci.sarif import format_sarif

        sources = {} if options.merge else await _find_source_locations(session, verdict)
        write_output(project, options.sarif, format_sarif(project.directory, project_state, verdict, sources))


async def _find_source_locations(session: Session, verdict: Verdict) -> Mapping[str, str]:
    sources: dict[str, str] = {}
    for check_name in dict.fromkeys(result["check"] for result in verdict.results if result["outcome"] == "fail"):
        explanation = await tools.call_tool(session, "explain", {"check": check_name, "view": "full"})
        sources |= {
            cause["why"]: cause["source"] for cause in explanation.get("causes", [explanation]) if "source" in cause
        }
    return sources
