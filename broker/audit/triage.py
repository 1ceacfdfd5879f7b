"""Triage of each page's text with the cheap model, so that the executor skips unimportant pages."""

from pydantic import BaseModel, Field

from broker.audit.model_calls import AuditModelClient
from broker.audit.rule_checks import PageMeasurement
from broker.core.text import truncate
from broker.models.messages import wrap_untrusted

MIN_INTEREST = 3
_MAX_PAGE_TEXT_LENGTH = 4000
_INSTRUCTIONS = (
    "You sort the pages of a site before a usability review. Say whether this is a bot block, such as a captcha or "
    "an access-denied notice. Rate from 1 to 5 how much the page matters to a visitor who is deciding or doing "
    "something: 1 is legal boilerplate, 5 is a landing page, a price list or a form."
)


class TriageResult(BaseModel):
    bot_block: bool
    interest: int = Field(ge=1, le=5)
    reason: str


async def should_walk_page(model_client: AuditModelClient, measurement: PageMeasurement) -> bool:
    """Return whether the executor should walk the page. Default to True if the model gives no answer."""
    page = measurement.page
    text = wrap_untrusted(f"{page.path}\n{page.title}\n{measurement.text[:_MAX_PAGE_TEXT_LENGTH]}")
    triage = await model_client.query_model("scout", page.path, TriageResult, instructions=_INSTRUCTIONS, text=text)
    if triage:
        page.interest = triage.interest
        if triage.bot_block or triage.interest < MIN_INTEREST:
            page.skipped = ("A bot block. " if triage.bot_block else "") + truncate(triage.reason, 200)
            page.skipped = page.skipped or "Of little interest."
    return not page.skipped
