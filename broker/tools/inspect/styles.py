"""Style sensors: repeated patterns, typography, contrast and design token values."""

import re
from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Any

from broker.core.text import format_count, quote_page_text, truncate
from broker.page.analysis.paint import has_fill
from broker.page.color import parse_color, to_hex
from broker.page.css import SPACING_PROPERTIES, get_first_font_family
from broker.page.facts.design import CssVariables, ResolvedValues, SpacingStyles
from broker.page.facts.driver import TaskDriver
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Snapshot
from broker.page.facts.pixels import TextPixels
from broker.page.facts.request import FactRequest, FactTask
from broker.rules.base import RuleResult
from broker.rules.contrast import Contrast
from broker.tools.inspect.element_index import SAMPLE_SIZE, ElementIndex, get_template_key
from broker.tools.inspect.pagination import SensorReport

_PATTERN_KINDS = ("button", "link", "field", "heading")
_PATTERN_PROPERTIES = ("color", "background-color", "font-size", "font-weight", "padding", "border-radius", "border")
_DOMINANT_RATIO = 0.8
_TYPOGRAPHY_PROPERTIES = ("font-family", "font-size", "font-weight", "line-height")
_RADIUS_PROPERTY = "border-top-left-radius"
_AUTO_MARGIN_PROPERTIES = ("margin-left", "margin-right")
_RGB_PATTERN = re.compile(r"rgba?\([^)]*\)")
_EMPTY_VALUE_PATTERN = re.compile(r"0px|0px none .*|rgba\(0, 0, 0, 0\)|none|")


def report_patterns(element_index: ElementIndex) -> FactTask[SensorReport]:
    nodes = [
        node
        for kind in _PATTERN_KINDS
        for node in element_index.sample_items(element_index.get_nodes(kind), get_template_key)
    ]
    groups: dict[str, dict[tuple[str, ...], list[Node]]] = {}
    for node, style in zip(nodes, (yield from Styles(_PATTERN_PROPERTIES, _get_node_indexes(nodes))), strict=True):
        groups.setdefault(element_index.kinds[node], {}).setdefault(tuple(style.values()), []).append(node)

    def iter_rows() -> Iterator[str]:
        for kind, nodes_by_style in groups.items():
            total = sum(map(len, nodes_by_style.values()))
            for values, group_nodes in sorted(nodes_by_style.items(), key=lambda item: -len(item[1])):
                pairs = zip(_PATTERN_PROPERTIES, values, strict=True)
                declarations = "; ".join(
                    f"{name} {_format_colors_as_hex(value)}"
                    for name, value in pairs
                    if not _EMPTY_VALUE_PATTERN.fullmatch(value)
                )
                dominant = " (dominant)" if total > 1 and len(group_nodes) > _DOMINANT_RATIO * total else ""
                yield (
                    f"{kind} ×{len(group_nodes)}{dominant}, "
                    f"as {element_index.format_selector(group_nodes[0])}: {declarations}"
                )

    summary = ", ".join(f"{len(nodes_by_style)} {kind}" for kind, nodes_by_style in groups.items())
    return SensorReport(f"styles: {summary}" if summary else "none", iter_rows())


def report_typography(element_index: ElementIndex) -> FactTask[SensorReport]:
    runs = element_index.runs
    character_counts: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], str] = {}
    for run, style in zip(
        runs, (yield from Styles(_TYPOGRAPHY_PROPERTIES, _get_node_indexes([run.node for run in runs]))), strict=True
    ):
        font_family = get_first_font_family(style["font-family"])
        key = font_family, f"{round(run.font.size, 1):g}", str(run.font.weight), style["line-height"]
        character_counts[key] += len(run.text.strip())
        examples.setdefault(key, run.text)
    if not character_counts:
        return SensorReport("no text")
    font_family, size, *_ = character_counts.most_common(1)[0][0]
    sizes = sorted({float(key[1]) for key in character_counts})
    summary = (
        f"body {size}px {quote_page_text(font_family, 24)}; "
        f"{format_count(len({key[0] for key in character_counts}), 'face')}, "
    )
    summary += format_count(len(sizes), "size") + (f" {sizes[0]:g}-{sizes[-1]:g}px" if len(sizes) > 1 else "")
    rows = (
        f"{quote_page_text(key[0], 40)} {key[1]}px/{key[3]} weight {key[2]}: "
        f"{count} characters, as {quote_page_text(examples[key], 30)}"
        for key, count in character_counts.most_common()
    )
    return SensorReport(summary, rows)


def report_contrast(element_index: ElementIndex) -> FactTask[SensorReport]:
    rule_result = yield from (
        _check_contrast_without_pixels(element_index)
        if element_index.quick
        else Contrast.model_construct().check_page()
    )
    findings = rule_result.findings
    summary = (
        f"{len(findings)} of {rule_result.examined_count} {'sampled ' * element_index.is_text_sampled}texts below AA"
    )
    if findings:
        summary += f", worst {min(finding.measured['ratio'] for finding in findings):g}:1"
    if element_index.quick and rule_result.measured["by_pixels"]:
        summary += f"; {rule_result.measured['by_pixels']} unmeasured"
    if rule_result.indeterminate:
        summary += "; a frame unread"
    return SensorReport(
        summary,
        (f"{finding.message} ({element_index.format_selector(finding.node)})" for finding in findings if finding.node),
    )


def report_tokens(element_index: ElementIndex) -> FactTask[SensorReport]:
    nodes = [
        node
        for node in element_index.sample_items(element_index.page.nodes, get_template_key)
        if element_index.is_visible(node)
    ]
    value_counts: dict[str, Counter[str]] = {kind: Counter() for kind in ("colour", "space", "radius", "shadow")}
    value_counts["colour"].update(run.font.fill for run in element_index.runs if run.font.fill != "unknown")
    value_counts["colour"].update(element.style.background_color for element in nodes if has_fill(element.style))
    value_counts["shadow"].update(node.style.box_shadow for node in nodes)
    for style in (yield from _get_spacing_styles(element_index, nodes)):
        spaces = dict.fromkeys(style.get(name, "") for name in SPACING_PROPERTIES)
        value_counts["space"].update(value for value in spaces if value.endswith("px"))
        value_counts["radius"][style[_RADIUS_PROPERTY]] += 1
    for counts in value_counts.values():
        for value in [value for value in counts if _EMPTY_VALUE_PATTERN.fullmatch(value)]:
            del counts[value]
    summary = ", ".join(f"{len(counts)} {kind}" for kind, counts in value_counts.items() if counts) or "none"
    if element_index.quick:
        return SensorReport(summary)
    variables = yield from CssVariables()
    variables_by_value: dict[str | None, list[str]] = {}
    for (name, _), computed in zip(
        variables, (yield from ResolvedValues(tuple(raw_value for _, raw_value in variables))), strict=True
    ):
        variables_by_value.setdefault(computed and _format_colors_as_hex(computed), []).append(name)

    def iter_rows() -> Iterator[str]:
        for kind, counts in value_counts.items():
            for value, count in counts.most_common():
                variable_names = list(dict.fromkeys(variables_by_value.get(_format_colors_as_hex(value), ())))[:3]
                yield f"{kind} {_format_colors_as_hex(value)} ×{count}" + (
                    f" = {quote_page_text(', '.join(variable_names))}" if variable_names else ""
                )

    return SensorReport(f"{summary}; {format_count(len(dict(variables)), 'variable')}", iter_rows())


def _get_spacing_styles(element_index: ElementIndex, nodes: list[Node]) -> FactTask[list[dict[str, str]]]:
    if element_index.quick and len(element_index.page.nodes) > SAMPLE_SIZE:
        # The spacing request reads every node. The style request can read a sample, but resolves `auto` to px.
        return (
            yield from Styles(
                (*(name for name in SPACING_PROPERTIES if name not in _AUTO_MARGIN_PROPERTIES), _RADIUS_PROPERTY),
                _get_node_indexes(nodes),
            )
        )
    styles = yield from SpacingStyles((*SPACING_PROPERTIES, _RADIUS_PROPERTY))
    return [styles[node.index] for node in nodes]


def _check_contrast_without_pixels(element_index: ElementIndex) -> FactTask[RuleResult]:
    """Run the contrast rule on the sampled text, answering pixel requests with empty results."""
    sampled_page = copy(element_index.page)
    sampled_page.runs = element_index.runs

    def resolve_without_pixels(request: FactRequest[Any]) -> FactTask[Any]:
        if isinstance(request, TextPixels):
            return [[] for _ in request.runs]
        return sampled_page if isinstance(request, Snapshot) else (yield request)

    return TaskDriver(Contrast.model_construct().check_page()).run(resolve_without_pixels)


def _get_node_indexes(nodes: list[Node]) -> tuple[int, ...]:
    return tuple(node.index for node in nodes)


def _format_colors_as_hex(value: str) -> str:
    def format_color_match(match: re.Match[str]) -> str:
        color = parse_color(match[0])
        return to_hex(color) if color.a == 1 else match[0]

    return truncate(_RGB_PATTERN.sub(format_color_match, value), 120)
