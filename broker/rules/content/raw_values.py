import re
from collections.abc import Iterator
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.visibility import find_hiding_style, get_character_visibility
from broker.page.facts.elements import Styles
from broker.page.facts.page import Node, Page, Snapshot, TextRun
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageWideRule, RuleResult
from broker.rules.content.passages import (
    CODE_MARKER,
    HEADING_TAGS,
    PageText,
    Passage,
    get_page_text,
    is_editable,
    strip_locations,
)
from broker.rules.content.raw_patterns import (
    KEY,
    MARKUP,
    MOJIBAKE,
    STACK_TRACE,
    STACK_TRACE_PATTERN,
    TEMPLATE,
    TRIGGER_PATTERN,
    VALUE,
    Confidence,
    RawMatch,
    find_raw_matches,
    is_translation_key,
)

_LABEL_TAGS = HEADING_TAGS | {"label", "button", "legend", "th", "summary", "input", "nav"}
_REFERENCE_TAGS = HEADING_TAGS | {"a", "td", "th", "dt", "dd", "li", "select"}
"""Where documentation names a value without marking it as code."""
_VALUE_TAGS = ("span", "b", "strong", "time", "data", "output")
_SYNTAX_HELP = re.compile(
    r"\b(?:use|insert|type|write|e\.g|such as|example|variables?"
    r"|placeholders?|tags?|templates?|syntax|markdown|html)\b",
    re.I,
)
_VALIDATION_CLASS = re.compile(r"error|invalid|danger|feedback|helper", re.I)
_MONOSPACE_FAMILY = re.compile(r"mono|courier|consolas|menlo", re.I)
_EXCERPT_MARGIN_LENGTH = 20


class _Candidate(NamedTuple):
    run: TextRun
    match: RawMatch
    excerpt: str


class RawValues(PageWideRule):
    """The page shows no value, template or error text that was meant for a program.

    It finds `undefined`, `null`, `NaN`, `[object Object]`, `Invalid Date` and their forms in other languages,
    `{{ name }}`, translation keys, unrendered Markdown or HTML, mojibake and stack traces. It allows code samples,
    prose about those words, and templates in fields.
    """

    def describe_requirement(self) -> str:
        return f"no raw value, template, translation key, mojibake or stack trace is shown{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        canvas_runs = (run for node in page.nodes for run in node.drawn_runs if run.kind == "canvas")
        runs = [run for run in (*page.runs, *canvas_runs) if run.node in area]
        candidates = [
            candidate
            for candidate in (*_iter_stack_traces(page, runs), *_iter_passage_candidates(page, runs))
            if candidate.run.node in area and not find_hiding_style(page, candidate.run)
        ]
        candidates = yield from _drop_monospace_samples(page, candidates)
        visibilities = yield from get_character_visibility(page, list(dict.fromkeys(item.run for item in candidates)))
        findings: dict[Node, Finding] = {}
        for run, match, excerpt in candidates:
            if any(visibilities[run].visible) and run.node not in findings:
                token = strip_locations(match.token)
                shared_token = token if match.kind in (VALUE, TEMPLATE, KEY) else ""
                findings[run.node] = Finding(
                    f"{quote_page_text(strip_locations(excerpt))} shows {match.kind}",
                    run.node,
                    " ".join(filter(None, (match.kind, shared_token and quote_page_text(token), f"in {run.node.tag}"))),
                    {"kind": match.kind, "token": quote_page_text(token)},
                )
        return RuleResult(list(findings.values()), len(runs), area.get_unexamined_error())


def _iter_stack_traces(page: Page, runs: list[TextRun]) -> Iterator[_Candidate]:
    """An app prints a trace in a bare `pre`, so only documentation and `pre > code` are exempt."""
    if get_page_text(page).is_documentation:
        return
    for run in runs:
        if match := STACK_TRACE_PATTERN.search(run.text):
            is_sample = any(
                node.tag == "code" or "highlight" in node.attributes.get("class", "")
                for node in run.node.iter_ancestors()
            )
            if not is_sample and not is_editable(run):
                first_line = run.text.strip().partition("\n")[0]
                yield _Candidate(run, RawMatch(STACK_TRACE, *match.span(), match[0], Confidence.CERTAIN), first_line)


def _iter_passage_candidates(page: Page, runs: list[TextRun]) -> Iterator[_Candidate]:
    page_text = get_page_text(page)
    passages = dict.fromkeys(
        page_text.get_passage(run)
        for run in runs
        if not page_text.is_code(run.node) and run.kind != "::marker" and TRIGGER_PATTERN.search(run.text)
    )
    matches = [(passage, match) for passage in passages for match in _iter_matches(passage, page_text)]
    prose_tokens = {match.token for _, match in matches if match.confidence is Confidence.PROSE}
    for passage, match in matches:
        run = passage.get_run_at(match.start)
        if not _is_intended(page_text, passage, run, match, prose_tokens):
            yield _Candidate(run, match, _build_excerpt(passage.text, match))


def _iter_matches(passage: Passage, page_text: PageText) -> Iterator[RawMatch]:
    ancestors = list(passage.runs[0].node.iter_ancestors())
    text = passage.text.strip(" *:")
    if is_translation_key(text, is_label=any(node.tag in _LABEL_TAGS for node in ancestors)):
        start = passage.text.index(text)
        yield RawMatch(KEY, start, start + len(text), text, Confidence.APP_ONLY)
    language = next((node.attributes["lang"] for node in ancestors if node.attributes.get("lang")), "en")
    for match in find_raw_matches(passage.text, language.lower().startswith("en")):
        run = passage.get_run_at(match.start)
        if match.confidence is Confidence.PROSE and not page_text.is_documentation and _is_value_element(run, match):
            yield match._replace(confidence=Confidence.APP_ONLY)
        else:
            yield match


def _is_value_element(run: TextRun, match: RawMatch) -> bool:
    """Return whether the keyword has an element to itself, as a value that a script fills in does."""
    if match.token == "Invalid date":
        return run.text.strip() == match.token and run.node.tag in ("td", "dd", "time")
    return match.token != "None" and run.text.strip() == match.token and run.node.tag in _VALUE_TAGS


def _is_intended(page_text: PageText, passage: Passage, run: TextRun, match: RawMatch, prose_tokens: set[str]) -> bool:
    if match.confidence is Confidence.PROSE:
        return True
    if is_editable(run) and not (match.kind in (VALUE, MOJIBAKE) or (match.kind, run.kind) == (KEY, "::placeholder")):
        return True
    if match.confidence is Confidence.CERTAIN:
        return False
    if match.token in page_text.code_text or (run.node.tag == "textarea" and passage.text.lstrip()[0] in "[{"):
        return True
    if match.kind in (TEMPLATE, MARKUP) and (match.token in page_text.field_text or _is_syntax_help(passage, match)):
        return True
    if (
        match.token.startswith("Invalid Date")
        and passage.text.strip() == match.token
        and _is_validation_message(run.node)
    ):
        return True
    if not page_text.is_documentation:
        return False
    if match.confidence is Confidence.APP_ONLY or match.token in prose_tokens or CODE_MARKER in passage.text:
        return True
    return match.kind != MOJIBAKE and any(node.tag in _REFERENCE_TAGS for node in run.node.iter_ancestors())


def _is_syntax_help(passage: Passage, match: RawMatch) -> bool:
    return _SYNTAX_HELP.search(passage.text[max(0, match.start - 60) : match.start]) is not None


def _is_validation_message(node: Node) -> bool:
    return any(
        element.attributes.get("role") == "alert" or _VALIDATION_CLASS.search(element.attributes.get("class", ""))
        for element in (node, node.parent or node)
    )


def _drop_monospace_samples(page: Page, candidates: list[_Candidate]) -> FactTask[list[_Candidate]]:
    """Drop the candidates that a monospace font marks as code, unless the whole page uses one."""
    nodes = [item.run.node.index for item in candidates if item.match.confidence is not Confidence.CERTAIN]
    if not nodes:
        return candidates
    body = next((node for node in page.root.children if node.tag == "body"), page.root)
    body_style, *styles = yield from Styles(("font-family",), (body.index, *nodes))
    if _MONOSPACE_FAMILY.search(body_style["font-family"]):
        return candidates
    samples = {
        index for index, style in zip(nodes, styles, strict=True) if _MONOSPACE_FAMILY.search(style["font-family"])
    }
    return [
        item
        for item in candidates
        if item.run.node.index not in samples
        or item.match.confidence is Confidence.CERTAIN
        or item.match.token.startswith(("NaN", "[object", "Invalid Date"))
        or item.run.kind == "value"
    ]


def _build_excerpt(text: str, match: RawMatch) -> str:
    """Return the match with the whole words around it."""
    start, end = max(0, match.start - _EXCERPT_MARGIN_LENGTH), match.end + _EXCERPT_MARGIN_LENGTH
    before, after = text[start : match.start], text[match.end : end]
    before = before.partition(" ")[2] if start else before
    after = after.rpartition(" ")[0] if end < len(text) else after
    return " ".join((before + text[match.start : match.end] + after).replace(CODE_MARKER, "…").split())
