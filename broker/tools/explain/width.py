"""Explain horizontal overflow of a row, a grid, a box or a line of text."""

import re
from itertools import pairwise
from math import ceil

from broker.page.css import parse_px
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.calculate import compute_row_fit
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "The content and its sizes; hide or clip nothing."
_HORIZONTAL_INSET_PROPERTIES = ("padding-left", "border-left-width", "padding-right", "border-right-width")
_FIXED_LENGTH = re.compile(r"[\d.]+(px|r?em|ch|vw|pt)|max-content|(var|calc)\([^%]*")


def explain_row_overflow(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, node)
    items = _get_first_row_items(node)
    wrap_step = styles.set_property("flex-wrap", "wrap")
    widest = max(items, key=lambda item: item.box.width, default=node)
    item_repairs = yield from _propose_narrowing(case, widest)
    shrink_step = (yield from load_style_editor(case, widest)).set_property("min-width", "0")
    attribution = styles.get_attribution("flex-wrap", "display")
    wrap_step = wrap_step._replace(attribution=attribution)
    repairs = [[wrap_step], [shrink_step], *([wrap_step, *repair] for repair in item_repairs)]
    return RepairAdvice(
        "Let the row wrap, or narrow its items.",
        KEEP_ADVICE,
        attribution,
        repairs,
        (yield from _format_width_sum(case, node, items)),
    )


def explain_grid_overflow(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    property_name = "grid-template-columns"
    styles = yield from load_style_editor(case, node)
    items = _get_first_row_items(node)
    repairs = []
    if (winner := styles.get_own_declaration(property_name)) and items:
        if "auto-fi" in winner.value:
            value = re.sub(r"minmax\(\s*([\d.]+\w+)", r"minmax(min(\1, 100%)", winner.value)
            repairs.append([styles.replace_declaration(winner, winner.name, value)])
        min_item_width = round(min(item.box.width for item in items))
        auto_fit_columns = f"repeat(auto-fit, minmax(min({min_item_width}px, 100%), 1fr))"
        breakpoint_width = max(
            ceil(max(item.box.right for item in items) + node.box.left), round(case.page.viewport.width)
        )
        repairs += [
            [styles.add_rule(property_name, auto_fit_columns, winner.selector, f"(max-width: {breakpoint_width}px)")],
            [styles.set_property(property_name, auto_fit_columns)],
        ]
    attribution = styles.get_attribution(property_name, "display")
    return RepairAdvice(
        "Use fewer columns at this width.",
        KEEP_ADVICE,
        attribution,
        repairs,
        (yield from _format_width_sum(case, node, items)),
    )


def explain_box_overflow(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, node)
    repairs = yield from _propose_narrowing(case, node)
    width_sum = ""
    if node.style.display.endswith("flex") and len(items := _get_first_row_items(node)) > 1:
        width_sum = yield from _format_width_sum(case, node, items)
        wrap_repairs = [[*repair, styles.set_property("flex-wrap", "wrap")] for repair in [*repairs[:2], []]]
        repairs = [*wrap_repairs, *repairs] if width_sum else [*repairs, *wrap_repairs]
    attribution = styles.get_attribution(
        "min-width", "width", "white-space", "margin-left", "left", "right", "transform"
    )
    return RepairAdvice("Let it shrink or wrap to the room that it has.", KEEP_ADVICE, attribution, repairs, width_sum)


def _propose_narrowing(case: FailureCase, node: Node) -> FactTask[list[Repair]]:
    styles = yield from load_style_editor(case, node)
    (computed,) = yield from Styles(
        ("margin-left", "margin-right", "box-sizing", *_HORIZONTAL_INSET_PROPERTIES), (node.index,)
    )
    limit_steps = []
    if (min_width := styles.get_own_declaration("min-width")) and _FIXED_LENGTH.fullmatch(min_width.value):
        limit_steps.append(styles.replace_declaration(min_width, min_width.name, f"min({min_width.value}, 100%)"))
    width = styles.get_own_declaration("width")
    if (width and _FIXED_LENGTH.fullmatch(width.value)) or node.tag in (
        "img",
        "video",
        "canvas",
        "iframe",
        "svg",
        "input",
    ):
        limit_steps.append(
            styles.set_property("max-width", "100%")._replace(attribution=styles.get_attribution("width"))
        )
    repairs = [limit_steps] if limit_steps else []
    if (limit_steps or width) and computed["box-sizing"] == "content-box":
        border_box_steps = [*limit_steps, styles.set_property("box-sizing", "border-box")]
        has_insets = any(parse_px(computed[edge]) for edge in _HORIZONTAL_INSET_PROPERTIES)
        repairs = [border_box_steps, *repairs] if has_insets and node.tag != "table" else repairs
    repairs += [
        [styles.set_property(side, "0")] for side in ("margin-left", "margin-right") if parse_px(computed[side]) < 0
    ]
    if node.tag in ("table", "pre"):
        display_steps = [styles.set_property("display", "block")] if node.tag == "table" else []
        return [*repairs, [*limit_steps, *display_steps, styles.set_property("overflow-x", "auto")]]
    text_node = next((candidate for candidate in case.nodes if node.contains_node(candidate) and candidate.runs), node)
    if case.page.get_subtree_runs(text_node):
        text_styles = yield from load_style_editor(case, text_node)
        if (
            white_space := text_styles.matched.find_winning_declaration("white-space")
        ) and white_space.value == "nowrap":
            repairs.append([text_styles.replace_declaration(white_space, white_space.name, "normal")])
        repairs.append([text_styles.set_property("overflow-wrap", "anywhere")])
    return repairs


def _get_first_row_items(node: Node) -> list[Node]:
    """Return the in-flow children in the first row of `node`, from left to right."""
    in_flow_children = [
        child for child in node.children if child.box.area and child.style.position not in ("absolute", "fixed")
    ]
    return sorted(
        (child for child in in_flow_children if child.box.top < in_flow_children[0].box.bottom),
        key=lambda child: child.box.left,
    )


def _format_width_sum(case: FailureCase, node: Node, items: list[Node]) -> FactTask[str]:
    (computed,) = yield from Styles(_HORIZONTAL_INSET_PROPERTIES, (node.index,))
    insets = [parse_px(computed[edge]) for edge in _HORIZONTAL_INSET_PROPERTIES]
    left, right = node.box.left + sum(insets[:2]), node.box.right - sum(insets[2:])
    gaps = [after.box.left - before.box.right for before, after in pairwise(items)]
    if not gaps or max(gaps) - min(gaps) > 1 or min(gaps) < -1 or node.runs:
        return ""
    viewport_width = case.page.viewport.width
    container = next(
        (ancestor.box for ancestor in node.iter_ancestors() if ancestor.box.right <= viewport_width + 1),
        case.page.viewport,
    )
    # Next to a sidebar, the left offset is not a symmetric margin.
    is_centered = container.left <= viewport_width - container.right + 1
    if is_centered and right > viewport_width - left - 1 and 0 <= 2 * left < viewport_width:
        available_width, margin = viewport_width, left
    else:
        available_width, margin = (min(right, container.right) if container.right > left else right) - left, 0
    fit = compute_row_fit(
        round(available_width, 1),
        [round(item.box.width, 1) for item in items],
        round(abs(gaps[0]), 1),
        round(margin, 1),
    )
    return "" if fit.fits else str(fit)
