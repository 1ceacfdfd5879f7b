"""Kill renderer processes whose memory use exceeds `MAX_PAGE_BYTES`."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MAX_PAGE_BYTES = 2_000_000_000
_POLL_INTERVAL_SECONDS = 0.3


def get_owner_flag() -> str:
    """Return a launch flag that Chromium ignores. It distinguishes our browsers from those of a `Client`'s caller."""
    return f"--readiness-broker-pid={os.getpid()}"


class MemoryGuard:
    """Polls renderer memory, because Chromium can limit only the JavaScript heap, not buffers, images or the DOM."""

    def __init__(self) -> None:
        self.kill_count = 0
        """Number of renderer processes killed."""
        self._page_count = 0
        self._poll_task: asyncio.Task[None] | None = None

    @contextmanager
    def monitor_page(self) -> Iterator[None]:
        self._page_count += 1
        self._poll_task = self._poll_task or asyncio.create_task(self._poll_renderers())
        try:
            yield
        finally:
            self._page_count -= 1
            if not self._page_count and self._poll_task:
                self._poll_task.cancel()
                self._poll_task = None

    async def _poll_renderers(self) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            import psutil

            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if process.memory_info().rss > MAX_PAGE_BYTES and _is_own_renderer(process):
                        self.kill_count += 1
                        process.kill()


def _is_own_renderer(process: "psutil.Process") -> bool:
    return _has_flag(process, "--type=renderer") and any(
        _has_flag(parent, get_owner_flag())
        # The command line of a process above this one may be unreadable.
        for parent in takewhile(lambda parent: parent.pid != os.getpid(), process.parents())
    )


def _has_flag(process: "psutil.Process", flag: str) -> bool:
    # On Linux, Chromium rewrites its arguments as one string.
    return flag in " ".join(process.cmdline()).split()
