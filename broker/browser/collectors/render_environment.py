import platform

from broker.browser.page_load import PageLoad
from broker.page.facts.appearance import RenderEnvironment, RenderEnvironmentInfo


async def collect_render_environment(page_load: PageLoad, request: RenderEnvironment) -> RenderEnvironmentInfo:
    browser = page_load.tab.page.context.browser
    return RenderEnvironmentInfo(
        browser=browser.version if browser else "",
        platform=f"{platform.system()} {platform.machine()}",
        fonts=await page_load.tab.call_probe("appearance", "installedFonts"),
    )
