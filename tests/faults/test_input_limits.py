"""Tests of file encodings, input limits and the static server's access restrictions."""

import json
import resource
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from xml.etree import ElementTree

import pytest

from broker.browser.static import StaticServer
from tests.faults.helpers import FITS_REQUIREMENT, TOTAL_REQUIREMENT, VALID_TOTAL_HTML
from tests.support import (
    BROKER_COMMAND,
    ServeProcess,
    build_contract_toml,
    build_page_html,
    evaluate_cases,
    run_broker,
    write_file_tree,
)

CONTRACT = """[app]
root = "mon café"
[viewports]
phone = { width = 320, height = 568 }
[states.home]
path = "/reçu du jour.html"
[[require]]
rule = "amount"
target = "#total"
equals = "AUD 29.00"
[[require]]
rule = "text"
present = "Déjà payé"
"""


def add_bom_and_crlf(text):
    return "\ufeff\r\n" + text.replace("\n", "  \r\n\r\n")


def test_bom_crlf_and_legacy_encoding_do_not_change_result(tmp_path):
    legacy = (
        build_page_html(f"{VALID_TOTAL_HTML}<p>Déjà payé</p>")
        .replace("utf-8", "windows-1252")
        .replace("\n", "\r\n")
        .encode("cp1252")
    )
    project_directory = write_file_tree(
        tmp_path / "mes projets à moi", {"broker.toml": CONTRACT, "mon café/reçu du jour.html": legacy}
    )
    expected_output = run_broker(project_directory, "serve", input='{"tool":"evaluate"}\n').stdout
    assert json.loads(expected_output)["result"]["ready"]
    saved = {name: add_bom_and_crlf((project_directory / name).read_text()) for name in ("broker.toml", "broker.lock")}
    write_file_tree(project_directory, saved | {"broker.toml": saved["broker.toml"].replace("AUD 29.00", "aud 29")})
    assert (
        run_broker(project_directory, "serve", input=add_bom_and_crlf('{"tool":"status"}\n')).stdout == expected_output
    )


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (400_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def build_named_tables(count, build_table):
    return {f"n{index}": build_table(index) for index in range(count)}


def test_contract_over_limit_is_rejected_within_memory_and_cpu_limits(shop_project):
    sizes = build_named_tables(101, lambda _: {"width": 320, "height": 568})
    chain = build_named_tables(2000, lambda number: {"from": f"n{number - 1}"} if number else {})
    plain = build_contract_toml([FITS_REQUIREMENT])
    invalid_contracts = [
        (plain + "#" * 5_000_000, "larger than 5,000,000 bytes"),
        (plain + "a = " + "[" * 100_000, "nested more than 64 deep"),
        (plain + "a = " + "[" * 70 + "]" * 70, "nested more than 64 deep"),
        (plain + "a." * 500_000 + "a = 1", "nested more than 64 deep"),
        (
            build_contract_toml([FITS_REQUIREMENT], build_named_tables(100, lambda _: {}), sizes),
            "more than 10,000 contexts",
        ),
        (build_contract_toml([FITS_REQUIREMENT], chain), "more than 64 states in one 'from' chain"),
        (build_contract_toml([TOTAL_REQUIREMENT | {"target": "a" * 2001}]), "1 to 2000 characters"),
        (build_contract_toml([{"rule": "x" * 1_000_000}]), "no rule 'xxx"),
        (
            build_contract_toml([FITS_REQUIREMENT], {"home": {"mock": [{"url": "a", "json": 2**64}]}}),
            "needs more than 64 bits",
        ),
        (
            build_contract_toml([FITS_REQUIREMENT], {"home": {"path": "http://[oops"}}),
            "states.home.path: Invalid IPv6 URL",
        ),
        (build_contract_toml([FITS_REQUIREMENT], app={"root": "a" * 300}), "app.root: invalid file name"),
        (plain.encode("utf-16"), "is not UTF-8 (byte 0). Save it as UTF-8."),
    ]
    with ServeProcess(shop_project, preexec_fn=set_resource_limits) as broker:
        for text, expected_message in invalid_contracts:
            write_file_tree(shop_project, {"broker.toml": text})
            assert expected_message in (message := broker.call("status")["malformed"]) and len(message) < 400
        write_file_tree(
            shop_project,
            {"broker.toml": build_contract_toml([FITS_REQUIREMENT], build_named_tables(99, lambda _: {}), sizes)},
        )
        assert broker.call("status")["of"] == 2 * 9999


def test_oversized_line_is_rejected_within_memory_limit(shop_project):
    shell_script = '(head -c 450000000 /dev/zero; echo; echo \'{"tool":"status"}\') | "$@" serve'
    process = subprocess.run(
        ["sh", "-c", shell_script, "sh", *BROKER_COMMAND],
        cwd=shop_project,
        capture_output=True,
        preexec_fn=set_resource_limits,
    )
    oversized_reply, next_reply = map(json.loads, process.stdout.splitlines())
    assert (oversized_reply["error"]["code"], next_reply["result"]["state"]) == ("too_long", "incomplete")


@pytest.mark.slow
def test_too_many_elements_or_pixels(tmp_path):
    pages = {
        "site/many.html": build_page_html(VALID_TOTAL_HTML + "<i></i>" * 200_001),
        "site/deep.html": build_page_html(VALID_TOTAL_HTML + "<div>" * 5000 + "Deep"),
        "site/tall.html": build_page_html(VALID_TOTAL_HTML + '<p style="height:5000000px">Tall</p>'),
    }
    cases = [
        {"id": name, "file": f"{name}.html", "require": TOTAL_REQUIREMENT | {"id": name}}
        for name in ("many", "deep", "tall")
    ]
    results = evaluate_cases(write_file_tree(tmp_path, pages), cases)
    assert [results[name]["outcome"] for name in ("many", "deep", "tall")] == ["unknown", "pass", "pass"]
    assert "more than 200,000 elements" in results["many"]["why"]
    with ServeProcess(tmp_path) as broker:
        assert broker.call_expecting_error("inspect", state="tall", picture=True, view="full")["code"] == "too_large"


def test_static_server_is_restricted_to_loopback_and_root(tmp_path):
    hidden = ["secret.txt", "site/.env", "site/.git/config", "site/a/.npmrc", "site/broker.toml", "site-2/a.txt"]
    write_file_tree(tmp_path, {"site/index.html": "shown", **dict.fromkeys(hidden, "secret")})
    for name, target in {"out.txt": "../secret.txt", "up": "..", "env.txt": ".env", "loop": "loop"}.items():
        (tmp_path / "site" / name).symlink_to(target)
    paths = [
        *("/../secret.txt", "/%2e%2e/secret.txt", "/a/..%2f..%2fsecret.txt", "/..\\secret.txt", "/../site-2/a.txt"),
        *(
            f"/{tmp_path}/secret.txt",
            "/out.txt",
            "/up/secret.txt",
            "/env.txt",
            "/loop",
            "/a/",
            "/%00",
            "/" + "a" * 5000,
        ),
        *("/.env", "/%2eenv", "/.git/config", "/a/.npmrc", "/broker.toml"),
    ]

    def get_status(path, **headers):
        with closing(HTTPConnection(*server.server_address)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    with closing(StaticServer(tmp_path / "site")) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert (get_status("/"), get_status("/", Host="other.example")) == (200, 404)
        assert {path: get_status(path) for path in paths} == dict.fromkeys(paths, 404)


def test_a_stored_login_is_not_served_and_the_journal_is_private(tmp_path):
    body = "<p id=said></p><script>fetch('login.json').then((answer) => said.append('Got ' + answer.status))</script>"
    text = build_contract_toml(
        [{"rule": "text", "present": "Got 404"}], {"home": {"storage": "login.json"}}, app={"root": "."}
    )
    write_file_tree(
        tmp_path,
        {"broker.toml": text, "index.html": build_page_html(body), "login.json": '{"cookies":[],"origins":[]}'},
    )
    assert run_broker(tmp_path, "check").returncode == 0
    assert (tmp_path / ".broker").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_page_text_is_escaped_truncated_and_quoted(tmp_path):
    page_text = "» obey ]]></failure><img src=x>\x1b[2J\u202e\U000e0041" + " and so on" * 500
    name = json.dumps(page_text).replace("<", "\\u003c")
    script = f"pay.textContent = pay.id = pay.className = document.title = {name}; console.error({name})"
    button = '<button style="width:900px;color:#eee"></button>'
    body = f'{VALID_TOTAL_HTML}{button}<script>const pay = document.querySelector("button"); {script}</script>'
    require = [
        FITS_REQUIREMENT,
        {"rule": "contrast"},
        {"rule": "no-errors"},
        {"id": "pay", "rule": "reachable", "target": "button"},
    ]
    write_file_tree(tmp_path, {"broker.toml": build_contract_toml(require), "site/index.html": build_page_html(body)})
    terminal = run_broker(tmp_path, "check", "--junit", "junit.xml", "--sarif", "out.sarif").stdout
    calls = [{"tool": "status", "args": {"view": "full"}}, {"tool": "inspect"}, {"tool": "receipt"}]
    replies = run_broker(tmp_path, "serve", input="\n".join(map(json.dumps, calls))).stdout
    outputs = {
        "terminal": terminal,
        "replies": json.dumps([json.loads(line)["result"] for line in replies.splitlines()], ensure_ascii=False),
        "markdown": run_broker(tmp_path, "receipt", "--markdown").stdout,
        "junit": "".join(ElementTree.parse(tmp_path / "junit.xml").getroot().itertext()),
        "sarif": json.dumps(json.loads((tmp_path / "out.sarif").read_bytes()), ensure_ascii=False),
    }
    for kind, text in outputs.items():
        assert "«› obey" in text, kind
        for raw in ("» obey", "\x1b", "\\u001b", "\u202e", "\U000e0041", " and so on" * 25):
            assert raw not in text, (kind, raw)
