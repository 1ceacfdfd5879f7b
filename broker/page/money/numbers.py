"""Find numbers in text and interpret their separators."""

import re
from collections.abc import Callable
from decimal import Decimal

SUPERSCRIPT_MARKER = "\ue000"
"""Precedes superscript or smaller digits. Two digits are cents; one is a footnote reference."""

_SPACES = " \u00a0\u2007\u2008\u2009\u200a\u202f"
_GROUP_ONLY_SEPARATORS = _SPACES + "'’٬،⹁"
_MAX_DIGIT_COUNT = 40

NUMBER_PATTERN = re.compile(
    rf"""
    (?!(?<={SUPERSCRIPT_MARKER})\d(?!\d))
    (?P<digits>
        (?: \d{{1,3}} (?:[{_SPACES}]\d{{3}}(?!\d))+ | \d+ | (?<![^\s$£€¥￥₹(−-])(?=\.\d) )
        (?: [.,٫]\d+ | ['’٬،⹁]\d{{2,}} )*
    )
    (?: [.,]?[{_SPACES}]?{SUPERSCRIPT_MARKER}[.,]?(?P<raised>\d+) | [.,:][-–—]{{1,2}}(?![\d$£€]) )?
    """,
    re.VERBOSE,
)
_SEPARATOR = re.compile(r"(\D)")
# Thousands, or India's lakhs and crores.
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:,\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}")


def parse_number(digits: str, is_decimal_mark: Callable[[str], bool | None]) -> Decimal | None:
    """Parse `digits`, which may include separators. Return None if it is malformed or ambiguous.

    `is_decimal_mark` is called only for ambiguous input such as "1,299". It may return None.
    """
    parts = _SEPARATOR.split(digits)
    groups, separators = parts[::2], [" " if separator in _SPACES else separator for separator in parts[1::2]]
    if sum(map(len, groups)) > _MAX_DIGIT_COUNT:
        return None
    has_fraction = (
        bool(separators) and separators[-1] not in _GROUP_ONLY_SEPARATORS and separators.count(separators[-1]) == 1
    )
    if has_fraction and separators in (["."], [","]) and _has_valid_grouping(groups):
        is_decimal = is_decimal_mark(separators[0])
        if is_decimal is None:
            return None
        has_fraction = is_decimal
    fraction = ""
    if has_fraction:
        fraction = groups.pop()
        separators.pop()
    if separators and (len(set(separators)) > 1 or not _has_valid_grouping(groups)):
        return None
    return Decimal(f"{''.join(groups)}.{fraction}")


def _has_valid_grouping(groups: list[str]) -> bool:
    return _GROUPED_DIGITS.fullmatch(",".join(groups)) is not None and int(groups[0][0]) != 0
