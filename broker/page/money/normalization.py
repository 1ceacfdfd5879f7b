"""Rewrite the typographic variants of digits and separators into the forms that the parser reads."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from broker.page.money.cldr import INVISIBLE_CHARACTERS
from broker.page.money.numbers import SUPERSCRIPT_MARKER

_FULL_WIDTH_TABLE = {
    ord(character): unicodedata.normalize("NFKC", character)
    for character in (
        *map(chr, range(ord("Ａ"), ord("Ｚ") + 1)),
        *map(chr, range(ord("ａ"), ord("ｚ") + 1)),
        *"＄（）％",
    )
}
_HAN_DIGITS = {
    character: str(value)
    for value, characters in enumerate(
        ("〇零", "一壱壹", "二弐贰貳两兩", "三参叁參", "四肆", "五伍", "六陆陸", "七柒", "八捌", "九玖")
    )
    for character in characters
}
_HAN_SMALL_UNITS = "十拾百佰千仟"
_HAN_NUMERAL = rf"[\d{''.join(_HAN_DIGITS)}{_HAN_SMALL_UNITS}万萬億亿兆]"
_HAN_NONZERO_DIGIT = f"[{''.join(character for character, value in _HAN_DIGITS.items() if value != '0')}]"
_SUPERSCRIPT_DIGIT = "[⁰¹²³⁴-⁹]"


class NormalizedText(NamedTuple):
    text: str
    source_indexes: list[int]
    """For each index of `text`, and for its end: the index in the original text."""


def fold_full_width(text: str) -> str:
    """Replace full-width letters and signs with ASCII. The length does not change."""
    return text.translate(_FULL_WIDTH_TABLE)


def normalize_text(text: str) -> NormalizedText:
    source_indexes = list(range(len(text) + 1))
    text = fold_full_width(text)
    for pattern, replacement in _REWRITES:
        parts, new_indexes, position = [], [], 0
        for match in pattern.finditer(text):
            start, end = match.span()
            new_text = replacement if isinstance(replacement, str) else replacement(match)
            parts += [text[position:start], new_text]
            # Align the ends, so that an inserted prefix has the index of the first character.
            new_indexes += source_indexes[position:start]
            new_indexes += [source_indexes[max(start, index)] for index in range(end - len(new_text), end)]
            position = end
        text, source_indexes = "".join(parts) + text[position:], new_indexes + source_indexes[position:]
    return NormalizedText(text, source_indexes)


def _convert_han_numeral(match: re.Match[str]) -> str:
    """Convert "一万五千" to "1万5千", and "十五" to "1十5". Leave a numeral that is no exact amount unchanged."""
    numeral, text = match[0], match.string
    before, after = text[max(0, match.start() - 2) : match.start()], text[match.end() : match.end() + 2]
    # 元 also starts other words, such as 一元化, and 三四百 or 数千 are estimates.
    has_symbol = before[-1:] in ("¥", "￥") or re.match(r"円|元(?![^\W\d起整正每])|元" + _HAN_NONZERO_DIGIT, after)
    is_estimate = before.endswith(tuple("数數几幾何上")) or re.search(
        f"{_HAN_NONZERO_DIGIT}{{2}}[{_HAN_SMALL_UNITS}万萬]", numeral
    )
    is_fraction = (before.endswith("元") and after.startswith(("角", "毛"))) or (
        before.endswith("角") and after[:1] == "分"
    )
    if is_estimate or not (has_symbol or is_fraction):
        return numeral
    has_implicit_one = numeral[0] in _HAN_SMALL_UNITS and not before.rstrip()[-1:].isdecimal()
    return "1" * has_implicit_one + "".join(_HAN_DIGITS.get(character, character) for character in numeral)


_REWRITES: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile(rf"(?:(?<=\d)|(?<=\d[.,，．]))[{INVISIBLE_CHARACTERS}\u00ad\u200c\u200d\ufeff]+(?=[.,，．]?\d)"), ""),
    # After ASCII digits, a full-width comma is usually the punctuation of a Chinese sentence.
    (re.compile(r"(?<=[０-９])，(?=[０-９])|(?<=\d)[，､﹐](?=\d{3}(?!\d))|(?<=\d):(?=\d\d\s?kr\b)"), ","),
    (re.compile(r"(?<=\d)(?:[．﹒](?=\d)|·(?=\d\d(?![\w·])))"), "."),
    (re.compile(r"(?<=\d)[ʼ‘´`′＇](?=\d{3}(?!\d))"), "'"),
    (
        re.compile(rf"(?<=[\d€]){_SUPERSCRIPT_DIGIT}{{2,}}|(?<=\d[.,]){_SUPERSCRIPT_DIGIT}{{2,}}"),
        lambda match: SUPERSCRIPT_MARKER + unicodedata.normalize("NFKC", match[0]),
    ),
    (re.compile(f"{_HAN_NUMERAL}+"), _convert_han_numeral),
)
