"""Tests that common user errors produce a message with a corrective hint."""

import pytest
from click.testing import CliRunner

from broker.cli import broker
from broker.cli.output import print_verdict
from broker.cli.scaffold.frameworks import detect_framework, get_troubleshooting_hints
from broker.core.editable_text import EditableText
from broker.errors import BrokerError
from broker.page.color import parse_color
from broker.project.contract.resolve import resolve_contract
from broker.rules.base import Finding
from broker.rules.loads import get_navigation_error
from broker.tools.explain.contrast import _describe_fix
from broker.tools.patch import PatchEdit, _apply_edit
from tests.support import ServeProcess, build_contract_toml, build_page_html, write_file_tree

BASE_CONTRACT = '[app]\nroot = "."\n\n[[require]]\nrule = "fits"\n'


def invoke_cli(project_directory, *arguments):
    return CliRunner().invoke(broker, ["-C", str(project_directory), *arguments]).output


@pytest.mark.parametrize(
    ("invalid_toml", "expected_message"),
    [
        ('[[require]]\nrule = "wcag"', 'Write pack = "wcag". See line 6.'),
        ('[[require]]\npack = "contrast"', 'Write rule = "contrast".'),
        ('[[require]]\nrule = "visible"', 'Write rule = "element" with is = "visible".'),
        ('\n[[require]]\nrule = "fits"', "Give it another 'id'. See line 7."),
        ('[[require]]\ntarget = "button "Log in""', """single quotes: 'button "Log in"'."""),
        ("[states.home]\nsteps = [{ wait = 500 }]", "Write { wait_for = TARGET }"),
        ('[states.home]\nsteps = [{ type = "#a", text = "b" }]', "Write { fill = TARGET, with"),
    ],
)
def test_contract_error_includes_hint(invalid_toml, expected_message):
    with pytest.raises(BrokerError) as exception_info:
        resolve_contract((BASE_CONTRACT + invalid_toml).encode())
    assert expected_message in exception_info.value.message


def test_init_hints_when_packages_are_not_installed(tmp_path):
    write_file_tree(tmp_path, {"package.json": '{"scripts": {"start": "gulp"}}', "dist/index.html": ""})
    install, serve = get_troubleshooting_hints(tmp_path, detect_framework(tmp_path).app)
    assert "`npm install`" in install
    assert 'root = "dist"' in serve
    assert "give --root" in invoke_cli(tmp_path, "init", "--url", "dist")
    assert "no directory 'site'" in invoke_cli(tmp_path, "init", "--root", "site")


def test_init_with_a_root_offers_the_login_field_that_the_page_has(tmp_path):
    write_file_tree(tmp_path, {"pages/index.html": build_page_html('<input id="who"><input type="password">')})
    invoke_cli(tmp_path, "init", "--root", "pages")
    contract_text = (tmp_path / "broker.toml").read_text(encoding="utf-8")
    assert 'root = "pages"' in contract_text
    assert 'fill = "#who"' in contract_text


def test_unlocked_additions_are_reported(tmp_path):
    write_file_tree(tmp_path, {"broker.toml": BASE_CONTRACT, "index.html": ""})
    invoke_cli(tmp_path, "approve", "--yes")
    assert "broker approve" not in invoke_cli(tmp_path, "install", "claude")
    write_file_tree(tmp_path, {"broker.toml": BASE_CONTRACT + '[[require]]\nrule = "contrast"'})
    assert "Run `broker approve` first" in invoke_cli(tmp_path, "install", "claude")
    assert "1 addition not locked" in invoke_cli(tmp_path, "receipt")


def test_a_verdict_names_the_next_step(capsys):
    failed = [{"check": "total", "in": ["home@phone"], "why": "wrong"}]
    reply = {"state": "unapproved", "met": 0, "of": 1, "revision": "a", "unapproved": ["x"], "failed": failed}
    print_verdict(reply, as_json=False, has_contract=True)
    output = capsys.readouterr().out
    assert "`broker approve`" in output
    assert """broker call explain '{"check":"total"}'""" in output


def test_file_excluded_from_revision_is_not_reported_as_changed(tmp_path):
    def approve_contract(**app):
        write_file_tree(tmp_path, {"broker.toml": build_contract_toml([{"rule": "fits"}], app={"root": "site", **app})})
        invoke_cli(tmp_path, "approve", "--yes")

    body = '<p>Hi</p><img src="gone.png" alt="">'
    write_file_tree(tmp_path, {"site/index.html": build_page_html(body), "site/same.txt": "", "site/deleted.txt": ""})
    approve_contract()
    with ServeProcess(tmp_path) as server:
        server.call("evaluate")
        assert "/gone.png" in server.call("inspect")["state"][0]
        (tmp_path / "site/deleted.txt").unlink()
        approve_contract(sources=["site/*.html"])
        assert server.call("receipt")["changed"] == ["site/deleted.txt"]


def test_unused_mock_reports_nearest_request():
    mocks = [{"mock": {"url": "**/api/logon"}, "bodies": []}]
    failed = ["/api/login answered 404", "/img/hero.png answered 404"]
    unused = get_navigation_error(
        {"status": 200, "lands": None, "redirects": True, "mocks": mocks, "failed_requests": failed}
    )
    assert unused.message.endswith("nearest: «/api/login answered 404»")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"\np{}a:focus{outline:0}b{}", "; line 2 matches except for whitespace: «a:focus{outline:0}». Nothing"),
        (b"a:focus {\r\n\toutline: 0\r\n}", "; line 1 matches except for whitespace. Nothing"),
        (b"a:focus{}", "matches no place in a.css. Nothing"),
    ],
)
def test_patch_reports_whitespace_only_mismatch(content, expected_message):
    with pytest.raises(BrokerError) as exception_info:
        _apply_edit(
            EditableText("a.css", content), PatchEdit(path="a.css", old="a:focus { outline: 0 }", new=""), "edits[0]"
        )
    assert expected_message in exception_info.value.message


def test_contrast_advice_depends_on_text_and_background_colors():
    def format_advice(text, background, for_all=None):
        return _describe_fix(Finding("", measured={"foreground": text, "backgrounds": [background]}), for_all, 4.5)

    assert "Those alike on other backgrounds" in format_advice("#6c757d", "#212529")
    assert "white on #" in format_advice("#dbe3f9", "#4e73df", parse_color("#060918"))


def test_tool_name_used_as_command_suggests_broker_call(tmp_path):
    assert "`broker call explain`" in invoke_cli(tmp_path, "explain")
