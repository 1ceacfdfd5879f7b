"""Run scripts in workers before the workers' own code.

Playwright's sessions cannot address a child session, so messages are nested with `Target.sendMessageToTarget`.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import orjson
from playwright.async_api import Error

from broker.browser.chromium.interception import InterceptedRequest
from broker.browser.chromium.isolated_world import CdpSender

_LEADING_DIRECTIVE = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:#!.*\n)?(?:(?:\s|//.*\n|/\*(?s:.*?)\*/)*+["']use strict["'])?"""
)
_LENGTH_HEADERS = ("content-length", "content-encoding", "transfer-encoding")
AUTO_ATTACH_OPTIONS = {
    "autoAttach": True,
    "waitForDebuggerOnStart": True,
    "flatten": False,
    "filter": [{"type": "worker"}, {"type": "service_worker"}],
}


@dataclass
class WorkerSetup:
    scripts: list[str] = field(default_factory=list)
    on_debug_message: Callable[[str], None] | None = None
    """Playwright reports the console of only some workers."""


async def prepend_to_script(request: InterceptedRequest, setup: WorkerSetup) -> None:
    """Put the scripts of `setup` before a dedicated worker's main script, which Playwright may resume first."""
    if request.response_status != 200:
        return await request.resume(pause_at_response=not request.is_at_response)
    body = await request.read_response_body()
    directive = _LEADING_DIRECTIVE.match(body)
    position = directive.end() if directive else 0
    prelude = "".join(f";{script};" for script in setup.scripts).encode()
    headers = [(name, value) for name, value in request.response_headers if name not in _LENGTH_HEADERS]
    return await request.fulfill(200, headers, body[:position] + prelude + body[position:])


class WorkerSessions:
    """The workers that are attached to one session."""

    def __init__(self, send: CdpSender) -> None:
        self._send = send
        self._children: dict[str, WorkerSessions] = {}
        self._setup = WorkerSetup()
        self._message_ids = count(1)

    async def start_worker(self, session_id: str, setup: WorkerSetup) -> None:
        """Queue the scripts of `setup` in the worker, and in the workers that it starts, then let it run."""

        async def send_to_worker(method: str, **params: Any) -> dict[str, Any]:
            message = orjson.dumps({"id": next(self._message_ids), "method": method, "params": params}).decode()
            return await self._send("Target.sendMessageToTarget", sessionId=session_id, message=message)

        child = self._children[session_id] = WorkerSessions(send_to_worker)
        child._setup = setup
        with suppress(Error):  # The worker has terminated.
            await send_to_worker("Runtime.evaluate", expression=";\n".join(setup.scripts))
            await send_to_worker("Runtime.enable")
            await send_to_worker("Target.setAutoAttach", **AUTO_ATTACH_OPTIONS)
            await send_to_worker("Runtime.runIfWaitingForDebugger")

    async def on_message(self, event: dict[str, Any]) -> None:
        """Handle `Target.receivedMessageFromTarget`."""
        if child := self._children.get(event["sessionId"]):
            message = orjson.loads(event["message"])
            if message.get("method") == "Target.attachedToTarget":
                await child.start_worker(message["params"]["sessionId"], child._setup)
            elif message.get("method") == "Target.receivedMessageFromTarget":
                await child.on_message(message["params"])
            elif message.get("method") == "Runtime.consoleAPICalled" and child._setup.on_debug_message:
                for argument in message["params"]["args"][:1] if message["params"]["type"] == "debug" else ():
                    child._setup.on_debug_message(str(argument.get("value")))

    def on_detached(self, event: dict[str, Any]) -> None:
        self._children.pop(event["sessionId"], None)
