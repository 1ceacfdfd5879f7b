"""Rules account for the rows that exist only while a list is scrolled to them."""

import pytest

from tests.support import ServeProcess, build_contract_toml, write_file_tree

pytestmark = pytest.mark.xdist_group("virtual_rows")

HEAD = "<!doctype html><html lang=en><meta charset=utf-8><title>Orders</title><h1>Orders</h1>"


def build_list_page(row_count=40, scroller="list", row_style=""):
    """Return a page that re-creates its rows on each scroll of `scroller`. Row 33 is faulty in several ways."""
    return f"""{HEAD}<style>#rows {{ position: relative; height: {row_count * 50}px }}
    .row {{ position: absolute; height: 50px; {row_style} }} .faulty {{ color: #bbb }}</style>
    <div id=list style="{"height: 300px; overflow: auto" if scroller == "list" else ""}"><div id=rows></div></div>
    <script>const render = () => {{
      const first = Math.floor((list.scrollTop + scrollY) / 50);
      const indexes = Array.from({{ length: 10 }}, (_, n) => first + n);
      rows.innerHTML = indexes.filter((index) => index < {row_count}).map((index) => index === 33
        ? `<div class="row faulty" style="top: 1650px">undefined <b id=late>€7</b></div>`
        : `<div class=row style="top: ${{index * 50}}px">Order <b>€5</b></div>`).join("");
    }};
    {scroller}.onscroll = render; render();</script>"""


def build_feed_page(load_count):
    """Return a page that appends ten posts, after a delay, whenever its end is scrolled to."""
    return f"""{HEAD}<div id=feed style="height: 300px; overflow: auto"><div id=posts></div><hr id=end></div><script>
    let count = 0;
    const load = () => count++ < {load_count} &&
      posts.insertAdjacentHTML("beforeend", `<p>Post ${{count}}</p>`.repeat(10));
    new IntersectionObserver(([entry]) => entry.isIntersecting && setTimeout(load, 800)).observe(end);
    load();</script>"""


PAGES = {
    "list": build_list_page(),
    "window": build_list_page(scroller="window"),
    "gradient": build_list_page(row_style="background: linear-gradient(#eee, #fff); text-shadow: 0 0 1px #fff"),
    "feed": build_feed_page(5),
    "endless": build_feed_page("Infinity"),
    "columns": f"""{HEAD}<div id=strip style="overflow: auto"><div id=cells style="width: 4000px"></div></div><script>
        strip.onscroll = () => {{ const x = Math.min(strip.scrollLeft, 3400);
          cells.innerHTML = `<p style="margin-left: ${{x}}px">${{x > 2600 && x < 3300 ? "NaN" : "Cell"}}</p>`; }};
        strip.onscroll();</script>""",
    "terms": f"""{HEAD}<div id=terms style="height: 99px; overflow: auto"><p style="height: 900px">Terms</p></div>
        <button id=accept disabled>Accept</button><script>terms.onscroll = () => (accept.disabled = false)</script>""",
}
# By id: page, requirement and expected outcome.
CASES = {
    "absent": ("list", {"rule": "text", "absent": "undefined"}, "fail"),
    "absent-everywhere": ("list", {"rule": "text", "absent": "NaN"}, "pass"),
    "present": ("list", {"rule": "text", "present": "undefined"}, "pass"),
    "present-nowhere": ("list", {"rule": "text", "present": "Refund"}, "fail"),
    "excepted": ("list", {"rule": "text", "absent": "undefined", "except": ["#list"], "because": "x"}, "pass"),
    "banned": ("list", {"rule": "banned-words", "words": ["undefined"]}, "fail"),
    "count": ("list", {"rule": "count", "target": ".row", "equals": 40}, "pass"),
    "count-rendered": ("list", {"rule": "count", "target": ".row", "at_most": 10}, "fail"),
    "amount": ("list", {"rule": "amount", "target": "#late", "equals": "EUR 7.00"}, "pass"),
    "amount-each": ("list", {"rule": "amount", "target": "b", "each": True, "equals": "EUR 5.00"}, "fail"),
    "gone": ("list", {"rule": "element", "target": "#late", "is": "gone"}, "fail"),
    "reachable": ("list", {"rule": "reachable", "target": "#late"}, "pass"),
    "contrast": ("list", {"rule": "contrast"}, "fail"),
    "fits": ("list", {"rule": "fits"}, "pass"),
    "contrast-pixels": ("gradient", {"rule": "contrast"}, "fail"),
    "window-absent": ("window", {"rule": "text", "absent": "undefined"}, "fail"),
    "window-count": ("window", {"rule": "count", "target": ".row", "equals": 40}, "pass"),
    "columns": ("columns", {"rule": "text", "absent": "NaN"}, "fail"),
    "feed-count": ("feed", {"rule": "count", "target": "#posts p", "equals": 50}, "pass"),
    "endless-absent": ("endless", {"rule": "text", "absent": "NaN"}, "unknown"),
    "endless-present": ("endless", {"rule": "text", "present": "Post 4"}, "pass"),
    "endless-heading": ("endless", {"rule": "count", "target": "h1", "equals": 1}, "pass"),
    "endless-at-least": ("endless", {"rule": "count", "target": "#posts p", "at_least": 30}, "pass"),
    "endless-excepted": ("endless", {"rule": "contrast", "except": ["#feed"], "because": "x"}, "pass"),
    "terms-text": ("terms", {"rule": "text", "absent": "NaN"}, "pass"),
    "terms-unchanged": ("terms", {"rule": "element", "target": "#accept", "is": "disabled"}, "pass"),
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    directory = tmp_path_factory.mktemp("virtual_rows")
    require = [{"id": name, "states": [page], **requirement} for name, (page, requirement, _) in CASES.items()]
    states = {page: {"path": f"/{page}.html"} for page in PAGES}
    contract = build_contract_toml(require, states, {"small": {"width": 600, "height": 400}})
    write_file_tree(directory, {"broker.toml": contract} | {f"site/{page}.html": html for page, html in PAGES.items()})
    with ServeProcess(directory) as process:
        yield process


@pytest.fixture(scope="module")
def results(broker):
    return {result["check"]: result for result in broker.call("evaluate", view="full")["results"]}


@pytest.mark.parametrize("name", CASES)
def test_outcome(results, name):
    assert results[name]["outcome"] == CASES[name][2], str(results[name])


def test_finding_gives_list_and_offset(results):
    (finding,) = results["contrast"]["findings"]
    assert finding["selector"] == "#rows"
    assert 1150 <= finding["measured"]["scroll_top"] <= 1650


def test_explain_accepts_finding_in_scrolled_row(broker, results):
    assert "error" not in broker.send_request("explain", check="amount-each")
