"""Tests of concurrent broker processes on one project."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.faults.helpers import get_unknown_reasons, get_verdict_state
from tests.support import BROKER_COMMAND, ServeProcess, replace_in_file, run_broker, write_file_tree


def call_over_mcp(project_directory, tool):
    initialize_params = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": initialize_params},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": {}}},
    ]
    with subprocess.Popen(
        [*BROKER_COMMAND, "mcp"], cwd=project_directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            reply = json.loads(server.stdout.readline()) if "id" in message else None
    return reply["result"]["structuredContent"]


@pytest.mark.slow
def test_server_mcp_hook_and_cli_run_concurrently(shop_project, backend):
    backend.price = "A$290"
    stop_event = json.dumps({"hook_event_name": "Stop", "session_id": "one"})
    with ThreadPoolExecutor(4) as pool:
        serve_future = pool.submit(run_broker, shop_project, "serve", input='{"tool":"evaluate"}')
        mcp_future = pool.submit(call_over_mcp, shop_project, "evaluate")
        hook_future = pool.submit(run_broker, shop_project, "hook", input=stop_event)
        check_future = pool.submit(run_broker, shop_project, "check", "--json")
    verdicts = [
        json.loads(serve_future.result().stdout)["result"],
        mcp_future.result(),
        json.loads(check_future.result().stdout),
    ]
    assert {verdict["state"] for verdict in verdicts} <= {"failing", "incomplete"}
    assert json.loads(hook_future.result().stdout)["decision"] == "block"
    assert [future.result().stderr for future in (serve_future, hook_future, check_future)] == ["", "", ""]
    with closing(sqlite3.connect(shop_project / ".broker/journal.sqlite")) as journal:
        statuses = [status for (status,) in journal.execute("SELECT fate FROM attempts")]
    # The hook evaluates only if no other evaluation has finished before it reads the status.
    assert statuses in (["finished"] * 3, ["finished"] * 4)
    assert get_verdict_state(shop_project) == "failing"


@pytest.mark.parametrize("round_count", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_concurrent_patches_succeed_during_journal_creation(shop_project, round_count):
    write_file_tree(shop_project, {"site/tally.txt": "a0. b0. c0. d0."})
    with ExitStack() as stack:
        brokers = {name: stack.enter_context(ServeProcess(shop_project)) for name in "abcd"}
        for number in range(round_count):
            for name, broker in brokers.items():
                edits = [{"path": "site/tally.txt", "old": f"{name}{number}.", "new": f"{name}{number + 1}."}]
                broker.send_line(json.dumps({"tool": "patch", "args": {"edits": edits}}).encode())
            for broker in brokers.values():
                assert "result" in (reply := json.loads(broker.process.stdout.readline())), reply
            if number % 2:
                (shop_project / ".broker").rename(shop_project.with_name(f"state-{number}"))
    assert (shop_project / "site/tally.txt").read_text() == " ".join(f"{name}{round_count}." for name in "abcd")


def test_an_older_run_that_finishes_late_changes_neither_the_verdict_nor_the_attempts(ready_project, backend):
    replace_in_file(ready_project / "site/index.html", "Page", "Shop")
    with ServeProcess(ready_project) as older_server:
        backend.block_responses()
        older_server.send_line(b'{"tool":"evaluate"}')
        assert backend.request_received.wait(60)
        run_broker(ready_project, "check", "--merge")
        backend.response_allowed.set()
        late_verdict = json.loads(older_server.process.stdout.readline())["result"]
        assert get_unknown_reasons(late_verdict) == {"not_run"}
        assert older_server.call("brief")["attempts_left"] == 5
    assert get_verdict_state(ready_project) == "incomplete"
