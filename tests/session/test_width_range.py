"""A viewport that stands for a range of widths, through the real command."""

# ruff: noqa: E501 - one case a line

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.server.event_loop import run_in_session
from broker.session.session import Session
from broker.session.width_bands import MAX_PROBE_GAP_PX, list_initial_widths, list_midpoints
from broker.tools import call_tool
from tests.support import (
    ServeProcess,
    build_contract_toml,
    build_page_html,
    replace_in_file,
    run_broker,
    write_file_tree,
)

pytestmark = pytest.mark.xdist_group(__name__)

RANGE = {"all": {"width": 320, "max_width": 1440, "height": 600}}
BOX = "<div id=box>Text</div>"
# name: (body, style, bands in which `fits` fails). It tolerates an overflow of one pixel.
PAGES = {
    "fluid": (BOX, "@media (min-width: 700px) { #box { width: 50% } }", []),
    "tablet": (BOX, "@media (min-width: 769px) { #box { width: 844px } }", [[769, 842]]),
    "one-pixel": (BOX, "@media (min-width: 40em) and (max-width: 640px) { #box { width: 900px } }", [[640, 640]]),
    "two-bands": (BOX, "#box { width: 400px } @media (width > 1000px) { #box { width: 1010px } }", [[320, 398], [1001, 1008]]),
    "container": (
        f"<main>{BOX}</main>",
        "main { container-type: inline-size; width: 50% } @container (min-width: 300px) { #box { width: 620px } }",
        [[600, 618]],
    ),
    "on-load": (BOX + "<script>if (innerWidth >= 900) box.className = 'wide'</script>", ".wide { width: 950px }", [[900, 948]]),
    "on-resize": (
        BOX + "<script>(onresize = () => box.classList.toggle('wide', innerWidth >= 500))()</script>",
        ".wide { width: 520px }",
        [[500, 518]],
    ),
    # A chart that only grows overflows a window that shrinks, but never one that it is loaded in.
    "resize-artifact": (
        BOX + "<script>let loadWidth; new ResizeObserver(() => {"
        "box.style.width = (loadWidth ??= innerWidth) === innerWidth ? '' : '2000px' }).observe(document.body)</script>",
        "",
        [],
    ),
}  # fmt: skip


def write_pages(directory, viewports, names=tuple(PAGES)):
    files = {
        f"site/{name}.html": build_page_html(PAGES[name][0], "body { margin: 0 }\n" + PAGES[name][1]) for name in names
    }
    states = {name: {"path": f"/{name}.html"} for name in names}
    return write_file_tree(
        directory, files | {"broker.toml": build_contract_toml([{"rule": "fits"}], states, viewports)}
    )


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with ServeProcess(write_pages(tmp_path_factory.mktemp("range"), RANGE)) as process:
        results = process.call("evaluate", view="full")["results"]
        process.results = {result["state"]: result for result in results if result["check"] == "fits"}
        yield process


@pytest.mark.parametrize("name", PAGES)
def test_bands_are_exact(broker, name):
    result = broker.results[name]
    assert result["outcome"] == ("fail" if PAGES[name][2] else "pass"), result
    assert [band for finding in result.get("findings", ()) for band in finding["widths"]] == PAGES[name][2]


def test_reply_names_the_band_and_explain_the_rule_that_applies_there(broker):
    assert broker.results["tablet"]["findings"][0]["why"].endswith("#box is too wide at 769–842 px")
    explanation = broker.call("explain", check="fits", state="tablet")
    assert explanation["declaration"] == "@media (min-width: 769px) #box { width: 844px }"
    assert explanation["widths"] == [[769, 842]]


def test_other_rules_run_at_both_ends_and_known_findings_cover_a_band(tmp_path):
    style = "@media (min-width: 769px) { #box { width: 844px } } @media (min-width: 1400px) { #box { color: #ccc } }"
    contract = build_contract_toml([{"rule": "fits"}, {"rule": "contrast"}], viewports=RANGE)
    write_file_tree(tmp_path, {"site/index.html": build_page_html(BOX, style), "broker.toml": contract})
    assert "2 known findings" in run_broker(tmp_path, "init", "--accept-known").stdout
    replace_in_file(tmp_path / "site/index.html", "#ccc", "#ddd")
    (failure,) = json.loads(run_broker(tmp_path, "check", "--json").stdout)["failed"]
    assert failure["check"] == "contrast" and failure["why"].endswith(" at 1440 px")


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_bands_equal_those_of_a_probe_at_every_width(tmp_path, monkeypatch, name):
    monkeypatch.setattr("broker.session.width_bands.MAX_PROBE_GAP_PX", 1)
    session = Session(write_pages(tmp_path, RANGE, [name]))
    verdict = run_in_session(session, lambda: call_tool(session, "evaluate", {"view": "full"}))
    result = verdict["results"][-1]
    assert result["outcome"] != "unknown"
    assert [band for finding in result.get("findings", ()) for band in finding["widths"]] == PAGES[name][2]


@given(st.lists(st.floats(0, 2000), max_size=8), st.integers(321, 1440), st.integers(MAX_PROBE_GAP_PX, 400))
def test_search_finds_both_edges_of_a_band_as_wide_as_the_gap(breakpoints, start, length):
    states = {width: start <= width < start + length for width in list_initial_widths(320, 1440, breakpoints)}
    while midpoints := list_midpoints(states):
        states |= {width: start <= width < start + length for width in midpoints}
    failing_widths = [width for width, is_failing in states.items() if is_failing]
    assert (min(failing_widths), max(failing_widths)) == (start, min(start + length - 1, 1440))
