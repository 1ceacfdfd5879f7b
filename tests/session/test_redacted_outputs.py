"""Rules read secrets, and no reply or stored file contains one. All secrets are fake."""

import json
import os
import re
import sqlite3
import zlib
from contextlib import closing

import pytest

from broker.replay.archive import Archive
from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree

pytestmark = pytest.mark.xdist_group("redacted-outputs")
SECRETS = {"WORD": "line", "CODE": "FAKEzq81xw72vk63jm54"}
ENVIRONMENT = os.environ | SECRETS
PAGE = """<h1>Payment declined</h1><input id="word" type="password" aria-label="Word">
<input id="code" aria-label="Code" oninput="echo(value)">
<p id="faint" style="color: #ccc"></p><p id="split"><b></b><i></i></p><a id="link" href="/">Account</a>
<script>function echo(code) {
  faint.textContent = document.title = code;
  [split.firstChild.textContent, split.lastChild.textContent] = [code.slice(0, 9), code.slice(9)];
  link.href = "/?key=" + btoa("ann:" + code);
  console.error("rejected ".repeat(21) + code);
}</script>"""
STATES = {"home": {"steps": [{"fill": "#word", "with": "${WORD}"}, {"fill": "#code", "with": "${CODE}"}]}}
REQUIREMENTS = [{"rule": "text", "absent": "declined"}, {"rule": "contrast"}, {"rule": "no-errors"}]


def write_project(directory, requirements):
    files = {"broker.toml": build_contract_toml(requirements, STATES), "site/index.html": build_page_html(PAGE)}
    return write_file_tree(directory, files)


def find_leaks(text):
    return re.findall("FAKEz|zq81x|w72vk|63jm54|RkFLRXpx|ZBS0V6cT|GQUtFenE", text, re.IGNORECASE)


def read_journal(project_directory):
    query = "SELECT results FROM attempts UNION SELECT value FROM observed UNION SELECT value FROM notes"
    with closing(sqlite3.connect(project_directory / ".broker/journal.sqlite")) as database:
        return "".join(zlib.decompress(row[0]).decode() for row in database.execute(query))


def test_recorded_session_has_no_secret_and_replays_without_one(tmp_path):
    project_directory, recording_path = write_project(tmp_path / "shop", REQUIREMENTS), tmp_path / "session.jsonl"
    with ServeProcess(project_directory, "--record", recording_path, env=ENVIRONMENT) as broker:
        replies = [
            broker.call("evaluate", view="full"),
            broker.call("explain", check="contrast", view="full"),
            broker.call("inspect", view="full"),
            broker.call("receipt", view="full"),
        ]
    assert {entry["check"] for entry in replies[0]["failed"]} == {"text", "contrast", "no-errors"}
    archive = Archive(recording_path)
    recorded = json.dumps([archive.get_value(name) for name in archive.list_names()])
    for text in (json.dumps(replies), read_journal(project_directory), recorded):
        assert "Payment" in text
        assert not find_leaks(text)
    replay = run_broker(project_directory, "replay", recording_path)
    assert replay.returncode == 0, replay.stdout + replay.stderr


def test_known_findings_and_design_have_no_secret_and_still_match(tmp_path):
    write_project(tmp_path, [{"rule": "contrast"}])
    assert run_broker(tmp_path, "init", "--accept-known", env=ENVIRONMENT).returncode == 0
    write_project(tmp_path, [{"rule": "contrast"}, {"rule": "preserve"}])
    assert run_broker(tmp_path, "approve", "--design", "--yes", env=ENVIRONMENT).returncode == 0
    for path in (tmp_path / "broker.known.json", *tmp_path.glob("broker.design/*.json")):
        assert "•••" in path.read_text(encoding="utf-8")
        assert not find_leaks(path.read_text(encoding="utf-8"))
    process = run_broker(tmp_path, "check", env=ENVIRONMENT)
    assert process.returncode == 0, process.stdout


def test_output_of_failed_command_has_no_dotenv_value(tmp_path):
    contract = build_contract_toml([{"rule": "fits"}], app={"root": "dist", "build": "echo rejected; cat .env; exit 1"})
    write_file_tree(tmp_path, {"broker.toml": contract, ".env": f"STRIPE={SECRETS['CODE']}\n"})
    output = run_broker(tmp_path, "check", "--junit", "junit.xml", "--sarif", "sarif.json").stdout
    for text in (output, (tmp_path / "junit.xml").read_text(encoding="utf-8"), read_journal(tmp_path)):
        assert "STRIPE=•••" in text
        assert not find_leaks(text)
