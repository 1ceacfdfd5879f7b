"""Parse compact numbers: "29k", "1,5 Mio.", and sums of terms such as "1億2,000万" or "1 crore 20 lakh"."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from broker.page.money import cldr, symbols
from broker.page.money.numbers import NUMBER_PATTERN

_MYRIAD_EXPONENTS = {
    unit: exponent
    for exponent, units in {1: "十拾십", 2: "百佰백", 3: "千仟천", 4: "万萬만", 8: "億亿억", 12: "兆조"}.items()
    for unit in units
}
# These are read in every language. The page's locale takes precedence: "B" is a thousand in Turkish.
_COMMON_EXPONENTS = {
    unit: exponent
    for exponent, units in {
        3: "k K thousand Tsd.",
        5: "lakh lakhs lac lacs",
        6: "m M mn MM mln million millions Mio.",
        7: "Cr cr crore crores",
        9: "b B bn billion billions Mrd.",
        12: "T tn trillion trillions",
    }.items()
    for unit in units.split()
}
_MAX_ABBREVIATION_LENGTH = 2
_SPACE = r"[^\S\n\t]"
_GAP = re.compile(rf"[{cldr.INVISIBLE_CHARACTERS}]*\s?[{cldr.INVISIBLE_CHARACTERS}]*")
_PARTITIVE = re.compile(rf"{_SPACE}(?:de|di|of|d['’])")
_RANGE_SEPARATOR = re.compile(r" ?(?:[-–—~〜～]|to|bis|à) ?")


class Term(NamedTuple):
    digits: str
    """Empty for a unit that follows another, like 万 in "2千万"."""
    exponent: int


class CompactNumber(NamedTuple):
    terms: list[Term]
    end: int
    is_ambiguous: bool = False
    is_myriad: bool = False


class _Unit(NamedTuple):
    text: str
    exponent: int
    end: int
    is_ambiguous: bool = False


class _UnitTable(NamedTuple):
    suffix_pattern: re.Pattern[str]
    prefix_pattern: re.Pattern[str] | None
    exponents: dict[str, int]
    spaced_units: frozenset[str]
    """The units that the locale writes after a space."""


def parse_compact_number(text: str, number: re.Match[str], lang: str, has_symbol: bool) -> CompactNumber | None:
    """Parse the units and further terms after `number`. `has_symbol` is true if a currency symbol precedes it."""
    unit = _find_unit(text, number.end(), lang, has_symbol)
    if unit is None:
        # The unit of "$1–2 million" may apply to both numbers.
        separator = _RANGE_SEPARATOR.match(text, number.end())
        upper_bound = separator and NUMBER_PATTERN.match(text, separator.end())
        is_range = upper_bound and _find_unit(text, upper_bound.end(), lang, has_symbol)
        return CompactNumber([], number.end(), is_ambiguous=True) if is_range else None
    terms, is_myriad = [Term(number["digits"], unit.exponent)], unit.text in _MYRIAD_EXPONENTS
    while _can_combine(unit):
        gap_end = _skip_gap(text, unit.end)
        tail = NUMBER_PATTERN.match(text, gap_end)
        next_unit = _find_unit(text, tail.end() if tail else unit.end, lang, has_symbol)
        if tail and not next_unit:
            if compact_number := _add_remainder(text, terms, unit, tail, lang, has_symbol):
                return compact_number
            break
        if not next_unit or not _can_combine(next_unit) or "\n" in text[unit.end : gap_end]:
            break
        if tail and next_unit.exponent >= unit.exponent and not (is_myriad and unit.exponent < 4):
            break
        terms.append(Term(tail["digits"] if tail else "", next_unit.exponent))
        unit = next_unit
    if remainder := NUMBER_PATTERN.match(text, unit.end):
        return CompactNumber(terms, remainder.end(), is_ambiguous=True)  # "1k5"
    partitive = _PARTITIVE.match(text, unit.end)  # "2 millones de euros"
    end = partitive.end() if partitive and _is_before_symbol(text, partitive.end(), lang) else unit.end
    return CompactNumber(terms, end, unit.is_ambiguous, is_myriad)


def find_leading_unit(text: str, end: int, min_index: int, lang: str) -> tuple[int, int] | None:
    """Return the start index and the exponent of a unit that precedes the number at `end`, as in Swahili "elfu 5"."""
    if not any(map(str.isalpha, text[max(min_index, end - 4) : end])) or _is_before_symbol(text, end - 1, lang):
        return None
    table = _load_unit_table(lang)
    match = table.prefix_pattern and table.prefix_pattern.search(text, max(min_index, end - 30), end)
    return (match.start(), _get_exponent(table, match[1])) if match else None


def sum_terms(terms: list[Term], parse_digits: Callable[[str], Decimal | None]) -> Decimal | None:
    """Return the value of `terms`, or None if one is malformed or too large for its position."""
    stack: list[tuple[Decimal, int]] = []
    for digits, exponent in terms:
        value = parse_digits(digits) if digits else Decimal(0)
        if value is None:
            return None
        # A unit multiplies all preceding terms with smaller units, as 万 does in "3千5百万".
        while stack and stack[-1][1] < exponent:
            value += stack.pop()[0]
        value = (value if digits or value else Decimal(1)) * 10**exponent
        if stack and value >= 10 ** stack[-1][1]:
            return None
        stack.append((value, exponent))
    return sum((value for value, _ in stack), Decimal(0))


def _add_remainder(
    text: str, terms: list[Term], unit: _Unit, tail: re.Match[str], lang: str, has_symbol: bool
) -> CompactNumber | None:
    """Add `tail`, a number without a unit, as the last term. Return None if it is a separate number."""
    gap, digit_count = text[unit.end : tail.start()], sum(map(str.isdecimal, tail["digits"]))
    next_character = text[_skip_gap(text, tail.end()) :][:1]
    is_korean = "가" <= unit.text <= "힣"
    if gap:
        ends_amount = has_symbol and "\n" not in gap and not (next_character.isalpha() or next_character == "%")
        if not ends_amount and (has_symbol or not _is_before_symbol(text, tail.end(), lang)):
            return None
        is_ambiguous = "\n" in gap or not (is_korean or digit_count >= unit.exponent - 1)
    else:
        # In Chinese, "1万5" is short for 15,000.
        is_literal = is_korean or next_character == "円" or lang.lower().startswith("ja")
        is_ambiguous = digit_count == 1 and unit.exponent > 1 and not is_literal
    return CompactNumber([*terms, Term(tail["digits"], 0)], tail.end(), is_ambiguous, unit.text in _MYRIAD_EXPONENTS)


def _can_combine(unit: _Unit) -> bool:
    """Return whether `unit` can be part of a sum of terms. Abbreviations cannot: "$2M 500K users" has two numbers."""
    return not unit.is_ambiguous and (unit.text in _MYRIAD_EXPONENTS or len(unit.text) > _MAX_ABBREVIATION_LENGTH)


def _find_unit(text: str, position: int, lang: str, has_symbol: bool) -> _Unit | None:
    start = _skip_gap(text, position)
    if not text[start : start + 1].isalpha():
        return None
    gap = text[position:start].strip(cldr.INVISIBLE_CHARACTERS)
    if text[start] in _MYRIAD_EXPONENTS:
        return _parse_myriad_unit(text, start, gap, lang)
    table = _load_unit_table(lang)
    match = table.suffix_pattern.match(text, start)
    if match is None:
        return None
    unit = _Unit(" ".join(match[0].split()), _get_exponent(table, match[0]), match.end())
    is_before_symbol, next_character = _is_before_symbol(text, unit.end, lang), text[unit.end : unit.end + 1]
    if not has_symbol and len(symbol := symbols.find_symbol_starting_at(text, start, lang)) >= len(unit.text):
        # "5 L" is five lei in Romanian. "5 M€" has no such reading.
        return unit if is_before_symbol and len(symbol) == len(unit.text) else None
    is_word_end = not next_character or unicodedata.category(next_character)[0] not in "LM"
    is_unspaced_script = "\u0e00" <= unit.text[-1] < "\u1800" and len(unit.text) > _MAX_ABBREVIATION_LENGTH
    if not (is_word_end or is_before_symbol or is_unspaced_script or unit.text.endswith(".")):
        return None
    if len(unit.text) > _MAX_ABBREVIATION_LENGTH:
        return unit
    if gap in ("\n", "\t") or next_character in ("²", "³", "&") or (gap and re.match(r"[-/]\w", text[unit.end :][:2])):
        return None
    # In "$29 M", the letter can be a size.
    is_unusual = bool(gap) and len(unit.text) == 1 and unit.text not in table.spaced_units
    return unit._replace(is_ambiguous=is_unusual and has_symbol)


def _parse_myriad_unit(text: str, start: int, gap: str, lang: str) -> _Unit | None:
    unit, next_character = _Unit(text[start], _MYRIAD_EXPONENTS[text[start]], start + 1), text[start + 1 : start + 2]
    may_start_word = (
        next_character.isalpha()
        and next_character not in _MYRIAD_EXPONENTS
        and not text.startswith(("起", "から", "以", "부터"), unit.end)
        and not _is_before_symbol(text, unit.end, lang)
    )
    if not may_start_word:
        return unit
    if unit.exponent not in (4, 8) or gap == "\n":
        return None if gap else unit._replace(is_ambiguous=True)
    return unit._replace(is_ambiguous=bool(gap))  # "¥99 万圣节" names Halloween.


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _is_before_symbol(text: str, position: int, lang: str) -> bool:
    return bool(symbols.find_symbol_starting_at(text, _skip_gap(text, position), lang))


def _get_exponent(table: _UnitTable, unit_text: str) -> int:
    return table.exponents[" ".join(unit_text.split())]


@lru_cache(maxsize=64)
def _load_unit_table(lang: str) -> _UnitTable:
    # English outside India has only the common units, which saves importing Babel.
    is_plain_english = re.fullmatch(r"en(?![-_]in\b)([-_].*)?", lang, re.IGNORECASE)
    locale = None if is_plain_english else cldr.find_locale(lang)
    forms = cldr.get_compact_forms(locale) if locale else []
    suffixes = _add_spellings(_COMMON_EXPONENTS) | _add_spellings(
        {form.unit: form.exponent for form in forms if not form.is_prefix}
    )
    prefixes = _add_spellings({form.unit: form.exponent for form in forms if form.is_prefix})
    return _UnitTable(
        re.compile(_build_alternation(suffixes)),
        re.compile(rf"(?<![^\W\d])({_build_alternation(prefixes)})\s?-?\Z") if prefixes else None,
        prefixes | suffixes,
        frozenset(form.unit for form in forms if form.is_spaced),
    )


def _add_spellings(exponents: dict[str, int]) -> dict[str, int]:
    """Return `exponents` with each word also in other letter cases and without its period."""
    return {
        spelling: exponent
        for unit, exponent in exponents.items()
        for word in (unit, unit.rstrip("."))
        if len(word) > _MAX_ABBREVIATION_LENGTH
        for spelling in (word, word.lower(), word.upper(), word.capitalize())
    } | exponents


def _build_alternation(units: Iterable[str]) -> str:
    return "|".join(r"\s".join(map(re.escape, unit.split())) for unit in sorted(units, key=len, reverse=True))
