"""An edit outside the project's committed files never leaves old evidence ready, and the app's data never blocks it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree

REQUIRE_PAID = [{"rule": "text", "present": "Paid"}]
DATABASE_SERVER_SOURCE = """\
import os, signal, sqlite3, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

database = sqlite3.connect("shop.sqlite3", isolation_level=None, check_same_thread=False)
database.execute("PRAGMA journal_mode = WAL")
database.execute("INSERT INTO visits VALUES ('start')")

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        database.execute("INSERT INTO visits VALUES (?)", [self.path])
        label = Path("../backend.txt").read_text() or database.execute("SELECT text FROM labels").fetchone()[0]
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<title>Shop</title><p>{label}</p>".encode())

signal.signal(signal.SIGTERM, lambda *_: (database.close(), sys.exit()))
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def execute_sql(directory, script):
    with closing(sqlite3.connect(directory / "shop.sqlite3")) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("input_path", "expected_state"),
    [("../../packages/ui/a.html", "stale"), ("generated/a.html", "stale"), ("../../../outside.html", "ready")],
)
def test_evaluate_rebuilds_after_any_input_changes(tmp_path, input_path, expected_state):
    app = {"root": "dist", "build": f"mkdir -p dist && cp {input_path} dist/index.html"}
    files = {"broker.toml": build_contract_toml(REQUIRE_PAID, app=app), ".gitignore": "dist/\ngenerated/\n"}
    directory = write_file_tree(tmp_path / "repo/apps/shop", files | {input_path: build_page_html("Paid")})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path / "repo", check=True)
    with ServeProcess(directory, "--record", tmp_path / "session.jsonl") as broker:
        assert broker.call("evaluate")["ready"]
        write_file_tree(directory, {input_path: build_page_html("Owed")})
        assert broker.call("status")["state"] == expected_state
        assert broker.call("evaluate")["state"] == "failing"
    assert run_broker(directory, "replay", tmp_path / "session.jsonl").stdout == "3 calls: no reply differs.\n"


def test_script_in_dot_directory_or_behind_symlink_is_evaluated_and_tracked(tmp_path):
    scripts = '<p id="label">-</p><script src=".generated/a.js"></script><script src="lib/b.js"></script>'
    files = {"site/.generated/a.js": "label.append(' Pa')", "shared/b.js": "label.append('id')"}
    contract = build_contract_toml(REQUIRE_PAID)
    write_file_tree(tmp_path, files | {"broker.toml": contract, "site/index.html": build_page_html(scripts)})
    (tmp_path / "site/lib").symlink_to("../shared")
    with ServeProcess(tmp_path) as broker:
        assert broker.call("evaluate")["ready"]
        for path, content in files.items():
            write_file_tree(tmp_path, {path: ""})
            assert broker.call("status")["state"] == "stale"
            write_file_tree(tmp_path, {path: content})
            assert broker.call("status")["ready"]


def test_committed_database_is_not_stale_and_a_flaky_check_needs_a_fix_or_the_owner(tmp_path):
    app = {"start": f"{sys.executable} server.py", "url": "http://127.0.0.1:{port}"}
    files = {"broker.toml": build_contract_toml(REQUIRE_PAID, app=app), "server.py": DATABASE_SERVER_SOURCE}
    directory = write_file_tree(tmp_path / "shop", files | {"../backend.txt": ""})
    execute_sql(directory, "CREATE TABLE visits (path); CREATE TABLE labels (text); INSERT INTO labels VALUES ('Owed')")
    with ServeProcess(directory) as broker:
        assert broker.call("evaluate")["state"] == "failing"
        execute_sql(directory, "UPDATE labels SET text = 'Paid'")
        assert broker.call("evaluate")["ready"]

        write_file_tree(tmp_path, {"backend.txt": "Unavailable"})
        assert broker.call("evaluate")["state"] == "failing"
        write_file_tree(tmp_path, {"backend.txt": ""})
        broker.call("inspect")
        assert broker.call("evaluate")["unknown"][0]["reason"] == "flaky"
        assert "`broker approve`" in broker.call("explain", check="text")["fix"]
        broker.call("inspect")
    assert json.loads(run_broker(directory, "status", "--json").stdout)["unknown"][0]["reason"] == "flaky"
    assert run_broker(directory, "approve", "--yes").returncode == 0
    assert run_broker(directory, "status").returncode == 0
