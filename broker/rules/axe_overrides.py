"""Overrides axe-core results that are incomplete or wrong, using additional page facts."""

import re
from collections.abc import Callable
from mimetypes import guess_type
from typing import Literal

from broker.page.color import compute_contrast_ratio, parse_color
from broker.page.facts.axe import AxeResult, FocusRetention
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask
from broker.rules.contrast import Contrast

Outcome = Literal["violations", "incomplete", "passes"]
RECHECKED_RULES = ("meta-viewport",)
"""The axe-core rules whose passes may be false negatives."""
_CONTRAST_RULES: dict[str, Literal["AA", "AAA"]] = {"color-contrast": "AA", "color-contrast-enhanced": "AAA"}
_TEXT_STYLE_PROPERTIES = ("font-family", "font-weight", "font-style", "font-size", "text-decoration-line")
_MIN_LINK_CONTRAST = 3
_LINK_REMEDY = "Underline the link, or give its colour 3:1 against the text around it"
_OPTIONAL_IDREF_ATTRIBUTES = {"aria-owns", "aria-controls", "aria-flowto", "aria-details"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")


def apply_overrides(page: Page, axe_results: list[AxeResult]) -> FactTask[list[AxeResult]]:
    axe_results = [
        axe_result._replace(outcome=_MARKUP_RESOLVERS[axe_result.rule](axe_result))
        if axe_result.rule in _MARKUP_RESOLVERS
        else axe_result
        for axe_result in axe_results
    ]
    for rule, level in _CONTRAST_RULES.items():
        axe_results = yield from _resolve_contrast(page, axe_results, rule, Contrast.model_validate({"level": level}))
    axe_results = yield from _resolve_links_in_text(page, axe_results)
    return (yield from _resolve_hidden_focus(axe_results))


def _resolve_contrast(
    page: Page, axe_results: list[AxeResult], rule: str, contrast_rule: Contrast
) -> FactTask[list[AxeResult]]:
    """Resolve incomplete results of `rule` with `contrast_rule`; axe-core cannot measure gradients or images."""
    incomplete_results = [
        axe_result for axe_result in axe_results if axe_result.rule == rule and axe_result.outcome == "incomplete"
    ]
    if not incomplete_results:
        return axe_results
    message_by_node = {finding.node: finding.message for finding in (yield from contrast_rule.check_page()).findings}
    result_messages = [
        (axe_result, message_by_node.get(page.nodes[axe_result.node])) for axe_result in incomplete_results
    ]
    other_results = [
        axe_result for axe_result in axe_results if axe_result.rule != rule or axe_result.outcome != "incomplete"
    ]
    return other_results + [
        axe_result._replace(outcome="violations", messages=[message])
        for axe_result, message in result_messages
        if message
    ]


def _resolve_links_in_text(page: Page, axe_results: list[AxeResult]) -> FactTask[list[AxeResult]]:
    """Resolve incomplete `link-in-text-block` results.

    A link passes if its text style differs from the adjacent text, or its color by 3:1, regardless of the background.
    """
    pairs = {
        index: pair
        for index, axe_result in enumerate(axe_results)
        if axe_result.rule == "link-in-text-block"
        and axe_result.outcome == "incomplete"
        and "pseudoContent" not in axe_result.reason_keys
        if (pair := _find_link_and_adjacent_run(page, page.nodes[axe_result.node]))
    }
    nodes = tuple(sorted({run.node.index for pair in pairs.values() for run in pair}))
    text_styles = dict(zip(nodes, (yield from Styles(_TEXT_STYLE_PROPERTIES, nodes)) if nodes else [], strict=True))
    resolved_results = list(axe_results)
    for index, (link, text) in pairs.items():
        has_contrast = (
            compute_contrast_ratio(parse_color(link.font.fill), parse_color(text.font.fill)) >= _MIN_LINK_CONTRAST
        )
        if has_contrast or text_styles[link.node.index] != text_styles[text.node.index]:
            resolved_results[index] = axe_results[index]._replace(outcome="passes")
        else:
            resolved_results[index] = axe_results[index]._replace(outcome="violations", messages=[_LINK_REMEDY])
    return resolved_results


def _find_link_and_adjacent_run(page: Page, link: Node) -> tuple[TextRun, TextRun] | None:
    link_run = next(iter(page.get_subtree_runs(link)), None)
    adjacent_run = next((run for node in link.iter_ancestors() if node is not link for run in node.runs), None)
    return (
        (link_run, adjacent_run)
        if link_run and adjacent_run and all(_has_opaque_color(run) for run in (link_run, adjacent_run))
        else None
    )


def _has_opaque_color(run: TextRun) -> bool:
    return run.font.fill != "unknown" and parse_color(run.font.fill).a == 1


def _resolve_hidden_focus(axe_results: list[AxeResult]) -> FactTask[list[AxeResult]]:
    """Resolve `aria-hidden-focus` results.

    A hidden element that redirects focus immediately, such as a dialog's focus guard, is not a tab stop.
    """
    candidates = [axe_result for axe_result in axe_results if axe_result.rule == "aria-hidden-focus"]
    stops = tuple(sorted({node for axe_result in candidates for node in axe_result.related_nodes}))
    if not stops:
        return axe_results
    keeps_focus = dict(zip(stops, (yield from FocusRetention(stops)), strict=True))
    return [
        axe_result._replace(
            outcome="violations" if any(keeps_focus[node] for node in axe_result.related_nodes) else "passes"
        )
        if axe_result.rule == "aria-hidden-focus" and axe_result.related_nodes
        else axe_result
        for axe_result in axe_results
    ]


def _resolve_meta_viewport(axe_result: AxeResult) -> Outcome:
    """Return "violations" if the viewport `content` attribute restricts zooming.

    Browsers parse a value that is neither a number nor a keyword as 0, which disables zooming.
    """
    content = axe_result.attributes.get("content", "").lower()
    settings = dict(re.findall(r"([a-z-]+)\s*=\s*([^\s,;]+)", content))
    scalable = _parse_viewport_number(settings.get("user-scalable", "yes"))
    max_scale = _parse_viewport_number(settings.get("maximum-scale", "-1"))
    return "violations" if -1 < scalable < 1 or 0 <= max_scale < 2 else "passes"


def _parse_viewport_number(value: str) -> float:
    if number := _NUMBER.match(value):
        return float(number[0])
    return {"yes": 1, "device-width": 10, "device-height": 10}.get(value, 0)


def _resolve_aria_value(axe_result: AxeResult) -> Outcome:
    """Resolve `aria-valid-attr-value`: a dangling ID reference or empty value is valid, an unknown token is not."""
    if axe_result.outcome != "incomplete":
        invalid_attributes = {
            name for message in axe_result.messages for name in re.findall(r'(aria-[a-z]+)="', message)
        }
        needs_target = axe_result.attributes.get("role") in ("scrollbar", "combobox")
        is_optional_idref = (
            invalid_attributes
            and invalid_attributes <= _OPTIONAL_IDREF_ATTRIBUTES
            and len(axe_result.messages) == 1
            and not needs_target
        )
        return "passes" if is_optional_idref else axe_result.outcome
    if "ariaCurrent" in axe_result.reason_keys:
        return "violations"
    valid_keys = {"noId", "noIdShadow", "idrefs", "empty", "controlsWithinPopup"}
    return "passes" if valid_keys.intersection(axe_result.reason_keys) else "incomplete"


def _resolve_object_alt(axe_result: AxeResult) -> Outcome:
    """Pass an `<object>` that embeds a document: `object-alt` applies only to images, audio and video."""
    mime_type = (
        axe_result.attributes.get("type") or guess_type(axe_result.attributes.get("data", "").partition("?")[0])[0]
    )
    return "passes" if mime_type in ("text/html", "text/plain") else axe_result.outcome


def _make_incomplete_resolver(outcome: Outcome) -> Callable[[AxeResult], Outcome]:
    return lambda axe_result: outcome if axe_result.outcome == "incomplete" else axe_result.outcome


_MARKUP_RESOLVERS: dict[str, Callable[[AxeResult], Outcome]] = {
    "meta-viewport": _resolve_meta_viewport,
    "object-alt": _resolve_object_alt,
    "aria-valid-attr-value": _resolve_aria_value,
    # Incomplete only for an empty attribute, which references nothing.
    "td-headers-attr": _make_incomplete_resolver("passes"),
    # Incomplete only for commonly used tokens that HTML does not define.
    "autocomplete-valid": _make_incomplete_resolver("violations"),
}
