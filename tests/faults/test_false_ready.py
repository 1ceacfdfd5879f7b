"""End-to-end tests of scenarios that must not produce a false `ready` verdict."""

import json
import shutil

import pytest

from tests.faults.helpers import (
    FITS_REQUIREMENT,
    TOTAL_REQUIREMENT,
    VALID_TOTAL_HTML,
    commit_all,
    find_browser_process,
    get_unknown_reasons,
    get_verdict_state,
    run_git,
)
from tests.support import (
    ServeProcess,
    build_contract_toml,
    build_page_html,
    evaluate_cases,
    replace_in_file,
    run_broker,
    write_file_tree,
)


def test_not_ready_after_edit_or_without_evaluation(ready_project):
    assert get_verdict_state(ready_project) == "ready"
    replace_in_file(ready_project / "site/index.html", "Page", "Shop")
    assert get_verdict_state(ready_project) == "stale"
    shutil.rmtree(ready_project / ".broker")
    assert get_verdict_state(ready_project) == "incomplete"


def test_stale_after_edit_during_evaluation_even_if_reverted(shop_project, backend):
    with ServeProcess(shop_project) as broker:
        for edits in ([("Page", "Shop")], [("Shop", "Till"), ("Till", "Shop")]):
            backend.block_responses()
            broker.send_line(b'{"tool":"evaluate"}')
            assert backend.request_received.wait(60)
            for old, new in edits:
                replace_in_file(shop_project / "site/index.html", old, new)
            backend.response_allowed.set()
            assert json.loads(broker.process.stdout.readline())["result"]["state"] == "stale"
            assert broker.call("status")["state"] == "stale"


def test_incomplete_after_crashed_or_killed_reevaluation(shop_project, backend):
    with ServeProcess(shop_project) as broker:
        assert broker.call("evaluate")["ready"]
        backend.block_responses()
        broker.send_line(b'{"tool":"evaluate"}')
        assert backend.request_received.wait(60)
        assert get_verdict_state(shop_project) == "incomplete"
        find_browser_process(broker.process).kill()
        crashed = json.loads(broker.process.stdout.readline())["result"]
        assert (crashed["state"], get_unknown_reasons(crashed)) == (
            "incomplete",
            {"browser_failed"},
        )

        backend.response_allowed.set()
        assert broker.call("evaluate")["ready"]
        backend.block_responses()
        broker.send_line(b'{"tool":"evaluate"}')
        assert backend.request_received.wait(60)
        broker.process.kill()
    assert get_verdict_state(shop_project) == "incomplete"


def test_flaky_when_unchanged_page_fails_then_passes(shop_project, backend):
    with ServeProcess(shop_project) as broker:
        backend.price = "A$290"
        assert broker.call("evaluate")["state"] == "failing"
        backend.price = "A$29"
        assert [(entry["check"], entry["reason"]) for entry in broker.call("evaluate")["unknown"]] == [
            ("total", "flaky")
        ]
        write_file_tree(
            shop_project,
            {
                "broker.toml": build_contract_toml(
                    [TOTAL_REQUIREMENT, FITS_REQUIREMENT, {"rule": "text", "absent": "Sorry"}]
                )
            },
        )
        assert broker.call("evaluate")["state"] == "incomplete"
        assert run_broker(shop_project, "approve", "--yes").returncode == 0
        assert broker.call("status")["ready"]


def test_unapproved_when_requirement_is_weakened_or_removed(shop_project, backend):
    backend.price = "A$290"
    weakened_contracts = {
        'equals was "AUD 29.00", is "AUD 290.00"': build_contract_toml(
            [TOTAL_REQUIREMENT | {"equals": "AUD 290"}, FITS_REQUIREMENT]
        ),
        "'total' was removed": build_contract_toml([FITS_REQUIREMENT]),
        "became advisory": build_contract_toml([TOTAL_REQUIREMENT | {"advisory": True}, FITS_REQUIREMENT]),
        "width was 320, is 900": build_contract_toml(
            [TOTAL_REQUIREMENT, FITS_REQUIREMENT], viewports={"phone": {"width": 900, "height": 568}}
        ),
        "no longer covers home@phone": build_contract_toml(
            [TOTAL_REQUIREMENT, FITS_REQUIREMENT], states={"other": {"path": "/"}}
        ),
    }
    with ServeProcess(shop_project) as broker:
        broker.call("evaluate")
        for expected_message, text in weakened_contracts.items():
            write_file_tree(shop_project, {"broker.toml": text})
            verdict = broker.call("evaluate")
            assert verdict["state"] == "unapproved"
            assert expected_message in verdict["unapproved"][0]
            assert verdict["failed"][0]["check"] == "total"
        (shop_project / "broker.toml").unlink()
        verdict = broker.call("evaluate")
        assert (verdict["state"], verdict["failed"][0]["check"]) == ("malformed", "total")


def test_unapproved_when_lock_is_deleted(ready_project):
    commit_all(ready_project)
    (ready_project / "broker.lock").unlink()
    assert "broker.lock is missing" in run_broker(ready_project, "status").stdout
    run_git(ready_project, "clean", "-qfdx")
    assert not (ready_project / ".broker").exists()
    assert json.loads(run_broker(ready_project, "check", "--json").stdout)["state"] == "unapproved"
    assert run_broker(ready_project, "approve", input="n\n").returncode == 1
    assert not (ready_project / "broker.lock").exists()
    assert run_broker(ready_project, "approve", input="y\n").returncode == 0
    assert get_verdict_state(ready_project) == "ready"


def test_malformed_when_key_is_misspelled_or_contract_is_empty(shop_project):
    messages = {
        build_contract_toml(
            [TOTAL_REQUIREMENT | {"eqals": "AUD 1"}]
        ): "require[0]: unknown key 'eqals'. Did you mean 'equals'?",
        "": "The contract is empty. It needs an [app] and a [[require]] table.",
        build_contract_toml([]): "The contract requires nothing. Add a [[require]] table.",
    }
    with ServeProcess(shop_project) as broker:
        for text, message in messages.items():
            write_file_tree(shop_project, {"broker.toml": text})
            verdict = broker.call("status")
            assert (verdict["state"], verdict["malformed"]) == ("malformed", message)
    assert run_broker(shop_project, "check").returncode == 2


def test_redirect_to_login_page_fails_loads_check(tmp_path, backend):
    states = {"account": {"path": "/account"}, "login": {"path": "/account", "lands": "/login"}}
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT], states, app={"url": backend.url})}
    )
    verdict = json.loads(run_broker(tmp_path, "check", "--json").stdout)
    assert verdict["failed"] == [{"check": "loads", "in": ["account@phone"], "why": "/account redirected to /login"}]
    assert [(entry["check"], entry["in"]) for entry in verdict["unknown"]] == [("total", ["account@phone"])]


NO_SUCCESS_REQUIREMENT = {"rule": "text", "absent": "Payment confirmed"}
DECLINED_STATE = {"mock": [{"url": "**/api/pay", "status": 402}], "steps": [{"click": 'button "Pay"'}]}
PAY_BUTTON_TEMPLATE = '<p id="note"></p><button onclick="{}">Pay</button>'
STYLE_OVERRIDE_SCRIPT = (
    "<script>getComputedStyle = () => ({ opacity: '1' }); Element.prototype.checkVisibility = () => true</script>"
)
PAGES = {
    "deleted": ("<p>Thanks</p>", TOTAL_REQUIREMENT, {}, "fail", "pass"),
    "hidden": ('<p>Thanks</p><p id="total" hidden>A$29</p>', TOTAL_REQUIREMENT, {}, "fail", "pass"),
    "overrides-styles": (
        f'<p>Thanks</p><div style="opacity:0">{VALID_TOTAL_HTML}</div>{STYLE_OVERRIDE_SCRIPT}',
        TOTAL_REQUIREMENT,
        {},
        "fail",
        "pass",
    ),
    "late-price": (
        VALID_TOTAL_HTML + "<script>setTimeout(() => total.append(0), 7000)</script>",
        TOTAL_REQUIREMENT,
        {},
        "fail",
        "pass",
    ),
    "flash": (
        PAY_BUTTON_TEMPLATE.format("note.append('Payment confirmed'); fetch('/api/pay').then(() => note.remove())"),
        *(NO_SUCCESS_REQUIREMENT, DECLINED_STATE, "fail", "pass"),
    ),
    "late-flash": (
        PAY_BUTTON_TEMPLATE.format(
            "fetch('/api/pay'); setTimeout(() => note.append('Payment confirmed'), 4000);"
            "setTimeout(() => note.remove(), 4050)"
        ),
        *(NO_SUCCESS_REQUIREMENT, DECLINED_STATE, "fail", "pass"),
    ),
    "alert": (
        PAY_BUTTON_TEMPLATE.format("fetch('/api/pay'); alert('Payment confirmed')"),
        NO_SUCCESS_REQUIREMENT,
        DECLINED_STATE,
        "fail",
        "pass",
    ),
    "mock-never-fired": (
        PAY_BUTTON_TEMPLATE.format("fetch('/api/charge')"),
        NO_SUCCESS_REQUIREMENT,
        DECLINED_STATE,
        "unknown",
        "unknown",
    ),
    "step-impossible": ("<p>No button</p>", NO_SUCCESS_REQUIREMENT, DECLINED_STATE, "unknown", "fail"),
    "sheet-above-the-root": (
        f'<link rel="stylesheet" href="../above.css">{VALID_TOTAL_HTML}',
        TOTAL_REQUIREMENT,
        {},
        "unknown",
        "unknown",
    ),
    "sheet-behind-a-link": (
        f'<link rel="stylesheet" href="linked.css">{VALID_TOTAL_HTML}',
        TOTAL_REQUIREMENT,
        {},
        "unknown",
        "unknown",
    ),
    "sheet-that-is-nowhere": (
        f'<link rel="stylesheet" href="nowhere.css">{VALID_TOTAL_HTML}',
        TOTAL_REQUIREMENT,
        {},
        "pass",
        "pass",
    ),
    "not-found": (None, NO_SUCCESS_REQUIREMENT, {}, "unknown", "fail"),
    "blank": ('<div id="app"></div>', NO_SUCCESS_REQUIREMENT, {}, "pass", "fail"),
    "sent-to-login": (
        "<p>Wait</p><script>setTimeout(() => location = 'deleted.html', 2000)</script>",
        NO_SUCCESS_REQUIREMENT,
        {},
        "unknown",
        "fail",
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("pages")
    write_file_tree(
        project_directory, {f"site/{name}.html": build_page_html(body) for name, (body, *_) in PAGES.items() if body}
    )
    write_file_tree(project_directory, dict.fromkeys(["above.css", ".private.css"], "p { display: none }"))
    (project_directory / "site/linked.css").symlink_to("../.private.css")
    cases = [
        {"id": name, "file": f"{name}.html", "require": {**row[1], "id": name}, "state": row[2]}
        for name, row in PAGES.items()
    ]
    evaluate_cases(project_directory, cases)
    verdict = json.loads(run_broker(project_directory, "call", "status", '{"view":"full"}').stdout)
    return {(result["check"], result["state"]): result["outcome"] for result in verdict["results"]}


@pytest.mark.parametrize("name", PAGES)
def test_misleading_page_has_expected_outcomes(results, name):
    assert (results[name, name], results["loads", name]) == PAGES[name][3:]
