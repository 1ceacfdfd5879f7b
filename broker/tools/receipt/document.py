"""The human-readable receipt document, shared by the terminal, Markdown and HTML renderers."""

import re
from typing import NamedTuple

from broker.core.plan import LOADS_RULE, get_requirements
from broker.core.templates import render_template
from broker.core.text import format_count, sanitize_text
from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import Result, UnknownReason, get_check_key, get_result_messages
from broker.project.contract.changes import list_additions
from broker.project.state import ProjectState
from broker.rules.execution import build_rule
from broker.tools.receipt.summary import ReceiptReply

_HEADLINES = {
    "ready": "Ready",
    "failing": "Not ready: a requirement fails",
    "incomplete": "Not ready: evidence is missing",
    "stale": "Not ready: the evidence is out of date",
    "unapproved": "Not ready: the contract changed without approval",
    "malformed": "Not ready: the contract cannot be read",
}
_PURPOSE = "This is evidence for local review of one revision. It is not permission to publish."


class ReceiptRow(NamedTuple):
    status: str
    name: str
    description: str
    advisory: bool
    contexts: list[str]
    """The contexts in which the requirement is not met."""
    reasons: list[str]


class ReceiptDocument(NamedTuple):
    state: str
    headline: str
    summary: str
    rows: list[ReceiptRow]
    sections: dict[str, list[str]]
    purpose: str = _PURPOSE


def build_receipt_document(reply: ReceiptReply, project_state: ProjectState, verdict: Verdict) -> ReceiptDocument:
    results_by_check: dict[str, list[Result]] = {}
    for result in verdict.results:
        results_by_check.setdefault(result["check"], []).append(result)
    rows = [
        _build_row(
            name,
            sanitize_text(build_rule(requirement).describe_requirement()),
            requirement["advisory"],
            results_by_check.get(name, []),
        )
        for name, requirement in (get_requirements(project_state.plan) if project_state.plan else {}).items()
    ]
    rows.sort(key=lambda row: (row.status == "PASS", row.advisory, row.name == LOADS_RULE))
    sections = {
        "Contract": [*_describe_contract_status(reply), *_describe_unlocked_additions(project_state)],
        "What changed": [*reply.get("changed", ()), *_describe_design_drift(reply)],
        "Not tested": [f"{name}: only a person can check it" for name in reply.get("not_tested", ())],
        "Attested": [f"{name}: by {attester}" for name, attester in reply.get("attested", {}).items()],
        "Left out": [f"{name}: {reason}" for name, reason in reply.get("excepted", {}).items()],
        "Blind spots": [*reply.get("blind_spots", ()), *reply.get("notes", ())],
    }
    summary = f"{reply['met']} of {format_count(reply['of'], 'required check')} met · revision {reply['revision']}"
    nonempty_sections = {title: list(map(sanitize_text, lines)) for title, lines in sections.items() if lines}
    return ReceiptDocument(reply["state"], _HEADLINES[reply["state"]], summary, rows, nonempty_sections)


def render_receipt_markdown(receipt: ReceiptDocument) -> str:
    return render_template("broker.tools.receipt", "receipt.md.jinja", receipt=receipt, code=_format_code_span)


def _format_code_span(text: str) -> str:
    """Wrap `text` in a Markdown code span, so that mentions, links and tags are not interpreted."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split()).replace('|', '¦')} {fence}"


def _build_row(name: str, description: str, advisory: bool, results: list[Result]) -> ReceiptRow:
    failed = [result for result in results if result["outcome"] == "fail"]
    unknown = [result for result in results if result["outcome"] == "unknown"]
    if failed:
        status = "FAIL"
    elif unknown or not results:
        status = (
            "NOT TESTED"
            if all(check_result.get("reason") == UnknownReason.NOT_TESTED for check_result in unknown)
            else "UNKNOWN"
        )
    else:
        status = "PASS"
    reasons = [sanitize_text(reason) for result in (*failed, *unknown) for reason in get_result_messages(result)]
    return ReceiptRow(
        status,
        name,
        description,
        advisory,
        [get_check_key(check_result)[1] for check_result in (*failed, *unknown)],
        [*dict.fromkeys(reasons)],
    )


def _describe_contract_status(reply: ReceiptReply) -> list[str]:
    lines = [reply["malformed"]] if "malformed" in reply else []
    lines += [f"not approved: {change}" for change in reply.get("unapproved", ())]
    lines += [f"the {name} changed since the last evaluation" for name in reply.get("stale", ())]
    lines += ["the owner has not reviewed the lock"] if reply["lock"] == "not reviewed" else []
    lines += [f"{format_count(reply['known'], 'known finding')} accepted for now"] if "known" in reply else []
    return lines


def _describe_unlocked_additions(project_state: ProjectState) -> list[str]:
    added = (
        list_additions(project_state.lock.plan, project_state.declared_plan)
        if project_state.lock and project_state.declared_plan
        else []
    )
    return [f"{format_count(len(added), 'addition')} not locked until `broker approve`"] if added else []


def _describe_design_drift(reply: ReceiptReply) -> list[str]:
    metrics = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in reply.get("design", {}).items())
    return [f"against the approved design: {metrics}"] if metrics else []
