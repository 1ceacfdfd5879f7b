"""Explain styles that scale down or displace an element, whose own size is then not the cause."""

import re
from math import hypot
from typing import NamedTuple

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.overflow import measure_horizontal_overflow
from broker.page.css import parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.explain.advice import FailureCase, RepairAdvice
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "Its own sizes, and its content."
_RESET_VALUES = {"left": "auto", "right": "auto", "margin-left": "0"}


class ScaleTransform(NamedTuple):
    node: Node
    property: str
    factor: float


def find_downscale(node: Node) -> ScaleTransform | None:
    """Return the transform on `node` or an ancestor with the smallest scale factor, if it scales down."""
    transforms = []
    for candidate in node.iter_ancestors():
        a, b, c, d, *_ = _parse_transform_matrix(candidate)
        transforms.append(ScaleTransform(candidate, "transform", min(hypot(a, b), hypot(c, d))))
        if candidate.style.scale != "none":
            transforms.append(
                ScaleTransform(candidate, "scale", min(abs(float(part)) for part in candidate.style.scale.split()[:2]))
            )
    smallest = min(transforms, key=lambda candidate: candidate.factor)
    return smallest if smallest.factor < 0.99 else None


def explain_downscale(case: FailureCase, downscale: ScaleTransform) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, downscale.node)
    return styles.propose_reset(downscale.property, "none", KEEP_ADVICE)


def explain_displacement(case: FailureCase, node: Node) -> FactTask[RepairAdvice | None]:
    """Return advice if `node` overflows horizontally only because it or an ancestor is offset."""
    overflowing_nodes = [
        ancestor
        for ancestor in node.iter_ancestors()
        if ancestor.parent and measure_horizontal_overflow(ancestor.box, ancestor.parent.box) > 1
    ]
    computed = (
        (yield from Styles(tuple(_RESET_VALUES), tuple(ancestor.index for ancestor in overflowing_nodes)))
        if overflowing_nodes
        else []
    )
    clip_rect = get_render_layers(case.page)[node].box_clip.rect
    for ancestor, values in zip(overflowing_nodes, computed, strict=True):
        assert ancestor.parent
        shifts = {
            "transform": _parse_transform_matrix(ancestor)[4],
            "translate": parse_px(ancestor.style.translate.split()[0]),
        }
        shifts["margin-left"] = max(0, parse_px(values["margin-left"]))
        if ancestor.style.position == "relative":
            shifts |= {"left": parse_px(values["left"]), "right": -parse_px(values["right"])}
        for name, shift in shifts.items():
            box_pairs = ((ancestor.box, ancestor.parent.box), (node.box, clip_rect), (node.box, case.page.viewport))
            if all(
                measure_horizontal_overflow(box.translate_by(-shift, 0), container) <= 1 for box, container in box_pairs
            ):
                styles = yield from load_style_editor(case, ancestor)
                if (winner := styles.get_own_declaration(name)) and "auto" not in winner.value:
                    return styles.propose_reset(name, _RESET_VALUES.get(name, "none"), KEEP_ADVICE)
    return None


def _parse_transform_matrix(node: Node) -> list[float]:
    matrix_match = re.fullmatch(r"matrix\((.*)\)", node.style.transform)
    return [float(component) for component in matrix_match[1].split(",")] if matrix_match else [1, 0, 0, 1, 0, 0]
