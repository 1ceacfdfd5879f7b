"""Explain a broken link or a dead control, and locate it in the source."""

import re

from broker.page.analysis.controls import get_control_label, is_placeholder_link
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.explain.advice import FailureCase, RepairAdvice, SourceAttribution
from broker.tools.explain.source_tree import SourceLocation

_LABEL_DISTANCE = 300
"""The number of characters within which a label counts as next to its link's URL."""


def explain_link(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    if (node := case.finding.node) is None:
        return None
    fix = (
        "Change the fragment to the id of an existing element, or give the intended element that id."
        if case.finding.message.endswith("names no element")
        else "Change the href to an existing page, or add that page or route."
    )
    location = _find_href(case, node) or _find_control(case, node)
    return RepairAdvice(fix, "The link and its text.", SourceAttribution(location))


def explain_dead_control(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    if (node := case.finding.node) is None:
        return None
    is_outside_form = "form" not in node.attributes and all(other.tag != "form" for other in node.iter_ancestors())
    if str(case.finding.cause).startswith("throws"):
        fix = "Fix the exception in the control's handler."
    elif case.finding.measured.get("has_handler"):
        fix = "Its handler changes nothing: make it do what the label says."
    elif is_placeholder_link(node):
        fix = "Give the link the URL of its page, or a click handler."
    elif node.attributes.get("type") == "submit" and is_outside_form:
        fix = "It submits no form: move it into its form, or set its form attribute."
    else:
        fix = "It has no click handler of its own: attach one, or disable the control."
    return RepairAdvice(fix, "The control and its label.", SourceAttribution(_find_control(case, node)))


def _find_href(case: FailureCase, node: Node) -> SourceLocation | None:
    """Return the string literal with the URL of `node`, preferring one that is next to the link's label."""
    files, label = case.locator.files, get_control_label(case.page, node)
    pattern = rf"""(?<=["'`=(]){re.escape(node.attributes.get("href", ""))}(?=["'`\s>)])"""
    return max(
        files.search_pattern(pattern, case.locator.paths),
        key=lambda location: label in files.get_excerpt(location, _LABEL_DISTANCE, _LABEL_DISTANCE),
        default=None,
    )


def _find_control(case: FailureCase, node: Node) -> SourceLocation | None:
    """Return the label of `node` in the source, or else its opening tag. A component's tag differs from the DOM's."""
    locator, label = case.locator, get_control_label(case.page, node)
    locations = [
        location
        for location in (locator.find_phrase(label, node) if label else ())
        if re.search(
            r"""[>"'`]\s*$""", locator.files.get_excerpt(location._replace(end=location.start), _LABEL_DISTANCE)
        )
        and re.match(
            r"""\s*[<"'`]""", locator.files.get_excerpt(location._replace(start=location.end), 0, _LABEL_DISTANCE)
        )
    ]
    return next(iter(locations), None) or locator.find_element(node)
