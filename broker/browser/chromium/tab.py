"""Chromium launch flags and the DevTools calls for one tab."""

import asyncio
from base64 import b64decode
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Page

from broker.browser.chromium.frames import FrameRouter
from broker.browser.chromium.isolated_world import IsolatedWorld

CHROMIUM_FLAGS = [
    # Keep a page and its frames in one process so that one probe can read them all.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes,RenderDocument,PaintHolding,HttpsUpgrades,Translate,MediaRouter,"
    # Each context is a window. Its address bar's pages and a spare renderer would be 40% of its cost.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,AimEnabled,LensOverlay,InitialWebUI,"
    "WebUIReloadButton,SpareRendererForSitePerProcess,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch",
    "--disable-smooth-scrolling",
    "--disable-lcd-text",
    # Partial tile rasterization makes pixels differ between loads.
    "--disable-partial-raster",
    # Dev servers use self-signed certificates.
    "--allow-insecure-localhost",
    # This overrides Playwright's `--blink-settings`, so it repeats Playwright's desktop hover and pointer values.
    "--blink-settings=lazyLoadEnabled=false,defaultTextEncodingName=utf-8,"
    "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
]
IGNORED_DEFAULT_FLAGS = ["--disable-popup-blocking"]
"""Without it, a pop-up needs a user's gesture, as it does in a user's browser."""
_CLOSE_EVENT_TIMEOUT_SECONDS = 2


class Tab:
    def __init__(self, page: Page, cdp: CDPSession, main_frame_id: str) -> None:
        self.page = page
        self.cdp = cdp
        self.main_frame_id = main_frame_id
        self.status = 0
        """HTTP status of the main document, or 0 if none has been reported."""
        self._crashed: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        # Most Playwright versions set an attribute on the handler, which fails for a built-in method.
        page.once("crash", lambda _: self._crashed.set_result(None))
        self._world = IsolatedWorld(self.send_command, main_frame_id)
        self._frame_router = FrameRouter(self.send_command, self._world)
        self.main_frame_probe = self._frame_router.main_frame
        cdp.on("Page.frameNavigated", lambda event: self.on_frame_navigated(event["frame"]["id"]))
        cdp.on("Page.frameDetached", lambda event: self._frame_router.on_frame_detached(event["frameId"]))

    @classmethod
    async def open(cls, page: Page) -> "Tab":
        cdp = await page.context.new_cdp_session(page)
        responses = await asyncio.gather(
            cdp.send("Page.getFrameTree"),
            cdp.send("Page.enable"),
            cdp.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}),
            cdp.send("Animation.enable"),
            cdp.send("Animation.setPlaybackRate", {"playbackRate": 0}),
        )
        return cls(page, cdp, responses[0]["frameTree"]["frame"]["id"])

    def on_frame_navigated(self, frame_id: str) -> None:
        self._frame_router.on_frame_navigated(frame_id)

    async def wait_for_close(self) -> bool:
        """Return whether the tab has closed. A command fails shortly before that is reported."""
        if not self.page.is_closed():
            with suppress(Error):
                await self.page.wait_for_event("close", timeout=_CLOSE_EVENT_TIMEOUT_SECONDS * 1000)
        return self.page.is_closed()

    async def send_command(self, method: str, **params: Any) -> dict[str, Any]:
        # A crashed page never responds to commands.
        if not self._crashed.done():
            reply: asyncio.Future[Any] = asyncio.ensure_future(self.cdp.send(method, params))
            try:
                await asyncio.wait([reply, self._crashed], return_when=asyncio.FIRST_COMPLETED)
                if reply.done():
                    return dict(reply.result())
            finally:
                reply.cancel()
        raise Error("The page crashed")

    async def call_probe(self, file: str, function: str = "", **arguments: Any) -> Any:
        """Call `function` in `probe/<file>.js`. `function` defaults to `file`."""
        return await self._frame_router.call_probe(file, function or file, arguments)

    async def evaluate(self, expression: str, *probe_files: str, by_value: bool = True) -> Any:
        """Evaluate `expression` in the main frame's isolated world, after loading `probe_files`."""
        await self._frame_router.register_new_frames()
        return await self._world.evaluate(expression, *probe_files, by_value=by_value)

    async def wait_until_responsive(self) -> None:
        """Wait until the page's main thread is not blocked."""
        await self.send_command("Runtime.evaluate", expression="0")

    async def take_screenshot(self, **options: Any) -> bytes:
        """Return a PNG of the viewport by default. `options` are passed to `Page.captureScreenshot`."""
        return b64decode((await self.send_command("Page.captureScreenshot", optimizeForSpeed=True, **options))["data"])
