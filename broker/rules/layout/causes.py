"""Attribute a layout finding to one element and one property."""

from dataclasses import replace

from broker.page.analysis.clipping import Cause
from broker.page.analysis.occlusion import get_branch
from broker.page.css import SIDES, parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask
from broker.rules.base import Finding
from broker.rules.layout.layering import OUT_OF_FLOW_POSITIONS

OFFSET_PROPERTIES = (*(f"margin-{side}" for side in SIDES), "top", "left")
_IDENTITY_TRANSFORMS = ("none", "matrix(1, 0, 0, 1, 0, 0)")


def fetch_styles(page: Page, properties: tuple[str, ...], nodes: set[Node]) -> FactTask[dict[Node, dict[str, str]]]:
    ordered = sorted(nodes, key=lambda node: node.index)
    styles = (yield from Styles(properties, tuple(node.index for node in ordered), at=page.at)) if nodes else []
    return dict(zip(ordered, styles, strict=True))


def get_transform_property(node: Node) -> str | None:
    """Return the property that transforms `node`, or None if it has no transform or the identity."""
    if node.style.transform not in _IDENTITY_TRANSFORMS or "transform" in node.attributes:
        return "transform"
    if node.style.translate not in ("none", "0px"):
        return "translate"
    return "scale" if node.style.scale not in ("none", "1") else None


def find_offset_property(node: Node, style: dict[str, str], side: str, min_px: float) -> str | None:
    """Return the property that moves the in-flow `node` toward `side` by at least `min_px`, or None."""
    if parse_px(style[f"margin-{side}"]) <= -min_px:
        return f"margin-{side}"
    inset = "top" if side in ("top", "bottom") else "left"
    if node.style.position == "relative" and parse_px(style[inset]) * (-1 if side == inset else 1) >= min_px:
        return inset
    return get_transform_property(node)


def find_overlap_cause(first: Node, second: Node, rect: Rect, styles: dict[Node, dict[str, str]]) -> Cause:
    """Return why `second` overlaps `first` in `rect`. `styles` has the `OFFSET_PROPERTIES` of their ancestors."""
    branches = get_branch(second, first), get_branch(first, second)
    nodes = [node for branch in branches for node in reversed(branch)]
    if first is second:
        return Cause(first, "position" if "decor" in first.extra else "line-height")
    for node in nodes:
        if node.style.position == "fixed":
            return Cause(node, "position")
    for branch in branches:
        for node in branch:
            if node.style.position in OUT_OF_FLOW_POSITIONS or node.scrolling:
                break
            if node.style.display not in ("inline", "contents") and not node.box.contains_rect(rect):
                is_too_low = rect.bottom > node.box.bottom + 1 or rect.top < node.box.top - 1
                return Cause(node, "height" if is_too_low else "width")
    for node in nodes:
        if node.style.position in OUT_OF_FLOW_POSITIONS:
            return Cause(node, "position")
    if all(branches):
        outer_boxes = branches[0][-1].box.intersect_rect(branches[1][-1].box)
        for node in nodes:
            for side in SIDES:
                size = outer_boxes.height if side in ("top", "bottom") else outer_boxes.width
                if name := find_offset_property(node, styles[node], side, max(2, size / 2)):
                    return Cause(node, name)
    outermost = nodes[0]
    if outermost.parent and "grid" in outermost.parent.style.display:
        return Cause(outermost, "grid-area")
    if outermost.style.display == "inline" and outermost.parent:
        return Cause(outermost.parent, "line-height")
    return Cause(outermost, "position")


def merge_repeated_causes(findings: list[Finding]) -> list[Finding]:
    """Give the instances of one component, such as the cards of a list, the cause of the first.

    Of the findings with equal `node` and `message`, keep the one with the greatest `px`.
    """
    causes: dict[object, Cause] = {}
    merged: dict[object, Finding] = {}
    for finding in findings:
        assert isinstance(finding.cause, Cause)
        node, name = finding.cause
        cause = causes.setdefault((name, _get_component_key(node)), finding.cause)
        key = finding.node, finding.message
        if key not in merged or finding.measured.get("px", 0) > merged[key].measured.get("px", 0):
            merged[key] = replace(finding, cause=cause)
    return list(merged.values())


def _get_component_key(node: Node) -> tuple[str, ...]:
    """Return the tags from `node` up to the nearest element with a class, and that class."""
    key = []
    for ancestor in node.iter_ancestors():
        key.append(ancestor.tag)
        if classes := ancestor.attributes.get("class"):
            return (*key, classes)
        if name := ancestor.attributes.get("id"):
            return (*key, f"#{name}")
    return tuple(key)
