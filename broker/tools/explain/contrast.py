"""Explain low contrast: propose the nearest passing color of the same hue, at the color's definition."""

import re
from collections.abc import Iterable

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import get_paint_index
from broker.page.color import WHITE, Rgba, compute_luminance, find_nearest_passing_color, parse_color, to_hex
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.rules.base import Finding
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice, RepairStep
from broker.tools.explain.style_editor import StyleEditor, load_style_editor

KEEP_ADVICE = "The hue, and the text's size."
_MAX_ELEMENT_GROUP_COUNT = 24
_MAX_ADDED_RULE_COUNT = 4
_NEAR_WHITE_LUMINANCE = 0.85
_MID_GRAY_LUMINANCE = 0.18
"""The luminance against which black and white have equal contrast."""
_BODY_TEXT_RATIO = 4.5
_TOKEN_REFERENCE = re.compile(r"var\(\s*--[^()]*\)")


def explain_contrast(case: FailureCase) -> FactTask[RepairAdvice | None]:
    if case.cause or "foreground" not in case.finding.measured:
        return None
    editors = yield from _load_style_editors(case, _select_representative_findings(case.findings))
    first_editor, measured = editors[0], case.finding.measured
    property_name = "fill" if first_editor.node.tag in ("text", "tspan") else "color"
    if first_editor.matched.find_winning_declaration("-webkit-text-fill-color"):
        property_name = "-webkit-text-fill-color"
    translucent_nodes = [item for item in first_editor.node.iter_ancestors() if float(item.style.opacity) < 1]
    required_ratio = max(finding.measured["needed"] for finding in case.findings)
    backgrounds = _get_backgrounds(case.findings)
    foreground = parse_color(measured["foreground"])
    passing_color = find_nearest_passing_color(foreground, backgrounds, required_ratio)
    attribution, repairs = first_editor.get_attribution(property_name), []
    if measured["flat"] and compute_luminance(foreground) > _NEAR_WHITE_LUMINANCE:
        repairs += yield from _propose_darker_background(case, foreground, backgrounds[0], required_ratio)
    if passing_color:
        repairs += _propose_color_changes(editors, property_name, to_hex(passing_color))
    else:
        repairs += yield from _propose_light_and_dark_colors(case, property_name, required_ratio)
    if altered := get_render_layers(case.page)[first_editor.node].altered_by:
        attribution = (yield from load_style_editor(case, altered.node)).get_attribution(altered.property)
    elif first_editor.node.style.background_clip == "text":
        attribution, repairs = first_editor.get_attribution("background-image"), []
    if translucent_nodes:
        opacity_steps = []
        for node in translucent_nodes:
            opacity_steps.append((yield from load_style_editor(case, node)).set_property("opacity", "1"))
        attribution, repairs = (
            opacity_steps[0].attribution,
            [opacity_steps, *([*opacity_steps, *item] for item in repairs)],
        )
    return RepairAdvice(_describe_fix(case.finding, passing_color, required_ratio), KEEP_ADVICE, attribution, repairs)


def _describe_fix(finding: Finding, shared_color: Rgba | None, required_ratio: float) -> str:
    foreground, backgrounds = parse_color(finding.measured["foreground"]), _get_backgrounds([finding])
    passing_color = shared_color or find_nearest_passing_color(foreground, backgrounds, required_ratio)
    if passing_color is None:
        return "No one colour passes on all of this background: put a solid backing behind the text."
    color = to_hex(passing_color)
    turns_dark = compute_luminance(passing_color) < compute_luminance(backgrounds[0]) < compute_luminance(foreground)
    if turns_dark and (darker_color := find_nearest_passing_color(backgrounds[0], [WHITE], required_ratio)):
        color = f"white on {to_hex(darker_color)}, or in {color}"
    caveat = "" if shared_color else " Those alike on other backgrounds need other colours."
    return f"Have it painted in {color}, with no fade, filter or veil over it.{caveat}"


def _get_backgrounds(findings: list[Finding]) -> list[Rgba]:
    return list(
        dict.fromkeys(parse_color(background) for finding in findings for background in finding.measured["backgrounds"])
    )


def _propose_light_and_dark_colors(
    case: FailureCase, property_name: str, required_ratio: float
) -> FactTask[list[Repair]]:
    """Propose two colors for text that uses one color on both light and dark backgrounds.

    The group with more findings keeps the declaration; each element of the other group gets a new rule.
    """
    findings_by_darkness: dict[bool, list[Finding]] = {False: [], True: []}
    for finding in case.findings:
        findings_by_darkness[compute_luminance(_get_backgrounds([finding])[0]) < _MID_GRAY_LUMINANCE].append(finding)
    minority, majority = sorted(findings_by_darkness.values(), key=len)
    if not 0 < len(minority) <= _MAX_ADDED_RULE_COUNT:
        return []
    minority_color, majority_color = (
        find_nearest_passing_color(
            parse_color(group[0].measured["foreground"]), _get_backgrounds(group), required_ratio
        )
        for group in (minority, majority)
    )
    if minority_color is None or majority_color is None:
        return []
    rules = [
        item.add_rule(property_name, to_hex(minority_color))
        for item in (yield from _load_style_editors(case, minority))
    ]
    majority_editors = yield from _load_style_editors(case, _select_representative_findings(majority))
    return [
        [*item, *_deduplicate_steps(rules)]
        for item in _propose_color_changes(majority_editors, property_name, to_hex(majority_color))
    ]


def _load_style_editors(case: FailureCase, findings: list[Finding]) -> FactTask[list[StyleEditor]]:
    editors = []
    for finding in findings:
        assert finding.node
        editors.append((yield from load_style_editor(case, finding.node, finding.measured.get("pseudo"))))
    return editors


def explain_same_color_text(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    """Explain text in its background's color. Leave any token unchanged, since it has other uses."""
    styles = yield from load_style_editor(case, node)
    colors = next(filter(None, map(get_paint_index(case.page).get_text_colors, node.runs)), None)
    passing_color = find_nearest_passing_color(colors[0], [colors[1]], _BODY_TEXT_RATIO) if colors else None
    attribution = styles.get_attribution("-webkit-text-fill-color", "color")
    repairs = [[styles.set_property("color", to_hex(passing_color))]] if passing_color else []
    return RepairAdvice("Give it a colour that stands out from its background.", KEEP_ADVICE, attribution, repairs)


def _select_representative_findings(findings: list[Finding]) -> list[Finding]:
    """Return one finding per ancestor chain of tags, ids, classes and styles, which determines the color."""
    representatives: dict[object, Finding] = {}
    for finding in findings:
        ancestors = finding.node.iter_ancestors() if finding.node else ()
        signatures = [(ancestor.tag, *map(ancestor.attributes.get, ("id", "class", "style"))) for ancestor in ancestors]
        representatives.setdefault((*signatures, finding.measured.get("pseudo")), finding)
    return list(representatives.values())[:_MAX_ELEMENT_GROUP_COUNT]


def _propose_darker_background(
    case: FailureCase, foreground: Rgba, background: Rgba, required_ratio: float
) -> FactTask[list[Repair]]:
    """Propose a darker background for near-white text, which changes the design less than dark text would."""
    assert case.finding.node
    background_node = next(
        (ancestor for ancestor in case.finding.node.iter_ancestors() if _is_opaque(ancestor.style.background_color)),
        None,
    )
    darker_color = find_nearest_passing_color(background, [foreground], required_ratio)
    if background_node is None or darker_color is None or compute_luminance(background) > _NEAR_WHITE_LUMINANCE:
        return []
    return _propose_color_changes(
        [(yield from load_style_editor(case, background_node))], "background-color", to_hex(darker_color)
    )


def _is_opaque(computed_color: str) -> bool:
    return computed_color.startswith("rgb(")


def _propose_color_changes(editors: list[StyleEditor], property_name: str, color: str) -> list[Repair]:
    """Return alternative repairs: change the token, change its usage, or set `color` on these elements only."""
    token_steps, usage_steps = [], []
    for styles in editors:
        winner = styles.matched.find_winning_declaration(property_name)
        if winner is None or (winner.name != property_name and " " in re.sub(r"\(.*\)", "", winner.value)):
            usage_steps.append(styles.set_property(property_name, color))
            token_steps.append(usage_steps[-1])
            continue
        usage_steps.append(styles.replace_declaration(winner, winner.name, color))
        *references, token = winner, *styles.matched.resolve_variable_chain(winner)
        is_pure_reference = references and all(_TOKEN_REFERENCE.fullmatch(item.value) for item in references)
        step = styles.replace_declaration(token, token.name, color)._replace(
            attribution=styles.get_attribution(property_name)
        )
        token_steps.append(step if is_pure_reference and step.splice else usage_steps[-1])
    options = [token_steps, usage_steps, [styles.set_property(property_name, color) for styles in editors]]
    return [list(item) for item in dict.fromkeys(map(_deduplicate_steps, options))]


def _deduplicate_steps(steps: Iterable[RepairStep]) -> tuple[RepairStep, ...]:
    return tuple({step.splice: step for step in reversed(list(steps))}.values())[::-1]
