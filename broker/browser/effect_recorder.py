"""Activate the controls of one page load and record their effects, while nothing may leave the page."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import ConsoleMessage, Error

from broker.browser.chromium.interception import InterceptedRequest
from broker.browser.chromium.isolated_world import read_probe_source
from broker.browser.page_load import PageLoad

_EFFECT_TIMEOUT_MS = 5000
"""Page time in which a control must have an effect."""
_LONG_PRESS_MS = 1000
_DEBOUNCE_MS = 1000
_TIMER_OBSERVATION_MS = 2000


class Effect(NamedTuple):
    kind: str
    detail: str


class EffectRecorder:
    def __init__(self, page_load: PageLoad) -> None:
        self._page_load = page_load
        self._tab = page_load.tab
        self._external_effects: list[Effect] = []
        """The effects that only the browser reports."""
        self._background_effects: set[Effect] = set()

    async def prepare_controls(self, indexes: list[int], hit_test: bool) -> list[dict[str, Any]]:
        """Isolate the page for the rest of its life, and describe the controls with the snapshot `indexes`."""
        await self._isolate_page()
        descriptions = await self._call_probe("prepareActivations", controls=indexes, hitTest=hit_test)
        await self.click_background()
        return list(descriptions)

    async def click_background(self) -> None:
        """Close what a control has opened, and learn which effects any click has."""
        rows = await self._call_probe("clickBackground", ms=_EFFECT_TIMEOUT_MS)
        self._background_effects = {Effect(*row) for row in rows}

    async def click_control(self, position: int) -> list[Effect] | None:
        """Return the effects of synthetic events, or None if the control is gone or disabled."""
        self._external_effects = []
        rows = await self._call_probe("activateControl", position=position, ms=_EFFECT_TIMEOUT_MS)
        return None if rows is None else self._select_own_effects(rows)

    async def press_control(self, position: int) -> list[Effect]:
        """Return the effects of a real pointer, which also hovers, focuses and holds the control."""
        page, use_touch = self._tab.page, self._page_load.context.viewport["mobile"]
        point = await self._call_probe("preparePointer", position=position)
        if point is None:
            return []
        self._external_effects = []
        if use_touch:
            await page.touchscreen.tap(point["x"], point["y"])
        else:
            await page.mouse.move(point["x"], point["y"])
            await page.mouse.down()
            await self._tab.call_probe("time", ms=_LONG_PRESS_MS)
            await page.mouse.up()
        effects = self._select_own_effects(await self._call_probe("finishRecording", ms=_EFFECT_TIMEOUT_MS))
        if await self._call_probe("readShownContent", position=position) != point["shown_content"]:
            effects.append(Effect("style", "shown content"))
        await page.mouse.move(-1, -1)
        return effects

    async def observe_timers(self) -> set[Effect]:
        """Return the effects of the page's own short timers, which are otherwise suspended."""
        return {Effect(*row) for row in await self._call_probe("observeTimers", ms=_TIMER_OBSERVATION_MS)}

    async def is_control_connected(self, position: int) -> bool:
        return bool(await self._call_probe("isControlConnected", position=position))

    async def fill_empty_fields(self) -> None:
        if await self._call_probe("fillEmptyFields"):
            await self._tab.call_probe("time", ms=_DEBOUNCE_MS)

    def _select_own_effects(self, rows: list[list[str]]) -> list[Effect]:
        effects = [*(Effect(*row) for row in rows), *self._external_effects]
        # A background click cannot tell one request from another, so a withheld call always counts.
        return [effect for effect in effects if effect.kind == "withheld" or effect not in self._background_effects]

    async def _call_probe(self, function: str, **arguments: Any) -> Any:
        return await self._tab.call_probe("activations", function, **arguments)

    async def _isolate_page(self) -> None:
        tabs = self._page_load.tabs
        tabs.should_withhold = self._withhold_request
        tabs.context.on("console", self._on_console)
        self._tab.cdp.on("Network.requestWillBeSent", self._on_request_started)
        self._tab.cdp.on("Page.windowOpen", lambda _: self._external_effects.append(Effect("request", "pop-up")))
        source = read_probe_source("effect_hooks")

        async def install_in_frame(frame: Any) -> None:
            with suppress(Error):  # The frame is detached.
                await frame.evaluate(f"() => {{ {source}; installEffectHooks(null); }}")

        frames = [frame for tab in tabs.tabs for frame in tab.page.frames if frame is not self._tab.page.main_frame]
        await asyncio.gather(
            # Requests of the types that are not intercepted, such as images and scripts.
            *(tab.send_command("Network.setBlockedURLs", urls=["http://*", "https://*"]) for tab in tabs.tabs),
            *(tab.send_command("Network.setBypassServiceWorker", bypass=True) for tab in tabs.tabs),
            self._tab.send_command(
                "Runtime.evaluate",
                expression=f"(() => {{ {source}; installEffectHooks(getEventListeners); }})()",
                includeCommandLineAPI=True,
            ),
            *(install_in_frame(frame) for frame in frames if frame.url),
        )

    def _withhold_request(self, request: InterceptedRequest) -> bool:
        if request.resource_type == "Document":
            self._external_effects.append(Effect("request", "document"))
        return True

    def _on_request_started(self, event: Any) -> None:
        if event["request"]["url"].startswith("http") and event.get("type") != "Font":
            self._external_effects.append(Effect("request", "resource"))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.text == "broker-frame-message":
            self._external_effects.append(Effect("request", "message to a frame"))
