"""Print a broker-generated HTML file to PDF."""

from pathlib import Path

from playwright.async_api import Error

from broker.browser.pool import BrowserPool
from broker.errors import RuntimeEnvironmentError


async def print_to_pdf(pool: BrowserPool, html_path: Path) -> bytes:
    browser = await pool.start_browser()
    try:
        async with await browser.new_context(java_script_enabled=False, offline=True) as context:
            tab = await context.new_page()
            await tab.goto(html_path.resolve().as_uri(), timeout=0)
            return await tab.pdf(prefer_css_page_size=True, print_background=True, tagged=True, outline=True)
    except Error as error:
        raise RuntimeEnvironmentError(
            "browser_failed", f"The browser could not print {html_path.name} as a PDF."
        ) from error
