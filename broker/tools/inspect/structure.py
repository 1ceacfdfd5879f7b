"""Structure sensors: heading outline, element counts and navigation."""

import re
from collections import Counter
from collections.abc import Iterator

from broker.core.text import format_count, quote_page_text
from broker.page.facts.elements import Roles
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.inspect.element_index import ElementIndex, get_accessible_controls
from broker.tools.inspect.pagination import SensorReport, format_top_counts

_LIST_TAGS = ("ul", "ol", "menu")
_COMPONENT_ATTRIBUTES = ("data-component", "data-slot", "data-testid")
_NUMERIC_SUFFIX_PATTERN = re.compile(r"[-_]?\d+$")


def get_heading_level(heading: Node) -> int:
    level_text = heading.attributes.get("aria-level", heading.tag[1:])
    return int(level_text) if level_text in tuple("123456") else 2


def report_outline(element_index: ElementIndex) -> FactTask[SensorReport]:
    headings = element_index.get_nodes("heading")
    rows, skip_count, previous_level = [], 0, 0
    for node, control in zip(headings, (yield from get_accessible_controls(headings)), strict=True):
        level = get_heading_level(node)
        is_level_skipped = 0 < previous_level < level - 1
        rows.append(
            f"h{level} {quote_page_text(control.name)}" + (f" (follows h{previous_level})" if is_level_skipped else "")
        )
        skip_count, previous_level = skip_count + is_level_skipped, level
    summary = format_top_counts(Counter(f"h{get_heading_level(node)}" for node in headings), 6) or "no headings"
    return SensorReport(summary + (f"; {format_count(skip_count, 'skipped level')}" if skip_count else ""), rows)


def report_element_counts(element_index: ElementIndex) -> FactTask[SensorReport]:
    kind_counts = Counter(kind for kind in element_index.kinds.values() if kind not in ("chrome", "main", "nav"))
    summary = format_top_counts(kind_counts, 5) or "no controls, headings or images"
    if element_index.quick:
        return SensorReport(summary)
    visible_nodes = [node for node in element_index.page.nodes if element_index.is_visible(node)]
    indexes = {node.index for node in visible_nodes}
    counts = {
        "role": Counter(control.role for control in (yield from Roles()) if control.node in indexes),
        "component": Counter(name for node in visible_nodes if (name := _get_component_name(node))),
        "tag": Counter(node.tag for node in visible_nodes),
    }
    # A class that occurs only once is not a component.
    counts["component"] = Counter(
        {name: count for name, count in counts["component"].items() if count > 1 or name[0] != "."}
    )
    rows = [
        f"{kind} {quote_page_text(name, 40)} ×{count}"
        for kind, name_counts in counts.items()
        for name, count in name_counts.most_common()
    ]
    return SensorReport(summary, rows)


def report_navigation(element_index: ElementIndex) -> FactTask[SensorReport]:
    links = element_index.get_nodes("link")
    menus: dict[Node | None, list[Node]] = {nav: [] for nav in element_index.get_nodes("nav")}
    for link in links:
        menus.setdefault(element_index.find_ancestor(link, "nav"), []).append(link)
    depths = {link: _get_link_depth(link, nav) for nav, nav_links in menus.items() if nav for link in nav_links}
    navs = [nav for nav, nav_links in menus.items() if nav and nav_links]
    summary = format_count(len(links), "link")
    if navs:
        summary += f", {len(depths)} in {format_count(len(navs), 'nav')}, depth {max(depths.values())}"
    controls_by_index = (
        {}
        if element_index.quick
        else {control.node: control for control in (yield from get_accessible_controls([*navs, *links]))}
    )

    def iter_rows() -> Iterator[str]:
        for nav in (*navs, *([None] if None in menus else [])):
            yield (
                f"{element_index.format_label(controls_by_index[nav.index])} ({element_index.format_selector(nav)})"
                if nav
                else "outside navigation"
            )
            for link in menus[nav]:
                current = " (current)" if link.attributes.get("aria-current", "false") != "false" else ""
                href = quote_page_text(link.attributes.get("href", ""), 120)
                yield (
                    f"{'-' * depths.get(link, 1)} "
                    f"{quote_page_text(controls_by_index[link.index].name, 60)} → {href}{current}"
                )

    return SensorReport(summary, iter_rows())


def _get_link_depth(link: Node, nav: Node) -> int:
    return max(1, sum(ancestor.tag in _LIST_TAGS and nav.contains_node(ancestor) for ancestor in link.iter_ancestors()))


def _get_component_name(node: Node) -> str | None:
    if attribute_value := next(
        (node.attributes[name] for name in _COMPONENT_ATTRIBUTES if node.attributes.get(name)), None
    ):
        return _NUMERIC_SUFFIX_PATTERN.sub("", attribute_value) or attribute_value
    if "-" in node.tag:
        return f"<{node.tag}>"
    classes = node.attributes.get("class", "").split()
    return f".{classes[0]}" if classes and node.children else None
