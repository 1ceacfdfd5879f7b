"""Serve a directory on loopback. Dotfiles and the broker's own files are never served."""

import mimetypes
import os
import re
import threading
from collections.abc import Set
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePath, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from broker.core.files import STATE_DIRECTORY, is_reserved_path
from broker.page.facts.timeline import MAX_MESSAGE_COUNT
from broker.project.storage.revision import hash_file

# Use only Python's built-in table: the system MIME table would make evidence machine-dependent.
_MIME_TYPES = mimetypes.MimeTypes()
WITHHELD_FILE_STATUS = HTTPStatus.LOCKED
"""Sent to a page instead of 404 for a file that exists but is withheld, so the page is not evaluated without it."""
_ASSET_SUFFIXES = frozenset(
    {
        *(".html", ".css", ".js", ".mjs", ".wasm"),
        *(".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".mp3", ".mp4", ".webm"),
        *(".woff", ".woff2", ".ttf", ".otf"),
    }
)
"""The only files that are served from a dot directory or through a symlink that leaves the root."""
_PRIVATE_DIRECTORIES = frozenset({STATE_DIRECTORY, ".git", ".hg", ".svn", ".ssh", ".claude", ".codex", ".agents"})
_MAX_PARENT_DEPTH = 2


def guess_content_type(path: Path) -> str:
    return _MIME_TYPES.guess_type(path.name)[0] or "application/octet-stream"


class StaticServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, root: Path) -> None:
        super().__init__(("127.0.0.1", 0), _StaticFileHandler)
        self.root = root
        self.excluded_paths: set[Path] = set()
        """Paths that are not part of the app and count as missing: storage state files."""
        self.withheld_paths: Set[Path] = frozenset()
        """Paths that may be outdated: output that the latest build neither wrote nor confirmed."""
        self.link_directories: list[Path] = []
        """Directories outside `root` that a symlink may lead into."""
        self.served_hashes: dict[str, str] | None = None
        """Unless None, collects by path the hash of each file as first served, and of requested files that are
        missing.
        """
        self.is_root_in_revision = False
        """If True, `served_hashes` collects only paths in a dot directory or behind a symlink."""
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._is_running = True
        threading.Thread(target=self._serve_requests, daemon=True).start()

    def _serve_requests(self) -> None:
        # `serve_forever` is not used because its shutdown blocks for a polling interval.
        self.timeout = 1
        while self._is_running:
            try:
                self.handle_request()
            except (OSError, ValueError):
                return

    def close(self) -> None:
        self._is_running = False
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors: browsers routinely drop connections."""

    def resolve_file(self, path: str) -> Path | None:
        root = self.root.resolve()
        for candidate in (path, f"{path}/index.html", f"{path}.html"):
            requested_path = PurePosixPath(candidate.lstrip("/"))
            try:
                file = (root / requested_path).resolve()
                if not self._is_servable(root, requested_path, file):
                    continue
                if file.is_file() and not self.is_excluded(file) and file not in self.withheld_paths:
                    self._record_hash(root, requested_path, file)
                    return file
                if requested_path.suffix and not file.exists() and len(self.served_hashes or ()) < MAX_MESSAGE_COUNT:
                    self._record_hash(root, requested_path, file)
            except (OSError, ValueError, RuntimeError):
                return None
        return None

    def is_excluded(self, file: Path) -> bool:
        return not self.excluded_paths.isdisjoint([file, *file.parents])

    def _is_servable(self, root: Path, requested_path: PurePosixPath, file: Path) -> bool:
        directory = next((path for path in (root, *self.link_directories) if file.is_relative_to(path)), None)
        if directory is None or not Path(os.path.normpath(root / requested_path)).is_relative_to(root):
            return False
        paths = requested_path, file.relative_to(directory)
        if any(map(_is_private, paths)):
            return False
        is_public = directory == root and not any(map(_has_dot_directory, paths))
        return is_public or file.suffix.lower() in _ASSET_SUFFIXES

    def _record_hash(self, root: Path, requested_path: PurePath, file: Path) -> None:
        is_listed = file == root / requested_path and not any(part.startswith(".") for part in requested_path.parts)
        if self.served_hashes is None or (self.is_root_in_revision and is_listed):
            return
        if str(requested_path) not in self.served_hashes:
            self.served_hashes.setdefault(str(requested_path), hash_file(file))


def _is_private(path: PurePath) -> bool:
    return (
        path.name.startswith(".")
        or any(part.lower() in _PRIVATE_DIRECTORIES or part == ".." for part in path.parts)
        or is_reserved_path(path.as_posix())
    )


def _has_dot_directory(path: PurePath) -> bool:
    # RFC 8615 reserves `.well-known` for public files.
    return any(part.startswith(".") and part != ".well-known" for part in path.parts)


class _StaticFileHandler(BaseHTTPRequestHandler):
    server: StaticServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit("/" + self.path.lstrip("/"))
        # Reject other Host values to prevent DNS rebinding.
        is_local_host = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        file = self.server.resolve_file(unquote(url.path)) if is_local_host else None
        if file is None and is_local_host and self._is_withheld_request(unquote(url.path)):
            self._write_response(WITHHELD_FILE_STATUS, {"Content-Type": "text/plain"}, b"Not served")
        elif file is None:
            self._write_response(HTTPStatus.NOT_FOUND, {"Content-Type": "text/plain"}, b"Not found")
        elif not os.access(file, os.R_OK):
            self._write_response(WITHHELD_FILE_STATUS, {"Content-Type": "text/plain"}, b"Not readable")
        elif file.name == "index.html" and not url.path.endswith(("/", "index.html", "index")):
            self._write_response(HTTPStatus.FOUND, {"Location": url._replace(path=f"{url.path}/").geturl()}, b"")
        else:
            self._write_response(HTTPStatus.OK, {"Content-Type": guess_content_type(file)}, file.read_bytes())

    do_HEAD = do_GET

    def _is_withheld_request(self, path: str) -> bool:
        """Return whether a browser requests a file that exists but cannot be served.

        For a style sheet or a script that includes a file above the root, where `../` resolves under a `file:` URL.
        """
        destination, relative_path = self.headers.get("Sec-Fetch-Dest"), path.lstrip("/")
        if destination is None or ".." in re.split(r"[/\\]", path) or is_reserved_path(relative_path):
            return False
        root = self.server.root
        files = [root / relative_path, root / relative_path / "index.html", root / f"{relative_path}.html"]
        if destination in ("style", "script"):
            files += [directory / relative_path for directory in root.parents[:_MAX_PARENT_DEPTH]]
        # Path.is_file raises on a name that is too long.
        file = next(filter(os.path.isfile, files), None)
        return file is not None and not self.server.is_excluded(file.resolve())

    def _write_response(self, status: HTTPStatus, headers: dict[str, str], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Disable request logging: the process must output only JSON lines."""
