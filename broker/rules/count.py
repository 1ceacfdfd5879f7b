from typing import Self

from pydantic import Field, model_validator

from broker.core.targets import TargetText
from broker.page.analysis.locate import find_target_candidates
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, Rule, RuleResult
from broker.rules.row_count import count_with_rows


class Count(Rule):
    """The number of elements that match `target`, and that a person sees, is within the bounds."""

    target: TargetText = Field(description='`role "name"`, `text "…"`, or else CSS.')
    equals: int | None = Field(None, ge=0, description="Exactly this many.")
    at_least: int | None = Field(None, ge=1, description="This many or more.")
    at_most: int | None = Field(None, ge=0, description="This many or fewer.")

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if (self.equals is None) == (self.at_least is None and self.at_most is None):
            raise ValueError("set either 'equals', or one or both of 'at_least' and 'at_most'")
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise ValueError("'at_least' must not be more than 'at_most'")
        return self

    @property
    def _bounds_description(self) -> str:
        bounds = {"exactly": self.equals, "at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{label} {bound}" for label, bound in bounds.items() if bound is not None)

    def describe_requirement(self) -> str:
        return f"a person sees {self._bounds_description} of {self.target}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        visible_nodes = [
            candidate.visible_node
            for candidate in (yield from find_target_candidates(page, self.target))
            if candidate.hidden_cause is None
        ]
        visible_nodes, unread_error = yield from count_with_rows(page, self.target, visible_nodes)
        min_count, max_count = (self.at_least or 0, self.at_most) if self.equals is None else (self.equals, self.equals)
        message, measured = (
            f"{len(visible_nodes)} of {self.target} seen, not {self._bounds_description}",
            {"count": len(visible_nodes)},
        )
        if max_count is not None and len(visible_nodes) > max_count:
            return RuleResult([Finding(message, node) for node in visible_nodes[max_count:]], measured=measured)
        error = unread_error or PageArea(page, [page.root], []).get_unexamined_error()
        if len(visible_nodes) < min_count:
            return RuleResult([] if error else [Finding(message)], indeterminate=error, measured=measured)
        return RuleResult(indeterminate=None if max_count is None else error, measured=measured)
