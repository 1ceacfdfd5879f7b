"""A JSON Lines archive of named values, in which identical sub-values are stored once.

After the header, each line is `[name, value]`. A name that starts with ^ is a content-addressed part, and a string that
starts with a single ^ references that part. A page that differs in one element therefore adds only a few lines.
"""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from broker.errors import BrokerError, check_format_version

FORMAT_VERSION = 1
_REFERENCE_PREFIX = "^"
_MIN_PART_BYTES = 40


class Archive:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._parts: dict[str, Any] = {}
        try:
            header, *lines = path.read_text(encoding="utf-8-sig").rstrip().split("\n")
            check_format_version(path.name, orjson.loads(header)["recording"], FORMAT_VERSION)
            self._packed: dict[str, Any] = dict(map(orjson.loads, lines))
        except (ValueError, TypeError, KeyError) as error:
            raise self.build_corruption_error() from error

    def list_names(self) -> list[str]:
        return [name for name in self._packed if not name.startswith(_REFERENCE_PREFIX)]

    def get_value(self, name: str, default: Any = None) -> Any:
        try:
            return self._unpack_value(self._packed[name]) if name in self._packed else default
        except (KeyError, RecursionError) as error:
            raise self.build_corruption_error() from error

    def build_corruption_error(self) -> BrokerError:
        return BrokerError("bad_recording", f"{self._path.name} is not a recording, or is damaged.")

    def _unpack_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._unpack_value(item) for item in value]
        if isinstance(value, dict):
            return {key: self._unpack_value(item) for key, item in value.items()}
        if not isinstance(value, str) or not value.startswith(_REFERENCE_PREFIX):
            return value
        if value.startswith(_REFERENCE_PREFIX * 2):
            return value[1:]
        if value not in self._parts:
            self._parts[value] = self._unpack_value(self._packed[value])
        return self._parts[value]


class ArchivePacker:
    """Serializes values to archive lines, and skips parts that it has already emitted."""

    HEADER = orjson.dumps({"recording": FORMAT_VERSION}) + b"\n"

    def __init__(self) -> None:
        self._emitted_names: set[str] = set()
        self._pending_lines: list[bytes] = []

    def pack_lines(self, values: Mapping[str, Any]) -> bytes:
        value_lines = [_format_line(name, self._pack_value(value)) for name, value in values.items()]
        part_lines, self._pending_lines = sorted(self._pending_lines), []
        return b"".join(part_lines + value_lines)

    def _pack_value(self, value: Any) -> Any:
        if isinstance(value, list):
            value = [self._pack_value(item) for item in value]
        elif isinstance(value, dict):
            value = {key: self._pack_value(item) for key, item in value.items()}
        elif isinstance(value, str) and value.startswith(_REFERENCE_PREFIX):
            value = _REFERENCE_PREFIX + value
        serialized = orjson.dumps(value)
        if len(serialized) < _MIN_PART_BYTES:
            return value
        name = _REFERENCE_PREFIX + urlsafe_b64encode(sha256(serialized).digest()[:6]).decode()
        if name not in self._emitted_names:
            self._emitted_names.add(name)
            self._pending_lines.append(_format_line(name, value))
        return name


def _format_line(name: str, value: Any) -> bytes:
    return orjson.dumps([name, value]) + b"\n"
