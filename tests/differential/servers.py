"""The servers of the differential test: one for pages, and a proxy that logs the requests of one page load."""

import asyncio
import base64
import hashlib
import re
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REQUEST_LINE_PATTERN = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (/[^\s?]*)\S* HTTP/1\.1\r\n")
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class PageHandler(SimpleHTTPRequestHandler):
    """Serves files, and at `/respond` whatever the query specifies.

    Its keys are `status`, `body` (default: the request body), `echo` (a request header to use as the body), `delay`
    (seconds before the headers), `body_delay` (seconds before the body) and capitalized response headers.
    """

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.headers.get("Upgrade") == "websocket":
            self.send_websocket_message()
        elif self.path.startswith("/respond"):
            self.send_specified_response()
        else:
            super().do_GET()

    def send_specified_response(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = query.get("body", self.headers.get(query.get("echo", ""), "")).encode() or request_body
        time.sleep(float(query.get("delay", 0)))
        self.send_response(int(query.get("status", 200)))
        headers = {name: value for name, value in query.items() if name[0].isupper()}
        for name, value in {"Content-Type": "text/plain", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        time.sleep(float(query.get("body_delay", 0)))
        self.wfile.write(body)

    do_POST = do_PUT = do_OPTIONS = send_specified_response

    def send_websocket_message(self):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        time.sleep(1)
        self.wfile.write(b"\x81\x06pushed")
        self.rfile.read()

    def guess_type(self, path):
        content_type = super().guess_type(path)
        return f"{content_type}; charset=utf-8" if content_type.startswith("text/") else content_type

    def log_message(self, *arguments):
        """Disable logging."""


class PageServer(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Ignore errors: browsers routinely drop connections."""


@contextmanager
def serve_directory(directory):
    """Serve `directory` with `PageHandler`, and yield the port."""
    with PageServer(("127.0.0.1", 0), partial(PageHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@asynccontextmanager
async def open_logging_proxy(upstream_port):
    """Forward TCP to `upstream_port`. Yield the proxy's origin and the list of requests, each as `METHOD /path`."""
    requests, writers = [], []

    async def copy_stream(reader, writer, log):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                log.extend(b" ".join(match).decode() for match in REQUEST_LINE_PATTERN.findall(data))
                writer.write(data)
                await writer.drain()
        writer.close()

    async def forward_connection(reader, writer):
        upstream_reader, upstream_writer = await asyncio.open_connection("127.0.0.1", upstream_port)
        writers.extend([writer, upstream_writer])
        await asyncio.gather(copy_stream(reader, upstream_writer, requests), copy_stream(upstream_reader, writer, []))

    server = await asyncio.start_server(forward_connection, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", requests
    finally:
        server.close()
        for writer in writers:
            writer.close()
