"""Tests of pack configuration, the `css` rule's comparisons and the rule catalogue."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.cli.reference.rules import render_rule_catalog
from broker.errors import BrokerError
from broker.page.css import are_components_equal, parse_value_components
from broker.project.contract.resolve import resolve_contract
from broker.rules import PACKS, RULES
from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree


def resolve_requirements(**keys):
    return resolve_contract(build_contract_toml([keys]).encode())["require"]


def test_slop_has_23_measured_members_and_five_advisory_questions():
    members = resolve_requirements(pack="slop").values()
    assert [entry["advisory"] for entry in members] == [False] * 23 + [True] * 5
    assert len(resolve_requirements(pack="calm")) == 6


def test_members_are_enabled_and_configured_individually():
    members = resolve_requirements(
        pack="slop", only=["glow", "voice", "glass"], off=["glass"], set={"voice": {"advisory": False}}
    )
    assert {name: entry["advisory"] for name, entry in members.items()} == {"slop.glow": False, "slop.voice": False}


def test_lock_stores_each_threshold_with_its_basis():
    params = resolve_requirements(pack="calm", set={"hick": {"most": 9}})["calm.hick"]["params"]
    assert (params["most"], params["row"], params["basis"]["most"]) == (9, 20, "set by the owner")
    assert "Interface Built Right" in params["basis"]["row"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pack": "slop", "off": ["glo"]}, "Did you mean 'glow'"),
        ({"pack": "calm", "only": []}, "every member is disabled"),
        ({"pack": "calm", "set": {"hick": {"mots": 3}}}, "unknown key 'mots'"),
        ({"pack": "calm", "set": {"hick": {"states": []}}}, "must be set on the pack"),
        ({"pack": "calm", "except": ["nav"]}, "needs a 'because'"),
        ({"rule": "css", "target": "p", "property": "color"}, "at least one"),
        ({"rule": "css", "target": "p", "property": "width", "at_least": "wide"}, "one number or length"),
        ({"rule": "css", "target": "p", "property": "width", "matches": "("}, "not a regular expression"),
        ({"rule": "css", "target": "p", "property": "width", "matches": "a{99999999999}"}, "not a regular expression"),
        ({"rule": "css", "target": "p", "property": "width", "equals": "a(" * 500}, "more than 64 brackets"),
        ({"rule": "count", "target": "p", "at_least": 3, "at_most": 2}, "more than"),
        ({"rule": "no-errors", "ignore": ["ads"]}, "needs a 'because'"),
    ],
)
def test_invalid_keys_are_reported(keys, message):
    with pytest.raises(BrokerError) as error:
        resolve_requirements(**keys)
    assert message in error.value.message


COMPARISONS = [
    ("font-size", "equals", "1.25rem", "pass"),
    ("font-size", "at_least", 20, "pass"),
    ("font-size", "at_most", "14pt", "fail"),
    ("font-weight", "equals", "bold", "pass"),
    ("line-height", "at_least", 1.5, "pass"),
    ("line-height", "at_least", 1.6, "fail"),
    ("padding", "equals", "8px 1em 8px 1em", "pass"),
    ("padding", "at_least", "10px", "fail"),
    ("color", "equals", "var(--ink)", "pass"),
    ("color", "equals", "var(--none)", "fail"),
    ("border", "contains", "navy", "pass"),
    ("font-family", "contains", "Gill Sans", "pass"),
    ("font-family", "contains", "sans-serif", "fail"),
    ("display", "matches", "^(block|flex)$", "pass"),
    ("max-width", "at_most", 600, "fail"),
    ("colour", "equals", "red", "unknown"),
]


def test_css_compares_by_value_and_failed_requests_are_errors(tmp_path):
    style = ':root { --ink: #123 } p { font: 700 20px/1.5 "Gill Sans", serif; padding: 8px 20px; color: #112233;'
    require = [
        {"id": f"c{index}", "rule": "css", "target": "p", "property": name, operator: value}
        for index, (name, operator, value, _) in enumerate(COMPARISONS)
    ]
    require += [
        {"rule": "no-errors"},
        {"id": "known", "rule": "no-errors", "ignore": ["gone.png"], "because": "Moved."},
    ]
    html = build_page_html('<p>Jam</p><img src="gone.png" alt="">', style + "border: 1px solid #000080 }")
    with ServeProcess(
        write_file_tree(tmp_path, {"site/index.html": html, "broker.toml": build_contract_toml(require)})
    ) as broker:
        outcomes = {entry["check"]: entry["outcome"] for entry in broker.call("evaluate", view="full")["results"]}
    assert [(*case[:3], outcomes[f"c{index}"]) for index, case in enumerate(COMPARISONS)] == COMPARISONS
    assert (outcomes["no-errors"], outcomes["known"]) == ("fail", "pass")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("#0af(), \"'/%.-remgbpx", max_size=20))
def test_any_value_equals_itself(value):
    assert all(
        map(are_components_equal, parse_value_components(value, 16, 16), parse_value_components(f" {value}", 16, 16))
    )


def test_rules_command_and_catalogue_list_all_rules_and_packs(tmp_path):
    entries = json.loads(run_broker(tmp_path, "rules", "--json").stdout)
    assert {entry["name"] for entry in entries} == {*RULES, *PACKS}
    text = render_rule_catalog()
    assert all(f"`{name}`\n" in text for name in (*RULES, *PACKS))
    assert "Interface Built" in run_broker(tmp_path, "rules", "calm.hick").stdout
    process = run_broker(tmp_path, "rules", "slopp")
    assert (process.returncode, "Did you mean 'slop'" in process.stderr) == (2, True)
