"""Re-evaluate one check to get its causes, the advice for each cause and the verified edits."""

from dataclasses import dataclass, field

from broker.core.plan import (
    LOADS_RULE,
    Context,
    get_context,
    get_requirements,
    list_covered_contexts,
    split_context_name,
)
from broker.page.facts.page import Page, Snapshot
from broker.page.facts.request import IndeterminateError
from broker.page.scheduler import FactScheduler
from broker.project.state import ProjectState
from broker.rules.base import Finding, Rule, RuleResult
from broker.rules.execution import build_rule, group_by_cause, run_rule
from broker.session.navigation_guard import NavigationGuard
from broker.session.session import Session
from broker.tools.explain.advice import FailureCase, RepairAdvice
from broker.tools.explain.explainers import build_advice
from broker.tools.explain.source_locator import SourceLocator
from broker.tools.explain.source_tree import SourceTree
from broker.tools.explain.verification import Changes, VerifiedRepairs, breaks_any_rule, verify_repairs

MAX_CAUSE_COUNT = 12
"""The number of causes for which one call computes advice."""
_UNMEASURED_RULES = (LOADS_RULE, "judged", "manual")
_MAX_OTHER_VIEWPORT_COUNT = 2


@dataclass
class Diagnosis:
    rule_result: RuleResult
    page: Page | None = None
    causes: dict[str, list[Finding]] = field(default_factory=dict)
    advice: dict[str, RepairAdvice] = field(default_factory=dict)
    checks_by_cause: dict[str, list[str]] = field(default_factory=dict)
    """Maps each cause to the other checks that share it."""
    verified: VerifiedRepairs = field(default_factory=lambda: VerifiedRepairs({}, []))


async def diagnose_check(
    session: Session,
    project_state: ProjectState,
    files: SourceTree,
    check: str,
    context: Context,
    first_cause_index: int,
) -> Diagnosis:
    """Diagnose `check` in `context`, with advice for the batch of causes that includes `first_cause_index`."""
    plan = project_state.require_plan()
    requirement = get_requirements(plan)[check]
    rule = build_rule(requirement, plan["settings"])

    def get_measured_rules(name: str) -> dict[str, Rule]:
        context_requirements = {key: entry for key, entry in plan["require"].items() if name in entry["contexts"]}
        return {
            key: build_rule(entry)
            for key, entry in context_requirements.items()
            if entry["rule"] not in _UNMEASURED_RULES
        }

    other_rules = {name: entry for name, entry in get_measured_rules(context.name).items() if name != check}
    async with session.open_observation(project_state, context) as observation:
        scheduler = FactScheduler(NavigationGuard(observation))
        result, *other_results = await scheduler.run_tasks(
            [run_rule(entry) for entry in (rule, *other_rules.values())], isolate_errors=True
        )
        if isinstance(result, IndeterminateError) or not result.findings:
            return Diagnosis(RuleResult(indeterminate=result) if isinstance(result, IndeterminateError) else result)
        (snapshot,) = await scheduler.run_tasks([iter(Snapshot())])
        page = None if isinstance(snapshot, IndeterminateError) else snapshot
        diagnosis = Diagnosis(result, page, group_by_cause(page, result.findings))
        for name, other_result in zip(other_rules, other_results, strict=True):
            for cause in (
                group_by_cause(page, other_result.findings) if page and isinstance(other_result, RuleResult) else ()
            ):
                diagnosis.checks_by_cause.setdefault(cause, []).append(name)
        locator = SourceLocator(files, page.url if page else context.state["path"])
        selected_causes = list(diagnosis.causes)[first_cause_index - first_cause_index % MAX_CAUSE_COUNT :][
            :MAX_CAUSE_COUNT
        ]
        window_size = tuple(result.measured.get("window", ())) or None
        cases = [
            FailureCase(rule, diagnosis.causes[cause], context, page, locator, window_size) for cause in selected_causes
        ]
        tasks = [build_advice(requirement["rule"], case) for case in cases]
        for cause, advice in zip(selected_causes, await scheduler.run_tasks(tasks), strict=True):
            diagnosis.advice[cause] = (
                RepairAdvice(f"Its source was not found: {advice}.")
                if isinstance(advice, IndeterminateError)
                else advice
            )

        async def breaks_other_checks(changes: Changes) -> bool:
            if await breaks_any_rule(scheduler, list(other_rules.values()), changes):
                return True
            for name in _select_other_viewport_contexts(list_covered_contexts(plan), context.name):
                other_context = get_context(plan, name)._replace(state=context.state)
                async with session.open_scheduler(project_state, other_context) as other_scheduler:
                    if await breaks_any_rule(other_scheduler, list(get_measured_rules(name).values()), changes):
                        return True
            return False

        proposed = {
            cause: diagnosis.advice[cause].repairs if cause in selected_causes else [] for cause in diagnosis.causes
        }
        diagnosis.verified = await verify_repairs(scheduler, rule, proposed, files, breaks_other_checks)
    return diagnosis


def _select_other_viewport_contexts(contexts: list[str], current_context: str) -> list[str]:
    state = split_context_name(current_context)[0]
    return [name for name in contexts if name != current_context and split_context_name(name)[0] == state][
        :_MAX_OTHER_VIEWPORT_COUNT
    ]
