"""Sensors for dynamic styles: breakpoints, transitions and animations, and hover and focus rules."""

from collections import Counter

from broker.core.text import format_count, quote_page_text
from broker.page.facts.elements import Styles
from broker.page.facts.request import FactTask
from broker.page.facts.style_sheets import SheetConditions, StyleConditions
from broker.tools.inspect.element_index import ElementIndex
from broker.tools.inspect.pagination import SensorReport

_MOTION_PROPERTIES = {
    "transition": ("transition-duration", "transition-property", "transition-timing-function"),
    "animation": ("animation-duration", "animation-name", "animation-iteration-count"),
}


def report_breakpoints(element_index: ElementIndex) -> FactTask[SensorReport]:
    sheets = yield from SheetConditions()
    rows = [
        f"{quote_page_text(query, 160)}: {format_count(rule_count, 'rule')}{', holds now' * bool(is_active)}"
        for query, rule_count, is_active in sorted(sheets.queries, key=lambda entry: -entry[1])
    ]
    return SensorReport(format_count(len(rows), "condition") + _format_unread_sheets(sheets), rows)


def report_hover_and_focus(element_index: ElementIndex) -> FactTask[SensorReport]:
    sheets = yield from SheetConditions()
    rows = [
        f"{quote_page_text(selector, 160)} on {format_count(count, 'element')} "
        f"sets {quote_page_text(', '.join(properties), 120)}"
        for selector, properties, count in sorted(sheets.states, key=lambda entry: -entry[2])
    ]
    hover_rule_count, focus_rule_count = (
        sum(name in selector for selector, *_ in sheets.states) for name in (":hover", ":focus")
    )
    return SensorReport(
        f"{hover_rule_count} hover and {format_count(focus_rule_count, 'focus rule')} "
        f"in use{_format_unread_sheets(sheets)}",
        rows,
    )


def report_motion(element_index: ElementIndex) -> FactTask[SensorReport]:
    styles = yield from Styles(tuple(name for names in _MOTION_PROPERTIES.values() for name in names))
    motion_counts = Counter(
        (kind, " ".join(style[name] for name in names))
        for node, style in zip(element_index.page.nodes, styles, strict=True)
        for kind, names in _MOTION_PROPERTIES.items()
        if style[names[0]] not in ("0s", "auto") and style[names[1]] != "none" and element_index.is_visible(node)
    )
    has_reduced_motion_rule = any(
        "prefers-reduced-motion" in query for query, *_ in (yield from SheetConditions()).queries
    )
    summary = ", ".join(
        format_count(sum(motion_kind == kind for motion_kind, _ in motion_counts), kind) for kind in _MOTION_PROPERTIES
    )
    rows = [
        f"{kind} {quote_page_text(declaration, 160)} ×{count}"
        for (kind, declaration), count in motion_counts.most_common()
    ]
    return SensorReport(f"{summary}; {'a' if has_reduced_motion_rule else 'no'} reduced-motion rule", rows)


def _format_unread_sheets(sheets: StyleConditions) -> str:
    return (
        f"; {format_count(sheets.unreadable_sheet_count, 'sheet')} from another origin unread"
        if sheets.unreadable_sheet_count
        else ""
    )
