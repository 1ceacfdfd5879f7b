"""Visible text that is exempt from the WCAG contrast requirement."""

import re

from broker.page.analysis.icon_fonts import is_icon_font_run
from broker.page.analysis.modals import find_nodes_behind_modal
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.facts.elements import Roles, Styles
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

_LETTER = re.compile(r"[^\W_]|\ufffd")  # The snapshot writes a CSS counter as U+FFFD.
_DISABLEABLE_TAGS = FIELD_TAGS | {"button", "fieldset", "option", "optgroup"}
_CLICKABLE_TAGS = frozenset({"a", "button", "summary"})


def has_alphanumeric(text: str) -> bool:
    return _LETTER.search(text) is not None


def find_disabled_runs(page: Page, runs: list[TextRun]) -> FactTask[list[TextRun]]:
    """Return the `runs` that are inside a disabled control or group, or inside its label."""
    disabled_nodes = {descendant for node in page.nodes if _is_disabled(node) for descendant in page.get_subtree(node)}
    for control in (yield from _find_inoperable_controls(page, runs)):
        disabled_nodes.update(page.get_subtree(control))
    control_indexes = tuple(sorted(node.index for node in disabled_nodes if node.tag in _DISABLEABLE_TAGS))
    controls = (yield from Roles(nodes=control_indexes)) if control_indexes else []
    labels = [page.nodes[label] for field in controls for label in field.labels]
    ids = {name for node in disabled_nodes for name in node.attributes.get("aria-labelledby", "").split()}
    labels += [node for node in page.nodes if node.attributes.get("id") in ids] if ids else []
    disabled_nodes.update(descendant for label in labels for descendant in page.get_subtree(label))
    return [run for run in runs if run.node in disabled_nodes]


def find_icon_runs(page: Page, runs: list[TextRun]) -> FactTask[list[TextRun]]:
    """Return the `runs` used as icons: an icon font ligature, or the X of a button named Close."""
    single_word_runs = [run for run in runs if len(run.text.split()) == 1]
    indexes = tuple(run.node.index for run in single_word_runs)
    styles = (yield from Styles(("font-family",), indexes)) if indexes else []
    return [
        run
        for run, style in zip(single_word_runs, styles, strict=True)
        if is_icon_font_run(run, style["font-family"]) or _is_icon_letter(page, run)
    ]


def find_runs_behind_modal(page: Page, runs: list[TextRun]) -> FactTask[list[TextRun]]:
    """Return the `runs` that are behind a modal dialog or drawer."""
    behind_nodes = yield from find_nodes_behind_modal(page, [run.node for run in runs])
    return [run for run in runs if run.node in behind_nodes]


def _find_inoperable_controls(page: Page, runs: list[TextRun]) -> FactTask[list[Node]]:
    """Return the controls around `runs` that `pointer-events: none` disables.

    A button still takes keys, so it must also be out of the tab order. A link has no `disabled` attribute, so the
    property counts if it is set on the link or on a wrapper of that link alone.
    """
    indexes = sorted({node.index for run in runs for node in run.node.iter_ancestors() if node.tag in _CLICKABLE_TAGS})
    styles = (yield from Styles(("pointer-events",), tuple(indexes))) if indexes else []
    controls = [
        page.nodes[index] for index, style in zip(indexes, styles, strict=True) if style["pointer-events"] == "none"
    ]
    links = [
        node
        for node in controls
        if node.tag == "a" and node.attributes.get("role") != "button" and "aria-current" not in node.attributes
    ]
    container_indexes = tuple(_find_shared_container(link).index for link in links)
    container_styles = (yield from Styles(("pointer-events",), container_indexes)) if links else []
    return [
        *(link for link, style in zip(links, container_styles, strict=True) if style["pointer-events"] != "none"),
        *(
            control
            for control in controls
            if control.attributes.get("tabindex") == "-1"
            or any("inert" in node.attributes for node in control.iter_ancestors())
        ),
    ]


def _find_shared_container(node: Node) -> Node:
    """Return the nearest ancestor of `node` that also has other content, or else the root."""
    while node.parent:
        node = node.parent
        if len(node.children) + len(node.runs) > 1:
            break
    return node


def _is_disabled(node: Node) -> bool:
    attributes = node.attributes
    if "disabled" in attributes and (node.tag in _DISABLEABLE_TAGS or "-" in node.tag):
        return True
    if attributes.get("aria-disabled", "").lower() != "true":
        return False
    return (
        "role" in attributes
        or node.tag in _DISABLEABLE_TAGS
        or node.tag in _CLICKABLE_TAGS
        or node.tag in ("li", "label")
    )


def _is_icon_letter(page: Page, run: TextRun) -> bool:
    letter = run.text.strip().casefold()
    if len(letter) > 1 or not letter.isalpha():
        return False
    for node in run.node.iter_ancestors():
        if page.get_subtree_text(node).casefold() != letter:
            break
        if name := node.attributes.get("aria-label") or node.attributes.get("aria-labelledby"):
            return letter not in name.casefold().split()
    return False
