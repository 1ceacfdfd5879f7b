"""Parses `broker.toml`, rejecting input that cannot be serialized or is too slow to parse."""

import math
import re
import tomllib

from broker.core.plan import Table
from broker.core.text import truncate
from broker.errors import BrokerError

MAX_NESTING_DEPTH = 64
# tomllib's time and memory are quadratic in the length of a dotted key.
_LONG_KEY_PATTERN = re.compile(rf"""^[ \t\[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){{{MAX_NESTING_DEPTH}}}""", re.MULTILINE)
_REQUIRE_HEADER_PATTERN = re.compile(rb"[ \t]*\[\[[ \t]*require[ \t]*\]\]")
_NESTED_QUOTES_PATTERN = re.compile(r'''=[ \t]*"(\w+ "[^"\n]{1,80}")"''')
_TOO_DEEP_MESSAGE = f"is nested more than {MAX_NESTING_DEPTH} deep, which is the limit"


def parse_tables(source: bytes) -> Table:
    try:
        text = source.decode("utf-8-sig")
        if _LONG_KEY_PATTERN.search(text):
            raise _build_malformed_error(_TOO_DEEP_MESSAGE)
        tables = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise _build_malformed_error(f"is not UTF-8 (byte {error.start}). Save it as UTF-8") from error
    except ValueError as error:
        target = _NESTED_QUOTES_PATTERN.search(text)
        hint = f". Put a target in single quotes: '{truncate(target[1], 100)}'" if target else ""
        raise _build_malformed_error(f"is not valid TOML: {truncate(str(error), 200)}{hint}") from error
    except RecursionError as error:
        raise _build_malformed_error(_TOO_DEEP_MESSAGE) from error
    _check_values(tables, MAX_NESTING_DEPTH, "")
    return tables


def find_requirement_lines(source: bytes) -> list[int]:
    """Return the 1-based line number of each `[[require]]` header."""
    return [
        line_number for line_number, line in enumerate(source.split(b"\n"), 1) if _REQUIRE_HEADER_PATTERN.match(line)
    ]


def _check_values(value: object, remaining_depth: int, key: str) -> None:
    if remaining_depth < 0:
        raise _build_malformed_error(_TOO_DEEP_MESSAGE)
    if isinstance(value, dict):
        for name, child in value.items():
            _check_values(child, remaining_depth - 1, name)
    elif isinstance(value, list):
        for child in value:
            _check_values(child, remaining_depth - 1, key)
    elif (isinstance(value, int) and abs(value) >= 2**63) or (isinstance(value, float) and not math.isfinite(value)):
        raise _build_malformed_error(f"has a number at '{truncate(key)}' that is not finite or needs more than 64 bits")


def _build_malformed_error(problem: str) -> BrokerError:
    return BrokerError("malformed", f"broker.toml {problem}.")
