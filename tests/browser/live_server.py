"""A loopback server for pages that use streams, sockets and slow responses. It logs every write and socket message."""

import json
import threading
import time
from base64 import b64encode
from contextlib import suppress
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        delay_seconds = float(dict(parse_qsl(url.query)).get("delay", 0))
        with suppress(OSError):
            if "Sec-WebSocket-Key" in self.headers:
                self.serve_socket(delay_seconds)
            elif url.path in ("/events", "/stream"):
                self.serve_stream(url.path == "/events", delay_seconds)
            elif url.path in self.server.files:
                content_type = "text/javascript" if url.path.endswith(".js") else "text/html"
                self.write_response(200, content_type, self.server.files[url.path])
            elif url.path == "/data":
                self.server.stopping.wait(delay_seconds)
                self.write_response(200, "application/json", '"Late"')
            elif url.path == "/count":
                self.write_response(200, "application/json", str(self.server.writes.count("/orders")))
            else:
                self.write_response(404, "text/html", "<h1>Not found</h1>")

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.writes.append(self.path)
        self.write_response(200, "application/json", json.dumps(f"Saved {self.server.writes.count(self.path)}"))

    def write_response(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(body.encode())

    def serve_stream(self, is_event_stream, delay_seconds):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_event_stream else "application/json")
        self.send_header("Cache-Control", "no-store")
        self.send_header("Connection", "close")
        self.end_headers()
        self.server.stopping.wait(delay_seconds)
        self.wfile.write(b"data: Late\n\n" if is_event_stream else b'"Late"')
        if is_event_stream:
            self.server.stopping.wait()

    def serve_socket(self, delay_seconds):
        self.send_response(101)
        digest = sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode()).digest()
        self.send_header("Sec-WebSocket-Accept", b64encode(digest).decode())
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        if protocol := self.headers.get("Sec-WebSocket-Protocol"):
            self.send_header("Sec-WebSocket-Protocol", protocol)
        self.end_headers()
        time.sleep(delay_seconds)
        self.wfile.write(b"\x81\x04Late")
        if self.rfile.read(1) == b"\x81":
            self.server.writes.append(self.path)
        self.close_connection = True


class LiveServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.writes = []
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception_info):
        self.stopping.set()
        self.shutdown()
        super().__exit__(*exception_info)

    def handle_error(self, *_):
        """The browser closes connections when a context ends."""
