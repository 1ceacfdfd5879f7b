"""Check the `integrity` pack's keys, and the explanations and known findings of its content rules."""

import shutil
from pathlib import Path

import pytest

from broker.project.contract.resolve import resolve_contract
from broker.rules.integrity import Integrity
from broker.rules.unreachable_hosts import get_unreachable_host
from tests.support import ServeProcess, build_contract_toml, run_broker, write_file_tree

CONTENT_RULES = ["raw-values", "images", "stuck-loading", "no-errors"]
FAULTY_PAGE = """<!doctype html><html lang="en"><title>Shop</title>
<h1 id="greeting"></h1>
<img src="photos/missing.png" alt="Bay" width="120" height="80">
<img id="sun" src="sun.png" alt="Sun" width="120" height="200">
<p>Loading orders…</p>
<script>
greeting.textContent = `Welcome back, ${window.userName}`;
console.error("The cart has no currency");
</script>
"""


def test_pack_passes_each_key_to_the_members_that_have_it():
    pack = Integrity.model_validate({"target": "main", "except": [".ad"], "because": "Ads.", "off": ["links"]})
    members = pack.get_members()
    assert "links" not in members
    assert members["images"] == ("images", {"target": "main", "except": [".ad"], "because": "Ads."})
    assert members["no-errors"] == ("no-errors", {"except": [".ad"], "because": "Ads.", "unreachable_hosts": "list"})


def test_plain_no_errors_requirement_has_no_new_parameters():
    plan = resolve_contract(build_contract_toml([{"rule": "no-errors"}]).encode())
    assert plan["require"]["no-errors"]["params"] == {}


@pytest.mark.parametrize(
    ("url", "failure", "expected"),
    [
        ("https://cdn.example/a.png", "net::ERR_NAME_NOT_RESOLVED", "cdn.example"),
        ("https://cdn.example/a.png", "net::ERR_TUNNEL_CONNECTION_FAILED", "cdn.example"),
        ("https://cdn.example/a.png", "404", None),
        ("https://cdn.example/a.png", "net::ERR_BLOCKED_BY_ORB", None),
        ("http://localhost:9000/a.png", "net::ERR_CONNECTION_REFUSED", None),
        ("/a.png", "net::ERR_CONNECTION_RESET", None),
    ],
)
def test_only_a_third_party_host_is_unreachable(url, failure, expected):
    assert get_unreachable_host(url, failure) == expected


@pytest.fixture
def faulty_project(tmp_path):
    contract = build_contract_toml([{"pack": "integrity", "only": CONTENT_RULES}])
    write_file_tree(tmp_path, {"broker.toml": contract, "site/index.html": FAULTY_PAGE})
    shutil.copy(Path(__file__).parents[1] / "cases/images/sun.png", tmp_path / "site")
    return tmp_path


def test_explain_leads_to_the_source_line(faulty_project):
    expected_lines = {"raw-values": [7], "images": [3, 4], "stuck-loading": [5], "no-errors": [8, 3]}
    with ServeProcess(faulty_project) as broker:
        broker.call("evaluate")
        for rule_name, line_numbers in expected_lines.items():
            for cause, line_number in enumerate(line_numbers, 1):
                explanation = broker.call("explain", check=f"integrity.{rule_name}", cause=cause)
                assert explanation["source"] == f"site/index.html:{line_number}", explanation


def test_known_findings_are_accepted_and_a_new_error_fails(faulty_project):
    assert "6 known findings" in run_broker(faulty_project, "init", "--accept-known").stdout
    with ServeProcess(faulty_project) as broker:
        assert broker.call("evaluate")["ready"]
        write_file_tree(faulty_project, {"site/index.html": FAULTY_PAGE + "<script>cart.open()</script>"})
        assert [entry["check"] for entry in broker.call("evaluate")["failed"]] == ["integrity.no-errors"]
