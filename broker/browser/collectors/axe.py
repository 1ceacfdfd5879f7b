"""Run axe-core in the page and each frame, and merge the results with its `runPartial` API."""

from typing import Any

import orjson

from broker.browser.chromium.devtools_data import reveal_closed_shadow_roots
from broker.browser.chromium.isolated_world import IsolatedWorld
from broker.browser.chromium.tab import Tab
from broker.browser.page_load import PageLoad
from broker.page.facts.axe import AxeReport
from broker.rules import axe_script


async def collect_axe_report(page_load: PageLoad, request: AxeReport) -> Any:
    tab = page_load.tab
    # Preloading would refetch style sheets, which only experimental rules use.
    options: dict[str, Any] = {"preload": False, "rules": {name: {"enabled": False} for name in request.skip}}
    if request.only or request.tags:
        options["runOnly"] = {"type": "rule" if request.only else "tag", "values": request.only or request.tags}
    main_world = await _create_axe_world(tab, tab.main_frame_id)
    main_result = await main_world.call_function("axe_world", "axePart", {"context": None, "options": options})
    partial_results = await _collect_frame_results(tab, main_world, main_result["frames"], options)
    report = await main_world.call_function(
        "axe_world", "axeFinish", {"parts": partial_results, "options": options, "passesOf": request.passes_of}
    )
    return await tab.call_probe("axe", "axePlaces", **report)


async def _create_axe_world(tab: Tab, frame_id: str) -> IsolatedWorld:
    world = IsolatedWorld(tab.send_command, frame_id, name="axe", base_files=())
    await world.evaluate(f"{axe_script.read_script()}\n;null", "axe_world")
    await reveal_closed_shadow_roots(world, await world.evaluate("document", "devtools_data", by_value=False))
    return world


async def _find_frame_id(tab: Tab, world: IsolatedWorld, expression: str) -> str | None:
    """Return the id of the frame whose owner element `expression` gives, or None if its document is unreadable."""
    handle = await world.evaluate(expression, by_value=False)
    node = (await tab.send_command("DOM.describeNode", objectId=handle))["node"] if handle else {}
    return node["frameId"] if "contentDocument" in node else None


async def _collect_frame_results(
    tab: Tab, parent_world: IsolatedWorld, frames: list[Any], options: dict[str, Any]
) -> list[Any]:
    partial_results: list[Any] = []
    for frame in frames:
        selector = orjson.dumps(frame["frameSelector"]).decode()
        frame_id = await _find_frame_id(tab, parent_world, f"axe.utils.shadowSelect({selector})")
        if frame_id is None:
            partial_results.append(None)
            continue
        world = await _create_axe_world(tab, frame_id)
        frame_result = await world.call_function(
            "axe_world", "axePart", {"context": frame["frameContext"], "options": options}
        )
        partial_results += [
            frame_result["part"],
            *await _collect_frame_results(tab, world, frame_result["frames"], options),
        ]
    return partial_results
