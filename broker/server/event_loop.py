"""Run an async operation in a session and close the session's processes afterwards."""

import asyncio
import logging
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from broker.session.session import Session

ReturnT = TypeVar("ReturnT")
_CLOSE_TIMEOUT_SECONDS = 30


def run_in_session(session: Session, operation: Callable[[], Awaitable[ReturnT]]) -> ReturnT:
    """Run `operation`, then close `session`. Raise `KeyboardInterrupt` on SIGINT, SIGTERM or SIGHUP."""

    async def run_with_cleanup() -> ReturnT:
        loop = asyncio.get_running_loop()
        # If the browser driver exits abruptly, the default handler prints a traceback for each unawaited request.
        loop.set_exception_handler(
            lambda _, error_context: logging.getLogger("broker").debug("Unhandled event loop error: %s", error_context)
        )
        # Use a separate task so that a second signal cannot interrupt cleanup.
        task = asyncio.ensure_future(operation())
        if sys.platform != "win32":  # On Windows, `asyncio.run` cancels the task on Ctrl-C.
            for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(stop_signal, lambda: task.cancelling() or task.cancel())
        try:
            return await task
        finally:
            with suppress(Exception):  # Anything left open is released at process exit.
                await asyncio.wait_for(session.close(), _CLOSE_TIMEOUT_SECONDS)

    try:
        return asyncio.run(run_with_cleanup())
    except asyncio.CancelledError as error:
        raise KeyboardInterrupt from error
