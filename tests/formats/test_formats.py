"""Tests that samples of each released format stay readable, and that newer formats are rejected."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from broker import __version__
from broker.browser.executable import RULES_VERSION
from broker.core.plan import get_context
from broker.models.answer import decide_outcome
from broker.models.cache import AnswerCache
from broker.models.errors import ModelError
from broker.page.facts.page import Snapshot
from broker.page.facts.request import IndeterminateError
from broker.project.contract.lock import parse_lock
from broker.project.design_store import read_design
from broker.project.storage.journal import Journal
from broker.replay.archive import Archive
from broker.replay.policy_runner import PolicyRun
from broker.replay.session_recording import load_recorded_run
from broker.replay.transcripts import iter_transcript_diffs
from tests.support import run_broker, write_file_tree

RELEASE_DIRECTORIES = sorted(path.parent for path in Path(__file__).parent.glob("*/journal.sqlite"))


@pytest.fixture(params=RELEASE_DIRECTORIES, ids=lambda path: path.name)
def samples_directory(request, tmp_path):
    directory = shutil.copytree(request.param, tmp_path / "samples")
    write_file_tree(directory, {"shop/.broker/journal.sqlite": (directory / "journal.sqlite").read_bytes()})
    return directory


def read_sample_design(project_directory):
    return read_design(
        project_directory, get_context(parse_lock((project_directory / "broker.lock").read_bytes()).plan, "home@phone")
    )


def test_reads_stored_journal(samples_directory):
    with closing(Journal(samples_directory / "shop/.broker")) as journal:
        attempt = journal.get_latest_attempt()
        page = Snapshot().parse_answer(journal.get_observation(attempt.identity.revision, "home@phone"))
    assert {result["check"]: result["outcome"] for result in attempt.results} == dict.fromkeys(
        ("loads", "total", "contrast"), "pass"
    )
    assert "A$29" in page.get_subtree_text(page.root)


def test_reads_stored_lock_known_findings_preferences_and_design(samples_directory):
    brief = json.loads(run_broker(samples_directory / "shop", "call", "brief", '{"view":"full"}').stdout)
    assert not brief.keys() & {"malformed", "unapproved"}
    assert brief["preferences"] == ["Headings are in sentence case"]
    assert "Tax included" in brief["contract"]["settings"]["known"]["contrast in home@phone"][0]
    assert read_sample_design(samples_directory / "shop").picture


def test_reads_stored_signed_receipt(samples_directory):
    verification = json.loads(
        run_broker(samples_directory / "shop", "verify", "../receipt.json", "--trust", "../key.pub", "--json").stdout
    )
    assert verification["receipt"] in ("current", "other_revision") and verification["state"] == "ready"


def merge_sample_shard(samples_directory, broker_version=__version__, rules_version=RULES_VERSION):
    """Merge the shard with only `broker_version` and `rules_version` substituted. Return it and the full verdict."""
    shard_path = samples_directory / "shard.json"
    shard = {**json.loads(shard_path.read_text(encoding="utf-8")), "broker": broker_version}
    shard["observer"] = re.sub(r"rules \d+", f"rules {rules_version}", shard["observer"])
    shard_path.write_text(json.dumps(shard), encoding="utf-8")
    # The sample journal has the same results, so remove it to leave the shard as their only source.
    shutil.rmtree(samples_directory / "shop/.broker")
    process = run_broker(samples_directory / "shop", "check", "--merge", "../shard.json", "--json", "--full")
    return shard, json.loads(process.stdout)


def test_merges_results_of_stored_shard(samples_directory):
    shard, verdict = merge_sample_shard(samples_directory)
    assert "notes" not in verdict
    assert (verdict["ready"], verdict["met"], verdict["of"]) == (True, 3, 3)
    assert verdict["results"] == shard["results"]


@pytest.mark.parametrize(
    ("versions", "expected_note"),
    [({"broker_version": "0.0.0"}, "is of another broker"), ({"rules_version": 0}, "with rules version 0")],
    ids=["broker", "rules"],
)
def test_skips_stored_shard_of_another_release(samples_directory, versions, expected_note):
    _, verdict = merge_sample_shard(samples_directory, **versions)
    assert expected_note in verdict["notes"][0]
    assert (verdict["ready"], verdict["met"], verdict["of"]) == (False, 0, 3)


def test_reads_stored_recordings_and_transcript(samples_directory):
    (exchange,) = load_recorded_run(samples_directory / "session.jsonl").exchanges
    assert json.loads(exchange.reply)["result"]["ready"]
    archive = Archive(samples_directory / "observations.jsonl")
    (facts,) = (archive.get_value(name) for name in archive.list_names() if "home@phone" in name)
    page = Snapshot().parse_answer(facts[Snapshot().key][0])
    assert "A$29" in page.get_subtree_text(page.root)
    (difference,) = iter_transcript_diffs(samples_directory, [PolicyRun("shop", "once", "compact", [], None)])
    assert '"evaluate"' in difference and "handed-back" in difference


def test_reads_stored_answer(samples_directory):
    assert decide_outcome(AnswerCache(samples_directory).get_answer("answer")).outcome == "pass"


def bump_format_version(path):
    text = path.read_text(encoding="utf-8")
    path.write_text(re.sub(r'((?:version|recording)"? ?[:=] ?)\d+', r"\g<1>999", text, count=1), encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("shop/broker.lock", ["approve", "--yes"]),
        ("shop/broker.known.json", ["status"]),
        ("shop/broker.prefs.toml", ["status"]),
        ("shop/.broker/journal.sqlite", ["status"]),
        ("shop/.broker/undo.json", ["status"]),
        ("shard.json", ["check", "--merge", "../shard.json"]),
        ("session.jsonl", ["replay", "../session.jsonl"]),
    ],
)
def test_newer_format_is_rejected_and_not_modified(samples_directory, name, command):
    path = samples_directory / name
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 999")
    else:
        bump_format_version(
            path if path.exists() else write_file_tree(samples_directory, {name: '{"version":1}'}) / name
        )
    before = path.read_bytes()
    process = run_broker(samples_directory / "shop", *command)
    assert (
        process.returncode == 2
        and f"{path.name} has format 999, from a newer broker" in process.stdout + process.stderr
    )
    assert path.read_bytes() == before


def test_newer_design_or_answer_raises_error_with_version(samples_directory):
    for path in (*samples_directory.glob("shop/broker.design/*.json"), samples_directory / "answer.json"):
        bump_format_version(path)
    with pytest.raises(IndeterminateError, match="has format 999"):
        read_sample_design(samples_directory / "shop")
    with pytest.raises(ModelError, match=r"answer\.json has format 999"):
        AnswerCache(samples_directory).get_answer("answer")
