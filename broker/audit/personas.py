"""Persona reviews and a summary of the findings. Neither can add a finding."""

from pydantic import BaseModel, Field

from broker.audit.model_calls import AuditModelClient
from broker.audit.report import AuditReport, Persona
from broker.core.text import truncate
from broker.models.messages import wrap_untrusted

_PERSONA_INSTRUCTIONS = (
    "Infer three to five distinct kinds of visitor that this site is for, each with a role and a goal."
)
_REVIEW_INSTRUCTIONS = (
    "Read this audit as the visitor described. Score the site from 1 (poor) to 5 for that goal, give a verdict of one "
    "or two sentences, and list the ids of the issues that would hinder you, if any. Add no issue of your own."
)
_SUMMARY_INSTRUCTIONS = (
    "Sum up this audit across its pages in at most five plain sentences. Mention no issue that it does not list."
)


class VisitorProfile(BaseModel):
    role: str
    goal: str


class PersonaList(BaseModel):
    visitors: list[VisitorProfile] = Field(min_length=3, max_length=5)


class PersonaReview(BaseModel):
    score: int = Field(ge=1, le=5)
    verdict: str
    issues: list[str]


class AuditSummary(BaseModel):
    summary: str


def format_report_text(report: AuditReport) -> str:
    lines = [f"Page {page.path}: {page.title}" for page in report.pages]
    lines += [f"Seen on {step.path}: {step.observation}" for page in report.pages for step in page.walk]
    for issue in report.issues:
        paths = ", ".join(dict.fromkeys(location.path for location in issue.places))
        lines.append(f"Issue {issue.id} ({issue.kind}) on {paths}: {issue.title}; {issue.places[0].why}. {issue.fix}")
    return "\n".join(lines)


async def review_and_summarize(model_client: AuditModelClient, first_page_text: str) -> None:
    report = model_client.report
    audit_text = f"The audit:\n{wrap_untrusted(format_report_text(report))}"
    text = f"The first page:\n{wrap_untrusted(first_page_text[:4000])}\n{audit_text}"
    persona_list = await model_client.query_model(
        "personas", "the site", PersonaList, instructions=_PERSONA_INSTRUCTIONS, text=text
    )
    for visitor in persona_list.visitors if persona_list else ():
        persona = Persona(role=truncate(visitor.role), goal=truncate(visitor.goal, 300))
        report.personas.append(persona)
        text = f"You are:\n{wrap_untrusted(visitor.model_dump_json())}\n{audit_text}"
        if review := await model_client.query_model(
            "personas", persona.role, PersonaReview, instructions=_REVIEW_INSTRUCTIONS, text=text
        ):
            persona.score, persona.verdict = review.score, truncate(review.verdict, 400)
            persona.issues = [issue.id for issue in report.issues if issue.id in review.issues]
    if summary := await model_client.query_model(
        "summary", "the site", AuditSummary, instructions=_SUMMARY_INSTRUCTIONS, text=audit_text
    ):
        report.summary = truncate(summary.summary, 1500)
