"""Unit tests for `explain`: shortest edits and source maps."""

from string import ascii_lowercase, ascii_uppercase, digits

from hypothesis import example, given, settings
from hypothesis import strategies as st

from broker.browser.source_map import find_original_position
from broker.core.verdict.results import UnknownReason
from broker.page.facts.trial import Splice, apply_splices
from broker.project.contract.resolve import resolve_contract
from broker.tools.explain.next_steps import NEXT_STEP_BY_REASON
from broker.tools.explain.source_tree import SourceTree, find_shortest_edit
from tests.support import build_contract_toml, write_file_tree

DETERMINISTIC_SETTINGS = settings(derandomize=True, max_examples=200, deadline=None)
CSS = st.text("ab;{ \n", max_size=40)


@DETERMINISTIC_SETTINGS
@given(CSS, CSS, CSS, CSS)
@example("", " ", "", "")
def test_shortest_edit_matches_once_and_applies_the_splice(before, old, after, new):
    text = f"x{before}{old}{after}"
    splice = Splice(len(before) + 1, len(before) + 1 + len(old), new)
    search_text, replacement = find_shortest_edit(text, splice)
    assert text.find(search_text) == text.rfind(search_text) >= 0
    assert text.replace(search_text, replacement) == apply_splices(text, [splice])


def test_shortest_edit_adds_only_enough_context_to_be_unique():
    assert find_shortest_edit("a{top:10px} b{top:10px}", Splice(14, 22, "top:0")) == ("b{top:10px", "b{top:0")


def encode_vlq(number):
    value, text = abs(number) * 2 + (number < 0), ""
    while not text or value:
        value, digit = divmod(value, 32)
        text += f"{ascii_uppercase}{ascii_lowercase}{digits}+/"[digit + 32 * bool(value)]
    return text


@DETERMINISTIC_SETTINGS
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10**5), st.integers(0, 10**5)), min_size=1, max_size=8))
def test_source_map_lookup_returns_the_encoded_position(origins):
    deltas = [
        map(int.__sub__, current, previous) for current, previous in zip(origins, [(0, 0, 0), *origins], strict=False)
    ]
    source_map = {
        "sources": ["a", "b"],
        "mappings": ";" + ",".join(encode_vlq(5) + "".join(map(encode_vlq, delta)) for delta in deltas),
    }
    for index, (source, line, column) in enumerate(origins, 1):
        assert find_original_position(source_map, 1, index * 5 + 2) == ("ab"[source], line, column)
    assert find_original_position(source_map, 1, 4) is None


@DETERMINISTIC_SETTINGS
@given(st.one_of(st.none(), st.lists(st.integers()), st.fixed_dictionaries({"mappings": st.text("AgC;,!")})))
def test_malformed_source_map_returns_none(source_map):
    assert find_original_position(source_map, 0, 3) is None


def test_every_indeterminate_reason_has_a_next_step():
    assert set(NEXT_STEP_BY_REASON) == set(UnknownReason)


def test_a_stored_login_is_never_searched(tmp_path):
    write_file_tree(tmp_path, {"login.json": '{"name": "Ada", "token": "secret"}', "names.json": '["Ada"]'})
    states = {"home": {"storage": "./login.json"}}
    plan = resolve_contract(build_contract_toml([{"rule": "fits"}], states, app={"root": "."}).encode())
    files = SourceTree(tmp_path, plan, ["**"])
    assert [location.path for location in files.search_pattern("Ada", files.paths)] == ["names.json"]
