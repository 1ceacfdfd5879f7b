"""Tests of the keyboard rules that the labelled pages do not cover."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.browser.key_hints import parse_key_hints
from tests.support import ServeProcess, build_contract_toml, build_page_html, evaluate_cases, write_file_tree


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Press Ctrl+M to leave the editor.", ["Control+m"]),
        ("Leave with ALT + SHIFT + F10", ["Alt+Shift+F10", "F10"]),
        ("Press the Q key to quit, or ⌘K", ["Meta+k", "q"]),
        ("Hit “Esc” when done", ["Escape"]),
        ("Control panel and alternative options", []),
    ],
)
def test_key_hints_are_parsed(text, keys):
    assert parse_key_hints(text) == keys


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.sampled_from("abcxyz019"), st.text())
def test_key_combination_is_found_in_any_text(before, key, after):
    assert f"Control+{key}" in parse_key_hints(f"{before} to leave: Ctrl+{key.upper()} {after}")


def test_every_tab_stop_is_examined_and_findings_are_grouped_by_cause(tmp_path):
    links = "".join(f'<p><a href="#{number}">Link {number}</a>' for number in range(120))
    buttons_without_outline = '<button class="flat">One</button><button class="flat">Two</button>'
    transparent_panel = '<div id="panel" style="opacity:0"><button id="pay">Pay</button></div>'
    write_file_tree(
        tmp_path / "site",
        {
            "long.html": build_page_html(links + buttons_without_outline, ".flat{outline:0}"),
            "faded.html": build_page_html(transparent_panel),
        },
    )
    results = evaluate_cases(
        tmp_path,
        [
            {"id": "long", "file": "long.html", "require": {"rule": "focus-visible"}},
            {"id": "ring", "file": "faded.html", "require": {"rule": "focus-visible"}},
            {"id": "seen", "file": "faded.html", "require": {"rule": "element", "target": "#pay", "is": "visible"}},
        ],
    )
    assert results["long"]["measured"]["examined"] == 122
    (finding,) = results["long"]["findings"]
    assert len(finding["also"]) == 1
    assert results["ring"]["findings"][0]["cause"] == results["seen"]["findings"][0]["cause"] == "opacity of #panel"


def test_keyboard_trap_probing_sends_no_requests_to_app(tmp_path):
    requested_paths = []
    trap = """<button onkeydown="event.key === 'Tab' && event.preventDefault()"
      onclick="fetch('/delete', { method: 'POST' })">Delete</button>
      <form method="post" action="/delete">
      <button onkeydown="event.key === 'Tab' && event.preventDefault()">Go</button>"""

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(build_page_html(trap if self.path == "/" else trap[trap.index("<form") :]).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app = {"url": f"http://127.0.0.1:{server.server_port}"}
        states = {"script": {"path": "/"}, "form": {"path": "/form"}}
        write_file_tree(
            tmp_path, {"broker.toml": build_contract_toml([{"id": "trap", "rule": "keyboard-trap"}], states, app=app)}
        )
        with ServeProcess(tmp_path) as broker:
            results = broker.call("evaluate", view="full")["results"]
        server.shutdown()
    assert [result["outcome"] for result in results if result["check"] == "trap"] == ["fail", "fail"]
    assert "/delete" not in requested_paths
