"""Counts the matches of a target across the scroll positions of virtualized lists and feeds."""

from typing import NamedTuple

from broker.page.analysis.locate import find_matching_nodes, find_target_candidates
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.virtual_lists import ListView
from broker.rules.virtual_rows import find_list_containers, is_in_list, visit_list_views


class RowCount(NamedTuple):
    nodes: list[Node]
    """One node of the settled page for each visible match. A list's container stands for each match in its rows."""
    error: IndeterminateError | None
    """Set if unread rows may hold more matches."""


def count_with_rows(page: Page, target: str, visible_nodes: list[Node]) -> FactTask[RowCount]:
    """Extend `visible_nodes`, the matches of `target` on the settled `page`, with those that scrolling renders."""
    nodes, unread_error = visible_nodes, None
    for list_index, container in enumerate((yield from find_list_containers(page))):
        counter = _ListCounter(target)
        error = yield from visit_list_views(page, list_index, container, counter.count_view)
        other_nodes = [node for node in nodes if node is container or not container.contains_node(node)]
        nodes = other_nodes + [container] * max(len(counter.keys), len(nodes) - len(other_nodes))
        matches = yield from find_matching_nodes(page, target)
        if counter.keys or not matches or any(is_in_list(node, container) for node in matches):
            unread_error = unread_error or error
    return RowCount(nodes, unread_error)


class _ListCounter:
    """Identifies a match by its position in the scrolled content, because rows are re-created and may be equal."""

    def __init__(self, target: str) -> None:
        self._target = target
        self.keys: set[tuple[int, int, int, str]] = set()

    def count_view(self, view: ListView) -> FactTask[bool]:
        geometry = view.scroller.scrolling
        content = geometry.content if geometry else view.scroller.box
        previous_keys = self.keys.copy()
        for match in (yield from find_target_candidates(view.page, self._target)):
            node = match.visible_node
            if match.hidden_cause or node is view.container or not view.container.contains_node(node):
                continue
            ancestors = [ancestor for ancestor in node.iter_ancestors() if ancestor.index > view.container.index]
            x, y, text = round(node.box.left - content.left), round(node.box.top - content.top), ""
            if any(ancestor.style.position in ("sticky", "fixed") for ancestor in ancestors):
                x, y, text = 0, 0, view.page.get_subtree_text(node)
            if not any(
                (x + dx, y + dy, len(ancestors), text) in previous_keys for dx in (-1, 0, 1) for dy in (-1, 0, 1)
            ):
                self.keys.add((x, y, len(ancestors), text))
        return False
