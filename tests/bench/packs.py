"""Benchmark of `inspect` and the measured packs. There is no comparison: IBR could not be installed."""

from tests.bench.checkers import write_project
from tests.bench.fixtures import prepare_pages
from tests.bench.timing import Candidate, JsonLinesProcess, build_timing_rows, measure_interleaved, print_table
from tests.support import BROKER_COMMAND


def measure_packs(project_directory):
    with JsonLinesProcess([*BROKER_COMMAND, "serve"], project_directory) as broker:
        candidates = [
            Candidate("inspect", lambda: f"{len(str(broker.call('inspect')))} characters", broker),
            Candidate("calm and slop", lambda: f"{len(broker.call('evaluate').get('failed', ()))} rules fail", broker),
        ]
        return measure_interleaved(candidates)


def main(temp_directory):
    for name, root, path in prepare_pages():
        project_directory = write_project(temp_directory / name, root, path, [{"pack": "calm"}, {"pack": "slop"}])
        print_table(
            f"`inspect` and the measured packs: {name}", build_timing_rows(name, measure_packs(project_directory))
        )
