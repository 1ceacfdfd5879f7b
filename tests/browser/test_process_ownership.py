"""The broker ends its own processes, and no others."""

import asyncio
import subprocess
import sys

import psutil
import pytest
from playwright.async_api import async_playwright

from broker.browser import memory
from broker.browser.executable import find_browser
from broker.browser.pool import BrowserPool
from broker.browser.supervisor import list_session_process_ids


def test_memory_guard_kills_only_renderers_of_own_browser(monkeypatch):
    monkeypatch.setattr(memory, "MAX_PAGE_BYTES", 1)

    async def run_guard():
        pool, guard = BrowserPool(), memory.MemoryGuard()
        async with async_playwright() as playwright:
            caller_page = await (await playwright.chromium.launch(executable_path=find_browser())).new_page()
            try:
                own_page = await (await pool.start_browser()).new_page()
                with guard.monitor_page():
                    await own_page.wait_for_event("crash", timeout=60_000)
            finally:
                await pool.close()
            assert await caller_page.evaluate("1 + 1") == 2

    asyncio.run(run_guard())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows uses a job object")
def test_orphan_is_found_by_session_without_subreaper():
    with subprocess.Popen(
        "sleep 60 > /dev/null & echo $!", shell=True, stdout=subprocess.PIPE, start_new_session=True
    ) as shell:
        orphan = psutil.Process(int(shell.stdout.read()))
    try:
        assert list_session_process_ids(shell.pid) == [orphan.pid]
    finally:
        orphan.kill()
