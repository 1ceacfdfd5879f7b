"""Find the amounts in page text: associate each number with its currency symbol, sign and cents."""

import re
from dataclasses import replace
from decimal import Decimal, localcontext

from broker.page.money import cldr, magnitudes, numbers, symbols
from broker.page.money.normalization import normalize_text
from broker.page.money.numbers import NUMBER_PATTERN, SUPERSCRIPT_MARKER
from broker.page.money.values import ParsedAmount

_ZERO_WIDTH_CHARACTERS = cldr.INVISIBLE_CHARACTERS + SUPERSCRIPT_MARKER
_MAX_GAP_LENGTH = 6
MINUS = "−"
DASHES = (MINUS, *"-–‐‑－")
"""Dashes other than `MINUS` count as a minus sign only in certain positions."""
_QUALIFIER = re.compile(r"[A-Za-z]{2,3}(?![^\W\d_])")
_BRACKETED_QUALIFIER = re.compile(r"\(([A-Z]{2,3})\)")
_TRAILING_QUALIFIER = re.compile(r"(?<![^\W\d_])[A-Za-z]{2,3}\Z")
_SUFFIX_ONLY_SYMBOLS = ("円", "元", "원")
_DECIMAL_PRECISION = 100
_VULGAR_FRACTION = re.compile(r" ?[¼-¾⅐-⅞]")
_MINOR_UNITS = re.compile(
    r"(?<=元)(?P<tenths>\d)(?:[角毛](?:(?P<hundredths>\d)分?)?|(?![\w.,]))"
    r"|(?: and| et| und| y| e)?[^\S\n]?(?P<cents>\d\d?)[^\S\n]?"
    r"(?:(?:[Cc]ents?|centimes?|centavos?|céntimos?|paise|коп|копе\w+|gr|groszy|öre|øre|Rp|kuruş)\b|[¢銭]|สตางค์)"
)
_SUPERSCRIPT_CENTS = re.compile(rf"{SUPERSCRIPT_MARKER}(\d\d)(?!\d)")
_EURO_CENTS = re.compile(r"(?<=\d€)(\d\d)(?![.,]?\d|\s?€)")
_PRICE_THEN_QUANTITY = re.compile(r"(?P<price>\d+) (?!0)\d{3}(?=\+?\s?(?:%|[^\W\d_]))")
_FRACTION = re.compile(r"[.,]\d\d\Z")


def find_amounts(text: str, locale: str) -> list[ParsedAmount]:
    """Return every number in `text`, in order. `locale` is the page's `lang`, which may be empty or unknown."""
    normalized_text, source_indexes = normalize_text(text)
    parser, amounts, min_index = _AmountParser(normalized_text, locale), [], 0
    with localcontext(prec=_DECIMAL_PRECISION):
        while number := NUMBER_PATTERN.search(normalized_text, min_index):
            amount = parser.parse_amount(number, min_index)
            start, end, min_index = source_indexes[amount.start], source_indexes[amount.end], amount.end
            amounts.append(replace(amount, start=start, end=end, text=text[start:end]))
    return amounts


class _AmountParser:
    """Parses the text around one number. Text before `min_index` belongs to the previous amount."""

    def __init__(self, text: str, lang: str) -> None:
        self.text = text
        self.lang = lang

    def parse_amount(self, number: re.Match[str], min_index: int) -> ParsedAmount:
        text = self.text
        leading_unit = magnitudes.find_leading_unit(text, number.start(), min_index, self.lang)
        start, symbol, qualifier, negative = self._parse_prefix(
            leading_unit[0] if leading_unit else number.start(), min_index
        )
        if symbol:
            number = self._strip_trailing_quantity(number)
        end, cents, minor_value = number.end(), number["raised"] or "", Decimal(0)

        compact: magnitudes.CompactNumber | None
        if leading_unit:
            compact = magnitudes.CompactNumber([magnitudes.Term(number["digits"], leading_unit[1])], end)
            negative = negative or text[number.start() - 1] in DASHES
        elif fraction := _VULGAR_FRACTION.match(text, end):
            compact = magnitudes.CompactNumber([], fraction.end(), is_ambiguous=True)
        else:
            compact = magnitudes.parse_compact_number(text, number, self.lang, bool(symbol))
        end = compact.end if compact else end
        if not symbol and (symbol := self._find_suffix_symbol(number, end)):
            end = self._skip_gap(end) + len(symbol)
            if trailing_cents := _SUPERSCRIPT_CENTS.match(text, end) or _EURO_CENTS.match(text, end):
                end, cents = trailing_cents.end(), cents or trailing_cents[1]
            elif minor := _MINOR_UNITS.match(text, end):
                end = minor.end()
                minor_value = Decimal(minor["cents"] or minor["tenths"] + (minor["hundredths"] or "0")) / 100
        if symbol and not qualifier and (qualifier := self._find_trailing_qualifier(end, symbol)):
            end = text.index(qualifier, end) + len(qualifier)
            end += text.startswith(f"({qualifier})", end - len(qualifier) - 1)
        if not negative and (dash := self._find_standalone_dash(start, end, min_index)) is not None:
            start, negative = dash, True

        if compact:
            value = self._parse_compact_value(compact, cents, qualifier or symbol)
        else:
            value = self._parse_value(number["digits"], cents, qualifier or symbol)
        if value is not None:
            value = value + minor_value if minor_value else value
            value = value.copy_negate() if negative else value
        return ParsedAmount(start, end, text[start:end], symbol, value, qualifier)

    def _parse_prefix(self, start: int, min_index: int) -> tuple[int, str, str, bool]:
        """Return the amount's start index, its leading symbol and qualifier, and whether it is negative."""
        text, qualifier = self.text, ""
        end = self._skip_gap_backward(start, min_index)
        # In "A$-29" and "€ -29" the minus is adjacent to the number. In "AUD - 29" it is a dash.
        inner_minus = end > min_index and text[end - 1] in DASHES and self._is_adjacent(end, start)
        if inner_minus:
            end = self._skip_gap_backward(end - 1, min_index)
        symbol = symbols.find_symbol_ending_at(text, end, min_index, self.lang)
        if symbol:
            start = end - len(symbol)
            end = self._skip_gap_backward(start, min_index)
            word = _TRAILING_QUALIFIER.search(text, max(min_index, end - 3), end)
            if word and "\n" not in text[end:start] and symbols.is_qualifier(word[0], symbol):
                start, qualifier = word.start(), word[0]
            if inner_minus:
                return start, symbol, qualifier, True
        minus = self._find_leading_minus(start, min_index)
        return (start if minus is None else minus), symbol, qualifier, minus is not None

    def _find_leading_minus(self, start: int, min_index: int) -> int | None:
        """Return the index of a minus sign before `start`, ignoring detached hyphens and those in words or ranges."""
        position = self._skip_gap_backward(start, min_index) - 1
        if position < min_index or self.text[position] not in DASHES:
            return None
        if self.text[position] == MINUS:
            return position
        is_hyphen = position > 0 and (position == min_index or self.text[position - 1].isalnum())
        return position if self._is_adjacent(position + 1, start) and not is_hyphen else None

    def _find_standalone_dash(self, start: int, end: int, min_index: int) -> int | None:
        """Return the index of a leading dash that is alone on a line with the amount, and is therefore a minus sign."""
        text, dash = self.text, self._skip_gap_backward(start, min_index) - 1
        if dash < min_index or text[dash] not in DASHES or "\n" in text[dash:start]:
            return None
        left, right = self._skip_gap_backward(dash, 0), self._skip_gap(end)
        starts_line, ends_line = left == 0 or "\n" in text[left:dash], right == len(text) or "\n" in text[end:right]
        return dash if starts_line and ends_line else None

    def _strip_trailing_quantity(self, number: re.Match[str]) -> re.Match[str]:
        """Parse "A$29 100 credits" as two numbers, unless the locale groups thousands with spaces."""
        quantity_match = _PRICE_THEN_QUANTITY.match(self.text, number.start())
        if not quantity_match or quantity_match.end() != number.end():
            return number
        locale = cldr.find_locale(self.lang)
        if locale and cldr.get_separator(locale, "group").isspace():
            return number
        return NUMBER_PATTERN.match(self.text, number.start(), quantity_match.end("price")) or number

    def _find_suffix_symbol(self, number: re.Match[str], end: int) -> str:
        """Return the symbol after `number`, or "" if there is none or it belongs to the next number."""
        start = self._skip_gap(end)
        symbol = symbols.find_symbol_starting_at(self.text, start, self.lang)
        if not symbol:
            return ""
        stop = start + len(symbol)
        if symbol.endswith(_SUFFIX_ONLY_SYMBOLS) or any(
            pattern.match(self.text, stop) for pattern in (_SUPERSCRIPT_CENTS, _EURO_CENTS)
        ):
            return symbol
        next_index = self._skip_gap(stop)
        next_symbol = symbols.find_symbol_starting_at(self.text, next_index, self.lang)
        if (
            next_symbol
            and symbols.is_qualifier(symbol, next_symbol)
            and symbols.get_currency_codes(symbol) <= symbols.get_currency_codes(next_symbol)
        ):
            next_index += len(next_symbol)  # "2 AUD $29"
            stop = next_index
        next_number = NUMBER_PATTERN.match(self.text, next_index + self.text.startswith(DASHES, next_index))
        if next_number is None or self._has_own_suffix(next_number, symbol):
            return symbol
        left, right = self._rank_gap(end, start), self._rank_gap(stop, next_index)
        if left != right:
            return symbol if left < right else ""
        return symbol if self._is_preferred_for_symbol(number, next_number) else ""

    def _has_own_suffix(self, number: re.Match[str], symbol: str) -> bool:
        """Return whether `symbol` is a suffix of `number`: true for 29 in "35 € 29 €", false in "2 €29 €35"."""
        start = self._skip_gap(number.end())
        stop = start + len(symbol)
        prefixes_next_number = start > number.end() and self.text[stop : stop + 1].isdecimal()
        return self.text.startswith(symbol, start) and not prefixes_next_number

    def _is_preferred_for_symbol(self, number: re.Match[str], next_number: re.Match[str]) -> bool:
        """Return whether an equidistant symbol belongs to `number`: prefer the one with cents, then the locale's
        format.
        """
        number_has_cents, next_has_cents = (
            bool(_FRACTION.search(match["digits"]) or match["raised"]) for match in (number, next_number)
        )
        if number_has_cents != next_has_cents:
            return number_has_cents
        locale = cldr.find_locale(self.lang)
        return locale is not None and "¤" in locale.currency_formats["standard"].suffix[0]

    def _find_trailing_qualifier(self, end: int, symbol: str) -> str:
        start = self._skip_gap(end)
        if bracketed := _BRACKETED_QUALIFIER.match(self.text, start):
            return bracketed[1] if symbols.is_qualifier(bracketed[1], symbol) else ""
        word = _QUALIFIER.match(self.text, start)
        if not word or not symbols.is_qualifier(word[0], symbol):
            return ""
        next_index = self._skip_gap(word.end())
        next_symbol = symbols.find_symbol_starting_at(self.text, next_index, self.lang)
        prefixes_next_number = NUMBER_PATTERN.match(self.text, next_index + len(next_symbol)) is not None
        if prefixes_next_number:
            contradicts = not symbols.get_currency_codes(word[0]) & symbols.get_currency_codes(symbol)
            if contradicts or self._rank_gap(end, word.start()) > self._rank_gap(word.end(), next_index):
                return ""  # "US$20 AUD 29"
        return word[0]

    def _parse_compact_value(self, compact: magnitudes.CompactNumber, cents: str, symbol: str) -> Decimal | None:
        def parse_digits(digits: str) -> Decimal | None:
            if compact.is_myriad:
                return numbers.parse_number(digits, lambda mark: mark == ".")
            return self._parse_value(digits, cents if len(compact.terms) == 1 else "", symbol)

        return None if compact.is_ambiguous else magnitudes.sum_terms(compact.terms, parse_digits)

    def _parse_value(self, digits: str, superscript_digits: str, symbol: str) -> Decimal | None:
        if len(superscript_digits) < 2:
            return numbers.parse_number(digits, lambda mark: self._is_decimal_mark(mark, symbol))
        value = numbers.parse_number(digits, lambda mark: False)
        if value is None or value.as_tuple().exponent != 0:
            return value  # it already has a fraction, so the superscript digits are a footnote
        return Decimal(f"{value}.{superscript_digits}") if len(superscript_digits) == 2 else None

    def _is_decimal_mark(self, mark: str, symbol: str) -> bool | None:
        if locale := cldr.find_locale(self.lang):
            return mark == cldr.get_separator(locale, "decimal")
        # Without a locale, `mark` is a group separator if no country of the currency uses it as a decimal separator.
        codes = {"USD"} if symbol == "$" else symbols.get_currency_codes(symbol)
        currencies = [cldr.load_currencies()[code] for code in codes]
        return (
            False
            if currencies
            and all(not currency["decimals"] or mark not in currency["decimal_marks"] for currency in currencies)
            else None
        )

    def _skip_gap(self, position: int) -> int:
        limit = min(len(self.text), position + _MAX_GAP_LENGTH)
        while position < limit and _is_gap(self.text[position]):
            position += 1
        return position

    def _skip_gap_backward(self, position: int, min_index: int) -> int:
        limit = max(min_index, position - _MAX_GAP_LENGTH)
        while position > limit and _is_gap(self.text[position - 1]):
            position -= 1
        return position

    def _is_adjacent(self, start: int, end: int) -> bool:
        return self._rank_gap(start, end) == 0

    def _rank_gap(self, start: int, end: int) -> int:
        """Rank the gap from `start` to `end`: 0 for none, 1 for a no-break space, 2 for a space, 3 for a newline or
        tab.
        """
        gap = self.text[start:end].strip(_ZERO_WIDTH_CHARACTERS)
        if "\n" in gap or "\t" in gap:
            return 3
        return 2 if " " in gap else int(bool(gap))


def _is_gap(character: str) -> bool:
    return character.isspace() or character in _ZERO_WIDTH_CHARACTERS
