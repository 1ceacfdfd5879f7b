"""Map positions in generated CSS to positions in its source files."""

from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

_BASE64 = {character: value for value, character in enumerate(f"{ascii_uppercase}{ascii_lowercase}{digits}+/")}


def find_original_position(source_map: Any, line: int, column: int) -> tuple[str, int, int] | None:
    """Return the source name and zero-based line and column, or None if the map is invalid or has no match."""
    position, source, source_line, source_column = None, 0, 0, 0
    try:
        for line_index, group in enumerate(source_map["mappings"].split(";")[: line + 1]):
            generated_column = 0
            for segment in filter(None, group.split(",")):
                column_delta, *source_deltas = _decode_vlq(segment)
                generated_column += column_delta
                if line_index == line and generated_column > column:
                    break
                if source_deltas:
                    source += source_deltas[0]
                    source_line += source_deltas[1]
                    source_column += source_deltas[2]
                    if line_index == line:
                        root = source_map.get("sourceRoot")
                        name = (root.rstrip("/") + "/" if root else "") + source_map["sources"][source]
                        position = name, source_line, source_column
    except (LookupError, TypeError, ValueError, AttributeError):
        return None
    return position


def _decode_vlq(segment: str) -> Iterator[int]:
    value = shift = 0
    for character in segment:
        digit = _BASE64[character]
        value |= (digit & 31) << shift
        shift += 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
