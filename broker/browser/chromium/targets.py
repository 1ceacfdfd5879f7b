"""Intercept, for the whole browser, the requests that no tab's session sees: those of workers and pop-ups."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, Error

from broker.browser.chromium.interception import WRITE_PATTERNS, InterceptedRequest, Sender
from broker.browser.chromium.workers import WorkerSessions, WorkerSetup, prepend_to_script

_SENDER_BY_TARGET_TYPE: dict[str, Sender] = {
    "page": "popup",
    "worker": "worker",
    "shared_worker": "worker",
    "service_worker": "service_worker",
}
_POPUP_ATTACH_TIMEOUT_SECONDS = 10


@dataclass
class ContextTargets:
    """The frames, pop-ups and workers of one browser context."""

    on_request: Callable[[InterceptedRequest], None] | None = None
    """Receives every paused request of the context once."""
    is_allowed: Callable[[str, str], bool] = lambda method, url: True
    worker_setup: WorkerSetup = field(default_factory=WorkerSetup)
    tab_frame_ids: set[str] = field(default_factory=set)
    """The frames whose requests the first tab's own session has already intercepted."""
    popup_frame_ids: set[str] = field(default_factory=set)
    opening_popup_ids: set[str] = field(default_factory=set)
    """The pop-ups that exist but have no `Tab` yet."""


class TargetRouter:
    def __init__(self, cdp: CDPSession) -> None:
        self._cdp = cdp
        self._targets: dict[str, dict[str, Any]] = {}
        self._contexts: dict[str, ContextTargets] = {}
        self._workers = WorkerSessions(self._send_command)
        self._starting_workers: dict[str, asyncio.Task[None]] = {}
        self._frames_changed = asyncio.Event()
        cdp.on("Target.targetCreated", self._on_target_created)
        cdp.on("Target.targetDestroyed", self._on_target_destroyed)
        cdp.on("Target.receivedMessageFromTarget", self._workers.on_message)
        cdp.on("Target.detachedFromTarget", self._workers.on_detached)
        cdp.on("Fetch.requestPaused", self._on_request_paused)

    @classmethod
    async def attach(cls, browser: Browser) -> "TargetRouter":
        router = cls(await browser.new_browser_cdp_session())
        target_filter = [{"type": name} for name in _SENDER_BY_TARGET_TYPE]
        await asyncio.gather(
            router._send_command("Target.setDiscoverTargets", discover=True, filter=target_filter),
            router._send_command("Fetch.enable", patterns=WRITE_PATTERNS),
        )
        return router

    def register_context(self, tab_id: str) -> ContextTargets:
        """Start to route the browser context whose first tab is `tab_id`. That ends when the tab closes."""
        targets = self._contexts[self._targets[tab_id]["browserContextId"]] = ContextTargets(tab_frame_ids={tab_id})
        return targets

    def register_popup_frame(self, targets: ContextTargets, frame_id: str) -> None:
        targets.popup_frame_ids.add(frame_id)
        self._frames_changed.set()

    async def _send_command(self, method: str, **params: Any) -> dict[str, Any]:
        return dict(await self._cdp.send(method, params))

    def _on_target_created(self, event: Any) -> None:
        info = event["targetInfo"]
        self._targets[info["targetId"]] = info
        if targets := self._contexts.get(info.get("browserContextId")):
            if info["type"] == "page" and not info.get("subtype"):
                targets.opening_popup_ids.add(info["targetId"])
            elif info["type"] == "shared_worker":
                start = self._start_shared_worker(info["targetId"], targets)
                self._starting_workers[info["targetId"]] = asyncio.create_task(start)

    def _on_target_destroyed(self, event: Any) -> None:
        info = self._targets.pop(event["targetId"], {})
        self._starting_workers.pop(event["targetId"], None)
        if targets := self._contexts.get(info.get("browserContextId", "")):
            targets.opening_popup_ids.discard(event["targetId"])
            if event["targetId"] in targets.tab_frame_ids:
                del self._contexts[info["browserContextId"]]

    async def _start_shared_worker(self, target_id: str, targets: ContextTargets) -> None:
        """A tab does not attach to a shared worker, so its script is delayed instead until this has finished."""
        with suppress(Error):
            reply = await self._send_command("Target.attachToTarget", targetId=target_id)
            await self._workers.start_worker(reply["sessionId"], targets.worker_setup)

    async def _on_request_paused(self, event: Any) -> None:
        if starting_worker := self._starting_workers.get(event.get("networkId")):
            await starting_worker
        frame_id = event.get("frameId")
        info = self._targets.get(frame_id, {})
        # The request for a worker's main script has the id of the worker.
        worker = self._targets.get(event.get("networkId"), {"type": ""})
        request = InterceptedRequest(self._send_command, _SENDER_BY_TARGET_TYPE[info.get("type", "page")], event)
        with suppress(Error):  # The request was cancelled.
            if worker["type"] == "worker" and (owner := self._contexts.get(worker.get("browserContextId", ""))):
                await self._keep_loopback_access(request, worker["browserContextId"])
                await prepend_to_script(request, owner.worker_setup)
            elif any(frame_id in targets.tab_frame_ids for targets in self._contexts.values()):
                await request.resume()
            elif (owner := await self._find_owner(frame_id, info)) and owner.on_request:
                if request.is_at_response or owner.is_allowed(request.method, request.url):
                    owner.on_request(request)
                else:
                    await request.abort()
            else:
                # The request is the browser's own, or its context is closing.
                await (request.resume() if request.method == "GET" else request.abort())

    async def _keep_loopback_access(self, request: InterceptedRequest, context_id: str) -> None:
        """Chromium takes a script that DevTools supplies for a public one, and would deny it its own machine."""
        url = urlsplit(request.url)
        if url.hostname in ("localhost", "127.0.0.1", "::1") and not request.is_at_response:
            options = {"setting": "granted", "origin": f"{url.scheme}://{url.netloc}", "browserContextId": context_id}
            # The permission's name depends on the browser's version.
            grants = (
                self._send_command("Browser.setPermission", permission={"name": name}, **options)
                for name in ("local-network-access", "loopback-network")
            )
            await asyncio.gather(*grants, return_exceptions=True)

    async def _find_owner(self, frame_id: str, info: dict[str, Any]) -> ContextTargets | None:
        if info:
            return self._contexts.get(info.get("browserContextId", ""))
        # A pop-up's frame can send a request before the pop-up's session reports the frame.
        with suppress(TimeoutError):
            async with asyncio.timeout(_POPUP_ATTACH_TIMEOUT_SECONDS):
                while candidates := [
                    targets
                    for targets in self._contexts.values()
                    if targets.opening_popup_ids or targets.popup_frame_ids
                ]:
                    if owner := next((targets for targets in candidates if frame_id in targets.popup_frame_ids), None):
                        return owner
                    self._frames_changed.clear()
                    await self._frames_changed.wait()
        return None
