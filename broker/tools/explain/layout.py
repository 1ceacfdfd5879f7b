"""Explain overlapping content, and text that does not fit in its box."""

import re
from math import ceil

from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice
from broker.tools.explain.style_editor import StyleEditor, load_style_editor

_KEEP_ADVICE = "The text and its size; hide or clip nothing."
_LAYOUT_PROPERTY = re.compile(r"(line-)?height|width|position|top|left|margin-.*|transform|translate|scale|grid-area")
_INTRINSIC_SIZE = re.compile(r"auto|none|(max|fit)-content")
_RESET_VALUES = {"transform": "none", "translate": "none", "scale": "none", "line-height": "1.2", "grid-area": "auto"}
_GRID_PLACEMENT_PROPERTIES = ("grid-area", "grid-column", "grid-row", "grid-column-start", "grid-row-start")


def explain_layout(case: FailureCase) -> FactTask[RepairAdvice | None]:
    if case.cause is None or not _LAYOUT_PROPERTY.fullmatch(case.cause.property):
        return None
    (node, name), pseudo = case.cause, case.finding.measured.get("pseudo")
    styles = yield from load_style_editor(case, node, pseudo)
    selector = case.page.build_selector(node) + (pseudo or "")
    if name == "height":
        return _explain_height(styles, selector)
    if name == "width":
        return (yield from _explain_width(case, styles, selector))
    if name == "position":
        return (yield from _explain_position(case, styles, selector))
    names = (
        _GRID_PLACEMENT_PROPERTIES
        if name == "grid-area"
        else (name, *{"top": ["bottom"], "left": ["right"]}.get(name, []))
    )
    name = next((each for each in names if styles.matched.find_winning_declaration(each)), name)
    is_placement = name in _GRID_PLACEMENT_PROPERTIES
    attribution = styles.get_attribution(name)
    step = styles.set_property(name, "auto" if is_placement else _RESET_VALUES.get(name, "0"))._replace(
        attribution=attribution
    )
    fix = (
        f"Give {selector} a grid cell of its own."
        if is_placement
        else f"Change the {name} of {selector}, or make room for it."
    )
    return RepairAdvice(fix, _KEEP_ADVICE, attribution, [[step]])


def _propose_growth(styles: StyleEditor, dimension: str) -> Repair:
    """Return the steps that turn a fixed `dimension` into a minimum and remove its maximum."""
    steps = []
    if (size := styles.get_own_declaration(dimension)) and not _INTRINSIC_SIZE.fullmatch(size.value):
        steps.append(styles.replace_declaration(size, f"min-{dimension}", size.value))
    if (limit := styles.get_own_declaration(f"max-{dimension}")) and not _INTRINSIC_SIZE.fullmatch(limit.value):
        steps.append(styles.replace_declaration(limit, limit.name, "none"))
    return steps


def _explain_height(styles: StyleEditor, selector: str) -> RepairAdvice:
    steps = _propose_growth(styles, "height")
    return RepairAdvice(
        f"Let {selector} grow with its content, or scroll.",
        _KEEP_ADVICE,
        steps[0].attribution if steps else styles.get_attribution("aspect-ratio", "overflow", "line-height"),
        [*([steps] if steps else []), [styles.set_property("overflow-y", "auto")]],
    )


def _explain_width(case: FailureCase, styles: StyleEditor, selector: str) -> FactTask[RepairAdvice]:
    node = styles.node
    text_node = next((each for each in case.nodes if node.contains_node(each)), node)
    text_styles = yield from load_style_editor(case, text_node)
    white_space = text_styles.matched.find_winning_declaration("white-space")
    is_unwrapped = white_space is not None and white_space.value in ("nowrap", "pre")
    repairs = []
    if (width := styles.get_own_declaration("width")) and not re.search(r"%|auto", width.value):
        repairs.append([styles.replace_declaration(width, "min-width", width.value)])
    if (min_width := styles.get_own_declaration("min-width")) and re.fullmatch(r"0[a-z]*", min_width.value):
        repairs.append([styles.replace_declaration(min_width, min_width.name, "auto")])
    if white_space and is_unwrapped:
        value = "normal" if white_space.value == "nowrap" else "pre-wrap"
        repairs.append([text_styles.replace_declaration(white_space, white_space.name, value)])
    attribution = (
        repairs[0][0].attribution if repairs else styles.get_attribution("max-width", "width", "flex", "font-size")
    )
    if node.style.display.endswith("flex") and len(node.children) > 1:
        repairs.append([styles.set_property("flex-wrap", "wrap")._replace(attribution=attribution)])
    repairs.append([text_styles.set_property("overflow-wrap", "anywhere")._replace(attribution=attribution)])
    return RepairAdvice(f"Let {selector} grow with its text, or let the text wrap.", _KEEP_ADVICE, attribution, repairs)


def _explain_position(case: FailureCase, styles: StyleEditor, selector: str) -> FactTask[RepairAdvice]:
    node, viewport = styles.node, case.page.viewport
    attribution = styles.get_attribution("position", "float", "margin")
    repairs: list[Repair] = []
    if node.style.position == "fixed" and node.box.width > viewport.width / 2:
        if node.box.top > viewport.center[1]:
            body = yield from load_style_editor(case, _find_body(node))
            repairs.append([body.set_property("padding-bottom", f"{ceil(viewport.bottom - node.box.top)}px")])
        else:
            repairs.append([styles.set_property("position", "sticky")])
    elif node.style.position == "absolute":
        repairs.append([styles.set_property("position", "static")])
    repairs = [[step._replace(attribution=attribution) for step in repair] for repair in repairs]
    return RepairAdvice(
        f"Move {selector} clear of the other content, or make room for it.", _KEEP_ADVICE, attribution, repairs
    )


def _find_body(node: Node) -> Node:
    return next((ancestor for ancestor in node.iter_ancestors() if ancestor.tag == "body"), node)
