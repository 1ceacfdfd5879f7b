from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from broker.core.text import truncate
from broker.core.verdict.results import UnknownReason
from broker.errors import suggest_close_match
from broker.page.facts.axe import AxeReport, AxeResult
from broker.page.facts.page import Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules import axe_script
from broker.rules.axe_overrides import RECHECKED_RULES, apply_overrides
from broker.rules.base import Finding, PageWideRule, RuleResult

_TAGS_BY_LEVEL = {"A": ("wcag2a", "wcag21a"), "AA": ("wcag2a", "wcag21a", "wcag2aa", "wcag21aa", "wcag22aa")}


def _validate_rule_id(name: str) -> str:
    if name not in axe_script.list_rule_ids():
        raise ValueError(f"axe-core has no rule '{name}'.{suggest_close_match(name, axe_script.list_rule_ids())}")
    return name


RuleId = Annotated[str, AfterValidator(_validate_rule_id)]


class Axe(PageWideRule):
    """axe-core finds no violation, in the page, its frames or its shadow roots.

    What it calls incomplete is unknown, unless painted colours, a trial of the focus or the markup settle it.
    The environment variable `BROKER_AXE` names another copy of its script.
    """

    only: list[RuleId] | None = Field(None, min_length=1, description="Rule ids. Default: axe-core's own choice.")
    level: Literal["A", "AA"] | None = Field(None, description="Only the rules for WCAG 2.2 up to this level.")
    skip: list[RuleId] | None = Field(None, description="Rule ids to leave out.")

    @model_validator(mode="after")
    def _validate_rule_selection(self) -> Self:
        if self.only and (self.level or self.skip):
            raise ValueError("'only' cannot be combined with 'level' or 'skip'")
        return self

    def describe_requirement(self) -> str:
        rule_selection = f" of {', '.join(self.only)}" if self.only else f" of WCAG {self.level}" if self.level else ""
        return f"axe-core finds no violation{rule_selection}{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        tags = _TAGS_BY_LEVEL[self.level] if self.level else ()
        report = yield from AxeReport(tuple(self.only or ()), tags, tuple(self.skip or ()), RECHECKED_RULES)
        axe_results = [axe_result for axe_result in report.results if page.nodes[axe_result.node] in area]
        examined_nodes = {axe_result.node for axe_result in axe_results} | {
            node for node in report.passed_nodes if page.nodes[node] in area
        }
        axe_results = yield from apply_overrides(page, axe_results)
        findings = [
            _build_finding(page, axe_result) for axe_result in axe_results if axe_result.outcome == "violations"
        ]
        incomplete_results = [axe_result for axe_result in axe_results if axe_result.outcome == "incomplete"]
        measured: dict[str, object] = {"axe": report.version}
        if incomplete_results:
            measured["incomplete"] = len(incomplete_results)
        return RuleResult(
            findings,
            len(examined_nodes),
            _build_incomplete_error(page, incomplete_results) or area.get_unexamined_error(),
            measured,
        )


def _build_finding(page: Page, axe_result: AxeResult) -> Finding:
    measured = {"rule": axe_result.rule, "remedies": axe_result.messages}
    return Finding(
        f"{axe_result.help} ({axe_result.rule})", page.nodes[axe_result.node], f"axe {axe_result.rule}", measured
    )


def _build_incomplete_error(page: Page, incomplete_results: list[AxeResult]) -> IndeterminateError | None:
    if not incomplete_results:
        return None
    first_result, rule_ids = (
        incomplete_results[0],
        ", ".join(dict.fromkeys(axe_result.rule for axe_result in incomplete_results)),
    )
    reason = truncate(next(iter(first_result.messages), first_result.help), 120)
    return IndeterminateError(
        UnknownReason.AXE_INCOMPLETE,
        f"axe-core cannot decide {rule_ids}; {page.build_selector(page.nodes[first_result.node])}: {reason}",
    )
