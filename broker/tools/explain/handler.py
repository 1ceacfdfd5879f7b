from contextlib import suppress
from typing import Any, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from broker.core.plan import Context, get_finding_context, get_requirements, split_context_name
from broker.core.redaction import get_redactor
from broker.core.text import format_count, generalize_lengths, quote_page_text, truncate
from broker.core.verdict.results import MET_OUTCOMES, Outcome, Result, UnknownReason, get_check_key
from broker.errors import BrokerError, suggest_choices
from broker.page.facts.request import IndeterminateError
from broker.project.state import ProjectState
from broker.rules.base import RuleResult
from broker.rules.execution import summarize_findings
from broker.session.session import Session
from broker.tools.arguments import ContextArguments
from broker.tools.explain.diagnosis import Diagnosis, diagnose_check
from broker.tools.explain.next_steps import NEXT_STEP_BY_REASON
from broker.tools.explain.source_tree import SourceTree, SuggestedEdit
from broker.tools.explain.verification import is_met
from broker.tools.patch import get_allowed_globs

_MAX_TEXT_LENGTH = 40


class ExplainArguments(ContextArguments):
    check: str
    cause: int = Field(1, ge=1)


class CauseExplanation(TypedDict, total=False):
    why: str
    selector: str
    text: str
    measured: dict[str, Any]
    sum: str
    declaration: str
    via: str
    source: str
    line: str
    fix: str
    keep: str
    prompt: str
    same_cause: list[str]
    elements: list[str]


class ExplainReply(CauseExplanation):
    check: str
    state: str
    viewport: str
    outcome: Outcome
    reason: NotRequired[str]
    edits: NotRequired[list[SuggestedEdit]]
    more: NotRequired[str]
    pages: NotRequired[list[str]]
    widths: NotRequired[list[list[int]]]
    causes: NotRequired[list[CauseExplanation]]


async def handle_explain(session: Session, args: ExplainArguments) -> ExplainReply:
    project_state, verdict = session.get_last_verdict()
    plan = project_state.require_plan()
    known_checks = get_requirements(plan)
    if args.check not in known_checks:
        hint = suggest_choices(args.check, known_checks, "Checks")
        raise BrokerError("unknown_check", f"No check '{truncate(args.check)}'.{hint}")
    last_results = {get_check_key(result)[1]: result for result in verdict.results if result["check"] == args.check}
    priorities = {
        name: ("fail", "unknown", "pass", "inapplicable").index(result["outcome"])
        for name, result in last_results.items()
    }
    contexts = sorted(
        args.select_contexts(plan, known_checks[args.check]["contexts"]),
        key=lambda result: priorities.get(result.name, 1),
    )
    recorded = last_results.get(contexts[0].name)
    if recorded and recorded["outcome"] in MET_OUTCOMES:
        return _build_reply(args, contexts[0], recorded["outcome"], measured=recorded.get("measured", {}))
    if recorded and recorded.get("reason") == UnknownReason.FLAKY:
        return _build_indeterminate_reply(
            args, contexts[0], IndeterminateError(UnknownReason.FLAKY, recorded.get("why", "it failed, then passed"))
        )
    if recorded and "attested_by" in recorded.get("measured", {}):
        return _build_reply(args, contexts[0], "fail", why=recorded["why"], fix="Act on the note, then ask again.")
    files = SourceTree(session.project.directory, plan, get_allowed_globs(plan))
    if recorded and ("pattern" in contexts[0].state or "max_width" in contexts[0].viewport):
        return await _explain_recorded_cause(session, project_state, files, args, contexts[0], recorded)
    for context in contexts:
        try:
            diagnosis = await diagnose_check(session, project_state, files, args.check, context, args.cause - 1)
        except IndeterminateError as error:
            diagnosis = Diagnosis(RuleResult(indeterminate=error))
        if not is_met(diagnosis.rule_result):
            break
    rule_result = diagnosis.rule_result
    if rule_result.findings:
        return _build_failure_reply(args, context, diagnosis, files)
    if rule_result.indeterminate:
        return _build_indeterminate_reply(args, context, rule_result.indeterminate)
    measured = {"examined": rule_result.examined_count, **rule_result.measured}
    return _build_reply(args, context, "pass" if rule_result.examined_count else "inapplicable", measured=measured)


async def _explain_recorded_cause(
    session: Session,
    project_state: ProjectState,
    files: SourceTree,
    args: ExplainArguments,
    context: Context,
    recorded: Result,
) -> ExplainReply:
    """Explain the recorded cause number `args.cause` at the first page and width that show it."""
    findings = recorded.get("findings", [])
    if not findings and recorded["outcome"] == "fail":
        return _build_reply(args, context, "fail", why=recorded.get("why", ""))
    if not findings:
        return _build_indeterminate_reply(
            args, context, IndeterminateError(UnknownReason(recorded["reason"]), recorded.get("why", ""))
        )
    if args.cause > len(findings):
        raise BrokerError("bad_arguments", f"args.cause: '{args.check}' has {format_count(len(findings), 'cause')}.")
    finding = findings[args.cause - 1]
    reply = _build_reply(args, context, "fail", why=finding["why"])
    with suppress(IndeterminateError):
        finding_context = get_finding_context(context, finding)
        diagnosis = await diagnose_check(session, project_state, files, args.check, finding_context, 0)
        if causes := list(map(generalize_lengths, diagnosis.causes)):
            cause = generalize_lengths(finding["cause"])
            cause_number = causes.index(cause) + 1 if cause in causes else 1
            reply = _build_failure_reply(args.model_copy(update={"cause": cause_number}), context, diagnosis, files)
    reply.pop("more", None)
    if "pages" in finding:
        reply["pages"] = finding["pages"]
    if "widths" in finding:
        reply["widths"] = finding["widths"]
    if remaining_count := len(findings) - args.cause:
        reply["more"] = f"{format_count(remaining_count, 'cause')}; next: cause={args.cause + 1}"
    return reply


def _build_reply(args: ExplainArguments, context: Context, outcome: Outcome, **fields: Any) -> ExplainReply:
    state, viewport = split_context_name(context.name)
    return cast(ExplainReply, {"check": args.check, "state": state, "viewport": viewport, "outcome": outcome, **fields})


def _build_indeterminate_reply(args: ExplainArguments, context: Context, error: IndeterminateError) -> ExplainReply:
    return _build_reply(
        args, context, "unknown", reason=error.reason.value, why=error.message, fix=NEXT_STEP_BY_REASON[error.reason]
    )


def _build_failure_reply(
    args: ExplainArguments, context: Context, diagnosis: Diagnosis, files: SourceTree
) -> ExplainReply:
    causes = list(diagnosis.causes)
    if args.cause > len(causes):
        raise BrokerError("bad_arguments", f"args.cause: '{args.check}' has {format_count(len(causes), 'cause')}.")
    is_full_view = args.view == "full"
    reply = _build_reply(
        args, context, "fail", **_explain_cause(diagnosis, causes[args.cause - 1], files, is_full_view)
    )
    edits = diagnosis.verified.edits
    # A redacted edit would not match its file, or would write the mask into it.
    if edits and get_redactor().redact_value(edits) == edits:
        reply["edits"] = edits
    if remaining_count := len(causes) - args.cause:
        edits_note = ", which the edits repair too" if "edits" in reply else ""
        reply["more"] = f"{format_count(remaining_count, 'cause')}{edits_note}; next: cause={args.cause + 1}"
    if is_full_view and len(causes) > 1:
        reply["causes"] = [_explain_cause(diagnosis, cause, files, is_full_view) for cause in causes]
    return reply


def _explain_cause(diagnosis: Diagnosis, cause: str, files: SourceTree, is_full_view: bool) -> CauseExplanation:
    findings, page = diagnosis.causes[cause], diagnosis.page
    first = findings[0]
    nodes = list(dict.fromkeys(finding.node for finding in findings if finding.node))
    fields: dict[str, Any] = {"why": summarize_findings(findings)}
    if page and first.node:
        text = page.get_subtree_text(first.node)
        fields |= {
            "selector": page.build_selector(first.node),
            "text": text and quote_page_text(text, _MAX_TEXT_LENGTH),
        }
        fields["elements"] = [page.build_selector(node) for node in nodes] if is_full_view and len(nodes) > 1 else []
    fields["measured"] = diagnosis.rule_result.measured | first.measured if is_full_view else first.measured
    if advice := diagnosis.advice.get(cause):
        repair = diagnosis.verified.repairs.get(cause)
        attribution = repair[0].attribution if repair and repair[0].attribution.location else advice.attribution
        fields |= {"sum": advice.width_sum, "declaration": attribution.declaration, "via": attribution.via}
        if attribution.location:
            fields["source"] = files.format_location(attribution.location)
            fields["line"] = (
                files.quote_line(attribution.location)
                if is_full_view or not (attribution.declaration or repair)
                else ""
            )
        steps = "; ".join(step.description for step in repair or ())
        fields["fix"] = f"{steps[0].upper()}{steps[1:]}." if steps else advice.fix
        if attribution.location and not files.is_editable(attribution.location.path):
            fields["fix"] += " That file is outside what may be touched."
        fields |= {"keep": advice.keep, "prompt": advice.prompt if is_full_view else ""}
    fields["same_cause"] = diagnosis.checks_by_cause.get(cause)
    return cast(CauseExplanation, {key: value for key, value in fields.items() if value})
