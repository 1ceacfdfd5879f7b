import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import orjson

from broker.cli.output import json_option, show_progress
from broker.core.text import format_count

if TYPE_CHECKING:
    from broker.replay.batch import ReplayConfig

Command = TypeVar("Command", bound=Callable[..., Any])
_MAX_PRINTED_PROBLEM_COUNT = 10
_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)


def _add_corpus_options(command: Command) -> Command:
    for option in (
        click.option("--jobs", type=click.IntRange(1), help="Processes to use. Default: one a core."),
        click.option("--policy", "policies", multiple=True, metavar="NAME|FILE", help="Default: all four bundled."),
        click.option("--scenario", "names", multiple=True, metavar="NAME", help="Default: all."),
        click.option(
            "--replays", type=_DIRECTORY_TYPE, help="Recordings and transcripts. Default: replays/ beside the corpus."
        ),
        click.option("--corpus", type=_DIRECTORY_TYPE, help="A folder of scenarios. Default: the bundled one."),
        click.argument("session", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    ):
        command = option(command)
    return command


@click.command()
@_add_corpus_options
@click.option("--live", is_flag=True, help="Use the browser, compare only the ends, and write nothing.")
@click.option("--record", is_flag=True, help="Use the browser, and write recordings and transcripts afresh.")
@click.option("--extend", is_flag=True, help="Like --record, but observe only what the recordings lack.")
@click.pass_obj
def replay(
    start_directory: Path,
    /,
    session: Path | None,
    jobs: int | None,
    live: bool,
    record: bool,
    extend: bool,
    **corpus_options: Any,
) -> None:
    """Run scripted agents on recorded observations. It fails if a transcript has changed.

    SESSION is a file from `broker serve --record`, to replay in place of a corpus.
    """
    from broker.replay import transcripts
    from broker.replay.batch import OBSERVATIONS_FILENAME, get_recording_path, run_scenarios, save_facts
    from broker.replay.metrics import format_outcome_table

    if live + record + extend > 1:
        raise click.UsageError("Give only one of --live, --record and --extend.")
    if session:
        _reject_corpus_options(live, record, extend, *corpus_options.values())
        return _verify_recorded_session(session, start_directory)
    replay_config, replays_directory = _build_replay_config(**corpus_options)
    if record or extend:
        is_partial, recording_path = (
            bool(corpus_options["names"] or corpus_options["policies"]),
            replays_directory / OBSERVATIONS_FILENAME,
        )
        recording_config = replay_config._replace(
            live=True, recording=recording_path if extend and recording_path.exists() else None
        )
        save_facts(recording_path, run_scenarios(recording_config, jobs, show_progress).facts, keep_others=is_partial)
    replay_config = replay_config._replace(
        views=["compact"], live=live, recording=None if live else get_recording_path(replays_directory)
    )
    runs = run_scenarios(replay_config, jobs, show_progress).runs
    if record or extend:
        transcripts.save_transcripts(replays_directory, runs, keep_others=bool(corpus_options["names"]))
    click.echo(format_outcome_table(replay_config.scenarios, runs))
    _exit_on_problems(
        [
            *transcripts.iter_transcript_diffs(replays_directory, runs, live),
            *transcripts.iter_outcome_errors(replay_config.scenarios, runs),
        ]
    )
    call_count, compared_item = sum(len(run.exchanges) for run in runs), "end" if live else "transcript"
    return click.echo(f"\n{len(runs)} runs, {call_count:,} calls: no {compared_item} differs.")


@click.command()
@_add_corpus_options
@click.option("--out", type=_DIRECTORY_TYPE, help="Write compression.md and compression.html in this folder.")
@click.option("--check", is_flag=True, help="With --out: write nothing, and fail if they are out of date.")
@json_option
@click.pass_obj
def report(
    start_directory: Path,
    /,
    session: Path | None,
    jobs: int | None,
    out: Path | None,
    check: bool,
    as_json: bool,
    **corpus_options: Any,
) -> None:
    """Replay in both views, and count the bytes and the ends.

    SESSION is a file from `broker serve --record`, to report on in place of a corpus.
    """
    from broker.replay import report
    from broker.replay.batch import get_recording_path, run_scenarios
    from broker.replay.metrics import compute_metrics
    from broker.replay.session_recording import replay_session

    if check and not out:
        raise click.UsageError("--check needs --out.")
    if session:
        _reject_corpus_options(*corpus_options.values())
        metrics = compute_metrics(
            [], [replay_session(session, start_directory, "compact"), replay_session(session, start_directory, "full")]
        )
    else:
        replay_config, replays_directory = _build_replay_config(**corpus_options)
        runs = run_scenarios(
            replay_config._replace(recording=get_recording_path(replays_directory)), jobs, show_progress
        ).runs
        metrics = compute_metrics(replay_config.scenarios, runs)
    click.echo(orjson.dumps(metrics) if as_json else report.format_terminal_report(metrics))
    problems = [f"{name}: the two views led to different calls or ends." for name in metrics["views_disagree"]]
    if out and check:
        problems += [
            f"{path} is out of date. Run this without --check." for path in report.find_outdated_reports(out, metrics)
        ]
    elif out:
        report.write_reports(out, metrics)
    _exit_on_problems(problems)


def _build_replay_config(
    corpus: Path | None, replays: Path | None, names: tuple[str, ...], policies: tuple[str, ...]
) -> "tuple[ReplayConfig, Path]":
    from broker.replay.batch import ReplayConfig
    from broker.replay.corpus import get_bundled_directory, load_corpus
    from broker.replay.policy import find_policies

    corpus = corpus or get_bundled_directory("scenarios")
    replay_config = ReplayConfig(load_corpus(corpus, names), find_policies(policies), ["compact", "full"], None)
    return replay_config, replays or corpus.resolve().parent / "replays"


def _verify_recorded_session(path: Path, project_directory: Path) -> None:
    from broker.replay.session_recording import load_recorded_run, replay_session
    from broker.replay.transcripts import format_diff, format_transcript

    recorded = load_recorded_run(path)
    expected, actual = format_transcript(recorded), format_transcript(replay_session(path, project_directory))
    _exit_on_problems([format_diff(path.name, expected, actual)] if expected != actual else [])
    click.echo(f"{format_count(len(recorded.exchanges), 'call')}: no reply differs.")


def _reject_corpus_options(*options: object) -> None:
    if any(options):
        raise click.UsageError("SESSION cannot be combined with options that apply to a corpus.")


def _exit_on_problems(problems: Iterable[str]) -> None:
    if messages := list(problems):
        overflow_lines = (
            [f"… and {len(messages) - _MAX_PRINTED_PROBLEM_COUNT} more."]
            if len(messages) > _MAX_PRINTED_PROBLEM_COUNT
            else []
        )
        click.echo("\n".join([*messages[:_MAX_PRINTED_PROBLEM_COUNT], *overflow_lines]), err=True)
        sys.exit(1)
