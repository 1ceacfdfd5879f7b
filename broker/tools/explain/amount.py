"""Explain an incorrect amount by locating its source text or the script that computes it."""

import re
from itertools import product

from broker.core.text import quote_page_text
from broker.page import money
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask
from broker.page.facts.trial import Splice, apply_splices
from broker.rules.amount import Amount, get_language
from broker.tools.explain.advice import FailureCase, RepairAdvice, RepairStep, SourceAttribution
from broker.tools.explain.source_tree import SourceLocation
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "The format, and the other amounts."
_NUMBER = re.compile(r"\d(?:[\d.,'’\s]*\d)?")
_DOM_WRITE = r"\.(?:textContent|innerText|innerHTML|value)\s*\+?=|\.(?:text|html|append|replaceChildren)\("
_CONSTANT_DOM_WRITE = re.compile(r"""\)?\.?(?:textContent|innerText|innerHTML)\s*=\s*(["'])([^"'\n]*)\1\s*[;}\n]""")
_BLOCK_DELIMITER = re.compile(r"""(?:\(\s*["']|\.on)(?:click|submit)\b[^{};]*\{|[{}]""")
"""Matches braces; the opening brace of a click or submit handler includes the handler's header."""


def explain_amount(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    node, locator, files = case.finding.node, case.locator, case.locator.files
    if case.cause or node is None or not isinstance(case.rule, Amount):
        return None
    displayed_amount = next(iter(case.finding.measured.get("amounts", ())), "")
    number = _NUMBER.search(displayed_amount)
    run = next((run for run in case.page.get_subtree_runs(node) if number and number[0] in run.text), None)
    text_owner = run.node if run else node
    lookups = [
        lookup
        for lookup in locator.find_script_lookups(text_owner) or locator.find_script_lookups(node)
        if _can_write_amount(case, lookup, displayed_amount)
    ]
    script = next(iter(lookups), None)
    fix = f"Make it read {case.rule.equals}."
    if number is None or run is None:
        return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(script or locator.find_element(node)))
    complete_matches = [
        location
        for location in locator.find_phrase(displayed_amount if displayed_amount in run.text else number[0], text_owner)
        if _is_complete_number(case, location)
    ]
    # Rendered text is between tags, so ignore copies in attributes such as aria-label.
    rendered_matches = [
        location for location in complete_matches if run.kind != "text" or not _is_inside_tag(case, location)
    ]
    markup_matches = [location for location in rendered_matches if locator.is_in_matching_tag(location, text_owner)]
    script_matches = [
        location
        for location in complete_matches
        if script and location.path == script.path and _is_in_string_literal(case, location)
    ]
    locations = (
        script_matches
        if script
        else _narrow_locations(case, markup_matches, text_owner)
        or [candidate for candidate in complete_matches if _is_in_string_literal(case, candidate)]
    )
    if not locations:
        computed_fix = f"A script computes it: correct the value or the sum, to give {case.rule.equals}."
        return RepairAdvice(
            computed_fix if script else fix, KEEP_ADVICE, SourceAttribution(script or locator.find_element(node))
        )
    location = locations[0]
    replacements = _compute_replacements(displayed_amount, number[0], case.rule, get_language(node))
    if replacements is None or len(locations) > 1 or len(case.finding.measured["amounts"]) > 1:
        return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(location))
    splices = []
    for old, new in replacements.items():
        offset = files.read_text(location.path).find(old, location.start, location.end)
        if offset < 0:
            return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(location))
        splices.append(Splice(offset - location.start, offset - location.start + len(old), new))
    splice = Splice(location.start, location.end, apply_splices(files.get_excerpt(location), splices))
    step = RepairStep(
        f"write {quote_page_text(_apply_replacements(displayed_amount, replacements))}",
        SourceAttribution(location),
        splice=(location.path, splice),
    )
    return RepairAdvice(fix, KEEP_ADVICE, SourceAttribution(location), [[step]])


def explain_strikethrough(case: FailureCase, node: Node) -> FactTask[RepairAdvice]:
    styles = yield from load_style_editor(case, node)
    if styles.get_own_declaration("text-decoration-line"):
        return styles.propose_reset("text-decoration-line", "none", KEEP_ADVICE)
    return RepairAdvice(
        f"Show the current amount outside the <{node.tag}>.",
        KEEP_ADVICE,
        SourceAttribution(case.locator.find_element(node)),
    )


def _can_write_amount(case: FailureCase, lookup: SourceLocation, displayed_amount: str) -> bool:
    """Return whether the script with the element lookup at `lookup` can have written `displayed_amount`."""
    text = case.locator.files.read_text(lookup.path)
    constant = _CONSTANT_DOM_WRITE.match(text, lookup.end)
    if not re.search(_DOM_WRITE, text) or (
        constant and _NUMBER.findall(constant[2]) != _NUMBER.findall(displayed_amount)
    ):
        return False
    open_blocks: list[str] = []
    for delimiter in _BLOCK_DELIMITER.finditer(text, 0, lookup.start):
        open_blocks = open_blocks[:-1] if delimiter[0] == "}" else [*open_blocks, delimiter[0]]
    return bool(case.context.state["steps"]) or all(opening == "{" for opening in open_blocks)


def _narrow_locations(case: FailureCase, locations: list[SourceLocation], text_owner: Node) -> list[SourceLocation]:
    """Narrow `locations` to the one for `text_owner`, by document order or id. Return all if ambiguous."""
    if len(locations) < 2:
        return locations
    text = case.page.get_subtree_text(text_owner)
    identical_nodes = [
        node for node in case.page.nodes if node.tag == text_owner.tag and case.page.get_subtree_text(node) == text
    ]
    if len(identical_nodes) == len(locations) and len({location.path for location in locations}) == 1:
        return [sorted(locations)[identical_nodes.index(text_owner)]]
    return (
        locations[:1]
        if f'"{text_owner.attributes.get("id")}"' in case.locator.files.get_excerpt(locations[0], 100)
        else locations
    )


def _is_complete_number(case: FailureCase, location: SourceLocation) -> bool:
    text = case.locator.files.read_text(location.path)
    return (
        not re.match(r"[.,]?\d", text[location.end : location.end + 2])
        and not text[location.start - 1 : location.start].isdigit()
    )


def _is_inside_tag(case: FailureCase, location: SourceLocation) -> bool:
    return (
        re.search(r"<[^<>]*$", case.locator.files.get_excerpt(location._replace(end=location.start), 2000)) is not None
    )


def _is_in_string_literal(case: FailureCase, location: SourceLocation) -> bool:
    """Return whether `location` is in a string literal rather than in another element's text."""
    preceding_text = case.locator.files.get_excerpt(location._replace(end=location.start), 200)
    return re.search(r"""[=:(,?\[]\s*["'`][^"'`<>\n]*$""", preceding_text) is not None


def _compute_replacements(displayed_amount: str, number: str, rule: Amount, language: str) -> dict[str, str] | None:
    """Return the number and symbol replacements that give the expected amount in the existing format."""
    from babel.numbers import get_currency_symbol

    expected = money.parse_money(rule.equals)
    fraction = re.search(r"([.,])(\d\d?)$", number)
    group_separator = re.search(r"\D", number[: fraction.start()] if fraction else number)
    decimal_places = len(fraction[2]) if fraction else 0
    is_decimal_point_missing = number == re.sub(r"\D", "", rule.equals)
    if is_decimal_point_missing or round(expected.value, decimal_places) != expected.value:
        decimal_places = len(rule.equals.partition(".")[2])
    symbol = next((amount.symbol for amount in money.find_amounts(displayed_amount, language)), "")
    default_symbol = rule.symbol or get_currency_symbol(expected.currency, "en")
    for new_symbol, decimal_separator in product(
        [symbol, default_symbol] if symbol else [symbol], [fraction[1]] if fraction else ".,"
    ):
        separators = {ord(","): group_separator[0] if group_separator else "", ord("."): decimal_separator}
        new_number = f"{abs(expected.value):,.{decimal_places}f}".translate(separators)
        replacements = {old: new for old, new in ((number, new_number), (symbol, new_symbol)) if old != new}
        parsed_amounts = money.find_amounts(_apply_replacements(displayed_amount, replacements), language)
        if replacements and len(parsed_amounts) == 1 and parsed_amounts[0].matches_money(expected, rule.symbol):
            return replacements
    return None


def _apply_replacements(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
