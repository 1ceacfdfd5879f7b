from typing import Any

from broker.browser.page_load import PageLoad
from broker.page.facts.states import ControlStates, hash_control_value


async def collect_control_states(page_load: PageLoad, request: ControlStates) -> list[dict[str, Any]]:
    rows = await page_load.tab.call_probe("states", nodes=request.nodes, attributes=request.attributes)
    return [
        row
        | {
            "holds_expected": any(hash_control_value(value) == request.expected for value in row["values"]),
            "values": [] if row["secret"] else row["values"],
        }
        for row in rows
    ]
