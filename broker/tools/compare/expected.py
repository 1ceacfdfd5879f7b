"""Expected changes: the caller's `expect` and `mask` targets, and the elements of previously failing checks."""

from collections.abc import Sequence
from typing import NamedTuple

from broker.core.plan import Requirement
from broker.core.verdict.results import Result
from broker.page.analysis.locate import find_matching_nodes
from broker.page.diff.comparison import ExpectedRegions
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignElement
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.execution import build_rule, run_rule

_CONTENT_RULES = ("amount", "text", "element")
_IGNORED_RULES = ("loads", "preserve")


class ResolvedTarget(NamedTuple):
    """A target and the nodes that it matches on the current page."""

    target_text: str
    nodes: list[Node]


class ExpectedTargets(NamedTuple):
    declared: list[ResolvedTarget]
    masked: list[ResolvedTarget]
    restyled: list[ResolvedTarget]
    reworded: list[list[ResolvedTarget]]

    def resolve_regions(self, matching: ElementMatching) -> ExpectedRegions:
        return ExpectedRegions(
            masked=get_target_region(matching, self.masked),
            declared=get_target_region(matching, self.declared),
            restyled=get_target_region(matching, self.restyled),
            reworded=[get_target_region(matching, targets) for targets in self.reworded],
        )


def resolve_expected_targets(
    expect: Sequence[str], mask: Sequence[str], failed_checks: Sequence[tuple[Requirement, Result]]
) -> FactTask[ExpectedTargets]:
    page = yield from Snapshot()
    expected_targets = ExpectedTargets(
        (yield from _resolve_targets(page, expect)), (yield from _resolve_targets(page, mask)), [], []
    )
    for requirement, result in failed_checks:
        if requirement["rule"] in _IGNORED_RULES:
            continue
        target = requirement["params"].get("target", "")
        if requirement["rule"] not in _CONTENT_RULES:
            expected_targets.restyled.extend(
                (yield from _resolve_targets(page, _get_finding_selectors(result) or ([target] if target else [])))
            )
            continue
        # A text change is expected only if the check now passes.
        rule_result = yield from run_rule(build_rule(requirement))
        if not rule_result.findings and not rule_result.indeterminate:
            phrase = requirement["params"].get("present")
            target_texts = [f'text "{phrase}"'] if phrase else _get_finding_selectors(result) or [target]
            expected_targets.reworded.append(
                (yield from _resolve_targets(page, [target_text for target_text in target_texts if target_text]))
            )
    return expected_targets


def get_target_region(matching: ElementMatching, targets: Sequence[ResolvedTarget]) -> set[DesignElement]:
    indexes = {node.index for target in targets for node in target.nodes}
    new_roots = {element for element in matching.after.parts if element.node in indexes}
    old_roots = {element for target in targets for element in matching.find_old_elements(target.target_text)}
    return matching.get_region(old_roots, new_roots)


def _resolve_targets(page: Page, targets: Sequence[str]) -> FactTask[list[ResolvedTarget]]:
    resolved_targets = []
    for target_text in targets:
        resolved_targets.append(ResolvedTarget(target_text, (yield from find_matching_nodes(page, target_text))))
    return resolved_targets


def _get_finding_selectors(result: Result) -> list[str]:
    """Return the selectors in the findings of `result`, except `html` and `body`."""
    selectors = []
    for finding in result.get("findings", ()):
        selectors += [finding.get("selector", ""), *finding.get("also", ())]
        property_name, _, element = finding["cause"].partition(" of ")
        if finding["cause"] != finding["why"] and " " not in property_name:
            selectors.append(element)
    return [name for name in dict.fromkeys(selectors) if name not in ("", "html", "body") and _is_selector(name)]


def _is_selector(name: str) -> bool:
    return all(" " not in segment and '"' not in segment for segment in name.split(" > "))
