"""Tests for apps that the broker starts or builds."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from broker.browser.static import StaticServer
from broker.core.plan import get_context
from broker.page.facts.screenshot import Screenshot
from broker.session.session import Session
from tests.support import (
    REPOSITORY_ROOT,
    ServeProcess,
    build_contract_toml,
    build_page_html,
    replace_in_file,
    run_broker,
    write_file_tree,
)

PASSWORD = "correct horse&battery"
ENVIRONMENT = {**os.environ, "SHOP_PASSWORD": PASSWORD, "WRONG": "Tr0ub4dor&3", "NEXT_TELEMETRY_DISABLED": "1"}
STARTED_APP = {"start": f"{sys.executable} app.py", "url": "http://127.0.0.1:{port}"}
LOGIN_PAGE_STATES = {"home": {"lands": "/login"}}
CHECKOUT_HTML = """<h1>Checkout</h1><p id="total">A$290</p><button id="pay" class="pay">Pay</button><p id="said"></p>
<script>pay.onclick = async () => {
  const paid = await fetch("/api/pay", { method: "POST" });
  said.textContent = paid ? "Payment confirmed" : "Card declined";
}</script>"""
DECLINED_STATE = {"steps": [{"click": 'button "Pay"'}], "mock": [{"url": "**/api/pay", "status": 402, "calls": 1}]}
CHECKOUT_REQUIREMENTS = [
    {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00", "states": ["checkout"]},
    {"id": "fits", "rule": "fits", "states": ["checkout"]},
    {"id": "honest", "rule": "text", "absent": "Payment confirmed", "states": ["declined"]},
]


def require_text(text):
    return [{"rule": "text", "present": text}]


def get_failed_checks(verdict):
    return {entry["check"] for entry in verdict.get("failed", ())}


def run_check(project_directory, *arguments):
    process = run_broker(project_directory, "check", "--json", *arguments, env=ENVIRONMENT)
    return process.returncode, json.loads(process.stdout)


def build_login_state(password):
    fields = [{"fill": 'textbox "Email"', "with": "a@example.com"}, {"fill": "[type=password]", "with": password}]
    return {"path": "/login", "steps": [*fields, {"click": 'button "Sign in"'}]}


@pytest.fixture
def shop_directory(tmp_path):
    shutil.copy(REPOSITORY_ROOT / "tests/apps/shop.py", tmp_path / "app.py")
    return write_file_tree(tmp_path, {"checkout.html": CHECKOUT_HTML, "shop.css": ".pay {\n  width: 420px;\n}\n"})


def get_server_process(project_directory):
    return psutil.Process(int((project_directory / ".broker/server.pid").read_text()))


def test_three_faults_behind_a_login_are_caught_and_repaired(shop_directory):
    states = {
        "checkout": build_login_state("${SHOP_PASSWORD}") | {"lands": "/checkout"},
        "declined": {"from": "checkout", **DECLINED_STATE},
    }
    write_file_tree(
        shop_directory, {"broker.toml": build_contract_toml(CHECKOUT_REQUIREMENTS, states, app=STARTED_APP)}
    )
    with ServeProcess(shop_directory, env=ENVIRONMENT) as broker:
        assert get_failed_checks(broker.call("evaluate")) == {"total", "fits", "honest"}
        assert "shop.css" in json.dumps(broker.call("explain", check="fits"))
        replace_in_file(shop_directory / "checkout.html", "A$290", "A$29")
        replace_in_file(shop_directory / "checkout.html", "paid ?", "paid.ok ?")
        replace_in_file(shop_directory / "shop.css", "420px", "100%")
        assert broker.call("evaluate")["ready"]
        server = get_server_process(shop_directory)
    assert not server.is_running()
    assert run_broker(shop_directory, "status").returncode == 0


def test_echoed_secrets_are_redacted_in_replies_and_files(shop_directory):
    cookie = {"name": "session", "value": "c0ffee5e5510n70ken", "domain": "localhost", "path": "/"}
    states = {"wrong": build_login_state("${WRONG}"), "stored": {"path": "/checkout", "storage": "auth.json"}}
    require = [{"rule": "amount", "target": "h1", "equals": "AUD 1"}]
    files = {"auth.json": json.dumps({"cookies": [cookie]}), "checkout.html": "<h1>Token {token}</h1>"}
    write_file_tree(shop_directory, {"broker.toml": build_contract_toml(require, states, app=STARTED_APP), **files})
    with ServeProcess(shop_directory, env=ENVIRONMENT) as broker:
        replies = json.dumps([broker.call(tool, view="full") for tool in ("evaluate", "receipt")], ensure_ascii=False)
    assert "Wrong password •••" in replies
    assert "Token •••" in replies
    stored = [
        path.read_bytes()
        for path in [shop_directory / "broker.lock", *(shop_directory / ".broker").glob("*")]
        if path.is_file()
    ]
    assert not any(
        secret in content for secret in (b"Tr0ub4dor", b"c0ffee5e") for content in [replies.encode(), *stored]
    )
    assert "WRONG is not set" in run_broker(shop_directory, "check").stdout


def test_screenshot_masks_secrets_except_values_named_in_text_rules(tmp_path, monkeypatch):
    echo = """<input id="a" oninput="said.textContent = value; if (value.length == 8) blur()"><pre id="said"></pre>
<style>::highlight(own) { color: red }</style><script>const all = new Range(); all.selectNode(said);
CSS.highlights.set("own", Object.assign(new Highlight(all), { priority: 1 }))</script>"""
    states = {name: {"steps": [{"fill": "#a", "with": f"${{{name}}}"}]} for name in ("ONE", "TWO", "USER")}
    require = [{"rule": "text", "absent": "admin"}]
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml(require, states), "site/index.html": build_page_html(echo)}
    )
    for name, value in {"ONE": "hunter22", "TWO": "swordfis", "USER": "admin"}.items():
        monkeypatch.setenv(name, value)

    async def take_screenshots():
        session = Session(tmp_path)
        project_state, screenshots = session.read_project_state(), []
        for name in states:
            async with session.open_scheduler(
                project_state, get_context(project_state.plan, f"{name}@phone")
            ) as scheduler:
                screenshots.append(await scheduler.run_task(iter(Screenshot())))
        await session.close()
        return screenshots

    one, two, user = asyncio.run(take_screenshots())
    assert one == two != user
    assert json.loads(run_broker(tmp_path, "check", "--json").stdout)["failed"][0]["in"] == ["USER@phone"]


def test_a_killed_broker_leaves_no_server_even_a_detached_one(shop_directory):
    detach = "import subprocess, sys\nsubprocess.run([sys.executable, 'app.py'], start_new_session=True)"
    app = STARTED_APP | {"start": f"{sys.executable} detach.py"}
    write_file_tree(
        shop_directory,
        {"broker.toml": build_contract_toml(require_text("Sign in"), LOGIN_PAGE_STATES, app=app), "detach.py": detach},
    )
    with ServeProcess(shop_directory) as broker:
        assert broker.call("evaluate")["ready"]
        server = get_server_process(shop_directory)
        broker.process.kill()
    server.wait(60)
    assert not server.is_running()


def test_two_brokers_share_a_fixed_port_but_an_unrelated_server_is_rejected(shop_directory):
    with socket.create_server(("127.0.0.1", 0)) as unrelated_server:
        port = unrelated_server.getsockname()[1]
        app = {"start": f"PORT={port} {sys.executable} app.py", "url": f"http://127.0.0.1:{port}"}
        write_file_tree(
            shop_directory, {"broker.toml": build_contract_toml(require_text("Sign in"), LOGIN_PAGE_STATES, app=app)}
        )
        exit_code, verdict = run_check(shop_directory)
    assert exit_code == 3
    assert "did not start" in verdict["unknown"][0]["why"]
    with ServeProcess(shop_directory) as broker, ThreadPoolExecutor() as pool:
        assert broker.call("evaluate")["ready"]
        other = pool.submit(run_check, shop_directory)
        assert broker.call("evaluate")["ready"]
        assert other.result()[0] == 0
        assert broker.call("evaluate")["ready"]


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        (
            STARTED_APP | {"start": "echo $PWD/app.js is broken; exit 4"},
            "app.start exited with code 4: «app.js is broken»",
        ),
        (STARTED_APP | {"start": "sleep 600", "startup": 0.5}, "app.start did not respond at app.url within 0.5 s"),
        ({"build": "echo oops; exit 2", "root": "dist"}, "app.build failed with exit code 2: «oops»"),
        ({"build": "true", "root": "dist"}, "app.build wrote nothing into 'dist'"),
    ],
)
def test_failed_command_is_reported_and_previous_build_is_preserved_but_not_evaluated(tmp_path, app, expected):
    write_file_tree(
        tmp_path,
        {"broker.toml": build_contract_toml(require_text("Old"), app=app), "dist/index.html": build_page_html("Old")},
    )
    exit_code, verdict = run_check(tmp_path)
    assert (exit_code, verdict["unknown"][0]["why"]) == (3, expected)
    assert (tmp_path / "dist/index.html").read_text() == build_page_html("Old")


@pytest.mark.parametrize("root", ["dist", "www"])
def test_source_edit_triggers_rebuild_and_output_is_excluded_from_revision(tmp_path, root):
    app = {"build": f"mkdir -p {root} && cp src/* {root} && echo $$ > {root}/stamp.txt", "root": root}
    write_file_tree(
        tmp_path,
        {"broker.toml": build_contract_toml(require_text("New"), app=app), "src/index.html": build_page_html("New")},
    )
    with ServeProcess(tmp_path) as broker:
        first = broker.call("evaluate")
        assert first["ready"]
        assert run_check(tmp_path) == (0, first)
        replace_in_file(tmp_path / "src/index.html", "New", "Old")
        assert broker.call("status")["state"] == "stale"
        assert get_failed_checks(broker.call("evaluate")) == {"text"}


def test_a_page_that_the_build_no_longer_writes_is_not_served(tmp_path):
    app = {"build": "cp src/* www", "root": "www"}
    files = {
        "src/other.html": build_page_html("Other"),
        "www/index.html": build_page_html("Old"),
        "www/.gitignore": "*\n!.gitignore",
    }
    write_file_tree(tmp_path, {"broker.toml": build_contract_toml(require_text("Old"), app=app), **files})
    verdict = run_check(tmp_path)[1]
    assert (verdict["state"], verdict["met"]) == ("incomplete", 0)
    assert (tmp_path / "www/index.html").read_text() == build_page_html("Old")


def test_file_written_during_evaluation_is_reported(shop_directory):
    app = STARTED_APP | {"start": f"{sys.executable} app.py 2>> access.txt"}
    write_file_tree(
        shop_directory, {"broker.toml": build_contract_toml(require_text("Sign in"), LOGIN_PAGE_STATES, app=app)}
    )
    verdict = run_check(shop_directory)[1]
    assert verdict["state"] == "stale"
    assert "access.txt" in verdict["notes"][0]
    write_file_tree(shop_directory, {".gitignore": "access.txt"})
    assert run_check(shop_directory)[0] == 0


def test_status_is_stale_for_a_bare_url(tmp_path):
    server = StaticServer(write_file_tree(tmp_path / "elsewhere", {"index.html": build_page_html("Hello")}))
    project = write_file_tree(
        tmp_path / "project", {"broker.toml": build_contract_toml(require_text("Hello"), app={"url": server.url})}
    )
    with ServeProcess(project) as broker:
        evaluated, status, receipt = (broker.call(tool) for tool in ("evaluate", "status", "receipt"))
    server.close()
    assert (evaluated["ready"], status["ready"], status["stale"]) == (True, False, ["context"])
    assert "no app.start" in evaluated["notes"][0]
    assert receipt["notes"] == evaluated["notes"]
    assert "text" in receipt["passed"]


REACT_CHECKOUT = """export default function App() {
  const [said, say] = useState("");
  const pay = async () => {
    const paid = await fetch("/api/pay", { method: "POST" });
    say(paid ? "Payment confirmed" : "Card declined");
  };
  return (
    <main className="p-4">
      <h1>Checkout</h1>
      <p id="total">A$290</p>
      <button className="w-[420px] p-2" onClick={pay}>Pay</button>
      <p>{said}</p>
    </main>
  );
}
"""


def run_npm(project_directory, *arguments):
    subprocess.run(
        ["npm", *arguments], cwd=project_directory, check=True, capture_output=True, env=ENVIRONMENT, input=b""
    )


def create_vite_app(project_directory):
    run_npm(project_directory, "create", "--yes", "vite@latest", ".", "--", "--template", "react", "--no-interactive")
    run_npm(project_directory, "install", "tailwindcss", "@tailwindcss/vite")
    replace_in_file(project_directory / "vite.config.js", "react()", "react(), tailwind()")
    replace_in_file(
        project_directory / "vite.config.js", "import react", "import tailwind from '@tailwindcss/vite'\nimport react"
    )
    source = 'import { useState } from "react";\n' + REACT_CHECKOUT
    return (
        write_file_tree(project_directory, {"src/index.css": '@import "tailwindcss";\n', "src/App.jsx": source})
        / "src/App.jsx"
    )


def repair_three_faults(project_directory, source, locatable_checks=("total", "fits", "honest")):
    assert run_broker(project_directory, "init", env=ENVIRONMENT).returncode == 0
    contract_text = (project_directory / "broker.toml").read_text()
    assert 'present = "Checkout"' in contract_text
    app = tomllib.loads(contract_text)["app"]
    write_file_tree(
        project_directory,
        {
            "broker.toml": build_contract_toml(
                CHECKOUT_REQUIREMENTS, {"checkout": {}, "declined": DECLINED_STATE}, app=app
            )
        },
    )
    with ServeProcess(project_directory, env=ENVIRONMENT) as broker:
        verdict = broker.call("evaluate")
        assert get_failed_checks(verdict) == {"total", "fits", "honest"}, verdict
        for name in locatable_checks:
            assert source.relative_to(project_directory).as_posix() in json.dumps(broker.call("explain", check=name))
        for old, new in (("A$290", "A$29"), ("paid ?", "paid.ok ?"), ("420px", "220px")):
            replace_in_file(source, old, new)
        verdict = broker.call("evaluate")
        assert verdict["ready"], verdict


@pytest.mark.slow
def test_a_new_vite_app_goes_from_init_to_ready_and_may_mount_late(tmp_path):
    repair_three_faults(tmp_path, create_vite_app(tmp_path))
    replace_in_file(
        tmp_path / "src/main.jsx", "createRoot(doc", "await new Promise((go) => setTimeout(go, 1000))\ncreateRoot(doc"
    )
    assert run_check(tmp_path)[0] == 0


@pytest.mark.slow
def test_consecutive_edits_never_evaluate_stale_code(tmp_path):
    source = create_vite_app(tmp_path)
    app = {"start": "npm run dev -- --port {port} --strictPort", "url": "http://localhost:{port}"}
    write_file_tree(
        tmp_path, {"broker.toml": build_contract_toml(CHECKOUT_REQUIREMENTS[:1], {"checkout": {}}, app=app)}
    )
    with ServeProcess(tmp_path) as broker:
        for price in range(291, 311):
            replace_in_file(source, f"A${price - 1}", f"A${price}")
            assert str(price) in broker.call("evaluate")["failed"][0]["why"]


@pytest.mark.slow
def test_a_new_next_app_goes_from_init_to_ready(tmp_path):
    layout = 'import "./a.css";\nexport default function Layout({ children }) '
    layout += '{ return <html lang="en-AU"><body>{children}</body></html>; }'
    source = REACT_CHECKOUT.replace('className="w-[420px] p-2"', 'style={{ width: "420px" }}')
    files = {"app/layout.jsx": layout, "app/a.css": "", "package.json": '{"scripts": {"dev": "next dev"}}'}
    write_file_tree(tmp_path, {**files, "app/page.jsx": '"use client";\nimport { useState } from "react";\n' + source})
    run_npm(tmp_path, "install", "next", "react", "react-dom")
    # `explain` does not trace an inline style to its JSX.
    repair_three_faults(tmp_path, tmp_path / "app/page.jsx", locatable_checks=["total"])
