"""A session that serializes concurrent tool calls."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any

from broker import tools
from broker.server.jsonl import to_broker_error
from broker.session.session import Session

if TYPE_CHECKING:
    from broker.page.scheduler import FactSource
    from broker.session.evaluation import EvaluationProgressCallback


class SerializedSession(Session):
    inline_screenshots = True

    def __init__(self, start_directory: Path, source: "FactSource | None" = None) -> None:
        super().__init__(start_directory, source)
        self._call_lock = asyncio.Lock()

    async def call_tool(
        self, name: str, args: object, progress: "EvaluationProgressCallback | None" = None
    ) -> dict[str, Any]:
        """Call the tool `name`. Calls run one at a time in FIFO order. Every failure raises `BrokerError`."""
        async with self._call_lock:
            self.progress = progress
            try:
                return await tools.call_tool(self, name, args)
            except Exception as error:
                raise to_broker_error(error) from error.__cause__
            finally:
                self.progress = None
                self.run_idle_tasks()

    async def close(self) -> None:
        async with self._call_lock:
            await super().close()
