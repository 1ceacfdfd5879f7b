from typing import Any

from broker.browser.page_load import PageLoad
from broker.core.plan import get_context
from broker.page.facts.appearance import ApprovedDesign
from broker.project.design_store import read_design


async def collect_approved_design(page_load: PageLoad, request: ApprovedDesign) -> dict[str, Any]:
    # `page_load.context` has its `${NAME}` references expanded, but a design is keyed by the state as written.
    context = get_context(page_load.app.plan, page_load.context.name)
    return read_design(page_load.app.project_directory, context).to_dict()
