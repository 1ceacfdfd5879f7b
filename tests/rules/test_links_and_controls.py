"""Check what `links` and `dead-controls` send to the app's server, and how their findings are explained."""

import threading
from base64 import b64encode
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

pytestmark = pytest.mark.xdist_group("links-and-controls")

SENDING_HANDLERS = [
    "fetch('/sent/fetch')",
    "savedFetch('/sent/saved-fetch', {method: 'POST'})",
    "savedFetch('/sent/keepalive', {method: 'POST', keepalive: true})",
    "const request = new XMLHttpRequest(); request.open('POST', '/sent/xhr', false); request.send()",
    "navigator.sendBeacon('/sent/beacon')",
    "new Image().src = '/sent/image'",
    "import('/sent/module.js')",
    "new EventSource('/sent/events')",
    "new SavedWebSocket(`ws://${location.host}/sent/socket`)",
    "sendMessage('hello')",
    "worker.postMessage(1)",
    "navigator.serviceWorker.controller.postMessage(1)",
    "location.href = '/sent/navigation'",
    "location.reload()",
    "window.open('/sent/popup')",
    "if (event.isTrusted) savedOpen('/sent/trusted-popup')",
    "document.forms[0].submit()",
    "setTimeout(() => fetch('/sent/delayed'), 2000)",
    "document.body.append(Object.assign(document.createElement('iframe'), {src: '/sent/frame'}))",
    "document.head.append(Object.assign(document.createElement('link'), {rel: 'prefetch', href: '/sent/prefetch'}))",
    "Object.assign(document.createElement('a'), {href: '/sent/download', download: 'a'}).click()",
    "this.style.background = 'url(/sent/background)'",
    "addEventListener('pagehide', () => navigator.sendBeacon('/sent/unload')); this.remove()",
]
CONTROLS_BODY = (
    "".join(f'<button onclick="{handler}">Send</button>' for handler in SENDING_HANDLERS)
    + """<form action="/sent/form" method="post" target="_blank"><button>Submit</button></form>
    <a href="/sent/link" target="_blank" ping="/sent/ping"><button>Open</button></a>
    <script>
    const savedFetch = fetch.bind(window), savedOpen = open.bind(window), SavedWebSocket = WebSocket;
    const socket = new WebSocket(`ws://${location.host}/socket`), sendMessage = socket.send.bind(socket);
    const worker = new Worker('/worker.js');
    navigator.serviceWorker.register('/service-worker.js');
    </script>"""
)
LINKS_BODY = """<a href="/private">Private</a><a href="/missing">Missing</a><a href="/moved">Moved</a>
    <a href="/sent/logout">Leave</a><a href="/sent/bye">Sign out</a><a href="/sent/bye"></a>
    <a href="/sent/1" data-turbo-method="delete">Trash</a><a href="/sent/2">Delete</a>"""
SHELL_BODY = """<div id="app"></div><script>
    app.innerHTML = location.pathname === '/app/typo' ? '<h1>404</h1>'
      : '<a href="/app/team">Team</a><a href="/app/typo">Billing</a>';
    app.onclick = () => fetch('/sent/click', {method: 'POST'});
    </script>"""
SCRIPTS = {
    "/worker.js": "onmessage = () => fetch('/sent/worker')",
    "/service-worker.js": """onactivate = () => clients.claim();
        onmessage = () => fetch('/sent/service-worker');
        onfetch = (event) => event.respondWith(fetch(event.request));""",
}


class LoggingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if key := self.headers["Sec-WebSocket-Key"]:
            return self.accept_socket(key)
        bodies = {"/controls": CONTROLS_BODY, "/one": LINKS_BODY, "/two": LINKS_BODY, "/": "Home"}
        if "session=1" in self.headers.get("Cookie", ""):
            bodies["/private"] = "Private"
        body = SHELL_BODY if self.path.startswith("/app/") else bodies.get(self.path)
        content = SCRIPTS.get(self.path) or build_page_html(body or "Missing")
        self.send_response(302 if self.path == "/moved" else 200 if body or self.path in SCRIPTS else 404)
        self.send_header("Content-Type", "text/javascript" if self.path in SCRIPTS else "text/html")
        self.send_header("Location", "/sent/logout")
        self.send_header("Set-Cookie", "session=1; HttpOnly")
        self.send_header("Content-Length", str(len(content.encode())))
        self.end_headers()
        return self.wfile.write(content.encode())

    do_POST = do_HEAD = do_GET

    def accept_socket(self, key):
        accept = b64encode(sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        self.wfile.write(b"Sec-WebSocket-Accept: " + accept + b"\r\n\r\n")
        if self.rfile.read(1) == b"\x81":
            self.server.paths.append("/sent/socket-message")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """Return the results by state, and the paths that the server has received once the browser is closed."""
    with ThreadingHTTPServer(("127.0.0.1", 0), LoggingHandler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        states = {name: {"path": f"/{name}"} for name in ("controls", "one", "two")} | {"app": {"path": "/app/"}}
        require = [
            {"rule": "dead-controls", "states": ["controls"]},
            {"rule": "links", "states": ["one", "two", "app"]},
        ]
        contract = build_contract_toml(require, states, app={"url": f"http://127.0.0.1:{server.server_port}"})
        project_directory = tmp_path_factory.mktemp("project")
        write_file_tree(project_directory, {"broker.toml": contract})
        with ServeProcess(project_directory) as broker:
            verdict = broker.call("evaluate", view="full")
        server.shutdown()
    results = [result for result in verdict["results"] if result["check"] != "loads"]
    return {result["state"]: result for result in results}, server.paths


def test_withheld_calls_count_as_effects(evaluation):
    result = evaluation[0]["controls"]
    assert (result["outcome"], result["measured"]["examined"]) == ("pass", len(SENDING_HANDLERS) + 2), str(result)


def test_server_receives_nothing_from_controls_or_unsafe_links(evaluation):
    _, paths = evaluation
    assert {"/socket", "/worker.js", "/service-worker.js"} <= set(paths)
    assert [path for path in paths if path.startswith("/sent/")] == []
    assert paths.count("/controls") == 1


def test_links_are_requested_once_with_cookies(evaluation):
    results, paths = evaluation
    for state in ("one", "two"):
        assert [finding["why"] for finding in results[state]["findings"]] == [
            "a link leads to «/missing», which answers 404"
        ]
    assert (paths.count("/missing"), paths.count("/private")) == (1, 1)


def test_route_of_single_page_app_is_rendered(evaluation):
    assert [finding["cause"] for finding in evaluation[0]["app"]["findings"]] == [
        "«/app/typo», which shows a not-found page"
    ]


def test_explain_locates_link_and_control(tmp_path):
    body = """
<p>Export your data at any time.</p>
<a href="/">Home</a>
<a href="/pricing">Plans</a>
<button onclick="print()">Print</button>
<button>Export</button>
<a href="#">Terms</a><a href="#">Privacy</a>"""
    page_html = build_page_html(body)
    contract = build_contract_toml([{"rule": "links"}, {"rule": "dead-controls"}], {"home": {"path": "/"}})
    write_file_tree(tmp_path, {"broker.toml": contract, "site/index.html": page_html})
    with ServeProcess(tmp_path) as broker:
        broker.call("evaluate")
        replies = [
            broker.call("explain", check=check, cause=cause)
            for check, cause in (("links", 1), ("dead-controls", 1), ("dead-controls", 2))
        ]
    line_numbers = [page_html[: page_html.index(text)].count("\n") + 1 for text in ("/pricing", "Terms", ">Export<")]
    assert [reply["source"] for reply in replies] == [f"site/index.html:{number}" for number in line_numbers]
    assert replies[1]["why"] == "link «Terms» has a placeholder href and no effect (+1 alike)"
