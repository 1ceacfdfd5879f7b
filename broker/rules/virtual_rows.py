"""Extends a rule's check to the rows of virtualized lists and feeds, by repeating it at each scroll position."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from broker.page.analysis.clipping import Cause
from broker.page.analysis.locate import TargetNotFoundError, find_matching_nodes
from broker.page.facts.driver import TaskDriver
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactRequest, FactTask, IndeterminateError, Phase
from broker.page.facts.virtual_lists import ListView, ScrolledSnapshot, VirtualLists
from broker.rules.base import Finding, PageWideRule, RowScope, Rule, RuleResult, TargetedRule


def find_list_containers(page: Page) -> FactTask[list[Node]]:
    """Return the container of each list that renders rows on scroll."""
    return [page.nodes[index] for index in (yield from VirtualLists())] if page.may_render_on_scroll else []


def visit_list_views(
    page: Page, list_index: int, container: Node, visit: Callable[[ListView], FactTask[bool]]
) -> FactTask[IndeterminateError | None]:
    """Run `visit` at each scroll position of a list until it returns true. Return why rows are unread, if any are."""
    try:
        for position_index in count():
            view = yield from ScrolledSnapshot((list_index, position_index))
            if view is None or (yield from view.run_task(visit(view))):
                break
    except IndeterminateError as error:
        return IndeterminateError(error.reason, f"scrolling {page.build_selector(container)}: {error.message}")
    return None


def is_in_list(node: Node, container: Node) -> bool:
    return container.contains_node(node) or node.contains_node(container)


def check_all_rows(rule: Rule) -> FactTask[RuleResult]:
    """Return the result of `rule` on the settled page, combined with its results on the rows that scrolling renders."""
    if rule.row_scope is RowScope.NONE:
        return (yield from rule.check_page())
    phases = set()

    def record_phase(request: FactRequest[Any]) -> FactTask[Any]:
        phases.add(request.phase)
        return (yield request)

    check = _RowCheck(rule, (yield from TaskDriver(_try_check(rule)).run(record_phase)))
    # A rule that presses keys or resizes the window would need a page load for each scroll position.
    if Phase.INTERACTS not in phases and not check.is_decided:
        page = yield from Snapshot()
        for list_index, container in enumerate((yield from find_list_containers(page))):
            yield from check.check_list(page, list_index, container)
    return check.get_result()


def _try_check(rule: Rule) -> FactTask[RuleResult | TargetNotFoundError]:
    try:
        return (yield from rule.check_page())
    except TargetNotFoundError as error:
        return error


class _RowCheck:
    def __init__(self, rule: Rule, result: RuleResult | TargetNotFoundError) -> None:
        self._rule, self._result = rule, result
        self._unread_error: IndeterminateError | None = None
        self._is_each = isinstance(rule, TargetedRule | PageWideRule) and rule.each

    @property
    def is_decided(self) -> bool:
        """Whether no further row can change the result."""
        if isinstance(self._result, TargetNotFoundError):
            return False
        scope = self._rule.row_scope
        return scope is RowScope.TARGET or (scope is RowScope.ANY and _is_passing(self._result))

    def get_result(self) -> RuleResult:
        result, error = self._result, self._unread_error
        if isinstance(result, TargetNotFoundError):
            raise error or result
        if error is None or self.is_decided:
            return result
        findings = [] if self._rule.row_scope is RowScope.ANY else result.findings
        return replace(result, findings=findings, indeterminate=result.indeterminate or error)

    def check_list(self, page: Page, list_index: int, container: Node) -> FactTask[None]:
        if self.is_decided or not (yield from self._is_in_scope(page, container)):
            return
        is_related = yield from self._may_match_rows(page, container)

        def check_view(view: ListView) -> FactTask[bool]:
            nonlocal is_related
            is_related = is_related or (yield from self._may_match_rows(view.page, view.container))
            result = yield from _try_check(self._rule)
            if isinstance(result, RuleResult):
                self._merge_result(result, view, container)
            return self.is_decided

        error = yield from visit_list_views(page, list_index, container, check_view)
        self._unread_error = self._unread_error or (error if is_related else None)

    def _is_in_scope(self, page: Page, container: Node) -> FactTask[bool]:
        if not isinstance(self._rule, PageWideRule) or isinstance(self._result, TargetNotFoundError):
            return True
        area = yield from self._rule.resolve_area(page)
        return container in area or (self._is_each and not any(node.contains_node(container) for node in area.excluded))

    def _may_match_rows(self, page: Page, container: Node) -> FactTask[bool]:
        """Return false if the rule's target matches only elements outside the list."""
        target = self._rule.target if isinstance(self._rule, TargetedRule | PageWideRule) else None
        nodes = (yield from find_matching_nodes(page, target)) if target else []
        return not nodes or any(is_in_list(node, container) for node in nodes)

    def _merge_result(self, result: RuleResult, view: ListView, container: Node) -> None:
        previous = self._result
        if isinstance(previous, TargetNotFoundError) or (self._rule.row_scope is RowScope.ANY and _is_passing(result)):
            self._result = replace(result, findings=[_detach_finding(f, view, container) for f in result.findings])
        elif self._rule.row_scope is RowScope.ALL:
            messages = {finding.message for finding in previous.findings}
            new_findings = {
                finding.message: _detach_finding(finding, view, container)
                for finding in result.findings
                if finding.node and view.container.contains_node(finding.node) and finding.message not in messages
            }
            self._result = replace(
                previous,
                findings=[*previous.findings, *new_findings.values()],
                examined_count=previous.examined_count or result.examined_count,
                indeterminate=previous.indeterminate or result.indeterminate,
            )


def _is_passing(result: RuleResult) -> bool:
    return not result.findings and result.indeterminate is None


def _detach_finding(finding: Finding, view: ListView, container: Node) -> Finding:
    """Return `finding` with the settled page's `container` in place of its row, which that page does not have."""
    cause = finding.cause
    if isinstance(cause, Cause):
        cause = f"{cause.property} of {view.page.build_selector(cause.node)}"
    geometry = view.scroller.scrolling
    offset = round(geometry.scrollport.top - geometry.content.top) if geometry else 0
    return Finding(finding.message, container, cause, finding.measured | {"scroll_top": offset})
