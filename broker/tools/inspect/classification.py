"""Heuristics for a page's intent, its state and the quality of its accessibility tree."""

import re
from statistics import fmean

from broker.core.text import format_count, quote_page_text
from broker.page.facts.elements import AccessibleNode
from broker.page.facts.request import FactTask
from broker.page.facts.timeline import LoadHistoryData
from broker.tools.inspect.element_index import ElementIndex, get_accessible_controls, get_input_type, get_template_key

_ERROR_PATTERN = re.compile(r"\b(40[134]|50[023]|not found|went wrong|server error|access denied)\b", re.IGNORECASE)
_EMPTY_STATE_PATTERN = re.compile(
    r"\b(no (results|items|data|\w+ (yet|found))|nothing (here|to show)|is empty)\b", re.IGNORECASE
)
_PAYMENT_PATTERN = re.compile(r"\b(pay|check ?out|place (your )?order|purchase)\b", re.IGNORECASE)
_DASHBOARD_PATTERN = re.compile(r"\b(dashboard|overview|analytics)\b", re.IGNORECASE)
_SIGN_OUT_PATTERN = re.compile(r"\s*(log|sign) ?(out|off)\s*", re.IGNORECASE)
_LOADING_CLASS_PATTERN = re.compile(r"(^|[\s_-])(skeleton|spinner|shimmer)($|[\s_-])")
_MIN_LIST_ITEM_COUNT = 8
_DETAIL_TEXT_LENGTH = 1500
_SPARSE_PAGE_RUN_COUNT = 150
_MIN_TREE_SCORE = 0.6


def classify_page_intent(element_index: ElementIndex, history: LoadHistoryData, actions: list[AccessibleNode]) -> str:
    page = element_index.page
    headline = " ".join([page.title, *map(page.get_subtree_text, element_index.get_nodes("heading")[:2])])
    fields = [
        node
        for node in element_index.get_nodes("field")[:100]
        if get_input_type(node) != "search"
        and not (element_index.find_ancestor(node, "nav") or element_index.find_ancestor(node, "chrome"))
    ]
    is_sparse = len(page.runs) < _SPARSE_PAGE_RUN_COUNT
    if history["status"] >= 400 or (is_sparse and not fields and _ERROR_PATTERN.search(headline)):
        return "error"
    if any(node.attributes.get("autocomplete", "").startswith("cc-") for node in fields) or (
        actions and _PAYMENT_PATTERN.search(actions[0].name) and (fields or is_sparse)
    ):
        return "checkout"
    if len(fields) <= 6 and any(get_input_type(node) == "password" for node in fields):
        return "auth"
    if is_sparse and any(_EMPTY_STATE_PATTERN.search(run.text) for run in element_index.runs):
        return "empty"
    if _DASHBOARD_PATTERN.search(headline) or len(element_index.get_nodes("canvas")) > 1:
        return "dashboard"
    if _is_listing_page(element_index):
        return "listing"
    if len(fields) > 1 or (fields and is_sparse and any(element_index.find_ancestor(node, "form") for node in fields)):
        return "form"
    paragraph_text_length = sum(len(run.text) for run in page.runs if run.node.tag == "p")
    has_hero = any(run.font.size >= 40 and page.viewport.overlaps_rect(run.node.box) for run in element_index.runs)
    if actions and has_hero:
        return "landing"
    return (
        "detail"
        if paragraph_text_length > _DETAIL_TEXT_LENGTH or element_index.get_nodes("article", "heading")
        else "unclear"
    )


def detect_page_states(element_index: ElementIndex, history: LoadHistoryData) -> FactTask[list[str]]:
    page = element_index.page
    page_states = [] if 200 <= history["status"] < 300 else [f"answered {history['status']}"]
    if not (element_index.runs or element_index.kinds):
        page_states.append("blank")
    page_states += [
        f"dialog {quote_page_text(item.name, 40)}"
        for item in (yield from get_accessible_controls(element_index.get_nodes("dialog")[-1:]))
    ]
    alerts = [*history["dialogs"], *filter(None, map(page.get_subtree_text, element_index.get_nodes("alert")))]
    page_states += [f"alert {quote_page_text(text, 60)}" for text in alerts[:1]]
    if invalid_count := sum(node.attributes.get("aria-invalid") == "true" for node in element_index.controls):
        page_states.append(format_count(invalid_count, "invalid field"))
    loading_classes = {
        item
        for item in {node.attributes.get("class", "") for node in page.nodes}
        if _LOADING_CLASS_PATTERN.search(item)
    }
    busy_nodes = (
        candidate
        for candidate in page.nodes
        if candidate.attributes.get("aria-busy") == "true" or candidate.attributes.get("class") in loading_classes
    )
    if any(map(element_index.is_visible, busy_nodes)):
        page_states.append("loading")
    if any(_SIGN_OUT_PATTERN.fullmatch(run.text) for run in page.runs):
        page_states.append("signed in")
    errors_by_kind = {"script error": history["errors"], "failed request": history["failed_requests"]}
    return page_states + [
        f"{format_count(len(messages), error_kind)} {quote_page_text(messages[0], 60)}"
        for error_kind, messages in errors_by_kind.items()
        if messages
    ]


def needs_screenshot(element_index: ElementIndex) -> FactTask[bool]:
    """Return whether canvases cover over a third of the viewport, or the accessibility tree scores low."""
    viewport = element_index.page.viewport
    if sum(node.box.intersect_rect(viewport).area for node in element_index.get_nodes("canvas")) > viewport.area / 3:
        return True
    nodes = element_index.sample_items(
        element_index.get_nodes("button", "link", "field", "heading", "image"), get_template_key
    )
    entries = yield from get_accessible_controls(node for node in nodes if node.attributes.get("alt") != "")
    texts = [run.text for run in element_index.runs[: max(3, len(entries))]]
    names = [*(entry.name for entry in entries), *texts]
    if not names:
        return True
    control_has_name = [
        bool(control.name)
        for control in entries
        if element_index.kinds[element_index.page.nodes[control.node]] in ("button", "link", "field")
    ]
    roles = {entry.role for entry in entries} | ({"text"} if texts else set())
    name_score = 0.4 * fmean(map(bool, names)) + 0.6 * fmean(
        len(name) > 1 and any(map(str.isalpha, name)) for name in names
    )
    label_score = fmean(control_has_name) if control_has_name else 0.5
    variety_score = (min(1, len(roles) / 5) + min(1, len(names) / 3)) / 2
    penalty = 0.2 * (len(names) < 3) + 0.2 * (label_score < 0.5)
    # Normalize by 0.85, the sum of the weights.
    return (0.35 * name_score + 0.3 * label_score + 0.2 * variety_score) / 0.85 - penalty < _MIN_TREE_SCORE


def _is_listing_page(element_index: ElementIndex) -> bool:
    """Return whether similar siblings outside navigation make up a large part of the page."""
    for node in element_index.page.nodes:
        if len(node.children) >= _MIN_LIST_ITEM_COUNT and node.end - node.index > len(element_index.page.nodes) / 5:
            middle_child = node.children[len(node.children) // 2]
            similar_count = sum(
                child.tag == middle_child.tag and len(child.children) == len(middle_child.children)
                for child in node.children
            )
            is_item = (
                bool(middle_child.children)
                and middle_child.tag not in ("p", "dl", "section")
                and (middle_child.tag != "li" or len(middle_child.children) > 1)
            )
            if (
                is_item
                and similar_count > len(node.children) * 0.8
                and not element_index.find_ancestor(node, "nav")
                and element_index.is_visible(node)
            ):
                return True
    return False
