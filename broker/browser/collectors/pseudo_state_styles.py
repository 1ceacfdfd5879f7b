from typing import Any

from broker.browser.chromium.pseudo_states import enable_css_domain, force_pseudo_classes, get_node_ids
from broker.browser.page_load import PageLoad
from broker.page.facts.appearance import PseudoStateStyles


async def collect_pseudo_state_styles(page_load: PageLoad, request: PseudoStateStyles) -> dict[str, Any]:
    tab = page_load.tab
    await tab.call_probe("reactions", "notePaintAtRest")
    await enable_css_domain(tab)
    focusable_ids = await get_node_ids(tab, "reactions", "focusable")
    hoverable_ids = await get_node_ids(tab, "reactions", "hoverable")
    await force_pseudo_classes(tab, focusable_ids, "focus", "focus-visible", "focus-within")
    focus_styles = await tab.call_probe("reactions")
    await force_pseudo_classes(tab, focusable_ids + hoverable_ids, "hover")
    return {"focus": focus_styles, "hover": await tab.call_probe("reactions")}
