import base64
import json
import os
import shutil

import pytest

from broker.errors import BrokerError
from broker.tools.receipt.signing import encode_pre_authentication, load_or_create_signing_key
from tests.support import build_contract_toml, build_page_html, replace_in_file, run_broker, write_file_tree

INJECTION_TEXT = "&lt;script&gt;alert(1)&lt;/script&gt; `|@owner [x](//x)\x1b[2J"
VIEWPORTS = {"phone": {"width": 320, "height": 568}, "desktop": {"width": 1280, "height": 720}}
REQUIREMENTS = [
    {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00"},
    {"id": "pay", "rule": "reachable", "target": 'button "script alert(1) /script owner"'},
    {"rule": "fits", "except": [".chart"], "because": "the chart is wide on purpose"},
    {"id": "usability", "rule": "manual", "advisory": True},
]


@pytest.fixture(scope="module")
def failing_project(tmp_path_factory):
    body = f'<h1>Checkout</h1><p id="total">A$290</p><button>{INJECTION_TEXT}</button> <a href="/terms">Terms</a>'
    body += '<a href=" //[no-url">Broken</a>'
    files = {
        "broker.toml": build_contract_toml(REQUIREMENTS, viewports=VIEWPORTS),
        "site/index.html": build_page_html(body),
    }
    project_directory = write_file_tree(tmp_path_factory.mktemp("shop"), files)
    assert run_broker(project_directory, "check").returncode == 1
    return project_directory


def test_terminal_and_markdown_output_is_complete_and_escaped(failing_project):
    for flags in ([], ["--markdown"]):
        process = run_broker(failing_project, "receipt", *flags)
        assert process.returncode == 1
        for expected_text in (
            "Not ready",
            "«A$290»",
            "NOT TESTED",
            "wide on purpose",
            "/terms",
            "not reviewed",
            "not permission",
        ):
            assert expected_text in process.stdout
        assert "\x1b" not in process.stdout
    (row,) = [line for line in process.stdout.splitlines() if "<script>" in line]
    assert row.count("|") == 5
    assert "<script>" in row.split("``")[1]


def test_approval_lists_exceptions_and_strips_control_characters(tmp_path):
    require = [{"rule": "text", "absent": "Sorry\b\b"}, {"rule": "fits", "except": ["main"], "because": "wide\b"}]
    known_findings_json = '{"version": 1, "known": {"fits in home@phone": ["page: too wide"]}}'
    write_file_tree(
        tmp_path,
        {"broker.toml": build_contract_toml(require), "broker.known.json": known_findings_json, "site/index.html": ""},
    )
    approval, receipt = run_broker(tmp_path, "approve", "--yes").stdout, run_broker(tmp_path, "receipt").stdout
    assert "fits leaves out main: wide" in approval and "accepts 1 known finding" in approval
    for output in (approval, receipt):
        assert "Sorry" in output and "\b" not in output


def test_html_receipt_has_screenshot_per_context_and_passes_wcag(failing_project, tmp_path):
    run_broker(failing_project, "receipt", "--html", str(tmp_path / "site/index.html"))
    html = (tmp_path / "site/index.html").read_text(encoding="utf-8")
    assert (html.count("data:image/jpeg"), html.count('<span aria-hidden="true" style=')) == (2, 2)
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    write_file_tree(tmp_path, {"broker.toml": build_contract_toml([{"pack": "wcag"}], viewports=VIEWPORTS)})
    process = run_broker(tmp_path, "check")
    assert process.returncode == 0, process.stdout


def test_verify_distinguishes_all_validity_values(tmp_path):
    files = {
        "broker.toml": build_contract_toml(REQUIREMENTS[:1], app={"root": "."}),
        "index.html": build_page_html('<p id="total">A$29</p>'),
    }
    project_directory = write_file_tree(tmp_path / "shop", files)
    signer_env, other_env = (
        {**os.environ, "BROKER_SIGNING_KEY": str(tmp_path / name)} for name in ("mine.pem", "theirs.pem")
    )

    def run_verify(file, *flags, env=signer_env):
        process = run_broker(project_directory, "verify", str(file), "--json", *flags, env=env)
        return json.loads(process.stdout)["receipt"], process.returncode

    run_broker(project_directory, "check")
    assert run_broker(project_directory, "receipt", "--sign", "receipt.json", env=signer_env).returncode == 0
    assert (tmp_path / "mine.pem").stat().st_mode & 0o077 == 0
    assert run_verify("receipt.json") == ("current", 0)
    assert run_verify("receipt.json", env=other_env) == ("unknown_key", 1)
    assert run_verify("receipt.json", "--trust", str(tmp_path / "mine.pub"), env=other_env) == ("current", 0)

    envelope = json.loads((project_directory / "receipt.json").read_bytes())
    payload = base64.b64decode(envelope["payload"])
    assert json.loads(payload)["_type"] == "https://in-toto.io/Statement/v1"
    envelope["payload"] = base64.b64encode(payload.replace(b"not reviewed", b"reviewed")).decode()
    assert run_verify(write_file_tree(tmp_path, {"altered.json": json.dumps(envelope)}) / "altered.json") == (
        "altered",
        1,
    )

    replace_in_file(project_directory / "index.html", "Page", "Shop")
    assert run_verify("receipt.json") == ("other_revision", 1)
    assert run_broker(project_directory, "verify", "index.html", env=signer_env).returncode == 2


def test_signing_key_inside_project_is_rejected(failing_project, tmp_path):
    project_directory = shutil.copytree(failing_project, tmp_path / "shop")
    process = run_broker(
        project_directory,
        "receipt",
        "--sign",
        "r.json",
        env={**os.environ, "BROKER_SIGNING_KEY": str(project_directory / "key.pem")},
    )
    assert (process.returncode, (project_directory / "key.pem").exists()) == (2, False)


@pytest.mark.parametrize("name", ["id.pem", "new.pub"])
def test_key_creation_does_not_overwrite_files(tmp_path, monkeypatch, name):
    write_file_tree(tmp_path, {"id.pub": "another key"})
    monkeypatch.setenv("BROKER_SIGNING_KEY", str(tmp_path / name))
    with pytest.raises(BrokerError, match="would replace"):
        load_or_create_signing_key(tmp_path / "project")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["another key"]


def test_pre_authentication_encoding_matches_dsse_specification():
    assert encode_pre_authentication(b"{}") == b"DSSEv1 28 application/vnd.in-toto+json 2 {}"
