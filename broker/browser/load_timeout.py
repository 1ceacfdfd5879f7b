"""Page load timeout that counts down more slowly while the process is starved of CPU."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256

from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError

MAX_WALL_TIME_FACTOR = 4
_MIN_CPU_SHARE = 1 / 3
"""Fraction of one core. At two contexts per core, this much remains even if every page busy-loops."""
_SAMPLE_COUNT = 4
_SAMPLE_SECONDS = 0.1


class LoadTimeout:
    def __init__(self, seconds: float) -> None:
        self._sample_interval = seconds / _SAMPLE_COUNT
        self._scaled_seconds_remaining = seconds
        self._wall_seconds_remaining = seconds * MAX_WALL_TIME_FACTOR

    def extend_by(self, seconds: float) -> None:
        """Exclude `seconds` that were spent waiting on purpose."""
        self._scaled_seconds_remaining += seconds
        self._wall_seconds_remaining += seconds

    @asynccontextmanager
    async def enforce_timeout(self) -> AsyncIterator[None]:
        """Apply the remaining timeout to the `async with` block.

        Raise `TimeoutError` if the CPU-scaled timeout expires, or `IndeterminateError` if the wall-clock limit expires
        first.
        """
        try:
            async with asyncio.timeout(None) as deadline:
                countdown_task = asyncio.create_task(self._run_countdown(deadline))
                try:
                    yield
                finally:
                    countdown_task.cancel()
        except TimeoutError as error:
            if self._scaled_seconds_remaining <= 0:
                raise
            raise IndeterminateError(UnknownReason.TIMED_OUT, "CPU load is too high to enforce app.timeout") from error

    async def _run_countdown(self, deadline: asyncio.Timeout) -> None:
        while (remaining_seconds := min(self._scaled_seconds_remaining, self._wall_seconds_remaining)) > 0:
            start_time, rate = time.monotonic(), 1.0
            try:
                await asyncio.sleep(min(self._sample_interval, remaining_seconds))
                rate = min(1, await asyncio.to_thread(_measure_cpu_share) / _MIN_CPU_SHARE)
            finally:
                elapsed_seconds = time.monotonic() - start_time
                self._scaled_seconds_remaining -= elapsed_seconds * rate
                self._wall_seconds_remaining -= elapsed_seconds
        deadline.reschedule(0)


def _measure_cpu_share() -> float:
    """Measure the available fraction of a core with a busy loop.

    The load average is not used because it lags and ignores container CPU quotas.
    """
    block = bytes(8_000_000)  # Hashing a block this large releases the GIL.
    start_time, start_cpu_time = time.monotonic(), time.thread_time()
    while time.monotonic() - start_time < _SAMPLE_SECONDS:
        sha256(block)
    return (time.thread_time() - start_cpu_time) / (time.monotonic() - start_time)
