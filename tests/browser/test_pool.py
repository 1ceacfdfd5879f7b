"""Tabs that are opened between calls."""

import asyncio

from broker.browser.pool import BrowserPool


def test_warmed_spare_tab_is_used_and_empty():
    async def acquire_spare_tab():
        pool, options = BrowserPool(), {"viewport": {"width": 320, "height": 568}}
        try:
            await pool.acquire_tab(options)
            pool.preopen_tabs()
            ((_, opening_task),) = pool._spare_tabs
            spare_tabs = await opening_task
            assert await pool.acquire_tab(options) is spare_tabs
            return await spare_tabs.active_tab.evaluate("document.body.innerHTML")
        finally:
            await pool.close()

    assert asyncio.run(acquire_spare_tab()) == ""
