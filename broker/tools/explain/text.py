"""Explain `text` and `loads` failures by locating the relevant phrase in the source."""

import re

from broker.page.facts.request import FactTask
from broker.rules.text import Text
from broker.tools.explain.advice import FailureCase, RepairAdvice, SourceAttribution


def explain_text(case: FailureCase) -> FactTask[RepairAdvice | None]:
    yield from ()
    if case.cause or not isinstance(case.rule, Text):
        return None
    location = next(iter(case.locator.find_phrase(case.rule.phrase, case.finding.node)), None)
    if case.rule.absent:
        fix = "Show it only when it is true: guard the code that reaches this line."
        if location is None:
            fix = "It is in no source file as written: find what composes it, and guard that."
        return RepairAdvice(fix, "The message, in the states where it is true.", SourceAttribution(location))
    if location:
        return RepairAdvice(
            "Have this state show the text, for a second or more.", "Its wording.", SourceAttribution(location)
        )
    element_location = case.locator.find_element(case.finding.node) if case.finding.node else None
    return RepairAdvice(
        "It is in no source file: add it where this state shows it.",
        "The other states.",
        SourceAttribution(element_location),
    )


def explain_load_failure(case: FailureCase) -> FactTask[RepairAdvice | None]:
    """Locate the paths and phrases in the finding's message, since there may be no page snapshot."""
    yield from ()
    message, locator = case.finding.message, case.locator
    quoted_phrases = re.findall(r"«([^»]+)»", message)[::-1] + re.findall(r'"([^"]+)"', message)
    paths = re.findall(r"/[\w./-]*\w", message)[::-1]
    search_phrases = [*paths, *quoted_phrases] if " was " in message else [*quoted_phrases, *paths]
    location = next((location for phrase in search_phrases for location in locator.find_phrase(phrase)), None)
    if message.startswith("step"):
        fix = "Make the step's target exist, with that name, and usable."
    elif " was " in message:
        fix = "Make the page send the request that the contract describes."
    else:
        fix = "Make this path answer with the page itself; `inspect` shows its errors."
    return RepairAdvice(fix, "The contract's paths, steps and mocks.", SourceAttribution(location))
