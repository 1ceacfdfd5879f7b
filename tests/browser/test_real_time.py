"""Late data, workers, pop-ups, clocks and held-back writes, in a single evaluation."""

# ruff: noqa: E501 - one case a line

import pytest

from tests.browser.live_server import LiveServer
from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

pytestmark = pytest.mark.xdist_group(__name__)

CLICK = {"steps": [{"click": 'button "Go"'}]}
FIXED_CLOCK = {"clock": "2034-01-31T09:00:00Z"}
PAY_MOCK = {"mock": [{"url": "**/pay", "method": "POST", "json": "Mocked"}]}
POST = "{ method: 'POST' }"
READ = ".then((response) => response.json()).then(show)"
CONTROLLED = "navigator.serviceWorker.register('/forward.js'); await new Promise((resolve) => (navigator.serviceWorker.oncontrollerchange = resolve));"
FILES = {
    "/forward.js": "onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request))",
    "/shared.js": f"onconnect = ({{ ports: [port] }}) => fetch(name, {POST}).then((response) => response.json()).then((data) => port.postMessage(data))",
    "/socket.js": "const socket = new WebSocket('OTHER/socket-write'.replace('http', 'ws')); socket.onopen = () => socket.send('pay')",
    "/year.js": "postMessage(new Date().getFullYear())",
    "/nested.js": "new Worker('/socket.js')",
    "/consent": build_page_html("""<button onclick="opener.show('Signed in'); window.close()">Allow</button>"""),
    "/opened": build_page_html(f"<p id=out></p><script>const show = (text) => out.append(text); fetch('/pay', {POST}){READ}</script>"),
    "/next": build_page_html("<h1>Second page</h1>", "@view-transition { navigation: auto }"),
}  # fmt: skip


def start_worker(source):
    return f"new Worker(URL.createObjectURL(new Blob([`{source}`]))).onmessage = ({{ data }}) => show(data)"


def on_click(script):
    return f"go.onclick = async () => {{ {script} }}"


# name: (script, state, text that must be seen, or else a part of the reason for `unknown`)
SEEN_CASES = {
    "event-stream": ("new EventSource('/events?delay=1').onmessage = ({ data }) => show(data)", {}, "Late"),
    "socket": ("new WebSocket(`ws://${location.host}/ws?delay=1`).onmessage = ({ data }) => show(data)", {}, "Late"),
    "streamed-body": (f"fetch('/stream?delay=1'){READ}", {}, "Late"),
    "stream-reader": ("show(new TextDecoder().decode((await (await fetch('/events?delay=1')).body.getReader().read()).value))", {}, "Late"),
    "after-the-watch": (f"fetch('/data?delay=6'){READ}", {}, "Late"),
    "own-timeout": (f"fetch('/data?delay=99', {{ signal: AbortSignal.timeout(1000) }}){READ}.catch(() => show('Gave up'))", {}, "Gave up"),
    "unread-body": ("await fetch('/stream?delay=99'); show('Sent')", {}, "Sent"),
    "long-watch": ("setTimeout(show, 25000, 'Late')", {"watch": 30}, "Late"),
    "worker-timer": (start_worker("setTimeout(() => postMessage('Late'), 1000)"), {}, "Late"),
    "worker-request": (start_worker("fetch('${origin}/data?delay=5').then((r) => r.json()).then(postMessage)"), {}, "Late"),
    "indexed-db": ("const request = indexedDB.open('a'); request.onsuccess = () => show('Opened')", {}, "Opened"),
    "key-derivation": ("await crypto.subtle.generateKey({ name: 'RSA-OAEP', modulusLength: 2048, publicExponent: new Uint8Array([1, 0, 1]), hash: 'SHA-256' }, true, ['decrypt']); show('Derived')", {}, "Derived"),
    "delayed-task": ("scheduler.postTask(() => show('Late'), { delay: 2000 })", {}, "Late"),
    "service-worker-mock": (f"{CONTROLLED} fetch('/pay', {POST}){READ}", PAY_MOCK, "Mocked"),
    "shared-worker-mock": ("new SharedWorker('/shared.js', '/pay').port.onmessage = ({ data }) => show(data)", PAY_MOCK, "Mocked"),
    "popup-returns": (on_click("open('/consent')"), {"steps": [*CLICK["steps"], {"click": 'button "Allow"'}]}, "Signed in"),
    "popup-mock": (on_click("open('/opened', '_blank', 'noopener')"), CLICK | PAY_MOCK | {"lands": "/opened"}, "Mocked"),
    "popup-written": (on_click("open().document.write('<h1>Print view</h1>')"), CLICK, "Print view"),
    "popup-without-gesture": ("show(String(open('/consent')))", {}, "null"),
    "intl-clock": ("show(new Intl.DateTimeFormat('en-GB').format())", FIXED_CLOCK, "31/01/2034"),
    "temporal-clock": ("setTimeout(() => show(Temporal.Now.plainTimeISO().toString().slice(0, 8)), 2500)", FIXED_CLOCK, "09:00:02"),
    "worker-clock": (start_worker("postMessage(new Date().getFullYear() + new Intl.DateTimeFormat().format())"), FIXED_CLOCK, "20341/31/2034"),
    "many-worker-clocks": ("const years = await Promise.all([...Array(6)].flatMap(() => ['/year.js', URL.createObjectURL(new Blob(['postMessage(new Date().getFullYear())']))]).map((url) => new Promise((resolve) => (new Worker(url).onmessage = ({ data }) => resolve(data))))); show(`Years ${[...new Set(years)]} only`)", FIXED_CLOCK | {"watch": 6}, "Years 2034 only"),
    "event-clock": ("go.onclick = (event) => show(event.timeStamp > 3000 && event.timeStamp <= performance.now())", CLICK, "true"),
    "view-transition": (on_click("await document.startViewTransition(() => show('a')).finished; show('b')"), {"steps": CLICK["steps"] * 2}, "abab"),
    "document-transition": (on_click("location.href = '/next'"), CLICK, "Second page"),
    "unused-response": (f"fetch('OTHER/hit', {POST}); fetch('OTHER/log', {POST}).catch(() => {{}}); await fetch('OTHER/px', {{ method: 'POST', mode: 'no-cors' }}); show('Sent')", {}, "Sent"),
    "write-beside-mock": (on_click(f"fetch('/audit', {POST}); setTimeout(() => fetch('/pay', {POST}){READ}, 100)"), CLICK | PAY_MOCK, "Mocked"),
    "write-before-mock": (on_click(f"fetch(out.textContent ? '/pay' : '/cart', {POST}){READ}"), {"steps": [*CLICK["steps"], {"press": "Enter"}]} | PAY_MOCK, "Saved 1Mocked"),
}  # fmt: skip
UNKNOWN_CASES = {
    "unanswered": (f"fetch('/data?delay=99'){READ}", {}, "/data was still unanswered after 12 s"),
    "unfinished-body": (f"fetch('/stream?delay=99'){READ}", {}, "/stream was still unanswered"),
    "blocked-query": (f"fetch('OTHER/graphql', {POST}){READ}", {}, 'allow = ["OTHER"]'),
    "blocked-xhr": ("const request = new XMLHttpRequest(); request.open('POST', 'OTHER/xhr'); request.send(); request.onload = show", {}, "OTHER/xhr"),
    "blocked-by-service-worker": (f"{CONTROLLED} fetch('OTHER/forwarded', {POST}){READ}", {}, "OTHER/forwarded"),
    "blocked-in-shared-worker": ("new SharedWorker('/shared.js', 'OTHER/shared')", {}, "OTHER/shared"),
    "socket-in-nested-worker": ("new Worker('/nested.js')", {}, "blocked SEND"),
    "socket-stream": ("(await new WebSocketStream('OTHER/stream-write'.replace('http', 'ws')).opened).writable.getWriter().write('pay')", {}, "blocked SEND"),
    "socket-in-shared-worker": ("new SharedWorker('/socket.js')", {}, "blocked SEND"),
    "renamed-endpoint": (on_click(f"fetch('/v2/charge', {POST}){READ}"), CLICK | PAY_MOCK, "POST /v2/charge was held back"),
    "renamed-form": (on_click("const form = document.createElement('form'); form.method = 'post'; form.action = '/v2/form'; out.append(form); form.submit()"), CLICK | PAY_MOCK, "POST /v2/form was held back"),
}  # fmt: skip
OTHER_CASES = {
    "reload-socket": ("new WebSocket(`ws://${location.host}/?delay=2.9`, 'vite-hmr').onmessage = ({ data }) => show(data)", {}, ""),
    "popup-not-found": (on_click("open('/missing')"), CLICK, ""),
}  # fmt: skip


def build_page(script):
    body = f"<button id=go>Go</button><p id=out></p><script type=module>window.show = (text) => out.append(text); {script}</script>"
    return build_page_html(body, "@view-transition { navigation: auto }")


@pytest.fixture(scope="module")
def servers():
    with LiveServer() as app, LiveServer() as other:
        yield app, other


@pytest.fixture(scope="module")
def results(servers, tmp_path_factory):
    app, other = servers
    cases = SEEN_CASES | UNKNOWN_CASES | OTHER_CASES
    files = FILES | {f"/{name}": build_page(script) for name, (script, _, _) in cases.items()}
    app.files = {path: text.replace("OTHER", other.url) for path, text in files.items()}
    states = {name: {"path": f"/{name}", "watch": 3, **state} for name, (_, state, _) in cases.items()}
    require = [
        {"id": name, "rule": "text", "present": SEEN_CASES[name][2] if name in SEEN_CASES else "Late", "states": [name]}
        for name in cases
    ]
    require.append({"rule": "no-errors", "states": [name for name in SEEN_CASES if name != "own-timeout"]})
    contract = build_contract_toml(require, states, app={"url": app.url, "timeout": 12})
    with ServeProcess(write_file_tree(tmp_path_factory.mktemp("project"), {"broker.toml": contract})) as broker:
        verdict = broker.call("evaluate", view="full")
    return {(result["check"], result["state"]): result for result in verdict["results"]}


@pytest.mark.parametrize("name", SEEN_CASES)
def test_page_shows_what_plain_chromium_shows(results, name):
    for check in ("loads", name, "no-errors"):
        result = results.get((check, name), {"outcome": "pass"})
        assert result["outcome"] == "pass", str(result)


@pytest.mark.parametrize("name", UNKNOWN_CASES)
def test_withheld_or_missing_response_is_unknown_and_named(results, servers, name):
    assert results[name, name]["outcome"] == "unknown"
    assert UNKNOWN_CASES[name][2].replace("OTHER", servers[1].url) in results["loads", name]["why"]


def test_only_intended_writes_are_sent(results, servers):
    assert (sorted(servers[0].writes), servers[1].writes) == (["/audit", "/cart"], [])


def test_reload_socket_is_not_awaited(results):
    assert results["reload-socket", "reload-socket"]["outcome"] == "fail"


def test_status_of_new_tab_is_checked(results):
    assert "/missing answered 404" in results["loads", "popup-not-found"]["findings"][0]["why"]


@pytest.mark.slow
def test_forbidden_text_is_found_after_many_dialogs(tmp_path):
    require = [{"rule": "text", "absent": "Declined"}]
    files = {
        "site/index.html": build_page("for (let index = 0; index < 1001; index++) alert('Wait'); alert('Declined')")
    }
    files["broker.toml"] = build_contract_toml(require, app={"root": "site", "timeout": 200})
    with ServeProcess(write_file_tree(tmp_path, files)) as broker:
        assert broker.call("evaluate")["state"] == "failing"


def test_a_write_is_sent_once_for_each_evaluation(tmp_path):
    script = on_click(f"await fetch('/orders', {POST}){READ}; await fetch('/count'){READ}")
    require = [
        {"rule": "text", "present": "Saved 11"},
        {"id": "wrong", "rule": "text", "absent": "Saved 11"},
        *({"rule": rule} for rule in ("focus-visible", "keyboard-trap", "zoom-clipping")),
    ]
    with LiveServer() as app:
        app.files["/"] = build_page(script)
        write_file_tree(tmp_path, {"broker.toml": build_contract_toml(require, {"paid": CLICK}, app={"url": app.url})})
        with ServeProcess(tmp_path) as broker:
            assert [failure["check"] for failure in broker.call("evaluate")["failed"]] == ["wrong"]
        assert app.writes == ["/orders"]
        app.writes.clear()
        with ServeProcess(tmp_path) as broker:
            assert "Saved 11" in broker.call("explain", check="wrong")["why"]
            broker.call("inspect")
            assert app.writes == []
            broker.call("evaluate")
        assert app.writes == ["/orders"]
