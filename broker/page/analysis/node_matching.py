"""Match the elements of two snapshots of a page whose content can differ between loads."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from broker.page.facts.page import Node, Page

_MATCH_KEYS: tuple[Callable[[Node], Hashable], ...] = (
    lambda node: (node.tag, node.attributes.get("id"), node.attributes.get("class")),
    lambda node: (node.tag, node.attributes.get("id")),
    lambda node: (node.tag, node.attributes.get("class")),
    lambda node: node.tag,
)
"""From the strictest to the loosest. Siblings with equal keys are matched in tree order."""


def match_nodes(page: Page, reference_page: Page) -> list[Node]:
    """Return, for each node of `page`, its counterpart in `reference_page` or else that of its nearest ancestor."""
    counterparts = {page.root: reference_page.root}
    matches: list[Node] = []
    for node in page.nodes:
        if node in counterparts:
            counterparts |= _match_siblings(node.children, counterparts[node].children)
        matches.append(counterparts[node] if node in counterparts or not node.parent else matches[node.parent.index])
    return matches


def _match_siblings(nodes: list[Node], reference_nodes: list[Node]) -> dict[Node, Node]:
    counterparts: dict[Node, Node] = {}
    for get_key in _MATCH_KEYS:
        matched_nodes = set(counterparts.values())
        unmatched_by_key: defaultdict[Hashable, deque[Node]] = defaultdict(deque)
        for reference_node in reference_nodes:
            if reference_node not in matched_nodes:
                unmatched_by_key[get_key(reference_node)].append(reference_node)
        for node in nodes:
            if node not in counterparts and (unmatched := unmatched_by_key[get_key(node)]):
                counterparts[node] = unmatched.popleft()
    return counterparts
