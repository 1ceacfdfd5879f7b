"""Text is read however it is painted: under a CSP, in closed shadow roots, as ruby or counters, and on a canvas."""

import pytest

from tests.support import evaluate_cases, write_file_tree

pytestmark = pytest.mark.xdist_group("painted_text")

STRICT_POLICY = "default-src 'self'; require-trusted-types-for 'script'"
CSP = f'<meta http-equiv="Content-Security-Policy" content="{STRICT_POLICY}"><link rel=stylesheet href=csp.css>'
CSP_CSS = """body { background: linear-gradient(90deg, #e3efff, #fff3e6) } .pale { color: #b3bcc8; fill: #b3bcc8 }
a { outline: none } a:focus { outline: 3px solid #000 }"""
HTML_TAGS = """a abbr address area article aside audio b base bdi bdo blockquote br button canvas caption cite code col
colgroup data datalist dd del details dfn dialog div dl dt em embed fieldset figcaption figure font footer form frame
frameset h1 header hgroup hr html i iframe img input ins kbd label legend li main map mark marquee menu meter nav
noscript object ol optgroup option output p picture pre progress q rp rt ruby s samp search section select
selectedcontent slot small source span strong sub summary sup table tbody td template textarea tfoot th thead time tr
track u ul var video wbr body head"""
SVG_TAGS = """svg animate circle clipPath defs desc feBlend filter foreignObject g image linearGradient marker mask
metadata path pattern set stop switch symbol text textPath tspan use view"""
MATHML_TAGS = """math annotation annotation-xml maction merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot
mrow ms mspace msqrt msub mtable mtd mtext mtr semantics"""
EVERY_ELEMENT = f"""<p>Intact</p><script>
const tags = `{HTML_TAGS} {SVG_TAGS} {MATHML_TAGS}`.split(/\\s+/);
for (const [path, rootTag] of [["1999/xhtml", "div"], ["2000/svg", "svg"], ["1998/Math/MathML", "math"],
  [null, "x"]]) {{
  const create = (tag) => document.createElementNS(path && `http://www.w3.org/${{path}}`, tag);
  const root = document.body.appendChild(create(rootTag));
  for (const tag of tags) root.appendChild(create(tag)).append("text", create("source"), create("span"));
}}</script>"""
CLOBBERED_FORM = """<style>form { background: linear-gradient(#eee, #fff); overflow: auto; height: 200px }
form::before { content: "Trip"; position: absolute; right: 0 }</style><img name=body alt=""><img name=fonts alt="">
<form>Booking <button type=button>Reserve</button><p style="color: #ccc">Pale</p></form><p>After</p><script>
const [form] = document.forms, controls = [];
for (const name in HTMLFormElement.prototype) controls.push(`<input type=hidden name="${name}">`);
form.insertAdjacentHTML("beforeend", controls.join(""));</script>"""
CLOSED = "<template shadowrootmode=closed>{}</template>"
BASE_SELECT = """<style>select, ::picker(select) { appearance: base-select } .pale { color: #ddd }</style>
<div style="overflow: hidden; height: 40px"><select><button>Ship by <selectedcontent></selectedcontent></button>
<option>Post<option class=pale>Courier<optgroup label=Far>%s<option>Pigeon</optgroup></select></div>""" % (
    "<option>Van" * 40
)
OPEN_PICKER = {"steps": [{"click": "select"}]}


def build_canvas_page(script):
    return f"""<canvas width=600 height=200 style="width: 300px"></canvas><script>
    const canvas = document.querySelector("canvas"), getContext = (target = canvas) =>
      Object.assign(target.getContext("2d"), {{ font: "40px sans-serif" }});
    {script}</script>"""


def build_drawing_page(script):
    return build_canvas_page(f"const context = getContext(); {script}")


def present(phrase):
    return {"rule": "text", "present": phrase}


def absent(phrase):
    return {"rule": "text", "absent": phrase}


def amount(expected):
    return {"rule": "amount", "target": "#price", "equals": expected}


CONTRAST = {"rule": "contrast"}
DRAW_NAN = 'context.fillText("NaN%", 50, 100);'
PAINT_OVER = (
    'context.fillStyle = "#fff"; context.roundRect(0, 0, 600, 200, 8); context.fill(); context.fillStyle = "#000";'
)
WEBGL_LABEL = build_canvas_page("""const label = new OffscreenCanvas(200, 200), gl = canvas.getContext("webgl");
    getContext(label).fillText("NaN", 9, 50); gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, label);""")
COUNTER_PRICE = """<style>body { counter-reset: n 20 } i { counter-increment: n 9 }
#price::after { content: "A$" counter(n) }</style><i></i><p id=price></p>"""
RUBY = "<ruby>承<rt>うけたまわ</rt></ruby>り<ruby>候<rp>(</rp><rt>そうろう</rt><rp>)</rp></ruby>"

# By id: markup, requirement, expected outcome, and optionally the state.
CASES = {
    "csp-pale": (CSP + "<p class=pale>Interest is paid monthly</p>", CONTRAST, "fail"),
    "csp-pale-svg": (CSP + "<svg><text class=pale y=20>Interest is paid</text></svg>", CONTRAST, "fail"),
    "csp-visible": (CSP + "<svg><text y=20>Interest</text></svg>", present("Interest"), "pass"),
    "csp-focus": (CSP + "<a href=#>Terms</a>", {"rule": "focus-visible"}, "pass"),
    "csp-frame": (CSP + "<iframe src=csp-pale.html sandbox=allow-same-origin></iframe>", CONTRAST, "fail"),
    "every-element": (EVERY_ELEMENT, present("Intact"), "pass"),
    "media-fallback": ("<video><source><track><p>Unsupported</p></video>", absent("Unsupported"), "pass"),
    "clobbered-text": (CLOBBERED_FORM, present("Booking Reserve Pale After"), "pass"),
    "clobbered-contrast": (CLOBBERED_FORM, CONTRAST, "fail"),
    "clobbered-reach": (CLOBBERED_FORM, {"rule": "reachable", "target": 'button "Reserve"'}, "pass"),
    "clobbered-focus": (CLOBBERED_FORM, {"rule": "focus-visible"}, "pass"),
    "clobbered-size": (CLOBBERED_FORM, {"rule": "target-size"}, "pass"),
    "closed-nested": (f"<div>{CLOSED.format('<p>' + CLOSED.format('Declined'))}</div>", absent("Declined"), "fail"),
    "closed-slot": (
        f"<p>{CLOSED.format('Total <slot></slot>')}<b>due</b><i slot=x>x</i>",
        present("Total due"),
        "pass",
    ),
    "closed-late": (
        f"<div id=a></div><script>setTimeout(() => a.setHTMLUnsafe('<p>{CLOSED.format('Declined')}'), 900)</script>",
        absent("Declined"),
        "fail",
    ),
    "closed-hydrated": (
        f"<p id=a>{CLOSED.format('Old')}</p><script>a.attachShadow({{ mode: 'closed' }}).append('New')</script>",
        present("New"),
        "pass",
    ),
    "closed-axe": (f"<p>{CLOSED.format('<button></button>')}</p>", {"rule": "axe"}, "fail"),
    "ruby-base": (f"<p>{RUBY}", present("承り候"), "pass"),
    "ruby-vertical": (f"<p style='writing-mode: vertical-rl'>{RUBY}", present("承り候"), "pass"),
    "ruby-annotation": (f"<p>{RUBY}", absent("そうろう"), "fail"),
    "ruby-latin": ("<ruby>Good<rt>bon</rt></ruby> <ruby>day<rt>jour</rt></ruby>", present("Good day"), "pass"),
    "counter-right": (COUNTER_PRICE, amount("AUD 29.00"), "pass"),
    "counter-wrong": (COUNTER_PRICE, amount("AUD 20.00"), "fail"),
    "counter-nested": (
        """<style>ul { counter-reset: n }
        li::before { counter-increment: n; content: counters(n, ")", upper-roman) " " }
        </style><ul><li>A<li>B<ul><li>Scope</ul></ul>""",
        present("II)I Scope"),
        "pass",
    ),
    "marker-decimal": ("<ol start=4><li>Cart<li value=9>Ship<li>Pay</ol>", present("10. Pay"), "pass"),
    "marker-reversed": ("<ol type=A reversed><li>Cart<li>Pay</ol>", present("B. Cart"), "pass"),
    "marker-amount": ("<ol><li id=price>€29</ol>", amount("EUR 29.00"), "pass"),
    "select-closed": (BASE_SELECT, absent("Pigeon"), "pass"),
    "select-button": (BASE_SELECT, present("Ship by Post"), "pass"),
    "select-scrolled": (BASE_SELECT, present("Pigeon"), "pass", OPEN_PICKER),
    "select-pale": (BASE_SELECT, CONTRAST, "fail", OPEN_PICKER),
    "select-legible": (BASE_SELECT.replace("#ddd", "#222"), CONTRAST, "pass", OPEN_PICKER),
    "canvas-drawn": (build_drawing_page(DRAW_NAN), absent("NaN"), "fail"),
    "canvas-stroked": (
        build_drawing_page('context.rotate(0.3); context.strokeText("Sales", 90, 50)'),
        present("Sales"),
        "pass",
    ),
    "canvas-cleared": (build_drawing_page(DRAW_NAN + "context.clearRect(40, 50, 200, 70)"), absent("NaN"), "pass"),
    "canvas-resized": (build_drawing_page(DRAW_NAN + "canvas.setAttribute('width', 500)"), absent("NaN"), "pass"),
    "canvas-redrawn": (
        build_drawing_page(f'context.fillText("100", 9, 99); {PAINT_OVER} context.fillText("108", 9, 99)'),
        absent("100"),
        "pass",
    ),
    "canvas-clipped-clear": (
        build_drawing_page(DRAW_NAN + "context.rect(400, 0, 9, 9); context.clip(); context.clearRect(0, 0, 600, 200)"),
        absent("NaN"),
        "fail",
    ),
    "canvas-under-grid": (
        build_drawing_page(DRAW_NAN + "for (let x = 0; x < 600; x += 30) context.fillRect(x, 0, 2, 200)"),
        absent("NaN"),
        "fail",
    ),
    "canvas-covered": (
        build_drawing_page(DRAW_NAN) + "<div style='position: absolute; inset: 0; background: #fff'></div>",
        absent("NaN"),
        "pass",
    ),
    "canvas-copied": (
        build_canvas_page("""const buffer = new OffscreenCanvas(300, 100); getContext(buffer).fillText("NaN", 9, 50);
            getContext().drawImage(buffer.transferToImageBitmap(), 20, 20, 450, 150);"""),
        absent("NaN"),
        "fail",
    ),
    "canvas-amount": (
        build_drawing_page('canvas.id = "price"; context.fillText("€29.50", 9, 99)'),
        amount("EUR 29.50"),
        "pass",
    ),
    "canvas-pale": (build_drawing_page('context.fillStyle = "#ccc";' + DRAW_NAN), CONTRAST, "fail"),
    "canvas-light-on-dark": (
        build_drawing_page('context.fillRect(0, 0, 600, 200); context.fillStyle = "#ccc";' + DRAW_NAN),
        CONTRAST,
        "pass",
    ),
    "canvas-worker": (
        build_canvas_page("""const offscreen = canvas.transferControlToOffscreen();
            new MessageChannel().port1.postMessage(offscreen, [offscreen]);"""),
        absent("NaN"),
        "unknown",
    ),
    "canvas-texture": (WEBGL_LABEL, absent("NaN"), "unknown"),
    "canvas-other-texture": (WEBGL_LABEL, absent("undefined"), "pass"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("painted_text")
    head = "<!doctype html><html lang=en><meta charset=utf-8><title>Case</title>"
    pages = {f"site/{name}.html": head + markup for name, (markup, *_) in CASES.items()}
    write_file_tree(directory, {**pages, "site/csp.css": CSP_CSS})
    cases = [
        {"id": name, "file": f"{name}.html", "require": requirement, "state": state[0] if state else {}}
        for name, (_, requirement, _, *state) in CASES.items()
    ]
    return evaluate_cases(directory, cases)


@pytest.mark.parametrize("name", CASES)
def test_outcome(results, name):
    assert results[name]["outcome"] == CASES[name][2], str(results[name])
