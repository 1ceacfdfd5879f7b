from broker.core.text import format_count
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import Cause
from broker.page.facts.keyboard import MAX_TAB_STOP_COUNT, TabTraversal
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageWideRule, RuleResult


class KeyboardTrap(PageWideRule):
    """From every element that takes focus, the keyboard alone leads out of the page (ACT rule a1b64e).

    Tab, Shift+Tab, Escape, the arrows, Enter and Space are tried, and any key that the page's text names.
    """

    def describe_requirement(self) -> str:
        return f"keyboard focus is never trapped{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        traversal = yield from TabTraversal()
        examined_count = sum(page.nodes[index] in area for index in traversal.focusable)
        trap_nodes = [page.nodes[index] for index in traversal.trap]
        # Inside an inaccessible frame, a trap is indistinguishable from a long sequence of tab stops.
        inspectable_nodes = (trap_node for trap_node in trap_nodes if "unread" not in trap_node.extra)
        if node := next((trap_node for trap_node in inspectable_nodes if trap_node in area), None):
            others_suffix = f" and {format_count(len(trap_nodes) - 1, 'other control')}" if len(trap_nodes) > 1 else ""
            message = f"no key takes focus out of {page.build_selector(node)}{others_suffix}"
            return RuleResult(
                [Finding(message, node, Cause(node, "keyboard handling"), {"controls": len(trap_nodes)})],
                examined_count,
            )
        error = area.get_unexamined_error()
        if trap_nodes:
            error = IndeterminateError(
                UnknownReason.NOT_EXAMINED, f"keyboard focus cannot move past {page.build_selector(trap_nodes[0])}"
            )
        elif traversal.endless:
            error = IndeterminateError(
                UnknownReason.TOO_LARGE, f"over {MAX_TAB_STOP_COUNT:,} elements take focus, which is the limit"
            )
        return RuleResult(examined_count=examined_count, indeterminate=error)
