"""In-process Python client for the tools."""

import asyncio
import threading
from collections.abc import Coroutine
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from broker.errors import BrokerError
from broker.server.serialized_session import SerializedSession

ResultT = TypeVar("ResultT")


class Client:
    """Client for the project at or above `project_directory`. It reuses one browser across calls.

    Use it as a context manager, or call `close`.
    """

    def __init__(self, project_directory: str | PathLike[str] = ".") -> None:
        self._session = SerializedSession(Path(project_directory).resolve())
        # Use a dedicated event loop, so that the client works where one is already running: notebooks, async tests,
        # sync Playwright.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="broker", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def call(self, tool: str, /, **args: object) -> dict[str, Any]:
        """Return the result of `tool`, as `broker serve` would. Raise `BrokerError` instead of an error reply."""
        if self._loop.is_closed():
            raise BrokerError("closed", "This client is closed.")
        return self._run_coroutine(self._session.call_tool(tool, args))

    def close(self) -> None:
        """Stop the browser and any server that the broker started."""
        if self._loop.is_closed():
            return
        try:
            self._run_coroutine(self._session.close())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run_coroutine(self, coroutine: Coroutine[Any, Any, ResultT]) -> ResultT:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # Cancel the coroutine on KeyboardInterrupt.
