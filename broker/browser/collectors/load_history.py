from broker.browser.page_load import PageLoad
from broker.page.facts.timeline import LoadHistory, LoadHistoryData


async def collect_load_history(page_load: PageLoad, request: LoadHistory) -> LoadHistoryData:
    return page_load.get_history()
