import json
import re

import pytest

from broker.cli.scaffold.archetypes import ARCHETYPES
from broker.cli.scaffold.frameworks import Framework, detect_framework
from broker.cli.scaffold.page_summary import PageSummary
from broker.cli.scaffold.template import render_contract
from broker.project.contract.resolve import resolve_contract
from tests.support import (
    ServeProcess,
    build_contract_toml,
    build_page_html,
    replace_in_file,
    run_broker,
    write_file_tree,
)

VITE = json.dumps({"scripts": {"dev": "vite"}, "devDependencies": {"vite": "7"}})


def test_init_writes_passing_contract_from_page_and_never_overwrites(tmp_path):
    write_file_tree(
        tmp_path,
        {
            "public/index.html": build_page_html(
                '<h1>Tea "for" two\'s</h1><button onclick="this.remove()">Order</button>'
            )
        },
    )
    assert run_broker(tmp_path, "init", "--archetype", "checkout").returncode == 0
    contract_bytes = (tmp_path / "broker.toml").read_bytes()
    assert resolve_contract(contract_bytes)["require"]["heading"]["params"]["present"] == 'Tea "for" two\'s'
    assert b'button "Order"' in contract_bytes
    process = run_broker(tmp_path, "check")
    assert process.returncode == 0, process.stdout
    assert run_broker(tmp_path, "init").returncode == 2
    assert (tmp_path / "broker.toml").read_bytes() == contract_bytes


def test_init_counts_findings_on_every_page_and_suggests_no_missing_control(tmp_path):
    pages = {"index.html": build_page_html("<h1>Tea</h1>"), "cart.html": build_page_html("<p>Total: $NaN</p>")}
    assert "has 1 finding today" in run_broker(write_file_tree(tmp_path, pages), "init").stdout
    assert 'button "' not in (tmp_path / "broker.toml").read_text()
    assert not (tmp_path / "broker.lock").exists()


def test_init_warns_of_a_blank_page(tmp_path):
    process = run_broker(write_file_tree(tmp_path, {"index.html": build_page_html("")}), "init")
    assert "the page at / is blank" in process.stderr and process.returncode == 0


def test_init_without_an_app_writes_nothing(tmp_path):
    assert "--url" in run_broker(tmp_path, "init").stderr
    assert run_broker(tmp_path, "init", "--url", "nowhere").returncode == 2
    assert not list(tmp_path.iterdir())


def test_archetypes_are_distinct_and_valid_with_suggestions_enabled():
    plans = set()
    for archetype in ARCHETYPES.values():
        text = render_contract(
            Framework("static files", {"root": "."}), archetype, PageSummary("Hi", "Pay", "/login", "#user")
        )
        plans.add(str(resolve_contract(text.encode())["require"]))
        assert archetype.state in resolve_contract(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text).encode())["states"]
    assert len(plans) == 7


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": "\ufeff" + VITE, "index.html": ""}, "npm run dev -- --port {port} --strictPort"),
        ({"package.json": VITE, "pnpm-lock.yaml": ""}, "pnpm run dev --port {port} --strictPort"),
        ({"package.json": VITE, "manage.py": ""}, "python3 manage.py runserver --noreload {port}"),
        ({"package.json": '{"scripts": {"build": "make"}}'}, "npm run build"),
        ({"app.py": "os.environ['PORT']"}, "python3 app.py"),
    ],
)
def test_start_or_build_command_is_detected(tmp_path, files, command):
    assert command in detect_framework(write_file_tree(tmp_path, files)).app.values()


def test_known_findings_require_approval_and_exclude_new_or_worse_findings(tmp_path):
    original_html = '<p style="color: #999">Old</p>'
    site = (
        write_file_tree(
            tmp_path,
            {
                "broker.toml": build_contract_toml([{"rule": "contrast"}]),
                "site/index.html": build_page_html(original_html),
            },
        )
        / "site"
    )
    with ServeProcess(tmp_path) as broker:
        assert broker.call("evaluate")["state"] == "failing"
        assert run_broker(tmp_path, "init", "--accept-known").returncode == 0
        unapproved_verdict = broker.call("evaluate")
        assert "accepted as known" in unapproved_verdict["unapproved"][0]
        assert unapproved_verdict["failed"]
        run_broker(tmp_path, "approve", "--yes")
        replace_in_file(site / "index.html", original_html, "<p>Above</p>" + original_html)
        verdict = broker.call("evaluate", view="full")
        assert (verdict["ready"], verdict["results"][-1]["measured"]["known"]) == (True, 1)
        for body in (
            original_html + original_html,
            original_html.replace("Old", "New"),
            original_html.replace("999", "bbb"),
        ):
            write_file_tree(site, {"index.html": build_page_html(body)})
            assert broker.call("evaluate")["state"] == "failing"
        for file_content, expected_message in (('{"version": 2}', "newer broker"), ("[]", "damaged")):
            write_file_tree(tmp_path, {"broker.known.json": file_content})
            assert expected_message in broker.call("status")["malformed"]
