"""Seeded property tests of the broker's parsers."""

import json
import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker import tools
from broker.core.editable_text import EditableText
from broker.errors import BrokerError
from broker.project.contract import schema
from broker.rules import PACKS, RULES, load_pack_class, load_rule_class
from broker.tools.calculate import CALCULATORS
from broker.tools.patch import PatchEdit, _apply_edit
from tests.faults import parsers
from tests.support import format_toml

WORDS = st.sampled_from(["", "/", "..", "\0", "home", "phone", "**", "http://[", "(", *parsers.TARGETS, "AUD 29"])
SCALARS = st.booleans() | st.integers() | st.integers(0, 400) | st.floats(-1e308, 1e308) | st.text(max_size=8) | WORDS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner), max_leaves=4)
parametrize_example_count = pytest.mark.parametrize("examples", [80, pytest.param(1500, marks=pytest.mark.slow)])


def build_fields_strategy(model_class, **fixed):
    names = sorted(field.alias or name for name, field in model_class.model_fields.items())
    return st.dictionaries(st.sampled_from(names), VALUES, max_size=3).map(lambda generated: fixed | generated)


def build_splice_strategy(samples):
    pieces = sorted({piece for sample in samples for piece in re.findall(r"\w+|.", sample)})
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=10).map("".join)


def check_property(check, inputs, example_count):
    settings(max_examples=example_count, suppress_health_check=["too_slow"])(
        given(inputs)(lambda value: check(value))
    )()


@pytest.fixture(scope="module")
def request_checker(tmp_path_factory):
    with closing(parsers.RequestChecker(tmp_path_factory.mktemp("project"))) as requests:
        yield requests


@parametrize_example_count
def test_any_line_gets_one_reply(request_checker, examples):
    shapes = [(name, build_fields_strategy(tool.arguments_model)) for name, tool in tools.TOOLS.items()]
    for kind, calculator in CALCULATORS.items():
        required_fields = {
            name: st.integers(0, 400) | VALUES
            for name, field in calculator.model.model_fields.items()
            if field.is_required()
        }
        shapes.append(("calculate", st.fixed_dictionaries({"kind": st.just(kind), **required_fields})))
    requests = st.one_of(st.fixed_dictionaries({"tool": st.just(name), "args": args}) for name, args in shapes)
    check_property(request_checker, requests.map(lambda request: json.dumps(request).encode()) | st.binary(), examples)


@parametrize_example_count
def test_any_target_is_rejected_or_round_trips(examples):
    check_property(parsers.check_target_parser, build_splice_strategy(parsers.TARGETS), examples)


@parametrize_example_count
def test_any_amount_is_rejected_or_round_trips(examples):
    check_property(parsers.check_amount_parser, build_splice_strategy(parsers.AMOUNTS), examples)


@parametrize_example_count
def test_any_contract_is_rejected_or_can_be_locked(examples):
    rules = [build_fields_strategy(load_rule_class(name), rule=name) for name in RULES if "." not in name]
    packs = [build_fields_strategy(load_pack_class(name), pack=name) for name in PACKS]
    states = [
        build_fields_strategy(schema.StateConfig),
        build_fields_strategy(schema.StepConfig).map(lambda step: {"steps": [step]}),
        build_fields_strategy(schema.MockConfig, url="/a").map(lambda mock: {"mock": [mock]}),
    ]
    changes = st.one_of(
        st.one_of(*rules, *packs).map(lambda requirement: {"require": [requirement]}),
        st.one_of(states).map(lambda state: {"states": {"home": state}}),
        build_fields_strategy(schema.AppConfig).map(lambda app: {"app": app}),
        build_fields_strategy(schema.Contract),
    )

    def encode_contract(change):
        tables = {"app": {"root": "site"}, "require": [{"rule": "fits"}]} | change
        return "".join(f"{name} = {format_toml(value)}\n" for name, value in tables.items()).encode()

    check_property(parsers.check_contract_parser, changes.map(encode_contract), examples)


LINES = st.lists(st.sampled_from(["a", "b", "é", "\n"]), max_size=8).map("".join)


@given(LINES, LINES.filter(bool), LINES, LINES)
def test_edit_is_independent_of_line_endings(before, old, after, new):
    text = f"\n{before}{old}{after}"
    is_unique = len(re.findall(f"(?={re.escape(old)})", text)) == 1
    for line_ending in ("\n", "\r\n"):
        try:
            editable = EditableText("a", text.replace("\n", line_ending).encode())
            _apply_edit(editable, PatchEdit(path="a", old=old, new=new), "")
            actual = editable.encode_content().decode()
        except BrokerError as error:
            actual = error.code
        assert actual == (text.replace(old, new).replace("\n", line_ending) if is_unique else "several_matches")
