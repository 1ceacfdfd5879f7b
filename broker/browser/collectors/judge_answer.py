from typing import Any

from broker.browser.page_load import PageLoad
from broker.core.redaction import get_redactor
from broker.core.verdict.results import UnknownReason
from broker.models.cache import AnswerCache
from broker.models.judge import Judge
from broker.models.settings import JudgeSettings
from broker.page.facts.model_requests import JudgeAnswerRequest
from broker.page.facts.request import IndeterminateError
from broker.page.facts.screenshot import Screenshot


async def collect_judge_answer(page_load: PageLoad, request: JudgeAnswerRequest) -> dict[str, Any]:
    """Query the judge model. The text is redacted before it becomes a cache key, and the screenshot is masked."""
    settings = JudgeSettings.model_validate(page_load.app.plan["settings"].get("judge") or {})
    if settings.model is None:
        raise IndeterminateError(UnknownReason.NOT_TESTED, "needs a person, or a model in [judge]")
    screenshot = None
    if settings.pictures:
        screenshot_request = Screenshot(whole=request.node is None, node=request.node, format="jpeg", quality=60)
        await page_load.tab.call_probe("leave_out", nodes=request.without)
        try:
            screenshot = screenshot_request.parse_answer(await page_load.fetch(screenshot_request)).content
        finally:
            await page_load.tab.call_probe("leave_out", nodes=())
    judge = Judge(settings, AnswerCache.for_project(page_load.app.project_directory))
    text = get_redactor().redact_text(request.text)
    return (await judge.ask_question(request.question, text, screenshot)).model_dump(mode="json", exclude_defaults=True)
