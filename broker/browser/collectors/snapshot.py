from typing import Any

from broker.browser.page_load import PageLoad
from broker.core.verdict.results import UnknownReason
from broker.page.facts.page import Snapshot
from broker.page.facts.request import IndeterminateError


async def collect_snapshot(page_load: PageLoad, request: Snapshot) -> Any:
    page_load.has_node_indexes = True
    raw = await page_load.tab.call_probe("snapshot")
    if "failed" in raw:
        raise IndeterminateError(UnknownReason.NOT_LOADED, "led to a page that does not load")
    if "too_large" in raw:
        raise IndeterminateError(
            UnknownReason.TOO_LARGE, f"the page has more than {raw['too_large']:,} elements, which is the limit"
        )
    return raw
