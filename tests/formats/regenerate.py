"""Writes a sample of each stored format: `python -m tests.formats.regenerate DIRECTORY`.

Never change the directory of a released format. When a format version increases, add a new directory.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from broker.models.answer import JudgeAnswer
from broker.models.cache import AnswerCache
from tests.support import build_contract_toml, build_page_html, run_broker, write_file_tree

REQUIREMENTS = [{"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00"}, {"rule": "contrast"}]
PROJECT_FILES = {
    "broker.toml": build_contract_toml(REQUIREMENTS),
    "site/index.html": build_page_html('<p id="total">A$29</p><p style="color:#bbb">Tax included</p>'),
}
SCENARIO_TOML = 'about = "Faint text."\nend = "handed-back"\n'
POLICY_SOURCE = 'def run(call, app):\n    return call("evaluate")["ready"]\n'


def regenerate_samples(samples_directory, temp_directory):
    project_directory = write_file_tree(temp_directory / "shop", PROJECT_FILES)

    def run_checked(*arguments, working_directory=project_directory, **options):
        process = run_broker(
            working_directory,
            *arguments,
            env={**os.environ, "BROKER_SIGNING_KEY": str(temp_directory / "key.pem")},
            **options,
        )
        assert process.returncode == 0, (arguments, process.stdout, process.stderr)

    shutil.rmtree(samples_directory, ignore_errors=True)
    samples_directory.mkdir()
    run_checked("init", "--accept-known")
    run_checked("approve", "--yes", "--design")
    run_checked("prefer", "add", "Headings are in sentence case", "--id", "headings")
    run_checked("prefer", "approve", "--yes")
    run_checked("serve", "--record", samples_directory / "session.jsonl", input='{"tool":"evaluate"}\n')
    run_checked("check", "--shard", "1/1", "--save", samples_directory / "shard.json")
    run_checked("receipt", "--sign", samples_directory / "receipt.json")
    shutil.copy(temp_directory / "key.pub", samples_directory)
    shutil.copytree(project_directory, samples_directory / "shop", ignore=shutil.ignore_patterns(".broker"))
    shutil.copy(project_directory / ".broker/journal.sqlite", samples_directory)

    write_file_tree(
        write_file_tree(temp_directory / "corpus/shop", PROJECT_FILES | {"scenario.toml": SCENARIO_TOML}).parent.parent,
        {"once.py": POLICY_SOURCE},
    )
    run_checked(
        "replay",
        "--record",
        "--corpus",
        "corpus",
        "--policy",
        "once.py",
        "--replays",
        samples_directory,
        working_directory=temp_directory,
    )

    answer = JudgeAnswer(probabilities={"pass": 0.9, "fail": 0.1, "not_applicable": 0}, basis="stated", judge="sample")
    AnswerCache(temp_directory).store_if_final("answer", answer)
    shutil.copy(temp_directory / "answer.json", samples_directory)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        regenerate_samples(Path(sys.argv[1]).resolve(), Path(scratch))
