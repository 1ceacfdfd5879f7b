"""Classify how each control handles a click, using the event listeners that the browser reports."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from broker.core.text import format_count
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.facts.elements import Styles
from broker.page.facts.listeners import ListenerEventTypes, Listeners, NodeListeners
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.inspect.element_index import ElementIndex, get_accessible_controls, get_input_type, get_template_key
from broker.tools.inspect.pagination import SensorReport, format_top_counts

HandlerKind = Literal["native", "listener", "delegated", "by style", "disabled", "unchecked", "no handler"]
_INPUT_EVENT_PATTERN = re.compile(r"(dbl|aux)?click|contextmenu|(mouse|pointer|touch|key|focus|drag).*")
_DELEGATED_EVENT_PATTERN = re.compile(r"(dbl)?click|(mouse|pointer)(down|up|over)|touch(start|end)|focusin|dragstart")
_NOOP_HREF_PATTERN = re.compile(r"\s*javascript:\s*(void\s*\(?\s*0\s*\)?)?\s*;?\s*", re.IGNORECASE)
_SCRIPT_HANDLER_KINDS = ("listener", "delegated")
_SAMPLING_THRESHOLD, _MAX_TEMPLATE_COUNT = 60, 12
_INVOKER_ATTRIBUTES = ("popovertarget", "commandfor", "interestfor")
_NATIVE_BEHAVIOR_TAGS = ("label", "summary", "select", "video", "audio")


def report_interactions(element_index: ElementIndex) -> FactTask[SensorReport]:
    page = element_index.page
    nodes = (
        element_index.controls
        if element_index.quick
        else [*element_index.controls, *(yield from _find_pointer_cursor_nodes(element_index))]
    )
    handler_kinds = yield from _classify_handlers(element_index, nodes)
    unhandled_nodes = [node for node in nodes if handler_kinds[node] == "no handler"]
    controls = yield from get_accessible_controls(unhandled_nodes[:50] if element_index.quick else nodes)
    handler_kinds |= {page.nodes[control.node]: "disabled" for control in controls if control.disabled}
    form_count = len(element_index.get_nodes("form"))
    summary = format_top_counts(Counter(handler_kinds.values()), 7) or "no controls"

    def iter_rows() -> Iterator[str]:
        for control in sorted(
            controls, key=lambda item: (handler_kinds[page.nodes[item.node]] != "no handler", item.node)
        ):
            node = page.nodes[control.node]
            handler_kind = "has no handler" if handler_kinds[node] == "no handler" else handler_kinds[node]
            yield f"{element_index.format_label(control)} ({element_index.format_selector(node)}): {handler_kind}"

    return SensorReport(summary + (f"; {format_count(form_count, 'form')}" if form_count else ""), iter_rows())


def _classify_handlers(element_index: ElementIndex, nodes: list[Node]) -> FactTask[dict[Node, HandlerKind]]:
    handler_kinds = {node: _classify_by_markup(element_index, node) for node in nodes}
    scripted_nodes = [node for node, handler_kind in handler_kinds.items() if handler_kind is None]
    if (
        element_index.quick
        and len(scripted_nodes) > _SAMPLING_THRESHOLD
        and not any("foreign" in node.extra for node in element_index.page.nodes)
    ):
        sampled_nodes = list({get_template_key(node): node for node in scripted_nodes}.values())[:_MAX_TEMPLATE_COUNT]
        listeners = yield from NodeListeners(
            tuple(sorted({ancestor.index for node in sampled_nodes for ancestor in node.iter_ancestors()}))
        )
        # Listeners on descendants and in shadow roots are not queried here, so a negative result is inconclusive.
        handler_kinds |= {
            node: handler_kind
            for node in sampled_nodes
            if (handler_kind := _classify_by_listeners(element_index, node, listeners)) in _SCRIPT_HANDLER_KINDS
        }
    elif scripted_nodes:
        listeners = yield from Listeners()
        handler_kinds |= {node: _classify_by_listeners(element_index, node, listeners) for node in scripted_nodes}
    return {node: handler_kind or "unchecked" for node, handler_kind in handler_kinds.items()}


def is_submit_button(node: Node) -> bool:
    if node.tag == "button":
        has_submit_type = get_input_type(node) not in ("button", "reset")
    else:
        has_submit_type = node.tag == "input" and get_input_type(node) in ("submit", "image")
    return has_submit_type and _has_form(node)


def _has_form(node: Node) -> bool:
    return "form" in node.attributes or any(ancestor.tag == "form" for ancestor in node.iter_ancestors())


def _is_native(element_index: ElementIndex, node: Node) -> bool:
    """Return whether `node` or an ancestor has built-in browser behavior that needs no script."""
    if element_index.kinds.get(node) == "field" and (node.tag in FIELD_TAGS or "contenteditable" in node.attributes):
        return True
    for ancestor in node.iter_ancestors():
        attributes = ancestor.attributes
        if ancestor.tag in _NATIVE_BEHAVIOR_TAGS:
            return True
        if ancestor.tag == "a" and "href" in attributes and not _NOOP_HREF_PATTERN.fullmatch(attributes["href"]):
            return True
        if ancestor.tag in ("button", "input") and (
            is_submit_button(ancestor)
            or (get_input_type(ancestor) == "reset" and _has_form(ancestor))
            or any(name in attributes for name in _INVOKER_ATTRIBUTES)
        ):
            return True
    return False


def _classify_by_markup(element_index: ElementIndex, node: Node) -> HandlerKind | None:
    if "disabled" in node.attributes or node.attributes.get("aria-disabled") == "true":
        return "disabled"
    return "native" if _is_native(element_index, node) else None


def _classify_by_listeners(element_index: ElementIndex, node: Node, listeners: ListenerEventTypes) -> HandlerKind:
    subtree = element_index.page.get_subtree(node)
    if any(
        _INPUT_EVENT_PATTERN.fullmatch(event_type)
        for related_node in subtree
        for event_type in listeners.nodes.get(related_node.index, ())
    ):
        return "listener"
    ancestor_events = (
        event_type
        for related_node in node.iter_ancestors()
        for event_type in listeners.nodes.get(related_node.index, ())
    )
    if any(map(_DELEGATED_EVENT_PATTERN.fullmatch, (*listeners.document, *listeners.window, *ancestor_events))):
        return "delegated"
    if any(related_node.tag in FIELD_TAGS or "href" in related_node.attributes for related_node in subtree[1:]):
        return "native"
    if any(related_node.tag in ("iframe", "frame") for related_node in node.iter_ancestors()):
        return "unchecked"
    return "by style" if _has_hidden_popup(element_index, node) else "no handler"


def _has_hidden_popup(element_index: ElementIndex, node: Node) -> bool:
    """Return whether a child or the next sibling of `node` is hidden, like a `:hover` or `:focus` menu."""
    next_nodes = element_index.page.nodes[node.end : node.end + 1]
    return any(
        candidate.tag not in ("script", "style", "template", "dialog")
        and element_index.layers.find_concealing_style(candidate)
        for candidate in (*node.children, *(candidate for candidate in next_nodes if candidate.parent is node.parent))
    )


def _find_pointer_cursor_nodes(element_index: ElementIndex) -> FactTask[list[Node]]:
    """Return the elements that are not controls but have `cursor: pointer`."""
    has_pointer_cursor = [style["cursor"] == "pointer" for style in (yield from Styles(("cursor",)))]
    controls = set(element_index.controls)
    return [
        node
        for node in element_index.page.nodes
        if node.parent
        and has_pointer_cursor[node.index]
        and not has_pointer_cursor[node.parent.index]
        and node.tag != "label"
        and element_index.is_visible(node)
        and controls.isdisjoint(node.iter_ancestors())
    ]
