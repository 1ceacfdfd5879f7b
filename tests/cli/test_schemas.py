"""The output of `broker schema` validates real contracts, calls and replies."""

import json
import tomllib

import pytest
from jsonschema import Draft202012Validator

from broker.replay.corpus import load_corpus, write_files
from broker.tools import TOOLS
from tests.support import REPOSITORY_ROOT, ServeProcess, replace_in_file, run_broker

SCENARIOS = REPOSITORY_ROOT / "scenarios"


@pytest.fixture(scope="module")
def schemas():
    return json.loads(run_broker(REPOSITORY_ROOT, "schema").stdout)


def test_every_schema_is_valid_json_schema(schemas):
    assert list(schemas["tools"]) == list(TOOLS)
    for schema in [
        schemas["contract"],
        *(tool_schema for pair in schemas["tools"].values() for tool_schema in pair.values()),
    ]:
        Draft202012Validator.check_schema(schema)


def test_the_contracts_of_the_corpus_are_valid(schemas):
    contracts = {scenario.initial_files["broker.toml"] for scenario in load_corpus(SCENARIOS)}
    assert len(contracts) >= 6
    for source in contracts:
        Draft202012Validator(schemas["contract"]).validate(tomllib.loads(source.decode()))


@pytest.mark.parametrize(
    "require",
    [[], [{"rule": "fit"}], [{"rule": "fits", "tagret": "p"}], [{"rule": "amount", "target": "p"}], [{"pack": "fits"}]],
)
def test_contract_schema_rejects_invalid_requirements(schemas, require):
    validator = Draft202012Validator(schemas["contract"])
    assert validator.is_valid({"app": {"root": "."}, "require": [{"rule": "fits"}, {"pack": "wcag"}]})
    assert not validator.is_valid({"app": {"root": "."}, "require": require})


@pytest.mark.parametrize("view", ["compact", "full"])
def test_calls_and_replies_of_every_tool_match_schemas(schemas, view, tmp_path):
    (scenario,) = load_corpus(SCENARIOS, ["checkout"])
    write_files(tmp_path, scenario.initial_files)
    called_tools = set()
    with ServeProcess(tmp_path) as broker:

        def call_and_validate(tool, **args):
            called_tools.add(tool)
            Draft202012Validator(schemas["tools"][tool]["arguments"]).validate({"view": view, **args})
            result = broker.call(tool, view=view, **args)
            Draft202012Validator(schemas["tools"][tool]["result"]).validate(result)
            return result

        call_and_validate("brief")
        assert call_and_validate("status")["state"] == "incomplete"
        call_and_validate("calculate", kind="row", width=320, widths=[132, 136])
        for arguments in ({}, {"sensor": "typography"}, {"find": "pay button", "picture": True}):
            call_and_validate("inspect", **arguments)
        assert call_and_validate("evaluate")["state"] == call_and_validate("receipt")["state"] == "failing"
        assert [call_and_validate("explain", check=name)["outcome"] for name in ("usability", "back")] == [
            "unknown",
            "pass",
        ]
        call_and_validate(
            "patch",
            edits=[change for name in ("total", "pay") for change in call_and_validate("explain", check=name)["edits"]],
        )
        assert call_and_validate("status")["state"] == "stale"
        replace_in_file(tmp_path / "site/app.js", "if (response)", "if (response.ok)")
        assert call_and_validate("evaluate")["state"] == call_and_validate("receipt")["state"] == "ready"
        assert "verdict" in call_and_validate("compare", viewport="phone")
        replace_in_file(tmp_path / "broker.toml", "AUD 29.00", "AUD 290.00")
        assert call_and_validate("status")["state"] == "unapproved"
        replace_in_file(tmp_path / "broker.toml", "[app]", "[ap]")
        assert call_and_validate("status")["state"] == "malformed"
    assert called_tools == set(TOOLS)


def test_result_schema_rejects_invalid_reply(schemas):
    validator = Draft202012Validator(schemas["tools"]["status"]["result"])
    reply = {"ready": True, "state": "ready", "revision": "0123456789ab", "met": 1, "of": 1}
    assert validator.is_valid(reply)
    assert not any(
        validator.is_valid(reply | invalid_fields) for invalid_fields in ({"met": "1"}, {"extra": 1}, {"failed": [{}]})
    )
