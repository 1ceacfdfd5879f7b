"""Baseline implementation of the checkout checks, using only Playwright.

With the `once` argument, run once and exit. Otherwise keep the browser open and run once per input line.
"""

import asyncio
import functools
import http.server
import json
import sys
import threading

from playwright.async_api import async_playwright

FITS = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"


async def check_page(browser, url, size, declined):
    context = await browser.new_context(viewport=size)
    page = await context.new_page()
    if declined:
        await page.route("**/api/pay", lambda route: route.fulfill(status=402, json={"status": "declined"}))
    results = {"loads": (await page.goto(url)).ok}
    if declined:
        async with page.expect_response("**/api/pay"):
            await page.get_by_role("button", name="Pay A$29").click()
        await page.locator("#outcome").wait_for()
        results["no-false-success"] = not await page.get_by_text("Payment confirmed").is_visible()
    else:
        results["total"] = await page.locator("#total").inner_text() == "A$29"
        box = await page.get_by_role("button", name="Pay A$29").bounding_box()
        results["pay"] = box["x"] + box["width"] <= size["width"]
    results["fits"] = await page.evaluate(FITS)
    return context, {name for name, passed in results.items() if not passed}


async def main(root, executable, once=None):
    handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=root))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    sizes = [{"width": 320, "height": 568}, {"width": 1280, "height": 720}]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable)
        for _ in [once] if once else sys.stdin:
            outcomes = await asyncio.gather(
                *(check_page(browser, url, size, state) for size in sizes for state in (False, True))
            )
            print(json.dumps(", ".join(sorted({name for _, failed in outcomes for name in failed}))), flush=True)
            if not once:
                await asyncio.gather(*(context.close() for context, _ in outcomes))
        await browser.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
