from typing import Any

from broker.browser.page_load import PageLoad
from broker.page.facts.widths import AtWidth

_AFTER_RESIZE_MS = 600
"""Long enough for a debounced handler and a transition."""


async def collect_at_width(page_load: PageLoad, request: AtWidth) -> Any:
    tab = page_load.tab
    size = tab.page.viewport_size
    if size and size["width"] != request.width:
        if request.mute_resize:
            await tab.call_probe("widths", "muteResize")
        await tab.page.set_viewport_size({"width": request.width, "height": size["height"]})
        page_load.has_node_indexes = False
        if await tab.call_probe("widths", "waitForWidth", width=request.width):
            await page_load.clock.skip_time(_AFTER_RESIZE_MS)
    return await page_load.fetch(request.request)


async def collect_width_fact(page_load: PageLoad, request: Any) -> Any:
    return await page_load.tab.call_probe("widths", request.kind)
