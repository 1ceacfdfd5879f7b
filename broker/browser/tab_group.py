"""The tabs of one browser context: the first one, and the pop-ups and new tabs that the page opens."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
from playwright.async_api import BrowserContext, Error, Page

from broker.browser.chromium.interception import WRITE_PATTERNS, InterceptedRequest
from broker.browser.chromium.isolated_world import read_probe_source
from broker.browser.chromium.tab import Tab
from broker.browser.chromium.targets import TargetRouter
from broker.browser.chromium.workers import AUTO_ATTACH_OPTIONS, WorkerSessions

PAGE_WORLD_SCRIPTS = ("resize_guard", "clock", "clock_apis", "activity", "internals_hook", "paint_hooks")
"""The probe files that run in every document's own world, in this order, before its scripts."""


class TabGroup:
    def __init__(self, first_tab: Tab, router: TargetRouter) -> None:
        self.tabs = [first_tab]
        """The open tabs, in the order in which they were opened."""
        self.on_tab_opened: Callable[[Tab], None] | None = None
        self.should_withhold: Callable[[InterceptedRequest], bool] | None = None
        """If it returns True for an intercepted request, that request is aborted before it is sent."""
        self._abort_tasks: set[asyncio.Task[None]] = set()
        self._router = router
        self._targets = router.register_context(first_tab.main_frame_id)
        self.worker_setup = self._targets.worker_setup
        self.context.on("page", self._attach_popup)

    @classmethod
    async def open(cls, context: BrowserContext, router: TargetRouter) -> "TabGroup":
        await context.add_init_script(";\n".join(map(read_probe_source, PAGE_WORLD_SCRIPTS)))
        group = cls(await Tab.open(await context.new_page()), router)
        await group._attach_to_workers(group.tabs[0])
        return group

    @property
    def context(self) -> BrowserContext:
        return self.tabs[0].page.context

    @property
    def active_tab(self) -> Tab:
        """The newest open tab, which is the one that a user sees."""
        return self.tabs[-1]

    @property
    def is_opening_tab(self) -> bool:
        return bool(self._targets.opening_popup_ids)

    def restrict_workers(self, is_allowed: Callable[[str, str], bool]) -> None:
        """Abort each request of a shared or service worker for whose method and URL `is_allowed` returns False."""
        self._targets.is_allowed = is_allowed

    async def add_init_script(self, script: str, worker_script: str | None = None) -> None:
        """Run `script` in every document, and `worker_script` (default: the same) in every worker, before their own."""
        # A blob worker gets the script from DevTools and as a prelude, in either order, and must run it once.
        flag = f"self[Symbol.for('broker {len(self.worker_setup.scripts)}')]"
        prelude = f"(() => {{ if ({flag}) return; {flag} = true; {worker_script or script} }})();\n"
        hook = f"{read_probe_source('worker_prelude')} prependToBlobWorkers({orjson.dumps(prelude).decode()});"
        self.worker_setup.scripts.append(f"{prelude}(() => {{ {hook} }})()")
        await self.context.add_init_script(f"{script};\n{hook}")

    async def intercept_requests(self, on_request: Callable[[InterceptedRequest], None], all_types: bool) -> None:
        """Pass each request that could be a write to `on_request`. With `all_types`, the first tab's others too."""
        first_tab = self.tabs[0]

        def route_request(request: InterceptedRequest) -> None:
            if self.should_withhold and not request.is_at_response and self.should_withhold(request):
                self._abort_tasks.add(task := asyncio.create_task(_abort_request(request)))
                task.add_done_callback(self._abort_tasks.discard)
            else:
                on_request(request)

        def on_paused(event: Any) -> None:
            self._targets.tab_frame_ids.add(event.get("frameId"))
            route_request(InterceptedRequest(first_tab.send_command, "tab", event))

        self._targets.on_request = route_request
        first_tab.cdp.on("Fetch.requestPaused", on_paused)
        await first_tab.send_command("Fetch.enable", patterns=[{}] if all_types else WRITE_PATTERNS)

    async def _attach_to_workers(self, tab: Tab) -> None:
        workers = WorkerSessions(tab.send_command)

        async def start_worker(event: Any) -> None:
            await workers.start_worker(event["sessionId"], self.worker_setup)

        tab.cdp.on("Target.attachedToTarget", start_worker)
        tab.cdp.on("Target.receivedMessageFromTarget", workers.on_message)
        await tab.send_command("Target.setAutoAttach", **AUTO_ATTACH_OPTIONS)

    async def _attach_popup(self, page: Page) -> None:
        with suppress(Error):  # The pop-up has closed.
            tab = await Tab.open(page)
            tab.cdp.on("Page.frameAttached", lambda event: self._register_frame(event["frameId"]))
            if self.on_tab_opened:
                self.on_tab_opened(tab)
            await self._attach_to_workers(tab)
            self._register_frame_tree(tab, (await tab.send_command("Page.getFrameTree"))["frameTree"])
            try:
                await page.wait_for_load_state("load", timeout=0)
                if not page.is_closed():
                    self.tabs.append(tab)
                    page.once("close", lambda _: self.tabs.remove(tab))
            finally:
                self._targets.opening_popup_ids.discard(tab.main_frame_id)

    def _register_frame_tree(self, tab: Tab, tree: dict[str, Any]) -> None:
        self._register_frame(tree["frame"]["id"])
        for child in tree.get("childFrames", ()):
            tab.on_frame_navigated(child["frame"]["id"])
            self._register_frame_tree(tab, child)

    def _register_frame(self, frame_id: str) -> None:
        self._router.register_popup_frame(self._targets, frame_id)


async def _abort_request(request: InterceptedRequest) -> None:
    with suppress(Error):  # The request was cancelled or the page is closed.
        await request.abort(keep_document=True)
