"""Tests for cross-origin frames. The `sandbox` attribute creates one without a second server."""

import html

import pytest

from tests.support import build_page_html, evaluate_cases, write_file_tree

pytestmark = pytest.mark.xdist_group("frames")


def build_frame(body, style="", height=200, width=280, sandbox="allow-scripts"):
    source = html.escape(build_page_html(body, style))
    return f'<iframe title="Embed" sandbox="{sandbox}" width="{width}" height="{height}" srcdoc="{source}"></iframe>'


def build_nested_frame(body, style=""):
    return build_frame('<p style="margin-bottom:300px">Wrapper</p>' + build_frame(body, style, height=150, width=240))


FORM = """<label>Card <input id="card"></label><p id="total">A$29</p><p id="note"></p>
<button onclick="setTimeout(() => note.textContent = 'Declined ' + card.value, 2000)">Pay</button>"""
STEPS = {"steps": [{"fill": 'textbox "Card"', "with": "0002"}, {"click": 'button "Pay"'}]}
OVERLAY = '<div style="position:fixed;inset:0"></div>'
MODAL = '<dialog id="ask">Sure?</dialog><script>ask.showModal()</script>'
STICKY_BAR = '<div style="position:fixed;inset:0 0 auto;height:120px;background:#333"></div>'
GRADIENT = "body { background: linear-gradient(#fff, #eee) }"
LONG_TEXT = "".join(f'<p style="margin:70px 0">Term {number}</p>' for number in range(12))
TRAP = """<button>One</button><input aria-label="Code" onkeydown="event.preventDefault()">"""
NO_OUTLINE = ":focus { outline: none }"
SMALL_BUTTON = (
    '<button aria-label="Up" style="all:unset;display:block;width:12px;height:12px;background:#000"></button>'
)
SCRIPTED_TARGETS = """<div style="width:12px;height:12px;background:#000;cursor:pointer" onclick="void 0"></div>""" * 2
POSTING_FIELD = """<input aria-label="Card" style="caret-color:transparent"
onfocus="parent.postMessage(true, '*')" onblur="parent.postMessage(false, '*')">"""
PARENT_INDICATOR = """<script>
onmessage = ({ data }) => (document.querySelector("iframe").style.outline = data ? "3px solid #00f" : "")</script>"""
OBSERVER = """<p id="note"></p><script>new ResizeObserver(() => {}).observe(note);
setTimeout(() => (note.textContent = "Loaded"), 500)</script>"""
POLICY_CHECK = """<script>onload = () => {
try { frames[0].document } catch (error) { document.querySelector("h1").textContent = error.name } }</script>"""
CLIPPED_ON_ZOOM = """<p style="height:20px;overflow:hidden;margin:0">
Enter the long number that is printed on the front of your card, without any spaces or dashes, and then press Pay</p>"""
FORM_FRAME = build_frame(FORM)
CONTRAST, FOCUS, TRAP_RULE, SIZE = (
    {"rule": rule} for rule in ("contrast", "focus-visible", "keyboard-trap", "target-size")
)
REACHABLE = {"rule": "reachable", "target": 'button "Pay"'}
DECLINED = {"rule": "text", "present": "Declined 0002"}
# Each case is (body, requirement, expected outcome), optionally followed by a state.
CASES = {
    "text": (FORM_FRAME, DECLINED, "pass", STEPS),
    "absent": (FORM_FRAME, {"rule": "text", "absent": "Declined"}, "fail", STEPS),
    "quiet": (FORM_FRAME, {"rule": "text", "absent": "Declined"}, "pass"),
    "after": (FORM_FRAME, {"rule": "amount", "target": "#fee", "equals": "AUD 5"}, "pass"),
    "amount": (FORM_FRAME, {"rule": "amount", "target": "#total", "equals": "AUD 29"}, "pass"),
    "value": (FORM_FRAME, {"rule": "element", "target": "#card", "value": "0002"}, "pass", STEPS),
    "fits": (FORM_FRAME, {"rule": "fits"}, "pass"),
    "same-origin-policy": (FORM_FRAME + POLICY_CHECK, {"rule": "text", "present": "SecurityError"}, "pass"),
    "off-screen-observer": (build_frame(OBSERVER), {"rule": "text", "present": "Loaded"}, "pass"),
    "nested-steps": (build_nested_frame(FORM), DECLINED, "pass", STEPS),
    "reachable": (FORM_FRAME, REACHABLE, "pass"),
    "reachable-tall": (build_frame(LONG_TEXT + FORM, height=1400), REACHABLE, "pass"),
    "covered": (FORM_FRAME + OVERLAY, REACHABLE, "fail"),
    "inert": (f"<div inert>{FORM_FRAME}</div>", {"rule": "element", "target": "#card", "is": "enabled"}, "fail"),
    "contrast-modal": (build_frame('<p style="color:#ccc">Dimmed</p>') + MODAL, CONTRAST, "pass"),
    "contrast-tall": (build_frame(LONG_TEXT, GRADIENT, height=1200) + STICKY_BAR, CONTRAST, "pass"),
    "contrast-nested": (build_nested_frame(LONG_TEXT, GRADIENT + "p:last-child { color: #bbb }"), CONTRAST, "fail"),
    "contrast-no-scripts": (build_frame(LONG_TEXT, GRADIENT, sandbox=""), CONTRAST, "pass"),
    "contrast-first-line": (build_frame("<p>Terms</p>", "p::first-line { color: #ccc }"), CONTRAST, "fail"),
    "focus": (build_nested_frame(FORM), FOCUS, "pass"),
    "focus-missing": (build_nested_frame(FORM, "button" + NO_OUTLINE), FOCUS, "fail"),
    "focus-no-scripts": (build_frame('<a href="#a">Terms</a>', NO_OUTLINE, sandbox=""), FOCUS, "fail"),
    "focus-in-parent": (build_frame(POSTING_FIELD, NO_OUTLINE) + PARENT_INDICATOR, FOCUS, "pass"),
    "focus-target": (build_frame(FORM, "button" + NO_OUTLINE), {**FOCUS, "target": "iframe"}, "fail"),
    "no-trap": (build_nested_frame(FORM) + FORM_FRAME, TRAP_RULE, "pass"),
    "trap": (build_nested_frame(TRAP), TRAP_RULE, "fail"),
    "size": (FORM_FRAME, SIZE, "pass"),
    "size-spaced": (build_nested_frame(SMALL_BUTTON), SIZE, "pass"),
    "size-crowded": (build_nested_frame(SMALL_BUTTON * 2), SIZE, "fail"),
    "size-scripted": (build_frame(SCRIPTED_TARGETS), SIZE, "fail"),
    "size-across-frames": (
        "<style>iframe { display: block; border: 0 }</style>"
        + SMALL_BUTTON
        + build_frame(SMALL_BUTTON, "body { margin: 0 }"),
        SIZE,
        "fail",
    ),
    "axe": (build_nested_frame("<button>Pay</button>"), {"rule": "axe", "only": ["button-name"]}, "pass"),
    "axe-nested": (build_nested_frame('<button id="pay"></button>'), {"rule": "axe", "only": ["button-name"]}, "fail"),
    "zoom": (FORM_FRAME, {"rule": "zoom-clipping"}, "pass"),
    "zoom-clipped": (build_frame(CLIPPED_ON_ZOOM, width="100%"), {"rule": "zoom-clipping"}, "fail"),
}
QUICK_CASES = {
    *("text", "absent", "quiet", "amount", "same-origin-policy", "covered", "contrast-tall", "contrast-nested"),
    *("focus", "focus-missing", "trap", "size-across-frames", "axe-nested"),
}


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    """Evaluate only the cases that the test run selects."""
    items = [item for item in request.session.items if item.module is request.module]
    project_directory = tmp_path_factory.mktemp("frames")
    cases = []
    for name in dict.fromkeys(item.callspec.params["name"] for item in items):
        body, requirement, _, *state = CASES[name]
        page_html = build_page_html(f'<h1 style="margin:130px 0 900px">Checkout</h1>{body}<p id="fee">A$5</p>')
        write_file_tree(project_directory, {f"site/{name}.html": page_html})
        viewport = {"viewport": {"width": 1280, "height": 720}} if name.startswith("zoom") else {}
        cases.append({"id": name, "file": f"{name}.html", "require": requirement, "state": dict(*state), **viewport})
    return evaluate_cases(project_directory, cases)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK_CASES else pytest.mark.slow) for name in CASES]
)
def test_cross_origin_frame_has_expected_outcome(results, name):
    assert results[name]["outcome"] == CASES[name][2], str(results[name])


@pytest.mark.parametrize(("name", "selector"), [("axe-nested", "#pay"), ("trap", "input")])
def test_finding_names_element_in_nested_frame(results, name, selector):
    assert selector in str(results[name])
