"""Collection of the current findings, for the owner to accept as known findings."""

from collections import Counter
from contextlib import AbstractAsyncContextManager

from pydantic import Field

from broker.core.plan import LOADS_RULE, Context, format_known_findings_key, get_context, get_requirements
from broker.core.redaction import get_redactor
from broker.core.text import generalize_lengths
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.errors import BrokerError
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.scheduler import Observation, StoredWrites
from broker.rules.base import PageWideRule, Rule, RuleResult
from broker.rules.execution import build_rule, run_rule
from broker.rules.known_findings import get_fingerprints
from broker.rules.no_errors import NoErrors
from broker.rules.text import Text
from broker.session.evaluation import run_all_contexts
from broker.session.session import Session


class _FingerprintCollector(Rule):
    """Wraps `rule` and keeps the fingerprints of its findings, from every page and width that it runs on."""

    rule: Rule
    ignore_lengths: bool
    counts: Counter[str] = Field(default_factory=Counter)

    def check_page(self) -> FactTask[RuleResult]:
        result = yield from run_rule(self.rule)
        fingerprints = map(get_redactor().redact_text, (yield from get_fingerprints(result.findings)))
        # An entry applies to each page and width, so a finding that they share is stored once.
        self.counts.update(
            Counter(map(generalize_lengths, fingerprints) if self.ignore_lengths else fingerprints) - self.counts
        )
        return result

    def describe_requirement(self) -> str:
        return self.rule.describe_requirement()


async def collect_current_findings(session: Session) -> dict[str, list[str]]:
    """Return the fingerprints of the current findings, keyed by requirement and context.

    Only page-wide rules are included: a wrong price or a missing message must never be accepted as known.
    """
    project_state = session.read_project_state()
    if project_state.declared_plan is None or project_state.malformed:
        raise BrokerError("malformed", project_state.malformed)
    plan = project_state.declared_plan
    rules_by_context: dict[str, dict[str, Rule]] = {}
    collectors: dict[str, _FingerprintCollector] = {}
    for name, requirement in get_requirements(plan).items():
        rule = build_rule(requirement)
        for context_name in requirement["contexts"]:
            rules = rules_by_context.setdefault(context_name, {})
            if name == LOADS_RULE:
                rules[name] = rule
            elif isinstance(rule, PageWideRule | NoErrors) and not isinstance(rule, Text):
                is_range = "max_width" in get_context(plan, context_name).viewport
                collector = _FingerprintCollector(rule=rule, ignore_lengths=is_range)
                rules[name] = collectors[format_known_findings_key(name, context_name)] = collector

    def open_observation(context: Context, _: StoredWrites) -> AbstractAsyncContextManager[Observation]:
        return session.open_observation(project_state, context)

    # This outer observation loads nothing. It keeps the others from each starting the app.
    async with open_observation(get_context(plan, next(iter(rules_by_context))), "none"):
        evaluation = await run_all_contexts(open_observation, plan, rules_by_context, session.progress)
    for result in (result for result in evaluation.results if result["check"] == LOADS_RULE):
        if result.get("reason") in ENVIRONMENT_REASONS:
            raise IndeterminateError(UnknownReason(result["reason"]), result.get("why", ""))
        if result["outcome"] == "fail" and "pages" not in result["findings"][0]:
            raise IndeterminateError(UnknownReason.NOT_LOADED, result["findings"][0]["why"])
    return {key: sorted(collector.counts.elements()) for key, collector in collectors.items() if collector.counts}
