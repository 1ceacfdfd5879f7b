"""The tokens pack, and the readers of token files."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.rules.tokens.dtcg import parse_dtcg
from broker.rules.tokens.stylesheet import parse_stylesheet, substitute_variables
from tests.support import ServeProcess, build_contract_toml, build_page_html, replace_in_file, write_file_tree

DTCG_DOCUMENT = {
    "color": {
        "$type": "color",
        "blue": {"$value": {"colorSpace": "srgb", "components": [0, 0.4, 0.8]}},
        "brand": {"$value": "{color.blue}"},
        "paper": {"$value": {"colorSpace": "hsl", "components": ["none", 0, 100]}},
    },
    "space": {"$type": "dimension", "m": {"$value": {"value": 0.75, "unit": "rem"}}},
    "radius": {"card": {"$type": "dimension", "$value": {"value": 6, "unit": "px"}}},
    "body": {"$type": "typography", "$value": {"fontFamily": ["Georgia", "serif"], "fontSize": "18px"}},
}
THEME_CSS = """@import "tailwindcss";
@theme { --color-*: initial; --color-brand: var(--blue); --color-paper: oklch(100% 0 0); --spacing: 0.25rem;
  --text-body: 1.125rem; --radius-card: calc(var(--spacing) * 1.5); --font-body: Georgia, serif; }
:root { --blue: #06c; }"""
PAGE_CSS = """:root { --brand: 0 102 204; --paper: #fff; --space-m: .75rem; --radius: 6px; --text-m: 18px;
  --font: Georgia }
body { font: 18px Georgia }
.card { color: #fff; background: #0066cce0; padding: 12px 5%; margin: 0 auto; width: 200px; border-radius: 6px }
.pill { border: 1px solid; border-radius: 99px }
.off { color: #0a60c0; padding: 13px; border-radius: 5px; font-size: 17px; background: #fff }"""
CONFORMING_HTML = '<h1>Jam</h1><div class="card">Plum</div><p><a href="/" class="pill">Fig</a> <button>Go</button></p>'
TOKEN_SOURCES = {"dtcg": {"file": "tokens.json"}, "theme": {"file": "theme.css"}, "page": {}}
INVALID_TOKEN_FILES = {
    "absent.json": (None, "does not exist"),
    "cut.json": ('{"a": ', "not valid JSON"),
    "empty.css": ("p { color: red }", "has no tokens"),
    "circle.json": ('{"a": {"$value": "{b}"}, "b": {"$value": "{a}"}}', "circular reference"),
    "circle.css": (":root { --a: var(--b); --b: var(--a) }", "circular reference"),
    "dangling.json": ('{"a": {"$value": "{b}"}}', "does not define"),
    "colour.json": ('{"a": {"$type": "color", "$value": "#12"}}', "malformed color at «a»"),
    "type.json": ('{"a": {"$type": "Color", "$value": {}}}', "«Color» is not a $type"),
    "latin.css": (b"/* \xe9 */", "not UTF-8"),
    "../theirs.css": (None, "outside the project"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    require = [{"pack": "tokens", "id": name, **keys} for name, keys in TOKEN_SOURCES.items()]
    require += [{"rule": "tokens.colours", "id": f"bad {name}", "file": name} for name in INVALID_TOKEN_FILES]
    files = {
        "site/good.html": build_page_html(CONFORMING_HTML + '<p class="off" hidden>Old</p>', PAGE_CSS),
        "site/bad.html": build_page_html(
            CONFORMING_HTML + '<div class="off">One</div><div class="off">Two</div>', PAGE_CSS
        ),
        "tokens.json": "\ufeff" + json.dumps(DTCG_DOCUMENT, indent=1).replace("\n", "\r\n"),
        "theme.css": THEME_CSS,
        "broker.toml": build_contract_toml(require, {name: {"path": f"/{name}.html"} for name in ("good", "bad")}),
        **{name: content for name, (content, _) in INVALID_TOKEN_FILES.items() if content},
    }
    with ServeProcess(write_file_tree(tmp_path_factory.mktemp("tokens"), files)) as broker:
        return {
            (result["check"], result["state"]): result for result in broker.call("evaluate", view="full")["results"]
        }


@pytest.mark.parametrize("source", TOKEN_SOURCES)
@pytest.mark.parametrize(
    ("member", "value"), [("colours", "#0a60c0"), ("spacing", "13px"), ("type", "17px"), ("radii", "5px")]
)
def test_non_token_value_is_one_finding_listing_every_consumer(results, source, member, value):
    assert results[f"{source}.{member}", "good"]["outcome"] == "pass", results[f"{source}.{member}", "good"]
    (finding,) = results[f"{source}.{member}", "bad"]["findings"]
    assert finding["measured"]["value"] == value
    assert len(finding["also"]) == 1


def test_tokens_list_their_consumers(results):
    consumers = results["dtcg.radii", "good"]["measured"]["consumers"]
    assert consumers == {"radius.card: 6px": {"elements": 1, "first": ["div.card"]}}


@pytest.mark.parametrize("name", INVALID_TOKEN_FILES)
def test_invalid_token_file_gives_unknown_outcome_with_reason(results, name):
    result = results[f"bad {name}", "good"]
    assert (result["outcome"], result["reason"]) == ("unknown", "no_tokens")
    assert INVALID_TOKEN_FILES[name][1] in result["why"]


def test_a_changed_file_makes_evidence_stale(tmp_path):
    require = [{"pack": "tokens", "file": "theme.css", "only": ["colours"]}]
    write_file_tree(
        tmp_path,
        {
            "site/index.html": build_page_html(CONFORMING_HTML, PAGE_CSS),
            "theme.css": THEME_CSS,
            "broker.toml": build_contract_toml(require),
        },
    )
    with ServeProcess(tmp_path) as broker:
        assert broker.call("evaluate")["ready"]
        replace_in_file(tmp_path / "theme.css", "#06c", "#063")
        assert broker.call("status")["state"] == "stale"
        assert "div.card" in json.dumps(broker.call("evaluate", view="full")["results"])


def test_groups_extend_and_pointers_resolve():
    document = {
        "base": {"$type": "dimension", "$root": {"$value": "1px"}, "s": {"$value": {"value": 2, "unit": "px"}}},
        "wide": {"$extends": "{base}", "l": {"$value": {"value": {"$ref": "#/base/s/$value/value"}, "unit": "rem"}}},
        "alias": {"$value": "{wide.s}"},
    }
    values = {token.name: token.value for token in parse_dtcg(json.dumps(document))}
    assert (values["wide.$root"], values["wide.l"], values["alias"]) == ("1px", "2.0rem", "2.0px")


KEYS = st.sampled_from(["a", "b", "$value", "$type", "$ref", "$extends", "value", "unit", "components", "colorSpace"])
LEAVES = st.sampled_from(["{a}", "{a.b}", "#/a", "color", "dimension", "typography", "fontFamily", "px", 1, None])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner) | st.lists(inner, max_size=3), max_leaves=12))
def test_any_json_gives_tokens_or_value_error(document):
    with suppress(ValueError):
        assert all(isinstance(token.value, str) for token in parse_dtcg(json.dumps(document)))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["@theme{", "}", "--a:", "--b:", "var(--a)", "var(--b,", ")", ";", "1px", '"'])))
def test_any_stylesheet_gives_substituted_variables_or_value_error(pieces):
    with suppress(ValueError):
        assert all(
            "var(" not in variable.value
            for variable in substitute_variables(parse_stylesheet("".join(pieces)).variables, {})
        )
