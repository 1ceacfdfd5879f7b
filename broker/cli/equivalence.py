import sys

import click
import orjson

from broker.cli.output import json_option, show_progress
from broker.replay.equivalence.search import prove_equivalence
from broker.replay.equivalence.space import MAX_CHECK_COUNT
from broker.replay.equivalence.summary import format_equivalence_report


@click.command()
@click.option(
    "--checks", type=click.IntRange(1, MAX_CHECK_COUNT), default=MAX_CHECK_COUNT, help="Fewer make a smaller space."
)
@click.option("--jobs", type=click.IntRange(1), help="Processes to use. Default: one a core.")
@json_option
def equivalence(checks: int, jobs: int | None, as_json: bool) -> None:
    """Prove that the compact view decides as the full one does. It covers a whole finite space."""
    result = prove_equivalence(checks, jobs, show_progress)
    click.echo(orjson.dumps(result) if as_json else format_equivalence_report(result).rstrip())
    sys.exit(int(result["mismatches"] > 0 or result["mutants_caught"] < result["mutants"]))
