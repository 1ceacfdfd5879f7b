import asyncio
import base64
import json
import subprocess
from contextlib import suppress
from os import environ

import mcp
import psutil
import pytest

from broker import Client
from broker.errors import BrokerError
from broker.tools import TOOLS
from tests.support import BROKER_COMMAND, build_contract_toml, build_page_html, write_file_tree

BODY = """<p id="total">A$290</p><button>Pay</button><p id="said"></p>
<script>
document.querySelector("button").onclick = async () => {
  const paid = (await fetch("/api/pay", {method: "POST"})).status;
  said.textContent = paid ? "Payment confirmed" : "Card declined";
};
</script>"""
REPAIRS = [("A$290", "A$29"), ("width: 500px", "width: 100%"), (").status", ").ok")]


@pytest.fixture
def checkout(tmp_path):
    declined = {"path": "/", "mock": [{"url": "**/api/pay", "status": 402}], "steps": [{"click": 'button "Pay"'}]}
    require = [
        {"id": "total", "rule": "amount", "target": "#total", "equals": "AUD 29.00", "states": ["checkout"]},
        {"id": "fits", "rule": "fits", "states": ["checkout"]},
        {"id": "honest", "rule": "text", "absent": "Payment confirmed", "states": ["declined"]},
    ]
    text = build_contract_toml(require, {"checkout": {"path": "/"}, "declined": declined})
    return write_file_tree(
        tmp_path, {"broker.toml": text, "site/index.html": build_page_html(BODY, "button { width: 500px }")}
    )


def run_with_mcp_client(project_directory, run_scenario):
    async def connect_and_run():
        server = mcp.StdioServerParameters(
            command=BROKER_COMMAND[0], args=[*BROKER_COMMAND[1:], "mcp"], cwd=project_directory, env=dict(environ)
        )
        async with mcp.Client(server) as client:
            await run_scenario(client)

    asyncio.run(connect_and_run())


async def call_tool(client, tool, **args):
    result = await client.call_tool(tool, args)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


def test_official_client_completes_checkout_repair(checkout):
    async def run_scenario(client):
        progress_reports = []

        async def record_progress(done, total, message):
            progress_reports.append((done, total))

        assert "honest" in (await call_tool(client, "brief"))["require"]
        verdict = (await client.call_tool("evaluate", progress_callback=record_progress)).structured_content
        assert {entry["check"] for entry in verdict["failed"]} == {"total", "fits", "honest"}
        assert progress_reports[-1] == (2, 2)
        assert "index.html" in str(await call_tool(client, "explain", check="fits"))
        await call_tool(client, "patch", edits=[{"path": "site/index.html", "old": a, "new": b} for a, b in REPAIRS])
        assert (await call_tool(client, "status"))["state"] == "stale"
        verdicts = await asyncio.gather(call_tool(client, "evaluate"), call_tool(client, "evaluate"))
        assert all(verdict["ready"] for verdict in verdicts)
        await call_tool(client, "compare")
        assert (await call_tool(client, "receipt"))["changed"] == ["site/index.html"]

    run_with_mcp_client(checkout, run_scenario)


def test_tool_list_fits_byte_limit_and_screenshot_is_image_content(checkout):
    async def run_scenario(client):
        tool_list = await client.list_tools()
        text = tool_list.model_dump_json(by_alias=True, exclude_none=True)
        assert [tool.name for tool in tool_list.tools] == list(TOOLS)
        assert len(text.encode()) <= 5000 and "$ref" not in text
        result = await client.call_tool("inspect", {"picture": True})
        assert result.structured_content is None and result.content[1].mime_type.startswith("image/")
        assert len(base64.b64decode(result.content[1].data)) > 100

    run_with_mcp_client(checkout, run_scenario)


def test_errors_are_results_and_a_cancelled_evaluation_is_not_evidence(checkout):
    async def run_scenario(client):
        for tool, args, code in (("evalute", {}, "unknown_tool"), ("status", {"view": 3}, "bad_arguments")):
            result = await client.call_tool(tool, args)
            assert result.is_error and json.loads(result.content[0].text)["error"]["code"] == code

        async def cancel_evaluation(*progress):
            evaluation.cancel()

        evaluation = asyncio.create_task(client.call_tool("evaluate", progress_callback=cancel_evaluation))
        with suppress(asyncio.CancelledError):
            await evaluation
        assert {entry["reason"] for entry in (await call_tool(client, "status"))["unknown"] if "as" not in entry} == {
            "interrupted"
        }

    states = {"quick": {"path": "/"}, "hangs": {"path": "/hangs.html"}}
    text = build_contract_toml([{"id": "fits", "rule": "fits"}], states, app={"root": "site", "timeout": 120})
    run_with_mcp_client(
        write_file_tree(
            checkout, {"broker.toml": text, "site/hangs.html": build_page_html("<script>for (;;);</script>")}
        ),
        run_scenario,
    )


def test_sigterm_terminates_server_and_browser(checkout):
    with subprocess.Popen(
        [*BROKER_COMMAND, "mcp"], cwd=checkout, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
        server.stdin.flush()
        server.stdout.readline()
        children = psutil.Process(server.pid).children()
        server.terminate()
        server.wait(timeout=60)
    assert children and not psutil.wait_procs(children, timeout=30)[1]


def test_the_python_client_works_inside_a_running_loop(checkout):
    async def run_scenario():
        with Client(checkout) as broker:
            assert broker.call("evaluate")["state"] == "failing"
            with pytest.raises(BrokerError, match="Did you mean 'evaluate'"):
                broker.call("evalute")
        with pytest.raises(BrokerError, match="closed"):
            broker.call("status")

    asyncio.run(run_scenario())
