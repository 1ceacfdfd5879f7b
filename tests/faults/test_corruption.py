"""Tests of a corrupt, deleted or replaced journal or lock."""

import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.faults.helpers import FITS_REQUIREMENT, TOTAL_REQUIREMENT, commit_all, get_unknown_reasons, get_verdict_state
from tests.support import ServeProcess, build_contract_toml, replace_in_file, run_broker, write_file_tree

JOURNAL_FILE = ".broker/journal.sqlite"
CORRUPTIONS = {
    "text": lambda content: b"not a database" * 99,
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: content[:4096].ljust(len(content), b"\0"),
}


def execute_sql(project_directory, statement):
    with closing(sqlite3.connect(project_directory / JOURNAL_FILE)) as db, db:
        db.execute(statement)


def record_empty_attempt(project_directory):
    """Record an attempt in which no check ran, by merging zero shards."""
    assert json.loads(run_broker(project_directory, "check", "--merge", "--json").stdout)["state"] == "incomplete"


def test_corrupt_journal_is_quarantined_and_never_deleted(ready_project):
    original = (ready_project / JOURNAL_FILE).read_bytes()
    for number, corrupt in enumerate(CORRUPTIONS.values(), 1):
        write_file_tree(ready_project, {JOURNAL_FILE: corrupt(original)})
        process = run_broker(ready_project, "status", "--json")
        assert json.loads(process.stdout)["state"] == "incomplete"
        assert f"renamed to journal.damaged-{number}.sqlite" in process.stderr
    quarantined_contents = [
        path.read_bytes() for path in sorted(ready_project.glob(".broker/journal.damaged-?.sqlite"))
    ]
    assert quarantined_contents == [corrupt(original) for corrupt in CORRUPTIONS.values()]


def test_corrupt_record_fails_only_one_call(ready_project):
    execute_sql(ready_project, "UPDATE attempts SET results = x'00'")
    with ServeProcess(ready_project) as broker:
        assert broker.call_expecting_error("status")["code"] == "damaged_journal"
        assert broker.call("evaluate")["ready"]
    assert (ready_project / ".broker/journal.damaged-1.sqlite").exists()


@pytest.mark.parametrize("count", [30, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_corruption_never_restores_older_success(ready_project, count):
    record_empty_attempt(ready_project)
    original, rng = (ready_project / JOURNAL_FILE).read_bytes(), random.Random(9)
    nonzero_offsets = [offset for offset, byte in enumerate(original) if byte]
    with ServeProcess(ready_project, stderr=subprocess.DEVNULL) as broker:
        for _ in range(count):
            content = bytearray(original)
            for offset in rng.sample(nonzero_offsets, rng.choice([1, 3, 30])):
                content[offset] = rng.randrange(256)
            for sidecar_path in ready_project.glob(f"{JOURNAL_FILE}-*"):
                sidecar_path.unlink()
            (write_file_tree(ready_project, {".broker/new": bytes(content)}) / ".broker/new").replace(
                ready_project / JOURNAL_FILE
            )
            reply = broker.send_request("status")
            outcome = reply["result"]["state"] if "result" in reply else reply["error"]["code"]
            assert outcome in ("incomplete", "stale", "damaged_journal", "newer_format", "environment"), reply


def test_rolled_back_journal_is_incomplete(ready_project):
    earlier = (ready_project / JOURNAL_FILE).read_bytes()
    record_empty_attempt(ready_project)
    assert get_verdict_state(write_file_tree(ready_project, {JOURNAL_FILE: earlier})) == "incomplete"


def test_running_server_reopens_replaced_journal(ready_project):
    with ServeProcess(ready_project) as broker:
        assert broker.call("status")["ready"]
        shutil.rmtree(ready_project / ".broker")
        record_empty_attempt(ready_project)
        assert get_unknown_reasons(broker.call("status")) == {"not_run"}


def test_deleted_lock_is_enforced_without_journal(ready_project):
    (ready_project / "broker.lock").unlink()
    write_file_tree(
        ready_project, {JOURNAL_FILE: "damaged" * 99, "broker.toml": build_contract_toml([FITS_REQUIREMENT])}
    )
    verdict = json.loads(run_broker(ready_project, "check", "--merge", "--json").stdout)
    assert verdict["unapproved"] == ["broker.lock is missing", "requirement 'total' was removed"]
    assert not (ready_project / "broker.lock").exists()


def test_damaged_lock_is_replaced_only_on_approval(ready_project):
    original = (ready_project / "broker.lock").read_text()
    damaged = [
        f"<<<<<<< HEAD\n{original}=======\n{original}>>>>>>> theirs\n",
        *("", "[]", original[:200]),
        original.replace('"amount"', '"amont"'),
        original.replace('"AUD 29.00"', '"29"'),
        original.replace('"width": 320', '"width": "320"'),
        original.replace('"advisory": false', '"advisory": "false"'),
        original.replace('"steps": []', '"steps": [{"clik": "a"}]'),
        original.replace('"mock": []', '"mock": [{"url": "a"}]'),
        original.replace('"root": "site"', '"root": 5'),
        original.replace('"settings": {', '"settings": {"known": {"fits": 1},'),
        original.replace('"settings": {', '"settings": {"preferences": 1,'),
    ]
    with ServeProcess(ready_project) as broker:
        for text in damaged:
            write_file_tree(ready_project, {"broker.lock": text})
            verdict = broker.call("status")
            assert (verdict["state"], verdict["met"]) == ("unapproved", 3), text
            assert verdict["unapproved"][0].startswith(("broker.lock is damaged", "broker.lock has merge conflict"))
        assert broker.call("evaluate")["state"] == "unapproved"
    assert run_broker(ready_project, "approve", input="n\n").returncode == 1
    assert (ready_project / "broker.lock").read_text() == damaged[-1]
    assert run_broker(ready_project, "approve", "--yes").returncode == 0
    assert get_verdict_state(ready_project) == "ready"


def test_lock_committed_with_conflict_markers_can_be_reapproved(ready_project):
    replace_in_file(ready_project / "broker.lock", '"version"', '\n<<<<<<< HEAD\n"version"')
    shutil.rmtree(ready_project / ".broker")
    commit_all(ready_project)
    assert get_verdict_state(ready_project) == "unapproved"
    assert "merge conflict markers" in run_broker(ready_project, "approve", "--yes").stdout
    assert get_verdict_state(ready_project) == "incomplete"


def test_a_root_that_has_moved_can_be_approved(ready_project):
    (ready_project / "site").rename(ready_project / "public")
    replace_in_file(ready_project / "broker.toml", '"site"', '"public"')
    assert get_verdict_state(ready_project) == "unapproved"
    assert run_broker(ready_project, "approve", "--yes").returncode == 0
    assert get_verdict_state(ready_project) == "stale"


def test_pass_after_changing_mock_file_is_not_flaky(tmp_path):
    states = {"home": {"mock": [{"url": "**/price.js", "file": "price.js"}]}}
    files = {
        "broker.toml": build_contract_toml([TOTAL_REQUIREMENT], states),
        "site/index.html": '<p id="total"></p><script src="price.js"></script>',
    }
    with ServeProcess(write_file_tree(tmp_path, files)) as broker:
        for price, expected in (("A$290", "failing"), ("A$29", "ready")):
            write_file_tree(tmp_path, {"price.js": f"total.append('{price}')"})
            assert broker.call("evaluate")["state"] == expected
