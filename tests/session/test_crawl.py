"""A state whose path is a glob, through the real command."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree

pytestmark = pytest.mark.xdist_group(__name__)

PALE_FOOTER = "<footer style='color: #bbb'>Terms apply</footer>"
ROUTER = """<nav><a href="/spa.html#/settings">Settings</a> <a href="/app/orders" id="orders">Orders</a></nav>
<main></main><script>
const main = document.querySelector("main");
(onhashchange = () => (main.innerHTML = location.hash === "#/settings" ? "Hash route" : ""))();
orders.onclick = () => (history.pushState(0, "", orders.href), (main.textContent = "History route"), false);
</script>"""
SITE = {
    "site/index.html": build_page_html(
        '<a href="a.html?utm_source=x#top">A</a> <a href="a.html" hidden>A</a> <a href="spa.html">App</a> '
        '<a href="bye.html">Abmelden</a> <a href="data.csv">Data</a> <a href="gone">Gone</a> '
        f'<a href="drafts/one.html">Draft</a> <a href="http://other.invalid/">Other</a>{PALE_FOOTER}'
    ),
    "site/a.html": build_page_html(f"<p>Linked</p><script>document.body.append(location.search)</script>{PALE_FOOTER}"),
    "site/spa.html": build_page_html(ROUTER),
    "site/unlinked/index.html": build_page_html("<p>Unlinked file</p>"),
    "site/bye.html": build_page_html("<p>Forbidden</p>"),
    "site/drafts/one.html": build_page_html("<p>Forbidden</p>"),
    "site/fragment.html": "<li>Forbidden</li>",
    "site/data.csv": "Forbidden",
    "site/sitemap.xml": '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    "<url><loc>https://shop.invalid/a.html?mapped=1</loc></url></urlset>",
}
PAGE_BY_PHRASE = {
    "Hash route": "/spa.html#/settings",
    "History route": "/app/orders",
    "Unlinked file": "/unlinked/index.html",
    "mapped=1": "/a.html?mapped=1",
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    require = [{"id": f"text-{index}", "rule": "text", "absent": phrase} for index, phrase in enumerate(PAGE_BY_PHRASE)]
    require += [{"id": "forbidden", "rule": "text", "absent": "Forbidden"}, {"rule": "contrast"}]
    contract = build_contract_toml(require, {"pages": {"path": "/**", "skip": ["/drafts/**"]}})
    with ServeProcess(write_file_tree(tmp_path_factory.mktemp("crawl"), SITE | {"broker.toml": contract})) as process:
        process.results = {result["check"]: result for result in process.call("evaluate", view="full")["results"]}
        yield process


@pytest.mark.parametrize(("index", "page"), list(enumerate(PAGE_BY_PHRASE.values())))
def test_routes_files_and_sitemap_entries_are_checked(broker, index, page):
    assert [finding["pages"] for finding in broker.results[f"text-{index}"]["findings"]] == [[page]]


def test_logout_files_and_skipped_pages_are_left_out_and_on_the_receipt(broker):
    assert broker.results["forbidden"]["outcome"] == broker.results["loads"]["outcome"] == "pass"
    assert broker.results["loads"]["measured"]["pages"] == 7
    assert sorted(broker.call("receipt")["blind_spots"]) == [
        "pages left out (logout): /bye.html",
        "pages left out (not HTML): /data.csv",
        "pages left out (not found): /gone",
        "pages left out (skip): /drafts/one.html",
    ]


def test_shared_cause_is_one_finding_that_explain_repairs(broker):
    (finding,) = broker.results["contrast"]["findings"]
    assert finding["why"].endswith("(on / and 2 other pages)")
    explanation = broker.call("explain", check="contrast")
    assert explanation["source"].startswith("site/index.html") and len(explanation["pages"]) == 3
    assert "History route" in broker.call("explain", check="text-1")["why"]


def test_shards_split_the_pages_and_only_all_of_them_are_ready(tmp_path):
    files = {f"site/{name}.html": build_page_html(f"<p>{name}</p>") for name in ("index", "a", "b", "d")}
    contract = build_contract_toml([{"rule": "fits"}], {"pages": {"path": "/**"}})
    project = write_file_tree(tmp_path / "project", files | {"broker.toml": contract})
    page_counts = []
    for number in (1, 2):
        process = run_broker(project, "check", "--shard", f"{number}/2", "--save", f"../{number}.json", "--json")
        assert process.returncode == 0 and not json.loads(process.stdout)["ready"]
        page_counts.append(json.loads((tmp_path / f"{number}.json").read_text())["results"][0]["measured"]["pages"])
    assert sum(page_counts) == 4 and all(page_counts)
    assert run_broker(project, "check", "--merge", "../1.json").returncode == 1
    assert run_broker(project, "check", "--merge", "../1.json", "../2.json").returncode == 0


class LoginHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/login":
            self.send_page('<form method="post"><input type="password" name="password"><button>Sign in</button></form>')
        elif "user=ada" not in self.headers.get("Cookie", ""):
            self.send_page("", Location="/login")
        else:
            self.send_page(f'<p>Welcome to {self.path}</p><a href="/billing">Billing</a>')

    def do_POST(self):
        self.server.login_count += 1
        self.send_page("", Location="/", **{"Set-Cookie": "user=ada"})

    def send_page(self, body, **headers):
        self.send_response_only(302 if headers else 200)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(build_page_html(body).encode())


def test_crawl_logs_in_once_and_fails_without_a_session(tmp_path):
    states = {
        "login": {"path": "/login", "steps": [{"click": 'button "Sign in"'}], "lands": "/"},
        "member": {"from": "login", "path": "/**"},
        "expired": {"storage": "auth.json", "path": "/**"},
    }
    require = [{"rule": "text", "absent": "Welcome to /billing", "states": ["member", "expired"]}]
    with ThreadingHTTPServer(("127.0.0.1", 0), LoginHandler) as server:
        server.login_count = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        contract = build_contract_toml(require, states, app={"url": f"http://127.0.0.1:{server.server_port}"})
        write_file_tree(tmp_path, {"broker.toml": contract, "auth.json": '{"cookies": [], "origins": []}'})
        verdict = json.loads(run_broker(tmp_path, "check", "--json").stdout)
        server.shutdown()
    assert [(entry["in"], entry["why"]) for entry in verdict["failed"]] == [
        (["expired@phone"], "/ redirected to /login, which asks for a password"),
        (["member@phone"], "«Welcome to /billing» is shown (on /billing)"),
    ]
    assert server.login_count == 1


@pytest.mark.slow
def test_verdict_for_one_fault_on_200_pages_is_small(tmp_path):
    files = {
        f"site/page-{number}.html": build_page_html(f"<h1>Page {number}</h1>{PALE_FOOTER}") for number in range(200)
    }
    contract = build_contract_toml([{"rule": "contrast"}, {"rule": "fits"}], {"pages": {"path": "/**"}})
    with ServeProcess(write_file_tree(tmp_path, files | {"broker.toml": contract})) as process:
        reply = process.exchange_line(b'{"id":1,"tool":"evaluate"}')
    assert b"and 199 other pages" in reply and len(reply) < 600
