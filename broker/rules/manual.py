from pydantic import Field

from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.timeline import LoadHistory
from broker.rules.base import Rule, RuleResult


class Manual(Rule):
    """A person has attested to it for this revision, with `broker attest`."""

    question: str | None = Field(None, description="What the person is to check.")

    def check_page(self) -> FactTask[RuleResult]:
        # Raises if the page did not load, so that such a page cannot be attested.
        yield from LoadHistory()
        return RuleResult(indeterminate=IndeterminateError(UnknownReason.NOT_TESTED, ""), examined_count=0)

    def describe_requirement(self) -> str:
        return "a person checks it" + (f": {self.question}" if self.question else "")
