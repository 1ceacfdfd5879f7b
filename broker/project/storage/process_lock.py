"""Asynchronous inter-process file lock."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

POLL_INTERVAL_SECONDS = 0.03


@asynccontextmanager
async def acquire_process_lock(lock_path: Path) -> AsyncIterator[None]:
    """Wait for the file lock at `lock_path` and hold it. The OS releases it if the process is killed."""
    lock = FileLock(lock_path)
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except Timeout:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
    try:
        yield
    finally:
        lock.release()
