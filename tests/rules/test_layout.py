"""Test the causes, the finding texts and the repairs of `overlap` and `text-overflow`."""

import shutil
from pathlib import Path

import pytest

from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

pytestmark = pytest.mark.xdist_group(__name__)

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
EXPECTED_PROPERTIES = {
    "overlap": {
        **dict.fromkeys(("absolute-badge", "child-badge", "image", "pseudo-element", "icon-in-field"), "position"),
        **dict.fromkeys(("covered-field", "click-through-cover", "scroller-footer"), "position"),
        "negative-margin": "margin-top",
        "colliding-buttons": "margin-left",
        "relative-offset": "top",
        "translated": "transform",
        "grid-cell": "grid-area",
        "fixed-height": "height",
        "nowrap-column": "width",
        "line-height": "line-height",
    },
    "text-overflow": {
        **dict.fromkeys(("bordered-card", "shadowed-card", "button-below-card", "clipped-height"), "height"),
        **dict.fromkeys(("clipped-between-lines", "clipped-last-row", "clipped-menu"), "height"),
        **dict.fromkeys(("long-word", "right-to-left", "wide-table", "ellipsis-on-flex"), "width"),
        **dict.fromkeys(("clipped-button", "clipped-input-button"), "width"),
    },
}
SENTENCE = "Orders placed before noon leave our warehouse on the same day and arrive within three working days."
REPAIR_CASES = {
    "margin": ("overlap", '<p>Invoices</p><p class="note">Three are overdue</p>', ".note { margin-top: -32px }"),
    "height": ("overlap", f'<p class="note">{SENTENCE}</p><p>Returns are free.</p>', ".note { height: 4px }"),
    "position": ("overlap", '<p><b class="price">$149.00</b> Reading lamp</p>', ".price { position: absolute }"),
    "width": ("text-overflow", "<button>Zahlungsmethode</button>", "button { width: 60px }"),
}


def test_each_fault_is_attributed_to_its_property(tmp_path):
    require = [
        {"id": f"{rule}-{section}", "rule": rule, "states": [rule], "target": f"#{section}"}
        for rule, sections in EXPECTED_PROPERTIES.items()
        for section in sections
    ]
    states = {rule: {"path": f"/{rule}/faults.html"} for rule in EXPECTED_PROPERTIES}
    for rule in EXPECTED_PROPERTIES:
        shutil.copytree(CASES_DIRECTORY / rule, tmp_path / "site" / rule)
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml(require, states, {"phone": {"width": 375, "height": 667}})}
    )
    with ServeProcess(tmp_path) as broker:
        results = broker.call("evaluate", view="full")["results"]
    properties = {
        result["check"]: {finding["cause"].split()[0] for finding in result.get("findings", ())}
        for result in results
        if result["check"] != "loads"
    }
    assert properties == {
        f"{rule}-{section}": {name}
        for rule, sections in EXPECTED_PROPERTIES.items()
        for section, name in sections.items()
    }


def test_repeated_component_is_one_finding_with_the_same_text_at_each_width(tmp_path):
    page = build_page_html(
        f'<p class="card">{SENTENCE}</p>' * 3, ".card { height: 20px; margin: 70px 0; border: solid }"
    )
    viewports = {str(width): {"width": width, "height": 568} for width in (240, 400)}
    contract = build_contract_toml([{"rule": "text-overflow"}], viewports=viewports)
    write_file_tree(tmp_path, {"site/index.html": page, "broker.toml": contract})
    with ServeProcess(tmp_path) as broker:
        results = broker.call("evaluate", view="full")["results"]
    (narrow,), (wide,) = (result["findings"] for result in results if result["check"] == "text-overflow")
    assert narrow["why"] == wide["why"]
    assert narrow["why"].endswith("(+2 alike)")
    assert narrow["measured"] != wide["measured"]


def test_explain_names_the_declaration_and_its_edits_repair_the_page(tmp_path):
    files = {f"site/{name}.html": build_page_html(body, style) for name, (_, body, style) in REPAIR_CASES.items()}
    require = [{"id": name, "rule": rule, "states": [name]} for name, (rule, *_) in REPAIR_CASES.items()]
    states = {name: {"path": f"/{name}.html"} for name in REPAIR_CASES}
    write_file_tree(tmp_path, files | {"broker.toml": build_contract_toml(require, states)})
    with ServeProcess(tmp_path) as broker:
        broker.call("evaluate")
        replies = {name: broker.call("explain", check=name) for name in REPAIR_CASES}
        for name, reply in replies.items():
            assert reply["source"] == f"site/{name}.html:4", reply
            assert REPAIR_CASES[name][2] in reply.values(), reply
            broker.call("patch", edits=reply["edits"])
        assert broker.call("evaluate")["ready"]
