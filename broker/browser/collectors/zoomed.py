from typing import Any

from broker.browser.page_load import PageLoad
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError
from broker.page.facts.zoom import ZoomedSnapshot

_AFTER_RESIZE_MS = 2000


async def collect_zoomed_snapshot(page_load: PageLoad, request: ZoomedSnapshot) -> Any:
    await page_load.tab.page.set_viewport_size({"width": request.width, "height": request.height})
    await page_load.tab.evaluate("nextFrame()")
    await page_load.clock.advance_time(_AFTER_RESIZE_MS)
    snapshot = await page_load.tab.call_probe("zoomed")
    if "too_large" in snapshot:
        raise IndeterminateError(
            UnknownReason.TOO_LARGE, f"zoomed in, the page has more than {snapshot['too_large']:,} elements"
        )
    return snapshot
