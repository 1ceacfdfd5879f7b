"""Explain raw values, broken or stretched images, stuck loading indicators and errors."""

import re
from urllib.parse import parse_qs, unquote, urlsplit

from broker.core.text import quote_page_text
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.page.facts.timeline import LoadHistory
from broker.rules.content.raw_patterns import KEY, MARKUP, MOJIBAKE, STACK_TRACE, TEMPLATE, VALUE
from broker.tools.explain.advice import FailureCase, RepairAdvice, SourceAttribution
from broker.tools.explain.source_tree import SourceLocation
from broker.tools.explain.style_editor import load_style_editor

_RAW_VALUE_FIXES = {
    VALUE: "Correct the expression that fills this element, and handle a missing value.",
    TEMPLATE: "Pass this text through its template engine, with a value for each placeholder.",
    KEY: "Add this key to the translations, or correct its spelling.",
    MARKUP: "Render this text as markup after sanitizing it, or remove the markup from it.",
    MOJIBAKE: 'Save and serve the text as UTF-8, and declare <meta charset="utf-8">.',
    STACK_TRACE: "Fix the error, and show a message for users in place of its details.",
}


def explain_raw_value(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    node, measured, locator = case.finding.node, case.finding.measured, case.locator
    if node is None or "token" not in measured:
        return None
    token = measured["token"][1:-1]
    # A keyword such as `null` occurs throughout the source, so only its whole text identifies it.
    phrase = case.page.get_subtree_text(node)[:80] if measured["kind"] == VALUE else token
    literals = locator.find_phrase(phrase, node)
    if measured["kind"] == VALUE:
        literals = [location for location in literals if locator.is_in_matching_tag(location, node)]
    location = next(iter(literals), None) or _find_writer(case, node, token)
    return RepairAdvice(_RAW_VALUE_FIXES[measured["kind"]], "The text around it.", SourceAttribution(location))


def explain_image(case: FailureCase) -> FactTask[RepairAdvice | None]:
    node, measured = case.finding.node, case.finding.measured
    if node is None or "url" not in measured:
        return None
    reference = _find_url_reference(case, measured["url"][1:-1], node) or case.locator.find_element(node)
    if "distortion" not in measured:
        cause = f" Its request ended with {measured['failure']}." if "failure" in measured else ""
        missing = "symbol" if measured["kind"] == "use" else "image"
        fix = f"Point this reference to an existing {missing}, or add the {missing}.{cause}"
        return RepairAdvice(fix, "Its size and its alternative text.", SourceAttribution(reference))
    styles = yield from load_style_editor(case, node)
    if measured["kind"] == "img":
        fix = "Set `height: auto`, or `object-fit: cover` to keep the box."
        steps = [styles.set_property("object-fit", "cover"), styles.set_property("height", "auto")]
        if styles.get_own_declaration("height") is None:
            steps.reverse()
    else:
        fix, steps = "Set `background-size: cover`.", [styles.set_property("background-size", "cover")]
    return RepairAdvice(fix, "The image and its width.", SourceAttribution(reference), [[step] for step in steps])


def explain_stuck_loading(case: FailureCase) -> FactTask[RepairAdvice | None]:
    node = case.finding.node
    if node is None:
        return None
    history = yield from LoadHistory()
    fix = "Remove it on every path that ends the load: success, an empty result and an error."
    if problem := next(iter([*history["failed_requests"], *history["errors"]]), None):
        fix += f" The page also reports {quote_page_text(problem, 120)}."
    phrase = case.page.get_subtree_text(node) if case.finding.measured.get("is_text") else ""
    literals = case.locator.find_phrase(phrase, node) if phrase else []
    location = next(iter(literals), None) or case.locator.find_element(node)
    return RepairAdvice(fix, "The indicator, while a request is open.", SourceAttribution(location))


def explain_error(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    kind, _, quoted_text = case.finding.message.partition(": ")
    text = quoted_text[1:-1]
    if kind == "failed request":
        location = _find_url_reference(case, text.rpartition(" ")[0], None)
        fix = "Correct this URL, or make the server answer it."
    else:
        literals = case.locator.find_phrase(re.sub(r"^(?:Uncaught )?\w*Error: ", "", text)[:60] or text) if text else []
        location, fix = next(iter(literals), None), "Fix the error that this message reports."
    return RepairAdvice(fix, "The logging of real errors.", SourceAttribution(location))


def _find_writer(case: FailureCase, node: Node, token: str) -> SourceLocation | None:
    """Return the constant text around `token`, else the script that looks up `node`, else its tag."""
    constant_text = max(case.page.get_subtree_text(node).split(token), key=len).strip()
    literals = case.locator.find_phrase(constant_text[:80], node) if len(constant_text) >= 6 else []
    return next(iter(literals), None) or case.locator.find_first_lookup(node) or case.locator.find_element(node)


def _find_url_reference(case: FailureCase, url: str, node: Node | None) -> SourceLocation | None:
    """Return the longest tail of the path of `url` that the source contains, since a reference may be relative."""
    parts = urlsplit(url)
    # An image optimizer, such as that of Next.js, takes the original path as a parameter.
    path = parse_qs(parts.query).get("url", [unquote(parts.path)])[0] + (f"#{parts.fragment}" if parts.fragment else "")
    segments = path.strip("/").split("/")
    tails = ("/".join(segments[start:]) for start in range(len(segments)))
    return next((location for tail in tails if tail for location in case.locator.find_phrase(tail, node)), None)
