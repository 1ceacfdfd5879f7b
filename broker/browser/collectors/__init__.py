"""The Python collectors, by request kind. Any other kind is answered by the function in `probe/<kind>.js`."""

from typing import TYPE_CHECKING, Any

from broker.core.imports import import_attribute
from broker.page.facts.request import FactRequest

if TYPE_CHECKING:
    from broker.browser.page_load import PageLoad

COLLECTORS = {
    "activations": "broker.browser.collectors.activations:collect_activations",
    "approved": "broker.browser.collectors.approved_design:collect_approved_design",
    "at_width": "broker.browser.collectors.at_width:collect_at_width",
    "axe": "broker.browser.collectors.axe:collect_axe_report",
    "broken_after_load": "broker.browser.collectors.content:collect_broken_after_load",
    "cascade": "broker.browser.collectors.cascade:collect_cascade",
    "fixes": "broker.browser.collectors.fixes:collect_fix_plan",
    "happened": "broker.browser.collectors.load_history:collect_load_history",
    "heard": "broker.browser.collectors.node_listeners:collect_node_listeners",
    "image_sources": "broker.browser.collectors.content:collect_image_sources",
    "ink": "broker.browser.collectors.text_pixels:collect_text_pixels",
    "layout_signature": "broker.browser.collectors.at_width:collect_width_fact",
    "link_destinations": "broker.browser.collectors.link_destinations:collect_link_destinations",
    "link_responses": "broker.browser.collectors.link_responses:collect_link_responses",
    "listeners": "broker.browser.collectors.listeners:collect_listeners",
    "open_requests": "broker.browser.collectors.content:collect_open_requests",
    "opinion": "broker.browser.collectors.judge_answer:collect_judge_answer",
    "painter": "broker.browser.collectors.render_environment:collect_render_environment",
    "picture": "broker.browser.collectors.screenshot:collect_screenshot",
    "reactions": "broker.browser.collectors.pseudo_state_styles:collect_pseudo_state_styles",
    "remains_after_scroll": "broker.browser.collectors.content:collect_remains_after_scroll",
    "scrolled_request": "broker.browser.collectors.virtual_lists:collect_scrolled_request",
    "scrolled_snapshot": "broker.browser.collectors.virtual_lists:collect_scrolled_snapshot",
    "snapshot": "broker.browser.collectors.snapshot:collect_snapshot",
    "states": "broker.browser.collectors.states:collect_control_states",
    "structure_signature": "broker.browser.collectors.at_width:collect_width_fact",
    "tab_walk": "broker.browser.collectors.tab_traversal:collect_tab_traversal",
    "take_step": "broker.browser.collectors.step_result:collect_step_result",
    "token_file": "broker.browser.collectors.token_file:collect_token_file",
    "trial": "broker.browser.collectors.trial:collect_trial_fact",
    "virtual_lists": "broker.browser.collectors.virtual_lists:collect_virtual_lists",
    "width_breakpoints": "broker.browser.collectors.at_width:collect_width_fact",
    "zoomed": "broker.browser.collectors.zoomed:collect_zoomed_snapshot",
}


async def collect_fact(page_load: "PageLoad", request: FactRequest[Any]) -> Any:
    if request.kind in COLLECTORS:
        return await import_attribute(COLLECTORS[request.kind])(page_load, request)
    return await page_load.tab.call_probe(request.kind, **request.arguments)
