"""Helpers for fault tests: a controllable HTTP server, and checks for leaked processes and files."""

import json
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from tests.support import build_page_html, run_broker

TOTAL_REQUIREMENT = {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00"}
FITS_REQUIREMENT = {"rule": "fits"}
VALID_TOTAL_HTML = '<p id="total">A$29</p>'


class PriceServer(ThreadingHTTPServer):
    """Serves a price that is outside the revision. Its responses can be blocked."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.price = "A$29"
        self.request_received, self.response_allowed = threading.Event(), threading.Event()
        self.response_allowed.set()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def block_responses(self):
        self.request_received.clear()
        self.response_allowed.clear()

    def handle_error(self, *_):
        pass

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.request_received.set()
            self.server.response_allowed.wait(60)
            self.send_response(302 if self.path == "/account" else 200)
            self.send_header("Location", "/login")
            self.send_header("Content-Type", "text/javascript" if self.path == "/price.js" else "text/html")
            self.end_headers()
            script = f"total.textContent = {json.dumps(self.server.price)}"
            self.wfile.write((script if self.path == "/price.js" else build_page_html(VALID_TOTAL_HTML)).encode())

        def log_message(self, *_):
            pass


def build_price_page(backend):
    return build_page_html(f'<p id="total"></p><script src="{backend.url}/price.js"></script>')


def get_verdict_state(project_directory):
    """Return the verdict state that a new `broker status` process reports."""
    process = run_broker(project_directory, "status", "--json")
    assert process.stdout, process.stderr
    verdict = json.loads(process.stdout)
    assert verdict["ready"] == (verdict["state"] == "ready") == (process.returncode == 0)
    return verdict["state"]


def run_git(project_directory, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *author, *arguments], cwd=project_directory, check=True)


def commit_all(project_directory):
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        run_git(project_directory, *command)


def get_unknown_reasons(verdict):
    return {entry["reason"] for entry in verdict["unknown"] if "reason" in entry}


def find_browser_process(broker_process):
    children = psutil.Process(broker_process.pid).children(recursive=True)
    return next(child for child in children if "chrom" in child.exe() and "--type" not in " ".join(child.cmdline()))


def find_leaked_processes(project_directory):
    """Return the names of the processes still running in `project_directory` after waiting up to 60 s."""
    deadline = time.monotonic() + 60
    while True:
        process_names = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(project_directory):
                    process_names.append(process.name())
        if not process_names or time.monotonic() > deadline:
            return process_names
        time.sleep(0.05)


def find_temp_files(project_directory):
    return list(project_directory.rglob("*.broker-draft"))
