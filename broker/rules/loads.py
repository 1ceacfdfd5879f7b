from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain
from typing import Any

import orjson

from broker.core.text import format_count, quote_page_text
from broker.core.urls import is_same_page, matches_landing_url
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import FIELD_TAGS, GRAPHIC_TAGS, get_paint_index, has_fill
from broker.page.analysis.visibility import find_hidden_cause, find_hiding_style, get_character_visibility
from broker.page.facts.page import Page, Snapshot, TextRun
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.timeline import LoadHistory, LoadHistoryData, MockCalls
from broker.rules.base import Finding, Rule, RuleResult

_VISIBLE_CONTENT_TAGS = GRAPHIC_TAGS | FIELD_TAGS | {"button"}


class Loads(Rule):
    """The page responds with 2xx, navigates only as the state specifies, completes its steps, and is not blank."""

    def check_page(self) -> FactTask[RuleResult]:
        try:
            history = yield from LoadHistory()
        except IndeterminateError as error:
            if error.reason is UnknownReason.NOT_LOADED:
                return RuleResult([Finding(error.message)])
            raise
        page = yield from Snapshot()
        measured = {"url": history["url"], "status": history["status"], "elements": len(page.nodes)}
        findings = [Finding(message) for calls in history["mocks"] for message in _iter_request_mismatches(calls)]
        if (yield from is_page_blank(page)):
            findings.append(Finding("the page is blank"))
        return RuleResult(findings, measured=measured | ({"blocked": history["blocked"]} if history["blocked"] else {}))

    def describe_requirement(self) -> str:
        return "the page loads and its steps can be done"


def get_navigation_error(history: LoadHistoryData) -> IndeterminateError | None:
    """Return an error if `history` does not match the state in the contract, or else None.

    If there is an error, no other check may evaluate the page.
    """
    if not 200 <= history["status"] < 300:
        return IndeterminateError(UnknownReason.NOT_LOADED, f"{history['url']} answered {history['status']}")
    if history["lands"] is not None:
        if not matches_landing_url(history["url"], history["lands"]):
            return IndeterminateError(UnknownReason.NOT_LOADED, f"landed on {history['url']}, not {history['lands']}")
    elif not history["redirects"]:
        for navigation in history["arrivals"]:
            if not is_same_page(navigation["reached"], navigation["asked"]):
                return IndeterminateError(
                    UnknownReason.NOT_LOADED, f"{navigation['asked']} redirected to {navigation['reached']}"
                )
    for calls in history["mocks"]:
        if not calls["bodies"] and calls["mock"].get("calls") != 0 and not calls["mock"].get("optional"):
            # If a mock's URL is misspelled, the request that it should have matched usually fails.
            close_matches = get_close_matches(calls["mock"]["url"], history["failed_requests"], n=1, cutoff=0.4)
            hint = f"; nearest: {quote_page_text(close_matches[0])}" if close_matches else ""
            return IndeterminateError(
                UnknownReason.MOCK_UNUSED, f"the page never asked for {calls['mock']['url']}{hint}"
            )
    return None


def _iter_request_mismatches(calls: MockCalls) -> Iterator[str]:
    mock, bodies = calls["mock"], calls["bodies"]
    if mock.get("calls", len(bodies)) != len(bodies) and (bodies or not mock.get("optional")):
        yield f"{mock['url']} was asked {format_count(len(bodies), 'time')}, not {mock['calls']}"
    for body in bodies:
        for name, expected in mock.get("sent", {}).items():
            actual = body.get(name) if isinstance(body, dict) else None
            if not _matches_expected(actual, expected):
                yield (
                    f"{mock['url']} was sent {name} = {quote_page_text(_format_json(actual))}, "
                    f"not {_format_json(expected)}"
                )


def _matches_expected(actual: Any, expected: Any) -> bool:
    if isinstance(actual, dict) and isinstance(expected, dict):
        return all(_matches_expected(actual.get(name), expected_value) for name, expected_value in expected.items())
    # Forms submit every value as a string.
    return (actual == expected and isinstance(actual, bool) == isinstance(expected, bool)) or actual == _format_json(
        expected
    )


def _format_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def is_page_blank(page: Page) -> FactTask[bool]:
    layers = get_render_layers(page)

    def iter_candidate_runs(has_style_colors: bool) -> Iterator[TextRun]:
        runs = (run for run in page.runs if not find_hiding_style(page, run))
        return (run for run in runs if (get_paint_index(page).get_text_colors(run) is not None) == has_style_colors)

    # Check text with colors known from styles first, because it needs no screenshot.
    for run in chain(iter_candidate_runs(has_style_colors=True), iter_candidate_runs(has_style_colors=False)):
        if any((yield from get_character_visibility(page, [run]))[run].visible):
            return False
    for node in page.nodes:
        has_content = node.tag in _VISIBLE_CONTENT_TAGS or "url(" in node.style.background_image
        is_painted = has_content or (
            has_fill(node.style) and not node.box.contains_rect(page.viewport.inflate_by(-20, -20))
        )
        if (
            is_painted
            and node.tag not in ("html", "body")
            and not layers.find_concealing_style(node)
            and not (yield from find_hidden_cause(page, node))
        ):
            return False
    return True
