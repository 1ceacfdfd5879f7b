"""Filters out the findings that the owner has accepted, so that only new findings block."""

from collections import Counter
from dataclasses import replace

from broker.core.redaction import get_redactor
from broker.core.text import generalize_lengths, quote_page_text
from broker.page.analysis.stored_text import matches_stored_text
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, Rule, RuleResult
from broker.rules.virtual_rows import check_all_rows


def get_fingerprints(findings: list[Finding]) -> FactTask[list[str]]:
    """Return a fingerprint for each of `findings`, built from the element's text and the message.

    A fingerprint survives a move of the element on the page, but changes if the finding gets worse.
    """
    page = yield from Snapshot()
    fingerprints = []
    for finding in findings:
        node = finding.node
        text = page.get_subtree_text(node) if node else ""
        subject = (
            "page" if node is None else f"{node.tag} {quote_page_text(text, 40)}" if text else page.build_selector(node)
        )
        fingerprints.append(f"{subject}: {finding.message}")
    return fingerprints


def _find_known_fingerprint(fingerprint: str, remaining_counts: Counter[str]) -> str | None:
    """Return the stored form of `fingerprint`. Its secrets are masked, unless it predates them."""
    redactor = get_redactor()
    forms = (fingerprint, redactor.redact_text(fingerprint), redactor.strict.redact_text(fingerprint))
    if exact_form := next((form for form in forms if remaining_counts[form] > 0), None):
        return exact_form
    return next((known for known in +remaining_counts if matches_stored_text(known, fingerprint)), None)


class KnownFindingsFilter(Rule):
    """Wraps `rule` and removes the findings whose fingerprints are in `known`.

    Each fingerprint suppresses one finding, so a copy of a failing element is reported as new.
    """

    rule: Rule
    known: list[str]
    ignore_lengths: bool = False
    """For a width range, in which a finding's lengths vary with the width."""

    def check_page(self) -> FactTask[RuleResult]:
        result = yield from check_all_rows(self.rule)
        remaining_counts, new_findings = Counter(self.known), []
        for finding, fingerprint in zip(result.findings, (yield from get_fingerprints(result.findings)), strict=True):
            stored_form = generalize_lengths(fingerprint) if self.ignore_lengths else fingerprint
            if known_fingerprint := _find_known_fingerprint(stored_form, remaining_counts):
                remaining_counts[known_fingerprint] -= 1
            else:
                new_findings.append(finding)
        known_count = len(result.findings) - len(new_findings)
        return replace(
            result, findings=new_findings, measured=result.measured | ({"known": known_count} if known_count else {})
        )

    def describe_requirement(self) -> str:
        return self.rule.describe_requirement()
