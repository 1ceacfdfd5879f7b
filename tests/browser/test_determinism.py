"""Outcomes must be deterministic with animations, late fonts and lazy images, at any network latency."""

import random
import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

RUN_COUNT = 10
RULES = ("fits", "contrast", "target-size", "focus-visible", "keyboard-trap", "zoom-clipping")
STYLE = """
@font-face { font-family: Late; src: url(late.ttf); font-display: swap; size-adjust: 160% }
@keyframes enter { from { opacity: 0; translate: 400px } }
@keyframes spin { to { rotate: 1turn } }
@keyframes pulse { to { background: #1e40af } }
h1 { animation: enter 1.5s .3s backwards }
.spinner { width: 20px; height: 20px; border-top: 3px solid; animation: spin .7s linear infinite }
button { padding: 12px; border: 0; color: #fff; background: #111; animation: pulse .9s infinite alternate }
.late { font: 16px Late, sans-serif; white-space: nowrap; overflow: hidden }
figure { position: relative; margin: 4000px 0 0 }
figcaption { position: absolute; top: 20px; left: 20px; color: #fff }
img { display: block; width: 100%; height: 90px }
"""
BODY = """<h1>Spring sale</h1><div class="spinner"></div><button>Buy</button> <p class="late">{words}</p>
<figure><img loading="lazy" src="{image}.svg" alt="Dusk"><figcaption>New this week</figcaption></figure>"""
IMAGE = '<svg xmlns="http://www.w3.org/2000/svg"><rect width="100%" height="100%" fill="{}"/></svg>'
PAGES = {
    "sound": build_page_html(BODY.format(words="Ends Friday", image="dark"), STYLE),
    # The text fits until the font loads, and the button's pulse animation is not a focus indicator.
    "faulty": build_page_html(
        BODY.format(words="Ends on Friday at five o'clock", image="pale"), STYLE + ":focus { outline: 0 }"
    ),
}
EXPECTED_FAILURES = {
    ("faulty", "fits"),
    ("faulty", "contrast"),
    ("faulty", "focus-visible"),
    ("faulty", "zoom-clipping"),
}


class RandomLatencyHandler(SimpleHTTPRequestHandler):
    random_generator = random.Random(1)

    def do_GET(self):
        if self.path.endswith((".ttf", ".svg")):
            time.sleep(self.random_generator.choice((0, 0.05, 0.4)))
        super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.mark.slow
def test_ten_runs_give_the_same_outcomes(tmp_path):
    font = subprocess.run(["fc-match", "-f", "%{file}", "monospace"], capture_output=True, text=True, check=True)
    files = {
        "late.ttf": Path(font.stdout).read_bytes(),
        "dark.svg": IMAGE.format("#123"),
        "pale.svg": IMAGE.format("#ccc"),
    }
    write_file_tree(tmp_path / "site", files | {f"{name}.html": html for name, html in PAGES.items()})
    states = {f"{name}-{run}": {"path": f"/{name}.html"} for name in PAGES for run in range(RUN_COUNT)}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(RandomLatencyHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app = {"url": f"http://127.0.0.1:{server.server_port}", "timeout": 120}
        write_file_tree(
            tmp_path,
            {"broker.toml": build_contract_toml([{"id": rule, "rule": rule} for rule in RULES], states, app=app)},
        )
        with ServeProcess(tmp_path) as broker:
            results = broker.call("evaluate", view="full")["results"]
        server.shutdown()
    outcomes_by_check = {}
    for result in results:
        messages = tuple(finding["why"] for finding in result.get("findings", ()))
        outcomes_by_check.setdefault((result["state"].partition("-")[0], result["check"]), []).append(
            (result["outcome"], messages)
        )
    assert {check: runs for check, runs in outcomes_by_check.items() if runs != runs[:1] * RUN_COUNT} == {}
    assert {
        check for check, runs in outcomes_by_check.items() if runs[0][0] not in ("pass", "inapplicable")
    } == EXPECTED_FAILURES, outcomes_by_check
    assert {outcomes_by_check[check][0][0] for check in EXPECTED_FAILURES} == {"fail"}
