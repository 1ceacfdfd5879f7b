"""Pages on which the differential test found a difference, checked against the result of a plain browser."""

from tests.differential.pages import write_web_api_pages
from tests.support import build_page_html, evaluate_cases, write_file_tree

EXPECTED_RESULTS = {
    "timers.overflowing-delay": "fired",
    "timers.separate-id-spaces": "fired",
    "timers.native-functions": "setTimeout/1/true,requestAnimationFrame/1/true,Date/7/true,now/0/true,now/0/true",
    "timers.frame-timestamp": "true",
    "timers.frame-count": "done",
    "timers.message-channel": "done",
    "clocks.user-timing": "true",
    "clocks.document-timeline": "true",
    "clocks.frame-clock": "true",
    "clocks.after-reload": "true",
    "animations.start-time": "finished",
    "animations.css-iteration": "iterated",
    "animations.smil": "drawn",
    "rendering.closed-shadow-root": "true,closed inside",
    "storage.file-system": "stored",
    "navigation.inserted-refresh": "framed",
    "navigation.dialogs": "true,default",
    "navigation.patched-builtins": "done",
}


def assert_cases_pass(project_directory, cases):
    results = evaluate_cases(project_directory, cases)
    failures = [results[case["id"]] for case in cases if results[case["id"]]["outcome"] != "pass"]
    assert not failures, str(failures)


def test_web_apis_give_the_results_of_a_plain_browser(tmp_path):
    paths = {case.name: case.state["path"].lstrip("/") for case in write_web_api_pages(tmp_path / "site")}
    cases = [
        {"id": name.replace(".", "-"), "file": paths[name], "require": {"rule": "text", "present": text}}
        for name, text in EXPECTED_RESULTS.items()
    ]
    refresh_case = next(case for case in cases if case["id"] == "navigation-inserted-refresh")
    refresh_case["state"] = {"lands": "/frame.html"}
    assert_cases_pass(tmp_path, cases)


def test_popup_timers_sandboxed_frames_and_quote_marks(tmp_path):
    bodies = {
        "opener": """<button onclick="window.open('/popup.html')">Open</button>""",
        "popup": "<script>setTimeout(() => (opener.document.body.append('Signed in'), close()), 1000)</script>",
        "sandbox": '<iframe sandbox="allow-same-origin" srcdoc="Preview"></iframe>',
        "quote": "<p>She said <q>yes</q>.</p>",
    }
    write_file_tree(tmp_path / "site", {f"{name}.html": build_page_html(body) for name, body in bodies.items()})
    cases = [
        {
            "id": "opener",
            "require": {"rule": "text", "present": "Signed in"},
            "state": {"steps": [{"click": "button"}]},
        },
        {"id": "sandbox", "require": {"rule": "no-errors"}},
        {"id": "quote", "require": {"rule": "text", "present": 'She said "yes".'}},
    ]
    assert_cases_pass(tmp_path, [{"file": f"{case['id']}.html", **case} for case in cases])
