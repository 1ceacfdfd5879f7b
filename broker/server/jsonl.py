"""JSON Lines server: reads one request per line and writes one reply per line, in order."""

import asyncio
import logging
import threading
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from broker import tools
from broker.core.redaction import get_redactor
from broker.core.text import sanitize_text, truncate
from broker.errors import BrokerError, RuntimeEnvironmentError, suggest_close_match
from broker.session.session import Session

MAX_LINE_BYTES = 16_000_000
_REQUEST_KEYS = ("id", "tool", "args")


async def handle_request(session: Session, line: bytes) -> bytes:
    """Return the reply to the request in `line`, without a newline. Exceptions become error replies."""
    request_id = None
    try:
        request = _parse_request(line)
        request_id = request.get("id")
        if unknown_keys := request.keys() - _REQUEST_KEYS:
            key = min(unknown_keys)
            raise BrokerError("bad_request", f"Unknown key '{truncate(key)}'.{suggest_close_match(key, _REQUEST_KEYS)}")
        if not isinstance(request.get("tool"), str):
            raise BrokerError("bad_request", f"'tool' must name a tool: {', '.join(tools.TOOLS)}.")
        args = request.get("args")
        result = await tools.call_tool(session, request["tool"], {} if args is None else args)
        return orjson.dumps({"id": request_id, "result": result})
    except Exception as error:
        broker_error = to_broker_error(error)
        return orjson.dumps(
            {"id": request_id, "error": {"code": broker_error.code, "message": sanitize_text(broker_error.message)}}
        )


def to_broker_error(error: Exception) -> BrokerError:
    if isinstance(error, BrokerError):
        return error
    if isinstance(error, OSError):
        file_suffix = f" ({truncate(Path(error.filename).name)})" if isinstance(error.filename, str) else ""
        return RuntimeEnvironmentError("environment", f"OS error: {error.strerror or error}{file_suffix}.")
    logging.getLogger("broker").debug("A call crashed", exc_info=error)
    detail = truncate(get_redactor().redact_text(str(error)), 200)
    return RuntimeEnvironmentError("internal", f"The broker crashed ({type(error).__name__}: {detail}).")


async def serve_requests(
    session: Session, request_stream: BinaryIO, write_reply: Callable[[bytes, bytes], None]
) -> None:
    """Call `write_reply` with each request and its reply, until `request_stream` reaches EOF."""
    async for line in read_lines(request_stream):
        if line.removeprefix(BOM_UTF8).strip() or len(line) > MAX_LINE_BYTES:
            write_reply(line, await handle_request(session, line))
            session.run_idle_tasks()


def _parse_request(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise BrokerError("too_long", f"The line is longer than {MAX_LINE_BYTES:,} bytes, which is the limit.")
    try:
        request = orjson.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BrokerError("bad_json", f"The line is not JSON: it is not UTF-8 (byte {error.start + 1}).") from error
    except orjson.JSONDecodeError as error:
        raise BrokerError("bad_json", f"The line is not JSON: {error.msg} at character {error.pos + 1}.") from error
    if not isinstance(request, dict):
        raise BrokerError("bad_request", 'A request is an object, such as {"id":1,"tool":"status"}.')
    if isinstance(request.get("id"), dict | list):
        raise BrokerError("bad_request", "'id' must be a number or a string.")
    return request


async def read_lines(request_stream: BinaryIO) -> AsyncIterator[bytes]:
    """Yield the lines of `request_stream`.

    A thread reads them, because the stream may be a regular file and the event loop must keep serving the browser.
    """
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    read_ahead_slots = threading.Semaphore(2)

    def read_into_queue() -> None:
        line = b"\n"
        with suppress(RuntimeError):  # Raised if the event loop is already closed.
            while line and read_ahead_slots.acquire():
                line = _read_line(request_stream)
                loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read_into_queue, daemon=True).start()
    while line := await lines.get():
        yield line
        read_ahead_slots.release()


def _read_line(request_stream: BinaryIO) -> bytes:
    """Read one line, truncated to `MAX_LINE_BYTES` + 1 bytes so that the caller can detect an overlong line.

    Treat `OSError`, such as from a closed terminal, as EOF.
    """
    try:
        chunk = line = request_stream.readline(MAX_LINE_BYTES + 1)
        while len(chunk) > MAX_LINE_BYTES and not chunk.endswith(b"\n"):
            chunk = request_stream.readline(MAX_LINE_BYTES + 1)
    except OSError:
        return b""
    return line
