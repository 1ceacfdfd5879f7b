"""Aliases, `$extends` and `$ref` in DTCG files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.rules.tokens.dtcg import parse_dtcg

NAVY = {"$value": {"colorSpace": "srgb", "components": [0, 0, 0.4]}}
BASE = {"$type": "color", "navy": NAVY}
EXPECTED_COLOR = ("color(srgb 0 0 0.4 / 1)", "color")


def parse_tokens(document):
    return {token.name: (token.value, token.type) for token in parse_dtcg(json.dumps(document))}


@pytest.mark.parametrize(
    "document",
    [
        {"base": BASE, "a": {"$type": "dimension", "b": {"$value": "{base.navy}"}}},
        {"base": BASE, "a": {"$type": "dimension", "b": {"$ref": "#/base/navy/$value"}}},
        {"base": BASE, "a": {"$type": "dimension", "b": {"$ref": "#/base/navy"}}},
        {"base": BASE, "brand": {"$extends": "{base}", "own": NAVY}, "a": {"b": {"$value": "{brand.own}"}}},
        {"base": BASE, "a": {"$ref": "#/base", "b": NAVY}},
        {"base": BASE, "brand": {"$ref": "#/base"}, "a": {"b": {"$value": "{brand.navy}"}}},
        {"colors": {"$type": "color", "base": {"b": NAVY}}, "a": {"$extends": "{colors.base}"}},
        {"base": {"$type": "color", "b": {"$value": "#fff"}}, "c": BASE, "a": {"$extends": "#/base", "b": NAVY}},
        {"base": {"in": BASE}, "brand": {"$extends": "{base}", "in": {"b": NAVY}}, "a": {"$ref": "#/brand/in"}},
        {"$extends": "{base}", "base": BASE, "a": {"b": NAVY}},
        {
            "base": BASE,
            "alias": {"$value": "{base.navy}"},
            "blue": {"$type": "number", "value": {"$value": {"$ref": "#/alias/$value/components/2"}}},
            "a": {"$type": "color", "b": {"$value": {"colorSpace": "srgb", "components": [0, 0, "{blue.value}"]}}},
        },
    ],
)
def test_reference_resolves_to_value_and_type(document):
    assert parse_tokens(document)["a.b"] == EXPECTED_COLOR


@pytest.mark.parametrize("keyword", ["$ref", "$extends"])
def test_circular_groups_are_rejected(keyword):
    with pytest.raises(ValueError, match="circular"):
        parse_tokens({"a": {keyword: "#/b"}, "b": {keyword: "#/a"}})


@given(st.lists(st.sampled_from(["$ref", "$extends"]), min_size=1, max_size=8))
def test_chain_of_groups_inherits_tokens_and_type(keywords):
    groups = {f"g{index + 1}": {keyword: f"#/g{index}", f"t{index}": NAVY} for index, keyword in enumerate(keywords)}
    tokens = parse_tokens({"alias": {"$value": f"{{g{len(keywords)}.t0}}"}, **groups, "g0": BASE})
    assert set(tokens.values()) == {EXPECTED_COLOR}
    assert sum(name.startswith(f"g{len(keywords)}.") for name in tokens) == len(keywords) + 1
