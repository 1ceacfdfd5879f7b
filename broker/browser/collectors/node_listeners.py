from typing import Any

from broker.browser.chromium.listeners import get_node_event_types
from broker.browser.page_load import PageLoad
from broker.page.facts.listeners import NodeListeners


async def collect_node_listeners(page_load: PageLoad, request: NodeListeners) -> dict[str, Any]:
    *node_event_types, document, window = await get_node_event_types(page_load.tab, request.nodes)
    return {
        "nodes": list(map(list, zip(request.nodes, node_event_types, strict=True))),
        "document": document,
        "window": window,
    }
