"""Dispatch findings to explainers. To support a new rule, add a function to `EXPLAINERS_BY_RULE`."""

from collections.abc import Callable

from broker.page.analysis.clipping import Cause, get_render_layers
from broker.page.analysis.overflow import find_overflow_cause, measure_horizontal_overflow
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.explain import (
    actions,
    amount,
    content,
    contrast,
    distortion,
    focus,
    hidden,
    judged,
    layout,
    target_size,
    text,
    width,
)
from broker.tools.explain.advice import FailureCase, RepairAdvice, SourceAttribution
from broker.tools.explain.style_editor import load_style_editor

EXPLAINERS_BY_RULE: dict[str, Callable[[FailureCase], FactTask[RepairAdvice | None]]] = {
    "amount": amount.explain_amount,
    "text": text.explain_text,
    "loads": text.explain_load_failure,
    "contrast": contrast.explain_contrast,
    "focus-visible": focus.explain_focus,
    "target-size": target_size.explain_target_size,
    "links": actions.explain_link,
    "dead-controls": actions.explain_dead_control,
    "raw-values": content.explain_raw_value,
    "images": content.explain_image,
    "stuck-loading": content.explain_stuck_loading,
    "no-errors": content.explain_error,
    "judged": judged.explain_judged,
    "overlap": layout.explain_layout,
    "text-overflow": layout.explain_layout,
}
"""If an explainer returns None, the explainer for the cause's property is used."""

_VISIBILITY_RULES = ("amount", "text", "element", "reachable", "fits", "zoom-clipping", "focus-visible")
_EXPLAINERS_BY_PROPERTY: dict[str, Callable[[FailureCase, Node], FactTask[RepairAdvice]]] = {
    "flex-wrap": width.explain_row_overflow,
    "grid-template-columns": width.explain_grid_overflow,
    "width": width.explain_box_overflow,
    "overflow": hidden.explain_clipped,
    "height": hidden.explain_clipped,
    "z-index": hidden.explain_occluded,
    "transform": hidden.explain_transformed,
    "color": contrast.explain_same_color_text,
    "text-decoration-line": amount.explain_strikethrough,
    **dict.fromkeys(("opacity", "visibility", "display", "pointer-events"), hidden.explain_invisible),
    **dict.fromkeys(("disabled", "inert"), hidden.explain_disabled),
}


def build_advice(rule_name: str, case: FailureCase) -> FactTask[RepairAdvice]:
    if rule_name in EXPLAINERS_BY_RULE and (advice := (yield from EXPLAINERS_BY_RULE[rule_name](case))):
        return advice
    requirement_text = case.rule.describe_requirement()
    if case.cause is None:
        location = case.locator.find_element(case.finding.node) if case.finding.node else None
        return RepairAdvice(
            f"Change the page so that {requirement_text}.", "The rest of the page.", SourceAttribution(location)
        )
    node, property_name = _find_overflow_cause(case) or case.cause
    if property_name in _EXPLAINERS_BY_PROPERTY and (
        rule_name in _VISIBILITY_RULES or " is not seen" in case.finding.message
    ):
        return (yield from _explain_distortion(case, property_name)) or (
            yield from _EXPLAINERS_BY_PROPERTY[property_name](case, node)
        )
    attribution = (yield from load_style_editor(case, node)).get_attribution(property_name)
    return RepairAdvice(
        f"Change the {property_name} of {case.page.build_selector(node)} so that {requirement_text}.",
        "Its other styles.",
        attribution,
    )


def _explain_distortion(case: FailureCase, property_name: str) -> FactTask[RepairAdvice | None]:
    """Explain a transform or offset on the element, if `property_name` is width-related."""
    node = case.finding.node
    if node is None or property_name not in ("width", "flex-wrap", "grid-template-columns"):
        return None
    if not node.box.area and (downscale := distortion.find_downscale(node)):
        return (yield from distortion.explain_downscale(case, downscale))
    return (yield from distortion.explain_displacement(case, node))


def _find_overflow_cause(case: FailureCase) -> Cause | None:
    """Return the cause of a horizontal overflow, if the finding names only the clipping element."""
    node = case.finding.node
    if node is None or case.cause is None or case.cause.property not in ("overflow", "position"):
        return None
    clip_rect = get_render_layers(case.page)[node].box_clip.rect
    return find_overflow_cause(node, clip_rect) if measure_horizontal_overflow(node.box, clip_rect) > 1 else None
