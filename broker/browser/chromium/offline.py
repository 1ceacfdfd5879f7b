"""Temporarily disable a tab's network access."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from broker.browser.chromium.tab import Tab


@asynccontextmanager
async def emulate_offline(tab: Tab) -> AsyncIterator[None]:
    unthrottled = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    await tab.send_command("Network.emulateNetworkConditions", offline=True, **unthrottled)
    yield
    await tab.send_command("Network.emulateNetworkConditions", offline=False, **unthrottled)
