from broker.browser.page_load import HYDRATION_MS, PageLoad
from broker.browser.steps import StepExecutor
from broker.page.analysis.locate import TargetNotFoundError
from broker.page.facts.navigation import StepExecution


async def collect_step_result(page_load: PageLoad, request: StepExecution) -> str:
    try:
        await StepExecutor(
            page_load.tabs, page_load.clock, page_load, touch=page_load.context.viewport["mobile"]
        ).run_step(request.step)
    except TargetNotFoundError as error:
        return error.message
    await page_load.clock.advance_time(HYDRATION_MS)
    return ""
