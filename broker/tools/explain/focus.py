"""Explain a missing focus indicator: restore the outline on the affected elements only."""

import re

from broker.page.facts.elements import SelectorMatches
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice, SourceAttribution
from broker.tools.explain.hidden import propose_attribute_removal
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "The focus styles of other controls."
_MAX_SELECTOR_COUNT = 6
_OUTLINE_PROPERTIES = ("outline-style", "outline-width", "outline-color")
_FOCUS_PSEUDO_CLASS = re.compile(r":(?:focus-visible|focus)(?![\w-])")
_CONTROL_TAGS = ("a", "button", "input", "select", "textarea", "summary")


def explain_focus(case: FailureCase) -> FactTask[RepairAdvice | None]:
    if case.cause is None:
        return None
    node, property_name = case.cause
    if property_name == "onfocus":
        return RepairAdvice(
            "Stop the script from calling blur() on it.",
            KEEP_ADVICE,
            SourceAttribution(case.locator.find_element(node)),
        )
    if property_name == "tabindex":
        fix = "Make it a link or a button, with no negative tabindex."
        return propose_attribute_removal(case, node, property_name, fix)
    if property_name == "outline":
        return (yield from _explain_missing_outline(case, node))
    if getattr(case.rule, "target", None):
        return None
    fix = "Show it when it has focus, or make it inert for as long as it is hidden."
    return RepairAdvice(
        fix,
        "Its being hidden at other times.",
        (yield from load_style_editor(case, node)).get_attribution(property_name),
    )


def _explain_missing_outline(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, node, focused=True)
    selector = yield from _build_focus_selector(case, node)
    repairs: list[Repair] = []
    removal = next(filter(None, map(styles.get_own_declaration, _OUTLINE_PROPERTIES)), None)
    if case.finding.measured.get("outline") != "none" and not (removal and "transparent" in removal.value):
        attribution = styles.get_attribution("outline-offset", *_OUTLINE_PROPERTIES)
        repairs.append([styles.add_rule("outline-offset", "-3px", selector)._replace(attribution=attribution)])
        return RepairAdvice("Draw its outline where nothing clips or covers it.", KEEP_ADVICE, attribution, repairs)
    if removal and not (yield from _find_other_controls(case, removal.selector)):
        repairs += [[styles.remove_declaration(removal)], [styles.replace_declaration(removal, "outline", "revert")]]
    repairs.append([styles.add_rule("outline", "revert", selector)])
    return RepairAdvice(
        "Give it a :focus-visible style, such as an outline.",
        KEEP_ADVICE,
        styles.get_attribution(*_OUTLINE_PROPERTIES),
        repairs,
    )


def _build_focus_selector(case: FailureCase, first_node: Node) -> FactTask[str]:
    """Return one shared selector if it matches no other control, otherwise a selector list."""
    selectors = [case.page.build_selector(node) for node in case.nodes[:_MAX_SELECTOR_COUNT]]
    shared_selector = ".".join([first_node.tag, *first_node.attributes.get("class", "").split()[:1]])
    if (
        len(selectors) > 1
        and re.fullmatch(r"[\w.-]+", shared_selector)
        and not (yield from _find_other_controls(case, shared_selector))
    ):
        selectors = [shared_selector]
    return ", ".join(f"{selector}:focus-visible" for selector in selectors)


def _find_other_controls(case: FailureCase, selector: str) -> FactTask[list[Node]]:
    """Return the controls that match `selector` and are not in `case.nodes`."""
    matched_indexes = (yield from SelectorMatches(_FOCUS_PSEUDO_CLASS.sub(":where(*)", selector))) if selector else []
    nodes = {case.page.nodes[index] for index in matched_indexes or ()} - set(case.nodes)
    return [node for node in nodes if node.tag in _CONTROL_TAGS or "tabindex" in node.attributes]
