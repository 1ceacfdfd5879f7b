"""Runs one rule in one context and builds its result, with findings grouped by cause."""

from collections.abc import Mapping

from broker.core.plan import Requirement, Table
from broker.core.text import quote_page_text
from broker.core.verdict.results import CheckKey, FindingRecord, Result, create_result, create_unknown_result
from broker.page.analysis.clipping import Cause
from broker.page.analysis.locate import TargetNotFoundError
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules import load_rule_class
from broker.rules.base import Finding, Rule, RuleResult
from broker.rules.virtual_rows import check_all_rows


def build_rule(requirement: Requirement, settings: Mapping[str, Table] | None = None) -> Rule:
    """Instantiate the requirement's rule. The plan's `settings` reach it as pydantic's validation context."""
    return load_rule_class(requirement["rule"]).model_validate(requirement["params"], context=settings)


def run_rule(rule: Rule) -> FactTask[RuleResult]:
    try:
        return (yield from check_all_rows(rule))
    except TargetNotFoundError as error:
        return RuleResult([Finding(error.message, error.node, error.cause)])
    except IndeterminateError as indeterminate:
        return RuleResult(indeterminate=indeterminate, examined_count=0)


def run_check(check: CheckKey, rule: Rule) -> FactTask[Result]:
    rule_result = yield from run_rule(rule)
    if rule_result.findings:
        result = create_result(check, "fail")
        needs_snapshot = any(finding.node or isinstance(finding.cause, Cause) for finding in rule_result.findings)
        page = (yield from Snapshot()) if needs_snapshot else None
        result["findings"] = [
            _build_finding_record(page, cause, group)
            for cause, group in group_by_cause(page, rule_result.findings).items()
        ]
    elif rule_result.indeterminate:
        result = create_unknown_result(check, rule_result.indeterminate.reason, rule_result.indeterminate.message)
    else:
        result = create_result(check, "pass" if rule_result.examined_count else "inapplicable")
    result["measured"] = {"examined": rule_result.examined_count, **rule_result.measured}
    return result


def group_by_cause(page: Page | None, findings: list[Finding]) -> dict[str, list[Finding]]:
    """Group `findings` by cause, largest group first."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        cause = finding.cause or finding.message
        if isinstance(cause, Cause):
            assert page is not None
            cause = f"{cause.property} of {page.build_selector(cause.node)}"
        groups.setdefault(cause, []).append(finding)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def summarize_findings(group: list[Finding]) -> str:
    """Return a one-sentence summary of `group`, a list of findings with the same cause."""
    other_nodes = _get_other_nodes(group)
    return group[0].message + (f" (+{len(other_nodes)} alike)" if other_nodes else "")


def _get_other_nodes(group: list[Finding]) -> list[Node]:
    return list(dict.fromkeys(finding.node for finding in group if finding.node and finding.node is not group[0].node))


def _build_finding_record(page: Page | None, cause: str, group: list[Finding]) -> FindingRecord:
    first_finding, other_nodes = group[0], _get_other_nodes(group)
    record = FindingRecord(why=summarize_findings(group), cause=cause)
    if page and first_finding.node:
        record["selector"] = page.build_selector(first_finding.node)
        record["box"] = [round(edge) for edge in first_finding.node.box]
        if text := page.get_subtree_text(first_finding.node):
            record["text"] = quote_page_text(text)
    if first_finding.measured:
        record["measured"] = first_finding.measured
    if page and other_nodes:
        record["also"] = [page.build_selector(node) for node in other_nodes]
    return record
