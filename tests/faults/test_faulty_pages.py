"""Tests of pages that hang, loop or exhaust memory, evaluated together with a valid page."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from broker import tools
from broker.server.event_loop import run_in_session
from broker.session.session import Session
from tests.faults.helpers import TOTAL_REQUIREMENT, VALID_TOTAL_HTML, find_leaked_processes
from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree

APPEND_CONTENT_SCRIPT = "document.body.insertAdjacentHTML('beforeend', '<p style=height:900px>More</p>')"
PASSES, FAILS_TO_LOAD, UNKNOWN = ("pass", "pass"), ("fail", "unknown"), ("unknown", "unknown")
SCRIPTS = {
    "good": ("", PASSES),
    "loop": ("for (;;);", FAILS_TO_LOAD),
    "late-loop": ("setTimeout(() => { for (;;); }, 3000)", FAILS_TO_LOAD),
    "endless-promises": ("(function again() { Promise.resolve().then(again) })()", FAILS_TO_LOAD),
    "dialogs": ("alert(1); confirm(2); prompt(3); print(); onbeforeunload = (event) => event.preventDefault()", PASSES),
    "endless-dialogs": ("for (;;) alert(1)", FAILS_TO_LOAD),
    "pop-ups": ("for (let i = 0; i < 20; i++) open('/loop')", PASSES),
    "starts-download": (
        "Object.assign(document.createElement('a'), { href: '/download', download: 'a' }).click()",
        PASSES,
    ),
    "reloads": ("location.reload()", FAILS_TO_LOAD),
    "endless-scroll": (f"{APPEND_CONTENT_SCRIPT}; onscroll = () => {APPEND_CONTENT_SCRIPT}", PASSES),
    "endless-timers": ("(function again() { setTimeout(again, 100) })()", PASSES),
    "closes": ("window.close()", PASSES),
}
RESPONSE_CASES = {
    "never-answers": FAILS_TO_LOAD,
    "never-ends": FAILS_TO_LOAD,
    "circle": FAILS_TO_LOAD,
    "download": FAILS_TO_LOAD,
}
MEMORY_EXHAUSTION_SCRIPTS = {
    "objects": "const kept = []; for (;;) kept.push(new Array(4e6).fill(1.5))",
    "buffers": "const kept = []; for (;;) try { kept.push(new Uint8Array(5e7).fill(1)) } catch {}",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        if name == "never-answers":
            self.server.closing.wait()
        self.send_response(302 if name == "circle" else 200)
        self.send_header("Location", "/circle")
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Disposition", "attachment" if name == "download" else "inline")
        self.end_headers()
        script = MEMORY_EXHAUSTION_SCRIPTS.get(name) or SCRIPTS.get(name, [""])[0]
        self.wfile.write(build_page_html(f"{VALID_TOTAL_HTML}<script>{script}</script>").encode())
        if name == "never-ends":
            self.server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.closing, server.handle_error = threading.Event(), lambda *_: None
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.closing.set()
        server.shutdown()


def write_project(project_directory, url, names, timeout):
    states = {name: {"path": f"/{name}"} for name in names}
    return write_file_tree(
        project_directory,
        {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT], states, app={"url": url, "timeout": timeout})},
    )


def get_outcomes(verdict):
    outcome_by_check = {(result["state"], result["check"]): result["outcome"] for result in verdict["results"]}
    return {name: (outcome_by_check[name, "loads"], outcome_by_check[name, "total"]) for name, _ in outcome_by_check}


def test_faulty_pages_terminate_and_do_not_affect_other_contexts(tmp_path, server_url):
    expected = RESPONSE_CASES | {name: outcome for name, (_, outcome) in SCRIPTS.items()}
    process = run_broker(write_project(tmp_path, server_url, expected, 3), "check", "--json", "--full")
    verdict = json.loads(process.stdout)
    busy = {result["state"] for result in verdict["results"] if "CPU load is too high" in result.get("why", "")}
    assert get_outcomes(verdict) == expected | {name: UNKNOWN for name in busy if expected[name] == FAILS_TO_LOAD}
    assert (process.returncode, process.stderr, find_leaked_processes(tmp_path)) == (1, "", [])
    assert {path.name for path in tmp_path.iterdir()} == {".broker", "broker.lock", "broker.toml"}


@pytest.mark.slow
def test_pages_over_memory_limit_are_unknown(tmp_path, server_url):
    with ServeProcess(write_project(tmp_path, server_url, [*MEMORY_EXHAUSTION_SCRIPTS, "good"], 60)) as broker:
        for _ in range(2):
            verdict = broker.call("evaluate", view="full")
            assert get_outcomes(verdict) == dict.fromkeys(MEMORY_EXHAUSTION_SCRIPTS, UNKNOWN) | {"good": PASSES}
            messages = {result["why"] for result in verdict["results"] if result["state"] in MEMORY_EXHAUSTION_SCRIPTS}
            assert messages == {"the page takes more than 2 GB of memory, which is the limit"}
    assert find_leaked_processes(tmp_path) == []


def test_a_context_has_one_deadline_for_all_its_facts(tmp_path, monkeypatch):
    """Each key press finishes within the timeout, but the page has too many tab stops in total."""
    monkeypatch.setattr("broker.browser.source.CONTEXT_TIMEOUT_FACTOR", 0.1)
    monkeypatch.setattr("broker.browser.source._MIN_CONTEXT_TIMEOUT_SECONDS", 0)
    links = "<p><a href=#>Link</a></p>" * 9000
    write_file_tree(
        tmp_path,
        {"site/index.html": build_page_html(links), "broker.toml": build_contract_toml([{"rule": "keyboard-trap"}])},
    )
    session = Session(tmp_path)
    verdict = run_in_session(session, lambda: tools.call_tool(session, "evaluate", {}))
    assert not verdict["ready"]
    assert {entry["why"] for entry in verdict["unknown"] if "as" not in entry} == {"measuring took more than 2 s"}


@pytest.mark.slow
def test_cpu_contention_does_not_fail_page(tmp_path, server_url):
    def pin_to_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    write_project(tmp_path, server_url, ["endless-timers"], 1)
    with ServeProcess(tmp_path, preexec_fn=pin_to_one_core) as broker:
        assert broker.call("evaluate")["ready"]
        load_processes = [
            subprocess.Popen([sys.executable, "-c", "while 1: 0"], preexec_fn=pin_to_one_core) for _ in range(20)
        ]
        try:
            assert "failed" not in broker.call("evaluate")
        finally:
            for load_process in load_processes:
                load_process.kill()
                load_process.wait()
        assert broker.call("evaluate")["ready"]
