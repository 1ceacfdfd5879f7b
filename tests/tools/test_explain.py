"""End-to-end tests of `explain`: it reports the source location, and its edits repair the page."""

import json
import shutil
import statistics
from pathlib import Path

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

# Run on one xdist worker, so that the module-scoped fixture is set up once.
pytestmark = pytest.mark.xdist_group(__name__)

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
PHONE = {"width": 320, "height": 568}
REGRESSION_RULES = ("fits", "contrast")
ROW = '<div class="actions"><button class="back">Back</button><button class="pay">Pay A$29</button></div>'
ROW_CSS = """body { margin: 0 }
.actions {
  display: flex;
  gap: 12px;
  padding: 0 24px;
}
.actions button { flex: none; height: 44px }
.back { width: 132px }
.pay { width: 166px }
"""
TOKENS_CSS = """/* 🎨 */ :root { --grey: #aaa; --grey-2: #111; --muted: var(--grey) }
"""
PAY_REACHABLE = {"rule": "reachable", "target": 'button "Pay A$29"'}
TOTAL_AMOUNT = {"rule": "amount", "target": "#total", "equals": "AUD 29.00"}
TEXT_PRESENT = {"rule": "text", "present": "Name taken"}
BUTTON = '<button id="pay">Pay A$29</button>'
ON_CHANGE_SCRIPT = """<script>function yearly() { document.querySelector("#total").textContent = "A$290"; }</script>"""
ON_CLICK_SCRIPT = """<script>addEventListener("click", (event) => { total.textContent = `A$${event.x}`; })</script>"""
ENABLE_BUTTON_SCRIPT = """<script>oninput = () => { document.querySelector("button").disabled = false; }</script>"""
REVEAL_PANEL_HTML = f"""<button id="go">Go</button><div id="panel" hidden>{BUTTON}</div>
<script>go.onclick = () => {{ document.querySelector("#panel").hidden = false; }}</script>"""
RENDER_JSX_SCRIPT = """<script type="module">
const [, written] = /=\\{(\\{.*\\})\\}/.exec(await (await fetch("Note.jsx")).text());
for (const [name, value] of Object.entries(eval(`(${written})`)))
  document.querySelector("p").style[name] = typeof value === "number" ? `${value}px` : value;
</script>"""


def build_linked_page(body, *sheets):
    return build_page_html("".join(f'<link rel="stylesheet" href="{sheet}">' for sheet in sheets) + "\n" + body)


def encode_with_bom_and_crlf(text):
    return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()


def build_case(name, require, html, source, files=None, edits=True, **state):
    files = {f"site/{name}.html": html, **{f"site/{path}": text for path, text in (files or {}).items()}}
    return {"id": name, "file": f"{name}.html", "require": require, "state": state} | {
        "files": files,
        "source": f"site/{source}",
        "edits": edits,
    }


def build_style_case(name, require, body, style, line, edits=True, **state):
    """Build a case with an inline stylesheet; `style` starts on line 4 of the page."""
    return build_case(name, require, build_page_html(body, style), f"{name}.html:{line}", edits=edits, **state)


def build_contrast_case(name, style, line, body='<p id="note" class="note">Sent by email</p>'):
    return build_style_case(name, {"rule": "contrast"}, body, style, line)


EXPLAIN_CASES = [
    build_case("row", PAY_REACHABLE, build_linked_page(ROW, "css/row.css"), "css/row.css:3", {"css/row.css": ROW_CSS}),
    build_case(
        "row-crlf",
        PAY_REACHABLE,
        encode_with_bom_and_crlf(build_linked_page(ROW, "crlf.css")),
        "crlf.css:3",
        {"crlf.css": encode_with_bom_and_crlf(ROW_CSS)},
    ),
    build_case(
        "inline-crlf", PAY_REACHABLE, encode_with_bom_and_crlf(build_page_html(ROW, ROW_CSS)), "inline-crlf.html:6"
    ),
    build_case(
        "wide-row",
        {"rule": "fits"},
        build_page_html(ROW, ROW_CSS.replace("166", "136") + "div { width: max-content }"),
        "wide-row.html:13",
    ),
    build_case(
        "mapped",
        {"rule": "contrast"},
        build_linked_page("<p>Sent by email</p>", "mapped.css"),
        "mapped.scss:3",
        {
            "mapped.css": "p{color:#aaa}\n/*# sourceMappingURL=mapped.css.map */",
            "mapped.css.map": '{"version": 3, "sources": ["mapped.scss"], "mappings": "AACA,EACE"}',
            "mapped.scss": "$grey: #aaa;\np {\n  color: $grey;\n}\n",
        },
        edits=False,
    ),
    build_case(
        "token",
        {"rule": "contrast"},
        build_linked_page("<main><p>One</p><ul><li>Two</li></ul></main>", "uses.css"),
        "tokens.css:1",
        {"uses.css": '@import "tokens.css";\nmain { color: var(--muted) }', "tokens.css": TOKENS_CSS},
    ),
    build_contrast_case("important", ".note { color: #aaa !important }\n#note { color: #111 }", 4),
    build_contrast_case(
        "layers", "@layer a, b;\n@layer b { p { color: #aaa } }\n@layer a { #note { color: #111 } }", 5
    ),
    build_contrast_case("reversed", "@layer a { p { color: #aaa !important } }\n#note { color: #111 !important }", 4),
    build_contrast_case(
        "media", "p { color: #111 }\n@media (width < 400px) { p { color: #aaa } }\n@media print { p { color: red } }", 5
    ),
    build_contrast_case(
        "light-and-dark",
        ".note { color: #888 }\nfooter { background: #444 }",
        4,
        '<p class="note">One</p><p class="note">Two</p><footer><p class="note">Three</p></footer>',
    ),
    build_style_case("sidebar", PAY_REACHABLE, f"<main>{ROW}</main>", ROW_CSS + "main { margin-left: 100px }", 6),
    build_contrast_case("inherit", "html { color: #aaa }\np { color: inherit }", 4),
    build_contrast_case("attribute", "p { color: #111 }", 6, '<p style="margin: 0; color: #aaa">Sent by email</p>'),
    build_contrast_case("brand", "p { background: var(--brand); color: #fff }\n:root { --brand: #4aa3ff }", 5),
    build_contrast_case(
        "shadow",
        "div { --ink: #aaa }",
        4,
        '<div><template shadowrootmode="open"><style>b { color: var(--ink) }</style><b>Sent</b></template></div>',
    ),
    build_case(
        "library",
        {"rule": "contrast"},
        build_linked_page('<p class="muted">Sent by email</p>', "kit.min.css", "mine.css"),
        "kit.min.css:1",
        {"kit.min.css": ".muted{color:#aaa!important}", "mine.css": "body { margin: 8px }\n"},
    ),
    build_case("total", TOTAL_AMOUNT, build_page_html('<s>A$290.00</s>\n<p id="total">A$290.00</p>'), "total.html:7"),
    build_case(
        "euros",
        TOTAL_AMOUNT | {"equals": "EUR 1029.50"},
        build_page_html('<p id="total" lang="de">12.900,00&nbsp;€</p>'),
        "euros.html:6",
    ),
    build_case(
        "computed",
        TOTAL_AMOUNT,
        build_page_html('<p id="total">A$290</p><script src="sum.js"></script>'),
        "sum.js:2",
        {"sum.js": 'const price = 29;\ndocument.getElementById("total").textContent = `A$${price * 10}`;\n'},
        edits=False,
    ),
    build_case(
        "invisible",
        PAY_REACHABLE,
        build_page_html('<form class="card"><button>Pay A$29</button></form>', ".card { opacity: 0 }"),
        "invisible.html:4",
    ),
    build_case(
        "switched",
        PAY_REACHABLE,
        build_page_html(
            '<form class="card"><button>Pay A$29</button></form>', ".card { opacity: 0 }\n.card.open { opacity: 1 }"
        ),
        "switched.html:4",
        edits=False,
    ),
    build_case(
        "grid",
        {"rule": "fits"},
        build_page_html(
            "<main><p>A</p><p>B</p><p>C</p></main>", "main { display: grid; grid-template-columns: repeat(3, 200px) }"
        ),
        "grid.html:4",
    ),
    build_case(
        "ring",
        {"rule": "focus-visible"},
        build_page_html(
            '<button class="pay">Pay</button> <a href="#top">Help</a>',
            ":focus { outline: none }\na:focus { background: #fd0 }",
        ),
        "ring.html:4",
    ),
    build_case(
        "small",
        {"rule": "target-size"},
        build_page_html("<button>+</button><button>-</button>", "button { width: 16px; height: 16px; padding: 0 }"),
        "small.html:4",
    ),
    build_case(
        "success",
        {"rule": "text", "absent": "Payment confirmed"},
        build_page_html('<p id="said"></p><script src="pay.js"></script>'),
        "pay.js:2",
        {"pay.js": '// Pays.\nsaid.textContent = "Payment confirmed";\n'},
        edits=False,
    ),
    build_style_case(
        "struck",
        TOTAL_AMOUNT,
        '<p id="total">A$29</p>',
        "p { width: 9em }\n#total { text-decoration: line-through }",
        5,
    ),
    build_style_case("struck-tag", TOTAL_AMOUNT, '<s id="total">A$29</s>', "", 6, edits=False),
    build_style_case("currency", TOTAL_AMOUNT, '<p id="total">US$290.00</p>', "", 6),
    build_style_case("labelled", TOTAL_AMOUNT | {"symbol": "A$"}, '<p id="total" aria-label="A$29"\n>$29</p>', "", 7),
    build_style_case("later-constant", TOTAL_AMOUNT, f'<p id="total">£29</p>\n{ON_CHANGE_SCRIPT}', "", 6),
    build_style_case("later-sum", TOTAL_AMOUNT, f'<p id="total">A$2900</p>\n{ON_CLICK_SCRIPT}', "", 6),
    build_style_case(
        "shrunken",
        {"rule": "target-size"},
        "<div><button>+</button><button>-</button></div>",
        "button { width: 44px; height: 44px }\ndiv { transform: scale(0.35) }",
        5,
    ),
    build_style_case(
        "flattened", TEXT_PRESENT, "<main><p>Name taken</p></main>", "p { margin: 0 }\nmain { scale: 0 }", 5
    ),
    build_style_case("flat-button", PAY_REACHABLE, BUTTON, "button { width: 170px }\n#pay { transform: scale(0) }", 5),
    build_style_case(
        "pushed", PAY_REACHABLE, BUTTON, "button { width: 170px }\n#pay { position: relative; left: 200px }", 5
    ),
    build_style_case(
        "pushed-in-row",
        {"rule": "fits"},
        ROW,
        ".actions { display: flex }\n.pay { transform: translateX(260px) }",
        5,
    ),
    build_style_case(
        "nudged", PAY_REACHABLE, f"<p>{BUTTON}</p>", "p { position: relative; left: 4px }\n#pay { width: 400px }", 5
    ),
    build_style_case(
        "drawer", PAY_REACHABLE, f"<nav>{BUTTON}</nav>", "nav { translate: 400px }\nnav.open { translate: 0 }", 4, False
    ),
    build_style_case("white", TEXT_PRESENT, "<p>Name taken</p>", "body { color: #111 }\np { color: #fff }", 5),
    build_style_case(
        "collapsed", TEXT_PRESENT, "<main>Name taken</main>", "main { overflow: hidden }\nmain { height: 0 }", 5
    ),
    build_style_case(
        "accordion",
        TEXT_PRESENT,
        "<main>Name taken</main>",
        "main { overflow: hidden; max-height: 0 }\nmain.open { max-height: 9em }",
        4,
        edits=False,
    ),
    build_style_case(
        "never-shown", PAY_REACHABLE, REVEAL_PANEL_HTML, "#pay { display: none }", 4, steps=[{"click": "#go"}]
    ),
    build_style_case(
        "not-shown",
        PAY_REACHABLE,
        REVEAL_PANEL_HTML,
        "#panel { display: none }",
        4,
        edits=False,
        steps=[{"click": "#go"}],
    ),
    build_style_case("disabled", PAY_REACHABLE, '<button title="a disabled one"\n  disabled>Pay A$29</button>', "", 7),
    build_style_case(
        "not-enabled", PAY_REACHABLE, f"<button disabled>Pay A$29</button>{ENABLE_BUTTON_SCRIPT}", "", 6, edits=False
    ),
    build_style_case("skipped", {"rule": "focus-visible", "target": "a"}, '<a href="#" tabindex="-1">Next</a>', "", 6),
    build_case(
        "jsx",
        {"rule": "fits"},
        build_page_html(f"<p>Sent by email</p>{RENDER_JSX_SCRIPT}"),
        "Note.jsx:2",
        {"Note.jsx": "export default () => (\n  <p style={{ margin: 0, minWidth: 420 }}>Sent by email</p>\n);\n"},
    ),
]


def explain_and_patch(project_directory, cases):
    """Return the `explain` reply for each case. Assert that its edits fix the check and break no other."""
    viewports = {case["id"]: case.get("viewport", PHONE) for case in cases}
    states = {case["id"]: {"path": "/" + case["file"], **case.get("state", {})} for case in cases}
    require = [
        {"id": case["id"] + suffix, "states": [case["id"]], "viewports": [case["id"]], **keys}
        for case in cases
        for suffix, keys in (("", case["require"]), *((f"-{rule}-too", {"rule": rule}) for rule in REGRESSION_RULES))
    ]
    write_file_tree(project_directory, {"broker.toml": build_contract_toml(require, states, viewports)})

    def get_met_checks():
        results = broker.call("evaluate", view="full")["results"]
        return {
            (result["check"], result["state"]) for result in results if result["outcome"] in ("pass", "inapplicable")
        }

    with ServeProcess(project_directory) as broker:
        before = get_met_checks()
        replies = {case["id"]: broker.call("explain", check=case["id"]) for case in cases}
        edited = {name: reply["edits"] for name, reply in replies.items() if "edits" in reply}
        for edits in edited.values():
            broker.call("patch", edits=edits)
        after = get_met_checks() if edited else before
    assert not {name: replies[name] for name in edited if (name, name) not in after}
    assert before <= after
    return replies


@pytest.fixture(scope="module")
def repaired_project(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("explain")
    for case in EXPLAIN_CASES:
        write_file_tree(project_directory, case["files"])
    return project_directory, explain_and_patch(project_directory, EXPLAIN_CASES)


@pytest.mark.parametrize("case", EXPLAIN_CASES, ids=lambda case: case["id"])
def test_reports_source_location_and_offers_only_mechanical_edits(case, repaired_project):
    reply = repaired_project[1][case["id"]]
    assert (reply.get("source"), "edits" in reply) == (case["source"], case["edits"]), reply
    assert reply["fix"]
    assert reply["keep"]


def test_overflow_reply_includes_width_sum_and_checks_with_same_cause(repaired_project):
    project_directory, replies = repaired_project
    assert replies["row"]["sum"] == "24 + 132 + 12 + 166 + 24 = 358, 38 px short"
    assert replies["wide-row"]["sum"] == "24 + 132 + 12 + 136 + 24 = 328, 8 px short"
    assert replies["sidebar"]["sum"] == "132 + 12 + 166 = 310, 138 px short"
    assert replies["row"]["selector"] == "button.pay"
    wrapped = ROW_CSS.replace("0 24px;\n", "0 24px;\n  flex-wrap: wrap;\n")
    assert (project_directory / "site/css/row.css").read_text() == wrapped
    assert (project_directory / "site/crlf.css").read_bytes() == encode_with_bom_and_crlf(wrapped)
    assert replies["grid"]["same_cause"] == ["grid-fits-too"]


def test_edits_preserve_source_formatting(repaired_project):
    project_directory, replies = repaired_project

    def read_site_file(name):
        return (project_directory / "site" / name).read_text(encoding="utf-8")

    assert read_site_file("tokens.css") == TOKENS_CSS.replace("#aaa", "#767676")
    assert replies["token"]["via"] == "main { color: var(--muted) } at site/uses.css:2"
    assert '<s>A$290.00</s>\n<p id="total">A$29.00</p>' in read_site_file("total.html")
    assert "1.029,50&nbsp;€" in read_site_file("euros.html")
    assert "color: #fff" in read_site_file("brand.html")
    assert ":focus { outline: none }\nbutton.pay:focus-visible { outline: revert }\n" in read_site_file("ring.html")
    assert read_site_file("kit.min.css") == ".muted{color:#aaa!important}"
    assert '{{ margin: 0, minWidth: "min(420px, 100%)" }}' in read_site_file("Note.jsx")
    assert '<p id="total">A$29.00</p>' in read_site_file("currency.html")
    assert '<button title="a disabled one">Pay' in read_site_file("disabled.html")
    assert "#pay { position: relative; }" in read_site_file("pushed.html")
    assert replies["success"]["line"] == '«said.textContent = "Payment confirmed";»'


def test_median_reply_size_is_at_most_700_bytes(repaired_project):
    sizes = [
        len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode())
        for reply in repaired_project[1].values()
    ]
    assert statistics.median(sizes) <= 700


def test_replies_without_edits(tmp_path):
    style = ".a { color: #aaa }\n.b { color: #bbb }"
    require = [
        {"id": "legible", "rule": "contrast"},
        {"id": "fits", "rule": "fits"},
        {"id": "usable", "rule": "manual"},
        {"id": "one", "rule": "reachable", "target": "p"},
    ]
    states = {"home": {"path": "/"}, "paid": {"path": "/", "steps": [{"click": 'button "Pay"'}]}}
    html = build_page_html('<p class="a">One</p>\n<p class="b">Two</p>\n<button disabled>Pay</button>', style)
    write_file_tree(
        tmp_path,
        {
            "site/index.html": html,
            "broker.toml": build_contract_toml(require, states, repair={"allow": ["site/*.css"]}),
        },
    )
    with ServeProcess(tmp_path) as broker:
        assert "Did you mean 'legible'?" in broker.call_expecting_error("explain", check="legibel")["message"]
        first, second = (broker.call("explain", check="legible", cause=number) for number in (1, 2))
        assert first["more"] == "1 cause; next: cause=2"
        assert {first["source"], second["source"]} == {"site/index.html:4", "site/index.html:5"}
        assert "edits" not in first
        assert "outside what may be touched" in first["fix"]
        assert len(broker.call("explain", check="legible", view="full")["causes"]) == 2
        assert "has 2 causes" in broker.call_expecting_error("explain", check="legible", cause=3)["message"]
        passing = broker.call("explain", check="fits", state="home")
        assert (passing["outcome"], passing["measured"]["page_width"]) == ("pass", 320)
        assert broker.call("explain", check="one")["reason"] == "ambiguous_target"
        assert "broker attest" in broker.call("explain", check="usable")["fix"]
        assert "'loads'" in broker.call("explain", check="fits", state="paid")["fix"]
        loads = broker.call("explain", check="loads")
        assert (loads["state"], loads["line"]) == ("paid", "«<button disabled>Pay</button>»")


def test_no_edit_is_offered_that_breaks_another_viewport(tmp_path):
    style = ":root { --ink: #aaa }\np { color: var(--ink) }\n@media (width > 600px) { body { background: #333 } }"
    viewports = {"phone": PHONE, "desktop": {"width": 1280, "height": 720}}
    require = [{"id": "legible", "rule": "contrast"}]
    write_file_tree(
        tmp_path,
        {
            "site/index.html": build_page_html("<p>Sent</p>", style),
            "broker.toml": build_contract_toml(require, None, viewports),
        },
    )
    with ServeProcess(tmp_path) as broker:
        reply = broker.call("explain", check="legible")
    assert reply["source"] == "site/index.html:4"
    assert "edits" not in reply


@pytest.mark.slow
@pytest.mark.parametrize(
    "cases_path", sorted(CASES_DIRECTORY.glob("*/cases.json")), ids=lambda cases_path: cases_path.parent.name
)
def test_edits_repair_the_labelled_pages(cases_path, tmp_path):
    failing = [case for case in json.loads(cases_path.read_text(encoding="utf-8")) if case["expected"] == "fail"]
    shutil.copytree(cases_path.parent, tmp_path / "site")
    # Use one case per file, because edits from two cases could conflict.
    replies = explain_and_patch(tmp_path, list({case["file"]: case for case in failing}.values()))
    assert all(reply["fix"] for reply in replies.values() if reply["outcome"] == "fail")
    print(
        f"{cases_path.parent.name}: {sum('edits' in reply for reply in replies.values())} of {len(replies)} got edits"
    )
