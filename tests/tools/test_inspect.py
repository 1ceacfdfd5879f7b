import json
import shutil
import subprocess

import pytest
from PIL import Image

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

SHOP_PAGE = build_page_html(
    """<header><nav aria-label="Main"><ul><li><a href="/" aria-current="page">Shop</a>
<ul><li><a href="/hats.html">Hats</a></ul></ul></nav><button aria-label="Close banner">x</button></header>
<main><h1>Checkout</h1><h3>Order</h3><p id="total">A$29</p><p class="faint">Prices include tax</p>
<form><label>Email address <input type="email"></label><button class="go">Pay A$29</button></form>
<p>Hat <button type="button">Edit</button><p>Scarf <button type="button">Edit</button>
<p><button type="button">Delete account now</button> <button type="button" hidden>Refund</button>
<button type="button" onclick="document.querySelector('dialog').showModal()">Say "help"</button>
<dialog aria-label="Help"><button>Send question</button></dialog></main>""",
    ":root { --brand: #0044cc } .go { background: var(--brand); color: white; padding: 12px; border-radius: 8px }"
    ".faint { color: #aaa } body { font: 16px serif; min-height: 1500px }",
)
HANDLERS_PAGE = build_page_html(
    """<button id="a">Listener</button><button onclick="void 0">Attribute</button><button id="b">Property</button>
<ul id="list"><li><button>Delegated</button><li><span class="hand">Delegated span</span></ul>
<form id="f"><button>Submit</button><input type="submit" value="Input"><button type="reset">Reset</button></form>
<button form="f">Outside</button><label class=hand><input type=checkbox hidden><span class="hand">Tick</span></label>
<details><summary>More</summary>x</details><button popovertarget="p">Popover</button><div id="p" popover>x</div>
<a href="/x"><button>In link</button></a><a href="#">Top</a><div role="button" id="c">Pointer</div>
<div class="menu"><button>By focus</button><ul><li>x</ul></div><button disabled>Off</button>
<fieldset disabled><button>Off too</button></fieldset><div id="host"></div>
<p><button>Dead button</button><p><a href="javascript:void(0)">Dead link</a><p><span class="hand">Dead span</span></p>
<script>
const act = () => {};
a.addEventListener("click", act), (b.onclick = act), list.addEventListener("click", act);
c.addEventListener("pointerdown", act);
host.attachShadow({ mode: "open" }).innerHTML = "<button>Shadow</button>";
host.shadowRoot.addEventListener("click", act);
</script>""",
    ".hand { cursor: pointer } .menu:not(:focus-within) ul { display: none }",
)
TABLE_ROW = (
    '<tr><td>Hat {0}<td><b>A${0}</b><td><a href="/hat/{0}">View {0}</a><td><button>Add to cart</button><td><i>x</i>'
)
LARGE_PAGE = build_page_html(
    f"<h1>All hats</h1><table>{''.join(map(TABLE_ROW.format, range(1000)))}</table><button class=go>Check out</button>"
    "<script>for (const b of document.querySelectorAll('button')) b.addEventListener('click', () => {})</script>",
    ".go { background: #04c; color: white }",
)
LONG_TEXT_HTML = "".join(f"<h2>{'𠮷' * 300}{c}</h2><button>{'𠮷' * 300}{c}</button>" for c in "abcdefgh")
FILES = {
    "site/index.html": SHOP_PAGE,
    "site/working.html": HANDLERS_PAGE,
    "site/document.html": build_page_html(
        "<button>Go</button><script>document.addEventListener('click', () => {})</script>"
    ),
    "site/large.html": LARGE_PAGE,
    "site/wordy.html": build_page_html(
        f"<p role=alert>{'𠮷' * 300}</p><div role=dialog aria-label={'𠮷' * 99}>{LONG_TEXT_HTML}</div>"
    ),
    "site/drawn.html": build_page_html('<h1>Map</h1><canvas width="300" height="500"></canvas>'),
    "site/icons.html": build_page_html("<button style='width:40px;height:40px'></button>" * 6),
    "site/login.html": build_page_html(
        "<h1>Hello</h1><form><input aria-label=Name><input type=password><button>Enter</button></form>"
    ),
    "site/empty.html": build_page_html(
        "<h1>Orders</h1><p>No orders yet</p><div class=spinner>…</div><script>boom()</script>"
    ),
    "site/moving.html": build_page_html(
        "<a href=/ class=fade>Home</a> <button>Plain</button>",
        ".fade { transition: color .2s } .fade:hover { color: red } @media (min-width: 40em) { a { margin: 0 } }"
        "@media (prefers-reduced-motion) { a { transition: none } }",
    ),
    "broker.toml": build_contract_toml([{"rule": "fits"}]),
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with ServeProcess(write_file_tree(tmp_path_factory.mktemp("inspect"), FILES)) as serve:
        yield serve


def get_unhandled_controls(reply):
    return [row.partition(" (")[0] for row in reply["rows"] if row.endswith("has no handler")]


def test_digest_summarizes_page_and_records_no_evidence(broker):
    digest = broker.call("inspect")
    assert (digest["intent"], digest["state"]) == ("checkout", ["settled"])
    assert digest["outline"] == ["h1 «Checkout»", "h3 «Order»"]
    assert digest["actions"][0] == "button «Pay A$29»"
    assert digest["sensors"]["contrast"].startswith("1 of ") and "worst 2.32:1" in digest["sensors"]["contrast"]
    assert len(digest["sensors"]) == 7 and "advice" not in digest
    assert broker.call("status")["state"] == "incomplete"
    assert not (broker.project_directory / "broker.lock").exists()


@pytest.mark.parametrize("path", ["/large.html", "/wordy.html"])
def test_the_digest_fits_in_1500_bytes(broker, path):
    line = broker.exchange_line(json.dumps({"id": 1, "tool": "inspect", "args": {"path": path}}).encode())
    assert len(line) <= 1500
    digest = json.loads(line)["result"]
    assert digest["actions"]
    if path == "/large.html":
        assert digest["elements"] > 10_000 and digest["intent"] == "listing"
        assert digest["actions"][:2] == ["button «Check out»", "button «Add to cart» ×1000"]
        assert digest["sensors"]["interactions"] == "1000 native, 999 unchecked, 2 listener"


@pytest.mark.parametrize(
    ("path", "intent", "state"),
    [
        ("/login.html", "auth", ["settled"]),
        ("/empty.html", "empty", ["loading", "1 script error «ReferenceError: boom is not defined»"]),
        ("/missing.html", "error", ["answered 404"]),
    ],
)
def test_intent_and_state(broker, path, intent, state):
    digest = broker.call("inspect", path=path)
    assert (digest["intent"], digest["state"][: len(state)]) == (intent, state)


@pytest.mark.parametrize("path", ["/drawn.html", "/icons.html"])
def test_sparse_accessibility_tree_advises_screenshot(broker, path):
    assert "picture" in broker.call("inspect", path=path)["advice"]


def test_only_unhandled_controls_are_reported_without_handler(broker):
    reply = broker.call("inspect", path="/working.html", sensor="interactions")
    assert get_unhandled_controls(reply) == ["button «Dead button»", "link «Dead link»", "span «Dead span»"]
    assert "2 no handler" in broker.call("inspect", path="/working.html")["sensors"]["interactions"]
    assert broker.call("inspect", path="/document.html", sensor="interactions")["summary"] == "1 delegated"


@pytest.mark.parametrize(
    ("sensor", "row"),
    [
        ("outline", "h3 «Order» (follows h1)"),
        ("navigation", "-- «Hats» → «/hats.html»"),
        ("census", "role «heading» ×2"),
        ("patterns", "button ×1, as button.go: color #ffffff; background-color #0044cc"),
        ("typography", "«serif» 32px/normal weight 700: 8 characters, as «Checkout»"),
        ("contrast", "«Prices include tax» is #aaaaaa on #ffffff: 2.32:1, needs 4.5:1 (p.faint)"),
        ("tokens", "colour #0044cc ×1 = «--brand»"),
    ],
)
def test_sensors(broker, sensor, row):
    assert any(actual_row.startswith(row) for actual_row in broker.call("inspect", sensor=sensor)["rows"])


@pytest.mark.parametrize(
    ("sensor", "summary", "row"),
    [
        ("breakpoints", "2 conditions", "«@media (min-width: 40em)»: 1 rule"),
        ("motion", "1 transition, 0 animations; a reduced-motion rule", "transition «0.2s color ease» ×1"),
        ("hover", "1 hover and 0 focus rules in use", "«.fade:hover» on 1 element sets «color»"),
    ],
)
def test_dynamic_style_sensors(broker, sensor, summary, row):
    reply = broker.call("inspect", path="/moving.html", sensor=sensor)
    assert (reply["summary"], reply["rows"][0]) == (summary, row)


def test_long_results_are_paginated_with_remaining_row_count(broker):
    first, second = (broker.call("inspect", path="/large.html", sensor="navigation", page=n) for n in (1, 2))
    assert first["left_out"].startswith(f"{1001 - len(first['rows'])} more rows")
    assert f"«View {len(first['rows']) - 1}»" in second["rows"][0]
    assert "has 1 page" in broker.call_expecting_error("inspect", sensor="outline", page=2)["message"]


@pytest.mark.parametrize(
    ("query", "target", "exact"),
    [
        ('button "pay a$29"', 'button "Pay A$29"', True),
        ("pay button", 'button "Pay A$29"', False),
        ("the emial field", 'textbox "Email address"', False),
        ("total", "#total", False),
        ("main > #total", "#total", True),
        ("help button", 'button "Say \\"help\\""', False),
    ],
)
def test_find_matches_element_by_query(broker, query, target, exact):
    match = broker.call("inspect", find=query)["match"]
    assert (match["target"], match["confidence"] == 1) == (target, exact)


def test_ambiguous_query_returns_alternatives_and_no_match(broker):
    ambiguous_reply = broker.call("inspect", find="edit button")
    targets = [alternative["target"] for alternative in ambiguous_reply["alternatives"][:2]]
    assert "match" not in ambiguous_reply and len(set(targets)) == 2
    assert broker.call("inspect", find=targets[1])["match"]["box"] == ambiguous_reply["alternatives"][1]["box"]
    assert "match" not in broker.call("inspect", find="delete button")
    assert "not displayed" in broker.call("inspect", find='button "Refund"')["match"]["hidden"]
    assert not {"match", "alternatives"} & broker.call("inspect", find="zebra").keys()


def test_steps_run_after_state_is_loaded(broker):
    digest = broker.call("inspect", steps=[{"click": 'button "Say \\"help\\""'}])
    assert (digest["state"], digest["actions"]) == (["dialog «Help»"], ["button «Send question»"])


def test_screenshot_covers_viewport_page_or_element(broker):
    def get_screenshot_size(**args):
        with Image.open(
            broker.project_directory / broker.call("inspect", picture=True, **args)["picture"]
        ) as screenshot:
            return screenshot.size

    assert get_screenshot_size() == (320, 568)
    assert get_screenshot_size(view="full")[1] > 1500
    assert get_screenshot_size(find="pay button") < (150, 0)


def test_oldest_screenshots_are_deleted(tmp_path):
    from base64 import b64encode

    from broker.page.facts.screenshot import ScreenshotImage
    from broker.tools.inspect.screenshots import MAX_SCREENSHOT_COUNT, save_screenshot

    paths = [
        save_screenshot(tmp_path, ScreenshotImage(b64encode(bytes([n])).decode(), "image/png", None))
        for n in range(MAX_SCREENSHOT_COUNT + 5)
    ]
    assert sum((tmp_path / path).exists() for path in paths) == MAX_SCREENSHOT_COUNT and (tmp_path / paths[-1]).exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"steps": [{"clik": "a"}]}, "args.steps[0]: unknown key 'clik'. Did you mean 'click'?"),
        ({"state": "hom"}, "Did you mean 'home'?"),
        ({"sensor": "outline", "find": "a"}, "not both"),
        ({"steps": [{"click": "#gone"}]}, "step 1: #gone is missing"),
        ({"steps": [{"fill": "input", "with": "${UNNAMED}"}]}, "not UNNAMED"),
    ],
)
def test_invalid_arguments_are_reported(broker, args, message):
    assert message in broker.call_expecting_error("inspect", **args)["message"]


@pytest.mark.parametrize("path", ["https://other.invalid/", "//other.invalid", "/\\other.invalid", " file:///x"])
def test_path_outside_app_is_rejected(path):
    from broker.errors import BrokerError
    from broker.project.contract.resolve import resolve_contract
    from broker.tools.inspect.handler import InspectArguments, build_inspect_context

    for args in ({"path": path}, {"steps": [{"goto": path}]}):
        with pytest.raises(BrokerError, match="must be a path within the app"):
            build_inspect_context(resolve_contract(FILES["broker.toml"].encode()), InspectArguments(**args))


FRAMEWORK_SOURCES = {
    "react.jsx": """import { createRoot } from "react-dom/client"; import { createPortal } from "react-dom";
const act = () => {}, hand = { cursor: "pointer" };
createRoot(document.getElementById("app")).render(<>
  <button onClick={act}>Click</button><div style={hand} onMouseDown={act}>Card</div>
  <div onClick={act}><button>Bubbles</button></div><form onSubmit={act}><button>Send</button></form>
  {createPortal(<button onPointerDown={act}>Portal</button>, document.body)}</>);""",
    "vue.js": """import { createApp } from "vue/dist/vue.esm-bundler.js";
createApp({ methods: { act() {} }, components: { Own: { template: "<button>Own</button>" } }, template: `
  <button @click="act">Click</button><div style="cursor:pointer" @mousedown="act">Card</div>
  <div @click="act"><button>Bubbles</button></div><form @submit.prevent="act"><button>Send</button></form>
  <Teleport to="body"><Own @click="act" /></Teleport>` }).mount("#app");""",
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_working_controls_in_react_and_vue_have_handlers(tmp_path):
    pages = {
        f"site/{n}.html": build_page_html(f'<div id="app"></div><script src="{n}.js"></script>')
        for n in ("react", "vue")
    }
    write_file_tree(tmp_path, {"package.json": "{}", "broker.toml": FILES["broker.toml"], **FRAMEWORK_SOURCES, **pages})
    for command in (
        "npm install --no-audit --no-fund react@19 react-dom@19 vue@3 esbuild",
        "npx esbuild react.jsx vue.js --bundle --minify --jsx=automatic --outdir=site",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    with ServeProcess(tmp_path) as broker:
        for name in ("react", "vue"):
            reply = broker.call("inspect", path=f"/{name}.html", sensor="interactions")
            assert (len(reply["rows"]), get_unhandled_controls(reply)) == (5, [])
