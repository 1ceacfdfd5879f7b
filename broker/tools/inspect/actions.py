"""Rank a page's controls by how likely each is to be a main action."""

import re
from collections import Counter
from math import log2

from broker.page.analysis.paint import has_fill
from broker.page.color import parse_color
from broker.page.css import get_hue
from broker.page.facts.elements import AccessibleNode
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.inspect.element_index import ElementIndex, get_accessible_controls, get_template_key
from broker.tools.inspect.interactions import is_submit_button

_MAX_CANDIDATE_COUNT = 40
_DIGITS_PATTERN = re.compile(r"\d+")
_PRIMARY_ACTION_PATTERN = re.compile(
    r"\b(pay|buy|order|check ?out|submit|save|send|sign|log ?in|register|subscribe|continue|confirm|create|start|book"
    r"|download|try|retry|publish|apply|generate|search|next|new)\b",
    re.IGNORECASE,
)
_SECONDARY_ACTION_PATTERN = re.compile(r"\b(close|dismiss|cancel|toggle|skip|menu)\b|^[\W\d]*$", re.IGNORECASE)
_MENU_CLASS_PATTERN = re.compile(r"\b(nav|navbar|sidebar|pagination|breadcrumbs?)\b")


def rank_main_actions(element_index: ElementIndex) -> FactTask[list[tuple[AccessibleNode, int]]]:
    """Return `(control, duplicate count)` pairs, best first.

    A button that is repeated in every row is listed once and ranks low.
    """
    page = element_index.page
    duplicates: dict[object, list[Node]] = {}
    for node in element_index.get_nodes("button", "link"):
        label = node.attributes.get("aria-label") or page.get_subtree_text(node)
        duplicates.setdefault((get_template_key(node), _DIGITS_PATTERN.sub("", label)), []).append(node)
    duplicate_counts = {nodes[0]: len(nodes) for nodes in duplicates.values()}
    template_counts = Counter(get_template_key(node) for nodes in duplicates.values() for node in nodes)
    scores = {
        node: _score_prominence(element_index, node) - min(3, log2(template_counts[get_template_key(node)]) / 2)
        for node in duplicate_counts
    }
    controls = yield from get_accessible_controls(sorted(scores, key=lambda node: -scores[node])[:_MAX_CANDIDATE_COUNT])

    def get_sort_key(control: AccessibleNode) -> float:
        label_score = 2 * bool(_PRIMARY_ACTION_PATTERN.search(control.name)) - 4 * bool(
            _SECONDARY_ACTION_PATTERN.search(control.name)
        )
        return -(scores[page.nodes[control.node]] + label_score - control.disabled)

    unique_actions: dict[tuple[str, str], tuple[AccessibleNode, int]] = {}
    for control in sorted((candidate for candidate in controls if not candidate.inert), key=get_sort_key):
        unique_actions.setdefault((control.role, control.name), (control, duplicate_counts[page.nodes[control.node]]))
    return list(unique_actions.values())


def _score_prominence(element_index: ElementIndex, node: Node) -> float:
    ancestor_kinds = {element_index.kinds.get(ancestor) for ancestor in node.iter_ancestors()}
    is_in_menu_list = any(
        ancestor.tag in ("ul", "ol") and _MENU_CLASS_PATTERN.search(ancestor.attributes.get("class", ""))
        for ancestor in node.iter_ancestors()
    )
    is_inline_in_text = node.style.display == "inline" and node.parent is not None and bool(node.parent.runs)
    is_filled = has_fill(node.style)
    is_chromatic = is_filled and get_hue(parse_color(node.style.background_color)) is not None
    return (
        6 * ("dialog" in ancestor_kinds)
        + 2 * (element_index.kinds[node] == "button" or is_filled)
        + 2 * is_submit_button(node)
        + 2 * (is_chromatic or node.style.background_image != "none")
        + element_index.page.viewport.overlaps_rect(node.box)
        + min(1.0, node.box.area / 6000)
        - 2 * ("nav" in ancestor_kinds or is_in_menu_list)
        - 2 * is_inline_in_text
        - ("chrome" in ancestor_kinds)
    )
