"""The pairs of elements that `overlap` reports."""

from typing import NamedTuple

from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node
from broker.rules.base import PageArea
from broker.rules.layout.layering import (
    is_transient_overlap,
)

QUOTE_LENGTH = 40


class OverlappingPair(NamedTuple):
    node: Node
    other: Node
    rect: Rect
    message: str
    pseudo: str = ""
    """The pseudo-element of `other` that covers `node`, if any."""


def is_reportable_pair(area: PageArea, first: Node, second: Node) -> bool:
    return (
        (first in area or second in area)
        and not any(root.contains_node(first) or root.contains_node(second) for root in area.excluded)
        and not is_transient_overlap(area.page, first, second)
    )
