"""Identify the box that causes horizontal overflow."""

from broker.page.analysis.clipping import Cause
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node


def measure_horizontal_overflow(box: Rect, bounds: Rect) -> float:
    return max(bounds.left - box.left, box.right - bounds.right, 0)


def find_overflow_cause(node: Node, bounds: Rect) -> Cause:
    """Return the outermost box that overflows `bounds` with `node`, or its flex or grid container if it shares
    a row.
    """
    outermost = node
    while outermost.parent and measure_horizontal_overflow(outermost.parent.box, bounds) > 1:
        outermost = outermost.parent
    container = outermost.parent
    in_flow = outermost.style.position not in ("absolute", "fixed")
    if container and in_flow and any(kind in container.style.display for kind in ("flex", "grid")):
        row_items = [child for child in container.children if child.box.area and child.box.top < outermost.box.bottom]
        if sum(child.box.bottom > outermost.box.top for child in row_items) > 1:
            return Cause(container, "flex-wrap" if "flex" in container.style.display else "grid-template-columns")
    return Cause(outermost, "width")
