"""Explain elements that are in the DOM but invisible, clipped, occluded or disabled."""

import re
from dataclasses import replace
from math import ceil

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import has_fill
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.page.facts.trial import Splice, StyleChange
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice, RepairStep, SourceAttribution
from broker.tools.explain.distortion import explain_downscale, find_downscale
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "The element itself, and its text."
_VISIBLE_VALUES = {"opacity": "1", "visibility": "visible", "pointer-events": "auto"}


def explain_invisible(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    assert case.cause
    property_name, selector = case.cause.property, case.page.build_selector(node)
    styles = yield from load_style_editor(case, node)
    winner, attribution = styles.matched.find_winning_declaration(property_name), styles.get_attribution(property_name)
    if (
        winner is None
        or styles.is_state_dependent(winner)
        or (property_name == "display" and _may_be_revealed_by_steps(case, node))
    ):
        script = case.locator.find_first_lookup(node)
        script_hint = f" It is looked up at {case.locator.files.format_location(script)}." if script else ""
        return RepairAdvice(
            f"Have the page show {selector} in this state.{script_hint}", "Its look in other states.", attribution
        )
    step = (
        styles.replace_declaration(winner, property_name, _VISIBLE_VALUES[property_name])
        if property_name in _VISIBLE_VALUES
        else styles.remove_declaration(winner)
    )
    return RepairAdvice(f"Undo the {property_name} of {selector}.", KEEP_ADVICE, attribution, [[step]])


def explain_transformed(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    if downscale := find_downscale(node):
        return (yield from explain_downscale(case, downscale))
    attribution = (yield from load_style_editor(case, node)).get_attribution("transform", "rotate")
    return RepairAdvice(
        f"Turn {case.page.build_selector(node)} to face the reader in this state.", KEEP_ADVICE, attribution
    )


def explain_clipped(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, node)
    for property_name, reset_value in (("max-height", "none"), ("height", "auto")):
        if (size := styles.get_own_declaration(property_name)) and re.fullmatch(r"0[a-z]*", size.value):
            advice = styles.propose_reset(property_name, reset_value, KEEP_ADVICE)
            return replace(advice, repairs=[]) if case.locator.find_first_lookup(node) else advice
    resize_steps: Repair = []
    if (height := styles.get_own_declaration("height")) and re.match(r"[\d.]*[1-9]|var\(|calc\(", height.value):
        resize_steps.append(styles.replace_declaration(height, "min-height", height.value))
    if (max_height := styles.get_own_declaration("max-height")) and max_height.value != "none":
        resize_steps.append(styles.replace_declaration(max_height, max_height.name, "none"))
    text_styles = yield from load_style_editor(case, case.finding.node or node)
    white_space = text_styles.matched.find_winning_declaration("white-space")
    wrap_steps = (
        [text_styles.replace_declaration(white_space, white_space.name, "normal")]
        if white_space and white_space.value == "nowrap"
        else []
    )
    if (
        (width := styles.get_own_declaration("width"))
        and node.scrolling
        and node.scrolling.content.width > node.scrolling.scrollport.width + 1
    ):
        resize_steps += [styles.replace_declaration(width, "min-width", width.value)]
    repairs = [
        repair
        for repair in (resize_steps, wrap_steps, resize_steps and wrap_steps and resize_steps + wrap_steps)
        if repair
    ]
    fix = f"Let {case.page.build_selector(node)} grow with its content, or scroll."
    return RepairAdvice(
        fix, "The text and its size.", styles.get_attribution("max-height", "height", "overflow"), repairs
    )


def explain_occluded(case: FailureCase, occluder: Node) -> FactTask[RepairAdvice]:
    page = case.page
    styles = yield from load_style_editor(case, occluder)
    attribution = styles.get_attribution("z-index", "position")
    descendants = page.get_subtree(occluder)
    is_empty = not page.get_subtree_runs(occluder) and not any(
        element.tag in ("a", "button", "input", "iframe") for element in descendants
    )
    repairs = []
    if get_render_layers(page).find_concealing_style(occluder) or (
        is_empty and not any(has_fill(element.style) for element in descendants)
    ):
        repairs.append([styles.set_property("pointer-events", "none")._replace(attribution=attribution)])
    elif occluder.style.position == "fixed" and occluder.box.top > page.viewport.height / 2:
        body = yield from load_style_editor(
            case, next((element for element in occluder.iter_ancestors() if element.tag == "body"), page.root)
        )
        padding_step = body.set_property("padding-bottom", f"{ceil(page.viewport.bottom - occluder.box.top)}px")
        repairs.append([padding_step._replace(attribution=attribution)])
    elif is_empty and occluder.style.position == "absolute":
        repairs.append([styles.set_property("z-index", "-1")._replace(attribution=attribution)])
    fix = f"Move {page.build_selector(occluder)} clear of it, or close it in this state."
    return RepairAdvice(fix, "What both elements say and do.", attribution, repairs)


def explain_disabled(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    assert case.cause
    yield from ()
    name = case.cause.property
    attribute_owner = next((element for element in node.iter_ancestors() if name in element.attributes), None)
    modal = next((element for element in case.page.nodes if element.extra.get("top_layer")), None)
    if attribute_owner is None and modal and name == "inert":
        fix = f"Close {case.page.build_selector(modal)} in this state."
        return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(case.locator.find_element(modal)))
    fix = f"Clear {name} on {case.page.build_selector(attribute_owner or node)} in this state."
    return propose_attribute_removal(case, attribute_owner or node, name, fix)


def propose_attribute_removal(case: FailureCase, node: Node, name: str, fix: str) -> RepairAdvice:
    """Propose removing attribute `name`, unless a script also sets it: then the defect is in that script."""
    locator = case.locator
    location = locator.find_attribute(node, name)
    if location is None:
        return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(locator.find_element(node)))
    attribution = SourceAttribution(
        location._replace(start=location.end - 1), locator.files.get_excerpt(location).strip()
    )
    if any(locator.files.search_pattern(rf"""(?i)\.{name}\s*=(?!=)|\(\s*["'`]{name}["'`]""", locator.paths)):
        return RepairAdvice(fix, KEEP_ADVICE, attribution)
    change = StyleChange(case.page.build_selector(node), 0, 0, "unset", name)
    step = RepairStep(
        f"remove {attribution.declaration}",
        attribution,
        change,
        (location.path, Splice(location.start, location.end, "")),
    )
    return RepairAdvice(fix, KEEP_ADVICE, attribution, [[step]])


def _may_be_revealed_by_steps(case: FailureCase, node: Node) -> bool:
    """Return whether the state's steps may be intended to reveal `node` itself rather than an ancestor."""
    if not case.context.state["steps"]:
        return False
    own_lookup, *ancestor_lookups = map(case.locator.find_first_lookup, node.iter_ancestors())
    return own_lookup is not None or not any(ancestor_lookups)
