"""Tests for state steps, mocks and environment settings, run in a single evaluation."""

# ruff: noqa: E501 - one case a line

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from broker.browser.secrets import expand_variables
from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

# Run on one xdist worker so that the fixture is set up once.
pytestmark = pytest.mark.xdist_group(__name__)

PAY_STEP = {"click": 'button "Pay"'}
BUTTON = '<button id="pay">Pay</button><p id="said"></p>'
POST = 'fetch("/api/pay", { method: "POST", body: JSON.stringify({ cents: 2900 }) })'


def build_click_page(script):
    return f"{BUTTON}<script>pay.onclick = async () => {{ {script} }}</script>"


def build_expression_page(expression):
    return f'<p id="said"></p><script>said.textContent = {expression}</script>'


def build_payment_state(click_count=1, **mock):
    return {"steps": [PAY_STEP] * click_count, "mock": [{"url": "**/api/pay", **mock}]}


CHARGE = build_click_page(
    f'said.textContent = "Wait"; said.textContent = await {POST}.then(() => "Paid", () => "Offline")'
)
GUARDED = build_click_page(f'pay.disabled = true; said.textContent = "Wait"; await {POST}; said.textContent = "Paid"')
BUSY = f'if (window.busy) return; window.busy = true; await {POST}; window.busy = false; said.textContent = "Paid"'
FORM = """<form action="/thanks.html"><label>Name <input name="name"></label><label><input type="checkbox" name="ok">
Agree</label><select name="size" aria-label="Size"><option>S<option>L</select><button>Pay</button></form>"""
FORM_STEPS = [
    {"fill": 'textbox "Name"', "with": "Ada"},
    {"check": 'checkbox "Agree"'},
    {"select": 'combobox "Size"', "with": "L"},
    PAY_STEP,
]
SYNC = 'const x = new XMLHttpRequest(); x.open("POST", "/api/pay", false); x.send(); said.textContent = x.status'
CLICKED_STATE = {"steps": [PAY_STEP]}
IGNORE_ERROR_SCRIPT = '.catch(() => {}); said.textContent = "Tried"'
SOCKET_WORKER = "new Worker(URL.createObjectURL(new Blob([`const socket = new WebSocket('OTHER/ws'.replace('http', 'ws')); setInterval(() => socket.send('pay'), 20)`])))"
WORKER = (
    "new Worker(URL.createObjectURL(new Blob([`fetch('OTHER/worker', {method: 'POST'}).finally(postMessage(1))`])))"
)

# name: (page HTML, state, expected text, expected outcome of `loads`, expected substring of its result)
CASES = {
    "pending": (CHARGE, build_payment_state(pending=True), "Wait", "pass", ""),
    "abort": (CHARGE, build_payment_state(abort=True), "Offline", "pass", ""),
    "sent": (CHARGE, build_payment_state(sent={"cents": 2900}), "Paid", "pass", ""),
    "sent-wrong": (CHARGE, build_payment_state(sent={"cents": 29}), "Paid", "fail", "was sent cents"),
    "forbidden": (CHARGE, build_payment_state(calls=0), "Paid", "fail", "asked 1 time, not 0"),
    "unused": (BUTTON, build_payment_state(), "Pay", "unknown", "never asked"),
    "twice": (CHARGE, build_payment_state(2, calls=1), "Paid", "fail", "asked 2 times"),
    "disabled": (GUARDED, build_payment_state(2, calls=1), "Paid", "pass", ""),
    "disabled-pending": (GUARDED, build_payment_state(2, calls=1, pending=True), "Wait", "pass", ""),
    "busy-flag": (build_click_page(BUSY), build_payment_state(2, calls=1), "Paid", "pass", ""),
    "replaced": (build_click_page(f'pay.remove(); await {POST}; said.textContent = "Paid"'), build_payment_state(2, calls=1), "Paid", "pass", ""),
    "counter": (build_click_page("said.textContent += 'x'"), {"steps": [PAY_STEP] * 3}, "xxx", "pass", ""),
    "sync": (build_click_page(SYNC), build_payment_state(status=402), "402", "pass", ""),
    "file": (build_click_page(f"said.textContent = await (await {POST}).text()"), build_payment_state(file="answer.txt"), "Filed", "pass", ""),
    "flow": (FORM, {"steps": FORM_STEPS, "lands": "/thanks.html"}, "name=Ada&ok=on&size=L", "pass", ""),
    "onward": ("", {"from": "flow", "steps": [{"reload": True}, {"goto": "/flow.html"}]}, "Agree", "pass", ""),
    "astray": (FORM, {"steps": [PAY_STEP], "lands": "/paid"}, "", "fail", "not /paid"),
    "late-timer": (f"{BUTTON}<script>setTimeout(() => pay.onclick = () => said.append('Paid'), 1000)</script>", CLICKED_STATE, "Paid", "pass", ""),
    "late-script": (f"{BUTTON}<script>import('OTHER/slow.js')</script>", CLICKED_STATE, "Paid", "pass", ""),
    "dark": (build_expression_page('matchMedia("(prefers-color-scheme: dark)").matches'), {"color_scheme": "dark"}, "true", "pass", ""),
    "still": (build_expression_page('matchMedia("(prefers-reduced-motion)").matches'), {"reduced_motion": True}, "true", "pass", ""),
    "german": (build_expression_page("(1234.5).toLocaleString()"), {"locale": "de-DE"}, "1.234,5", "pass", ""),
    "clock": (build_expression_page("new Date().toUTCString()"), {"clock": "2020-02-29T10:00:00"}, "29 Feb 2020 10:00:00 GMT", "pass", ""),
    "stored": (build_expression_page("localStorage.theme"), {"storage": "auth.json"}, "sepia", "pass", ""),
    "blocked": (build_click_page(f'await fetch("OTHER/charge", {{ method: "POST" }}){IGNORE_ERROR_SCRIPT}'), CLICKED_STATE, "", "unknown", "/charge"),
    "preflight": (build_click_page(f'await fetch("OTHER/user", {{ method: "DELETE" }}){IGNORE_ERROR_SCRIPT}'), CLICKED_STATE, "", "unknown", "DELETE"),
    "form": ('<form method="post" action="OTHER/form"><button>Pay</button></form>', CLICKED_STATE, "", "unknown", "/form"),
    "worker": (build_click_page(WORKER), CLICKED_STATE, "", None, ""),
    "shared-worker": (build_click_page(WORKER.replace("Worker", "SharedWorker")), CLICKED_STATE, "", None, ""),
    "beacon": (build_click_page('navigator.sendBeacon("OTHER/hit", "1")'), CLICKED_STATE, "Pay", "pass", "/hit"),
    "socket": (build_click_page('new WebSocket("OTHER/ws".replace("http", "ws")).send("pay")'), CLICKED_STATE, "", "unknown", "SEND"),
    "worker-socket": (build_click_page(f'{SOCKET_WORKER}; await fetch("OTHER/slow")'), CLICKED_STATE, "", "unknown", "SEND"),
    "allowed": (build_click_page(f'await fetch("OTHER/allowed", {{ method: "POST" }}){IGNORE_ERROR_SCRIPT}'), CLICKED_STATE, "Tried", "pass", ""),
    "unneeded": (build_click_page(f'await fetch("OTHER/track", {{ method: "POST" }}){IGNORE_ERROR_SCRIPT}'), CLICKED_STATE, "Tried", "pass", ""),
}  # fmt: skip


class CrossOriginHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1)
        self.write_response(b"pay.onclick = () => said.append('Paid')")

    def do_POST(self):
        self.server.posted_paths.append(self.path)
        self.write_response(b"")

    def write_response(self, body):
        self.send_response_only(200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Content-Type", "text/javascript")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    cross_origin_server = ThreadingHTTPServer(("127.0.0.1", 0), CrossOriginHandler)
    cross_origin_server.posted_paths = []
    threading.Thread(target=cross_origin_server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{cross_origin_server.server_port}"
    files = {f"site/{name}.html": build_page_html(case[0].replace("OTHER", origin)) for name, case in CASES.items()}
    files |= {"site/thanks.html": build_page_html(build_expression_page("location.search")), "answer.txt": "Filed"}
    files["auth.json"] = (
        '{"origins":[{"origin":"http://localhost:3000","localStorage":[{"name":"theme","value":"sepia"}]}]}'
    )
    states = {name: ({} if "from" in case[1] else {"path": f"/{name}.html"}) | case[1] for name, case in CASES.items()}
    require = [
        {"id": name, "rule": "text", "present": case[2] or "Pay", "states": [name]} for name, case in CASES.items()
    ]
    app = {"root": "site", "allow": [f"{origin}/allowed"], "block": [f"{origin}/track"], "timeout": 90}
    project_directory = write_file_tree(
        tmp_path_factory.mktemp("states"), {"broker.toml": build_contract_toml(require, states, app=app), **files}
    )
    with ServeProcess(project_directory) as broker:
        verdict = broker.call("evaluate", view="full")
    cross_origin_server.shutdown()
    cross_origin_server.server_close()
    return {
        (result["check"], result["state"]): result for result in verdict["results"]
    }, cross_origin_server.posted_paths


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[3]])
def test_state_has_expected_outcome(evaluation, name):
    *_, text, outcome, expected_fragment = CASES[name]
    loads_result, text_result = evaluation[0]["loads", name], evaluation[0][name, name]
    assert loads_result["outcome"] == outcome, loads_result
    assert expected_fragment in str(loads_result)
    if text and outcome != "unknown":
        assert text_result["outcome"] == "pass", text_result


def test_only_the_allowed_request_reached_the_other_origin(evaluation):
    assert evaluation[1] == ["/allowed"]


def test_double_dollar_escapes_variable_reference(monkeypatch):
    monkeypatch.setenv("NAME", "${NAME}!")
    assert expand_variables({"with": "$${NAME} ${NAME} $5"}) == {"with": "${NAME} ${NAME}! $5"}
