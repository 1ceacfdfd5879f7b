"""Force pseudo-classes such as `:hover` and `:focus` through DevTools, without input events."""

import asyncio

from broker.browser.chromium.tab import Tab


async def enable_css_domain(tab: Tab) -> None:
    await tab.send_command("DOM.getDocument", depth=0)
    await tab.send_command("CSS.enable")


async def get_node_ids(tab: Tab, probe_file: str, function: str) -> list[int]:
    """Return the DevTools node ids of the elements that `function` in `probe_file` returns."""
    handles = [
        handle
        for frame in tab.main_frame_probe.list_snapshot_frames()
        for handle in await frame.world.get_object_handles(f"{function}()", probe_file)
    ]
    responses = await asyncio.gather(*(tab.send_command("DOM.requestNode", objectId=handle) for handle in handles))
    return [response["nodeId"] for response in responses if response["nodeId"]]


async def force_pseudo_classes(tab: Tab, nodes: list[int], *pseudo_classes: str) -> None:
    await asyncio.gather(
        *(
            tab.send_command("CSS.forcePseudoState", nodeId=node, forcedPseudoClasses=list(pseudo_classes))
            for node in nodes
        )
    )
