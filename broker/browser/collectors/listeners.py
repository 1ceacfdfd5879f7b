from typing import Any

from broker.browser.chromium.listeners import get_event_types_by_target
from broker.browser.page_load import PageLoad
from broker.page.facts.listeners import Listeners

_BROKER_EVENT_TYPES = {
    "broker-ask",
    "broker-answer",
    "broker-internals-request",
    "DOMContentLoaded",
    "readystatechange",
}


async def collect_listeners(page_load: PageLoad, request: Listeners) -> dict[str, Any]:
    types_by_target = {
        target: sorted(types - _BROKER_EVENT_TYPES)
        for target, types in (await get_event_types_by_target(page_load.tab)).items()
    }
    return {
        "nodes": sorted([target, types] for target, types in types_by_target.items() if isinstance(target, int)),
        "document": types_by_target.get("document", []),
        "window": types_by_target["window"],
    }
