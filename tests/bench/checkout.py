"""Benchmark of the checkout page (four contexts, three faults) against a plain script and Playwright MCP."""

import json
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from broker.browser.executable import find_browser
from broker.browser.static import StaticServer
from tests.bench.fixtures import NODE_MODULES
from tests.bench.plain_checkout import FITS
from tests.bench.timing import (
    Candidate,
    JsonLinesProcess,
    McpProcess,
    build_timing_rows,
    format_failed_checks,
    measure_interleaved,
    print_table,
)
from tests.support import BROKER_COMMAND, build_contract_toml, build_page_html, run_broker, write_file_tree

PAY = 'button "Pay A$29"'
SIZES = {"phone": {"width": 320, "height": 568}, "desktop": {"width": 1280, "height": 720}}
STATES = {
    "checkout": {"path": "/"},
    "declined": {
        "mock": [{"url": "**/api/pay", "status": 402, "json": {"status": "declined"}}],
        "steps": [{"click": PAY}],
    },
}
REQUIRE = [
    {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00", "states": ["checkout"]},
    {"id": "pay", "rule": "reachable", "target": PAY, "states": ["checkout"]},
    {"id": "no-false-success", "rule": "text", "absent": "Payment confirmed", "states": ["declined"]},
    {"rule": "fits"},
]
BODY = """<main><h1>Invoice template</h1><p>Total <strong id="total">A$290</strong></p>
<div><button>Back</button><button id="pay">Pay A$29</button></div><p id="outcome"></p></main>
<script>pay.onclick = () => fetch("/api/pay", { method: "POST" }).then(() => outcome.append("Payment confirmed"))
</script>"""
STYLE = "body { margin: 24px } div { display: flex; gap: 12px } button { flex: none; width: 160px; height: 44px }"
READ_CHECKS_SCRIPT = f"""() => ({{ fits: {FITS}, total: total.innerText === "A$29",
  pay: pay.getBoundingClientRect().right <= innerWidth,
  "no-false-success": !outcome.innerText.includes("confirmed") }})"""


def write_project(project_directory):
    return write_file_tree(
        project_directory,
        {"broker.toml": build_contract_toml(REQUIRE, STATES, SIZES), "site/index.html": build_page_html(BODY, STYLE)},
    )


def check_with_playwright_mcp(peer, url, isolate_contexts):
    """Run the checks through `peer` and return the names of those that fail.

    With `isolate_contexts`, each state and viewport gets a new browser context, as in the broker. Otherwise all share
    one tab.
    """
    failed = set()
    for size in SIZES.values():
        for declined in (False, True):
            if isolate_contexts or not declined:
                peer.call("browser_navigate", url=url)
                peer.call("browser_resize", **size)
            if declined:
                peer.call("browser_route", pattern="**/api/pay", status=402, body='{"status":"declined"}')
                peer.call("browser_click", target="#pay")
            wait_script = (
                "await new Promise(function look(done) { outcome.innerText ? done() : setTimeout(look, 1, done) });"
            )
            text = peer.call(
                "browser_evaluate",
                function=f"async () => {{ {wait_script * declined} return ({READ_CHECKS_SCRIPT})() }}",
            )
            results = json.JSONDecoder().raw_decode(text[text.index("{") :])[0]
            failed |= {name for name, passed in results.items() if not passed}
            if isolate_contexts:
                peer.call("browser_close")
    return ", ".join(sorted(failed))


def run_stop_hook_after_edit(project_directory):
    with (project_directory / "site/index.html").open("a") as file:
        file.write(" ")
    event = {"hook_event_name": "Stop", "session_id": "1", "cwd": str(project_directory)}
    response = json.loads(run_broker(project_directory, "hook", input=json.dumps(event)).stdout)
    return response.get("decision") or "lets go, once the attempts are spent"


def main(temp_directory):
    project_directory, browser = write_project(temp_directory / "shop"), find_browser()
    script = [sys.executable, Path(__file__).with_name("plain_checkout.py"), project_directory / "site", browser]
    with (
        JsonLinesProcess([*BROKER_COMMAND, "serve"], project_directory) as broker,
        JsonLinesProcess(script) as plain_script,
    ):
        candidates = [
            Candidate("broker", lambda: format_failed_checks(broker.call("evaluate")), broker),
            Candidate(
                "broker, rushed", lambda: format_failed_checks(broker.call("evaluate")), broker, back_to_back=True
            ),
            Candidate("plain script", lambda: plain_script.send_request({}), plain_script),
            Candidate("broker `status`", lambda: format_failed_checks(broker.call("status"))),
        ]
        rows = build_timing_rows("warm", measure_interleaved(candidates))
    candidates = [
        Candidate(
            "`broker check`",
            lambda: format_failed_checks(json.loads(run_broker(project_directory, "check", "--json").stdout)),
        ),
        Candidate(
            "`broker call evaluate`",
            lambda: format_failed_checks(json.loads(run_broker(project_directory, "call", "evaluate").stdout)),
        ),
        Candidate("Stop hook after an edit", partial(run_stop_hook_after_edit, project_directory)),
        Candidate("plain script", lambda: json.loads(subprocess.check_output([*script, "once"]))),
    ]
    rows += build_timing_rows("cold", measure_interleaved(candidates))

    mcp = [
        "node",
        NODE_MODULES / "@playwright/mcp/cli.js",
        "--headless",
        "--isolated",
        "--no-sandbox",
        "--caps",
        "network",
    ]
    mcp += ["--executable-path", browser]
    tuning_flags = ["--snapshot-mode", "none", "--timeout-settle", "0", "--codegen", "none"]
    with (
        closing(StaticServer(project_directory / "site")) as server,
        McpProcess([*BROKER_COMMAND, "mcp"], project_directory) as broker,
        McpProcess(mcp, temp_directory) as default_peer,
        McpProcess([*mcp, *tuning_flags], temp_directory) as tuned_peer,
        McpProcess([*mcp, *tuning_flags], temp_directory) as single_tab_peer,
    ):
        candidates = [
            Candidate("broker", lambda: format_failed_checks(broker.call("evaluate")), broker),
            Candidate(
                "Playwright MCP as shipped",
                lambda: check_with_playwright_mcp(default_peer, server.url, True),
                default_peer,
            ),
            Candidate("tuned", lambda: check_with_playwright_mcp(tuned_peer, server.url, True), tuned_peer),
            Candidate(
                "tuned, one tab and no isolation",
                lambda: check_with_playwright_mcp(single_tab_peer, server.url, False),
                single_tab_peer,
            ),
        ]
        rows += build_timing_rows("over MCP", measure_interleaved(candidates))
    print_table("The checkout job", rows)
