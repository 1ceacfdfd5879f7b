"""Explain a failed `judged` rule. The fix writer model only words the change and cannot extend it."""

from broker.core.text import truncate
from broker.models.fix_writer import FailedElement, FailedRule
from broker.page.analysis.transcript import build_page_transcript
from broker.page.facts.model_requests import FixPlanRequest
from broker.page.facts.request import FactTask
from broker.rules.judged import Judged
from broker.tools.explain.advice import FailureCase, RepairAdvice, SourceAttribution

_MAX_TEXT_LENGTH = 300


def explain_judged(case: FailureCase) -> FactTask[RepairAdvice | None]:
    if not isinstance(case.rule, Judged) or "judge" not in case.finding.measured:
        return None
    area = yield from case.rule.resolve_area(case.page)
    elements = []
    for node in case.nodes:
        text = yield from build_page_transcript(case.page, node, area.__contains__)
        elements.append(FailedElement(selector=case.page.build_selector(node), text=truncate(text, _MAX_TEXT_LENGTH)))
    failure = FailedRule(
        check="A judged rule",
        requirement=case.rule.describe_requirement(),
        problem=case.finding.message,
        elements=tuple(elements),
    )
    plan = yield from FixPlanRequest(failure.model_dump_json())
    location = case.locator.find_element(case.finding.node) if case.finding.node else None
    return RepairAdvice(
        plan.fixes[0].change, plan.fixes[0].keep, SourceAttribution(location), prompt=plan.format_prompt()
    )
