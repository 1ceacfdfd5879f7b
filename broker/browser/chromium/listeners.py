"""Query event listeners, which only DevTools can enumerate."""

import asyncio
from collections import defaultdict
from typing import Any

from broker.browser.chromium.tab import Tab

_MAX_ARGUMENT_COUNT = 5000
_LOCATE_NODES_SCRIPT = """(...all) => all.map((each) =>
  !each ? null : each.nodeType === 9 ? "document" : indexes.get(each.nodeType === 11 ? each.host : each) ?? null)"""


async def get_event_types_by_target(tab: Tab) -> dict[int | str, set[str]]:
    """Return event types keyed by snapshot node index, "document" or "window"."""
    # Query the main world: from an isolated world, Chromium omits window listeners and later crashes.
    document, window = await asyncio.gather(
        *(tab.send_command("Runtime.evaluate", expression=expression) for expression in ("document", "window"))
    )
    tree_response, window_response = await asyncio.gather(
        tab.send_command(
            "DOMDebugger.getEventListeners", objectId=document["result"]["objectId"], depth=-1, pierce=True
        ),
        tab.send_command("DOMDebugger.getEventListeners", objectId=window["result"]["objectId"]),
    )
    types_by_node: defaultdict[int, set[str]] = defaultdict(set)
    for listener in tree_response["listeners"]:
        types_by_node[listener["backendNodeId"]].add(listener["type"])
    types_by_target: defaultdict[int | str, set[str]] = defaultdict(set)
    types_by_target["window"] = {listener["type"] for listener in window_response["listeners"]}
    backend_node_ids = list(types_by_node)
    for start in range(0, len(backend_node_ids), _MAX_ARGUMENT_COUNT):
        batch = backend_node_ids[start : start + _MAX_ARGUMENT_COUNT]
        for frame in tab.main_frame_probe.list_snapshot_frames():
            for node, target in zip(batch, await _resolve_targets(tab, frame.world.context_id, batch), strict=True):
                if target is not None:
                    types_by_target[target] |= types_by_node[node]
    return types_by_target


async def _resolve_targets(tab: Tab, context_id: int | None, backend_node_ids: list[int]) -> Any:
    handles = await asyncio.gather(
        *(
            tab.send_command("DOM.resolveNode", backendNodeId=item, executionContextId=context_id)
            for item in backend_node_ids
        )
    )
    # A node in a frame of another origin than `context_id` resolves to null.
    nodes = [{"objectId": item["object"]["objectId"]} if "objectId" in item["object"] else {} for item in handles]
    reply = await tab.send_command(
        "Runtime.callFunctionOn",
        functionDeclaration=_LOCATE_NODES_SCRIPT,
        executionContextId=context_id,
        arguments=nodes,
        returnByValue=True,
    )
    return reply["result"]["value"]


async def get_node_event_types(tab: Tab, nodes: tuple[int, ...]) -> list[list[str]]:
    """Return the event types of each snapshot node in `nodes`, then of the document, then of the window."""
    handles = await tab.main_frame_probe.world.get_object_handles(
        f"[...{list(nodes)}.map((index) => nodes[index]), document]"
    )
    window = (await tab.send_command("Runtime.evaluate", expression="window"))["result"]["objectId"]
    return await asyncio.gather(
        *(_get_event_types_via_main_world(tab, handle) for handle in handles), _get_event_types(tab, window)
    )


async def _get_event_types_via_main_world(tab: Tab, isolated_handle: str) -> list[str]:
    # Listing listeners through an isolated-world handle can crash Chromium later.
    node = (await tab.send_command("DOM.describeNode", objectId=isolated_handle))["node"]["backendNodeId"]
    return await _get_event_types(
        tab, (await tab.send_command("DOM.resolveNode", backendNodeId=node))["object"]["objectId"]
    )


async def _get_event_types(tab: Tab, handle: str) -> list[str]:
    response = await tab.send_command("DOMDebugger.getEventListeners", objectId=handle)
    return sorted({listener["type"] for listener in response["listeners"]})
