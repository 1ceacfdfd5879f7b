from broker.page.analysis.locate import find_target_candidates
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import RuleResult
from broker.rules.css import Css


class PreferenceRule(Css):
    """As `css`, for every match that a person sees. A page with none has nothing to check.

    It is what an approved preference with a `property` becomes.
    """

    each: bool = True

    def check_page(self) -> FactTask[RuleResult]:
        matches = yield from find_target_candidates((yield from Snapshot()), self.target, self.near)
        if all(match.hidden_cause for match in matches):
            return RuleResult(examined_count=0)
        return (yield from super().check_page())
