"""Select the proposed repairs that make the check pass on the live page without breaking other checks."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.trial import StyleChange, run_with_style_changes
from broker.page.scheduler import FactScheduler
from broker.rules.base import Rule, RuleResult
from broker.rules.execution import group_by_cause, run_rule
from broker.tools.explain.advice import Repair
from broker.tools.explain.source_tree import SourceTree, SuggestedEdit

MAX_TRIAL_COUNT = 5
Changes = tuple[StyleChange, ...]


class VerifiedRepairs(NamedTuple):
    repairs: dict[str, Repair]
    """Maps each cause to the repair that removed it."""
    edits: list[SuggestedEdit]
    """Empty unless the edits together make the check pass."""


def is_met(result: RuleResult | IndeterminateError) -> bool:
    return isinstance(result, RuleResult) and not result.findings and not result.indeterminate


async def verify_repairs(
    scheduler: FactScheduler,
    rule: Rule,
    proposed: dict[str, list[Repair]],
    files: SourceTree,
    breaks_other_checks: Callable[[Changes], Awaitable[bool]],
) -> VerifiedRepairs:
    queues = {
        cause: [candidate for candidate in repairs if _build_repair_edits(files, candidate)]
        for cause, repairs in proposed.items()
    }
    verified: dict[str, Repair] = {}
    for _ in range(MAX_TRIAL_COUNT):
        selected = {cause: queue[0] for cause, queue in queues.items() if queue}
        steps = [step for repair in selected.values() for step in repair]
        changes = tuple(dict.fromkeys(step.change for step in steps if step.change))
        if not changes:
            # Text changes need no trial: the explainer has already parsed and validated the new text.
            return VerifiedRepairs(selected, _build_repair_edits(files, steps) if len(selected) == len(queues) else [])
        remaining_causes = await scheduler.run_task(run_with_style_changes(changes, _find_remaining_causes(rule)))
        if not remaining_causes and not await breaks_other_checks(changes):
            return VerifiedRepairs(selected, _build_repair_edits(files, steps))
        failed_causes = [cause for cause in selected if cause in remaining_causes]
        if not failed_causes and any(cause not in selected for cause in remaining_causes if cause in queues):
            return VerifiedRepairs(selected, [])
        verified = {cause: repair for cause, repair in selected.items() if failed_causes and cause not in failed_causes}
        for cause in failed_causes or selected:
            del queues[cause][0]
    return VerifiedRepairs(verified, [])


async def breaks_any_rule(scheduler: FactScheduler, rules: list[Rule], changes: Changes) -> bool:
    """Return whether any of `rules` passes without `changes` but not with them."""
    results = await scheduler.run_tasks(
        [run_with_style_changes(changes, run_rule(rule)) for rule in rules], isolate_errors=True
    )
    unmet_rules = [rule for rule, result in zip(rules, results, strict=True) if not is_met(result)]
    return any(
        map(
            is_met,
            await scheduler.run_tasks(
                [run_with_style_changes((), run_rule(rule)) for rule in unmet_rules], isolate_errors=True
            ),
        )
    )


def _find_remaining_causes(rule: Rule) -> FactTask[list[str]]:
    rule_result = yield from run_rule(rule)
    if rule_result.findings:
        return list(group_by_cause((yield from Snapshot()), rule_result.findings))
    return [rule_result.indeterminate.message] if rule_result.indeterminate else []


def _build_repair_edits(files: SourceTree, steps: Repair) -> list[SuggestedEdit]:
    splices = [step.splice for step in steps if step.splice]
    return files.build_edits(splices) if len(splices) == len(steps) else []
