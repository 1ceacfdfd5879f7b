"""Designs that a rule must accept, each beside a look-alike that it must reject.

An element with the id `pass-*` or `fail-*` is the target of one requirement, so that one page load serves many cases.
"""

import re

import pytest

from tests.support import ServeProcess, build_contract_toml, write_file_tree

pytestmark = pytest.mark.xdist_group(__name__)

HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Page</title>
<style>body { margin: 24px; font: 16px/1.5 sans-serif; color: #111; background: #fff } .pale { color: #bbb }</style>"""
IMAGE = "url(data:image/svg+xml,%3Csvg%20xmlns=%22http://www.w3.org/2000/svg%22%20width=%2240%22%20height=%2240%22%3E"
IMAGE += "%3Crect%20width=%2240%22%20height=%2240%22%20fill=%22%23333%22/%3E%3C/svg%3E)"
PARAGRAPH = "The ferry leaves the north pier every twenty minutes and calls at three islands on its way. " * 4
BACKDROP = "position: fixed; inset: 0; background: #000c"
PANEL = "position: fixed; top: 200px; left: 400px; padding: 24px; background: #fff"
DIALOG_TEXT = '<p id="pass-dialog-text">Invite a member</p><p id="fail-dialog-text" class="pale">Optional</p>'

MODAL_PAGES = {
    "radix": f"""<body style="pointer-events: none"><p id="pass-behind" aria-hidden="true">Members</p>
        <p id="pass-live-region" aria-live="polite">Saved</p><p id="pass-below-fold" style="margin-top: 2000px">End</p>
        <div style="{BACKDROP}; pointer-events: auto"></div>
        <div role="dialog" style="{PANEL}; pointer-events: auto">{DIALOG_TEXT}</div>""",
    "nested-backdrop": f"""<header id="pass-header" style="position: sticky; top: 0; z-index: 1100">Members</header>
        <p id="pass-inert" inert>Three people</p><p id="pass-plain">can edit</p>
        <p id="fail-toast" class="pale" style="position: fixed; bottom: 0; z-index: 1400; background: #fff">Sent</p>
        <div style="position: fixed; inset: 0; z-index: 1300"><div style="{BACKDROP}; position: absolute; z-index: -1">
        </div><div style="margin: 200px; background: #fff">{DIALOG_TEXT}</div></div>""",
    "shadow-backdrop": f"""<p id="pass-behind">Members</p>
        <div role="dialog" style="{PANEL}; box-shadow: 0 0 0 100vmax #000c">{DIALOG_TEXT}</div>""",
    "blurred-page": f"""<main inert style="opacity: .3"><h1>Members</h1><p id="pass-behind">Three people</p></main>
        <div role="dialog" style="{PANEL}">{DIALOG_TEXT}</div>""",
    "lightbox": f"""<p id="pass-behind">Gallery</p>
        <div role="dialog" aria-label="Photo" style="{BACKDROP}; background: #000c {IMAGE} center no-repeat"></div>""",
    "cookie-banner": f"""<p id="fail-page" class="pale">Members</p><p>Three people</p><p aria-hidden="true">Decor</p>
        <div role="dialog" aria-modal="true" style="{PANEL}">We use cookies</div>""",
    "tint": f"""<p id="fail-tinted">Members</p><div style="{BACKDROP}; pointer-events: none"></div>
        <p style="{PANEL}">Help</p>""",
    "page-background": f"""<div style="{BACKDROP}; background: #eee; z-index: -1"></div>
        <p id="fail-in-flow" class="pale">Members</p><p style="position: relative">Three people</p>""",
    "modal-in-frame": """<p id="fail-outside-frame" class="pale">Members</p>
        <iframe srcdoc="<dialog id=d>Invite</dialog><script>d.showModal()</script>"></iframe>""",
}
CONTROLS_PAGE = """<style>.off { pointer-events: none; color: #bbb; background: none }</style>
    <p><button id="fail-enabled-button" class="off">Save</button>
    <button id="pass-inoperable-button" class="off" tabindex="-1">Save</button>
    <a id="fail-link-button" class="off" role="button" href="/">Save</a>
    <a id="pass-inactive-link" class="off" href="/">Previous</a>
    <a id="fail-current-link" class="off" aria-current="page" href="/">Home</a>
    <p class="off"><a id="fail-inherited" class="pale" href="/">Docs</a> <a href="/">Blog</a>
    <p class="pale"><span id="fail-lexicon" style="font-family: Lexicon, serif">essays</span>
    <span id="fail-headings" style="font-family: Headings, serif">essays</span>
    <span id="fail-icon-sans" style="font-family: 'Icon Sans', serif">essays</span>
    <span id="fail-fallback-word" style="font-family: FontAwesome, serif">Search</span>
    <span id="pass-ligature" style="font-family: 'Material Symbols Outlined'">shopping_cart</span>
    <span id="pass-generated-name" style="font-family: __materialIcons_1a2b3c">home</span>
    <span id="pass-letter-icon" style="font-family: icomoon">a</span>"""
FADE_PAGE = f"""<style>section {{ position: relative; float: left; width: 280px; height: 240px; margin-right: 20px }}
    .text {{ position: relative; max-height: 96px; overflow: hidden }}
    .mask {{ mask-image: linear-gradient(#000 40%, transparent) }}
    .fade, .after::after {{ content: ""; position: absolute; inset: auto 0 0; height: 60px;
        background: linear-gradient(transparent, #fff) }}</style>
    <section id="pass-mask"><div class="text mask">{PARAGRAPH}</div><button>Show more</button></section>
    <section id="pass-pseudo"><div class="text after">{PARAGRAPH}</div><a href="/">Weiterlesen</a></section>
    <section id="pass-sibling"><div style="position: relative"><div class="text">{PARAGRAPH}</div>
        <div class="fade"></div></div><button>Show more</button></section>
    <section id="pass-inner-button"><div class="text">{PARAGRAPH}<div class="fade">
        <button style="position: absolute; bottom: 0">More</button></div></div></section>
    <section id="fail-no-control"><div class="text after">{PARAGRAPH}</div></section>
    <section id="fail-pale-text"><div class="text mask">Ferries<br><span class="pale">{PARAGRAPH}</span></div>
        <button>Show more</button></section>
    <section id="fail-complete-text"><div class="text after">One<br>Two<br>Three<br>Four</div>
        <button>Book</button></section>
    <section id="fail-pale-button"><div class="text after">{PARAGRAPH}</div>
        <button class="pale">Show more</button></section>"""
LOGO_PAGE = f"""<style>a {{ display: block; width: 160.4px; height: 48px; overflow: hidden; white-space: nowrap }}
    .image {{ background: {IMAGE} }} .generated::before {{ content: {IMAGE}; float: left; text-indent: 0 }}</style>
    <a id="pass-indent" class="image" style="text-indent: 100%">Millstone Bakery</a>
    <a id="pass-fractional-width" class="image" style="width: 160.6px; text-indent: 100%">Millstone Bakery</a>
    <a id="pass-negative-indent" class="image" style="text-indent: -300px">Millstone Bakery</a>
    <a id="pass-padding" class="image" style="width: 0; padding-left: 160px">Millstone Bakery</a>
    <a id="pass-vertical-padding" class="image" style="height: 0; padding-top: 48px">Millstone Bakery</a>
    <a id="pass-generated" class="generated" style="text-indent: 100%">Millstone Bakery</a>
    <h1 id="pass-wrapper" class="image" style="width: 161px"><a style="text-indent: 100%">Millstone Bakery</a></h1>
    <a id="fail-partly-visible" class="image" style="text-indent: 60%">Millstone Bakery</a>"""
PUSHED_TEXT = """<a id="fail-no-image" style="text-indent: 100%">Millstone Bakery</a>
    <a id="fail-pushed-out" class="image"><span style="margin-left: 200px">Millstone Bakery</span></a>"""
ROWS_PAGE = """<style>ul { padding: 16px; list-style: none } li { height: 24px; margin: 12px 0; background: #fff }
    .shadow li { box-shadow: 0 1px 6px #1e285a59 }</style>
    <ul id="pass-shadow" class="shadow"><li><li></ul>
    <ul id="pass-fill"><li style="background: #f7f7f8"><li style="background: #f9fafb"></ul>
    <ul id="pass-border-and-outline"><li style="border: 1px solid #f3f4f6"><li style="outline: 1px solid #ddd"></ul>
    <ul id="fail-white-on-white"><li><li></ul>
    <ul id="fail-transparent" class="shadow" style="opacity: 0"><li><li></ul>
    <div style="position: relative"><ul id="fail-covered" class="shadow"><li><li></ul>
    <div style="position: absolute; inset: 0; background: #fff"></div></div>"""


def build_bars(template):
    return "".join(template.format(length=length, x=index * 10) for index, length in enumerate((30, 60, 45, 80)))


BAR = '<div class="bar" style="height: {length}px"></div>'
TITLED_BAR = BAR.replace("<div", '<div title="{length} visits"')
CHART_PAGE = f"""<style>section {{ display: flex; align-items: end; gap: 2px; margin: 30px }} rect {{ cursor: pointer }}
    .bar {{ width: 8px; padding: 0; border: 0; background: #36c; cursor: pointer }}</style>
    <section id="pass-title">{build_bars(TITLED_BAR)}</section>
    <section id="pass-touch">{build_bars(BAR.replace("<div", '<div onmouseenter="0" onpointerdown="0"'))}</section>
    <section id="pass-buttons">{build_bars(TITLED_BAR.replace("div", "button"))}</section>
    <section id="pass-svg"><svg height="90"><text y="88">Visits</text>
    {build_bars('<rect x="{x}" width="8" height="{length}"><title>{length}</title></rect>')}</svg></section>
    <section id="fail-click">{build_bars(TITLED_BAR.replace("<div", '<div onclick="0"'))}</section>
    <section id="fail-chart-click" onclick="0">{build_bars(TITLED_BAR)}</section>
    <section id="fail-delegated-click">{build_bars(BAR)}</section>
    <section id="fail-swatches">{build_bars(TITLED_BAR.replace("{length}px", "8px"))}</section>
    <script>document.addEventListener("click", () => {{}})</script>"""
DASH_PAGE = """<style>ul { list-style: none } .dashes li::before { content: "–"; margin-right: 8px }
    .hanging li::before { content: "−"; position: absolute; margin-left: -20px } .spaced::before { content: "- " }
    .tight li::before { content: "-" }</style>
    <ul class="dashes"><li id="pass-generated">$29<li><b id="pass-nested">$29</b><li id="fail-real-minus">-$29</ul>
    <ul class="hanging"><li id="pass-hanging">$29</ul>
    <ul><li id="pass-typed">- $29<li>- $59</ul>
    <ul style="list-style: '– '"><li id="pass-marker">$29</ul>
    <div><p>– Free shipping<p id="pass-paragraphs">– $29</div>
    <section>- Free shipping<br>- <b id="pass-line-breaks">$29</b></section>
    <ul><li>$59<li id="fail-discount-row" class="spaced">$29</ul>
    <ul class="tight"><li id="fail-tight">$29<li>$59</ul>
    <ul><li id="fail-typed-minus">− $29<li>− $59</ul>
    <table><tr><td id="fail-cell">- $29<td>- none</table>"""
MARKER_PAGE = f"""<style>ol {{ width: 300px; color: #fff; background: {IMAGE} }} .dark ::marker {{ color: #444 }}
    .light ::marker {{ color: #ffd54a }} .card li {{ color: #111; background: #fff }}</style>
    <ol id="fail-dark-on-image" class="dark"><li>Board<li>Sail</ol>
    <ol id="pass-light-on-image" class="light"><li>Board<li>Sail</ol>
    <ol id="fail-inside" class="dark" style="list-style-position: inside"><li>Board</ol>
    <ol id="fail-right-to-left" class="dark" dir="rtl"><li>Board</ol>
    <ol id="fail-beside-card" class="dark card"><li>Board</ol>
    <ol id="pass-beside-card" class="light card"><li>Board</ol>"""
LINKED_SHEET = "".join(f".unused-{index} {{ margin: 0 }}" for index in range(100))
LINKED_SHEET += "@media screen { div:nth-child(4) > p::first-line { color: #ccc } }"
FIRST_LINE_PAGE = """<link rel="stylesheet" href="linked.css"><main id="fail-by-position">
    <div><p>One</div><div><p>Two</div><div><p>Three</div><div><p>Four</div><div><p>Five</div></main>"""

CONTRAST = {"rule": "contrast", "target": "#{id}"}
PAGES = {
    **{name: (CONTRAST, body) for name, body in MODAL_PAGES.items()},
    "controls": (CONTRAST, CONTROLS_PAGE),
    "markers": (CONTRAST, MARKER_PAGE),
    "first-line": (CONTRAST, FIRST_LINE_PAGE),
    "fades": (CONTRAST, FADE_PAGE),
    "logo-fits": ({"rule": "fits", "target": "#{id}"}, LOGO_PAGE + PUSHED_TEXT),
    "logo-zoom": ({"rule": "zoom-clipping", "target": "#{id}"}, LOGO_PAGE),
    "dashes": ({"rule": "amount", "target": "#{id}", "equals": "USD 29"}, DASH_PAGE),
    "rows": ({"rule": "count", "target": "#{id} li", "equals": 2}, ROWS_PAGE),
    "chart": ({"rule": "target-size", "target": "#{id}"}, CHART_PAGE),
}
CASES = [
    (name, element_id) for name, (_, body) in PAGES.items() for element_id in re.findall(r'id="(\w{4}-.*?)"', body)
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("exemptions")
    requirements = [
        {
            **PAGES[name][0],
            "id": f"{name}-{element_id}",
            "states": [name],
            "target": PAGES[name][0]["target"].format(id=element_id),
        }
        for name, element_id in CASES
    ]
    states = {name: {"path": f"/{name}.html"} for name in PAGES}
    files = {f"site/{name}.html": HEAD + body for name, (_, body) in PAGES.items()}
    contract = build_contract_toml(requirements, states, {"desktop": {"width": 1280, "height": 720}})
    write_file_tree(project_directory, {"broker.toml": contract, "site/linked.css": LINKED_SHEET, **files})
    with ServeProcess(project_directory) as broker:
        return {result["check"]: result for result in broker.call("evaluate", view="full")["results"]}


@pytest.mark.parametrize(("page_name", "element_id"), CASES)
def test_outcome_matches_element_id(results, page_name, element_id):
    result = results[f"{page_name}-{element_id}"]
    assert result["outcome"].replace("inapplicable", "pass") == element_id[:4], result
