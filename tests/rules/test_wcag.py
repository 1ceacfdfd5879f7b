"""Tests of the `axe` and `wcag` options and of `contrast` findings. Labelled pages are in `tests/cases/`."""

import os

import pytest

from broker.errors import BrokerError
from broker.project.contract.resolve import resolve_contract
from broker.rules import axe_script
from tests.support import ServeProcess, build_contract_toml, build_page_html, evaluate_cases, write_file_tree


def resolve_requirements(**keys):
    return resolve_contract(build_contract_toml([keys]).encode())["require"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rule": "axe", "only": ["buton-name"]}, "no rule 'buton-name'. Did you mean 'button-name'?"),
        ({"rule": "axe", "only": ["label"], "skip": ["region"]}, "'only' cannot be combined with"),
        ({"pack": "wcag", "except": ["#ad"]}, "'except' needs a 'because'"),
        ({"pack": "wcag", "contrast": {"levl": "AAA"}}, "Did you mean 'level'?"),
        ({"pack": "wcag", "fits": {"states": ["home"]}}, "'states' must be set on the pack"),
        ({"pack": "wcag", "axe": {"skip": 3}}, "axe.skip must be a list"),
    ],
)
def test_invalid_keys_are_reported(keys, message):
    with pytest.raises(BrokerError) as error:
        resolve_requirements(**keys)
    assert message in str(error.value)


def test_members_can_be_disabled_configured_and_inherit_exceptions():
    contrast_options = {"level": "AAA", "except": [".logo"], "because": "A logo"}
    members = resolve_requirements(
        pack="wcag", fits=False, contrast=contrast_options, because="Not ours", **{"except": ["#ad"]}
    )
    names = ("contrast", "focus-visible", "target-size", "keyboard-trap", "zoom-clipping", "axe")
    assert list(members) == [f"wcag.{name}" for name in names]
    assert all(member["params"]["except"][0] == "#ad" for member in members.values())
    contrast_params = members["wcag.contrast"]["params"]
    assert (contrast_params["level"], contrast_params["except"], contrast_params["because"]) == (
        "AAA",
        ["#ad", ".logo"],
        "Not ours; A logo",
    )


def test_the_pack_reports_each_fault_once(tmp_path):
    body = '<p style="color:#bbb">Fares</p><img src="data:," width="40" height="40">'
    write_file_tree(
        tmp_path, {"site/index.html": build_page_html(body), "broker.toml": build_contract_toml([{"pack": "wcag"}])}
    )
    with ServeProcess(tmp_path) as broker:
        results = broker.call("evaluate", view="full")["results"]
    causes = [
        (check_result["check"], finding["cause"])
        for check_result in results
        for finding in check_result.get("findings", ())
    ]
    assert causes == [("wcag.contrast", "text colour #bbbbbb"), ("wcag.axe", "axe image-alt")]


def test_another_copy_of_axe_is_used_and_its_version_recorded(tmp_path):
    files = {
        "site/index.html": build_page_html("<button>Book</button>"),
        "axe.js": axe_script.read_script() + ';axe.version="4.99.0"',
    }
    write_file_tree(tmp_path, files | {"broker.toml": build_contract_toml([{"rule": "axe", "only": ["button-name"]}])})
    with ServeProcess(tmp_path, env=os.environ | {axe_script.AXE_ENV_VAR: str(tmp_path / "axe.js")}) as broker:
        (result,) = [
            check_result
            for check_result in broker.call("evaluate", view="full")["results"]
            if check_result["check"] == "axe"
        ]
    assert (result["outcome"], result["measured"]["axe"]) == ("pass", "4.99.0")


def test_contrast_groups_by_color_and_skips_screenshot_for_passing_gradient(tmp_path):
    pages = {
        "site/labels.html": build_page_html("<p>Port</p>" * 40, "p { color: #999 }"),
        "site/bands.html": build_page_html(
            "<p>Port</p>" * 40, "p { color: #fff; background: linear-gradient(#123, #345) }"
        ),
    }
    write_file_tree(tmp_path, pages)
    cases = [{"id": name, "file": f"{name}.html", "require": {"rule": "contrast"}} for name in ("labels", "bands")]
    results = evaluate_cases(tmp_path, cases)
    (finding,) = results["labels"]["findings"]
    assert len(finding["also"]) == 39
    expected = {"foreground": "#999999", "backgrounds": ["#ffffff"], "ratio": 2.84, "needed": 4.5, "flat": True}
    assert finding["measured"] == expected
    assert (results["bands"]["outcome"], results["bands"]["measured"]) == ("pass", {"examined": 40, "by_pixels": 0})
