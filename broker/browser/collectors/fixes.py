from typing import Any

import orjson

from broker.browser.page_load import PageLoad
from broker.core.redaction import get_redactor
from broker.core.verdict.results import UnknownReason
from broker.models.cache import AnswerCache, compute_cache_key
from broker.models.errors import ModelError
from broker.models.fix_writer import TIER, FailedRule, FixPlan, write_fixes
from broker.models.settings import JudgeSettings
from broker.models.usage import UsageLedger
from broker.page.facts.model_requests import FixPlanRequest
from broker.page.facts.request import IndeterminateError


async def collect_fix_plan(page_load: PageLoad, request: FixPlanRequest) -> dict[str, Any]:
    """Return the fix plan. Model-generated plans are cached so that repeated `explain` replies are identical."""
    settings = JudgeSettings.model_validate(page_load.app.plan["settings"]["judge"])
    store, key = (
        AnswerCache.for_project(page_load.app.project_directory),
        compute_cache_key(str(settings.model), TIER, request.failure, None),
    )
    try:
        plan = store.read_entry(key, FixPlan)
        if plan is None:
            failure = FailedRule.model_validate(get_redactor().redact_value(orjson.loads(request.failure)))
            plan = await write_fixes([failure], settings, UsageLedger())
            plan = store.store_if_absent(key, plan) if plan.model else plan
    except ModelError as error:
        raise IndeterminateError(UnknownReason.NO_JUDGEMENT, error.message) from error
    return plan.model_dump(mode="json")
