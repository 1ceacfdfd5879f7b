"""The repair budget: decides which evaluations spend a repair attempt."""

from typing import NamedTuple

from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import MET_OUTCOMES, get_check_key


class RepairBudget(NamedTuple):
    spent: int = 0
    revision: str = ""
    """The most recently evaluated revision."""
    failing: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    """Checks already counted as fixed. Each counts once, so alternating two failures exhausts the budget."""

    def reset_attempts(self) -> "RepairBudget":
        return self._replace(spent=0, fixed=())


def update_budget(budget: RepairBudget, verdict: Verdict) -> RepairBudget:
    """Return `budget` updated for an evaluation that finished with `verdict`."""
    revision = verdict.inputs.now.revision
    if verdict.ready:
        return RepairBudget(revision=revision)
    required = [result for result in verdict.results if result["check"] not in verdict.inputs.advisory]
    outcomes = {" ".join(get_check_key(result)): result["outcome"] for result in required}
    if not outcomes:
        return budget
    failing = {name for name, outcome in outcomes.items() if outcome == "fail"}
    unresolved = {name for name in budget.failing if outcomes.get(name) == "unknown"}
    fixed = {name for name in budget.failing if outcomes.get(name) in MET_OUTCOMES} - set(budget.fixed)
    is_wasted = bool(failing) and not fixed and budget.revision not in ("", revision)
    return RepairBudget(
        spent=budget.spent + is_wasted,
        revision=revision,
        failing=tuple(sorted(failing | unresolved)),
        fixed=tuple(sorted(fixed.union(budget.fixed))),
    )
