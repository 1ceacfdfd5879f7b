"""Value types: the expected money value in a contract, and an amount found on a page."""

import re
from dataclasses import dataclass
from decimal import Decimal

from broker.errors import suggest_close_match
from broker.page.money import cldr, numbers, symbols
from broker.page.money.normalization import fold_full_width

_MONEY_PATTERN = re.compile(r"(?:([A-Za-z]{3}) ?)?([-−]?)(\d[\d.,'’ ]*?)(?: ?([A-Za-z]{3}))?")
_EXAMPLE = 'as in "AUD 29.00"'


@dataclass(frozen=True)
class Money:
    currency: str
    value: Decimal

    def __str__(self) -> str:
        """Return a string that round-trips through `parse_money`."""
        significant_decimals = len(f"{self.value:f}".partition(".")[2].rstrip("0"))
        currency_decimals = cldr.load_currencies()[self.currency]["decimals"]
        # Three decimals would be parsed as a thousands group in a currency that has fewer.
        decimal_places = (
            4 if significant_decimals == 3 and currency_decimals != 3 else max(significant_decimals, currency_decimals)
        )
        return f"{self.currency} {self.value:.{decimal_places}f}"


@dataclass(frozen=True)
class ParsedAmount:
    """A number in a text, with its currency symbol and qualifier."""

    start: int
    end: int
    text: str
    symbol: str  # "" for a bare number
    value: Decimal | None  # None when the separators are ambiguous or malformed
    qualifier: str = ""  # the "USD" of "$29 USD"

    def matches_currency(self, currency: str, symbol: str | None = None) -> bool:
        """Return whether the amount can be in `currency`. If `symbol` is given, the displayed symbol must equal it."""
        if self.qualifier and currency not in symbols.get_currency_codes(self.qualifier):
            return False
        currency_codes = symbols.get_currency_codes(self.symbol)
        if symbol is None:
            return currency in currency_codes
        displayed_forms = (
            self.symbol,
            self.symbol.removesuffix("."),
            self.qualifier + self.symbol,
            self.symbol + self.qualifier,
        )
        is_displayed = any(
            "".join(fold_full_width(symbol).split()) == "".join(form.split()) for form in displayed_forms
        )
        return is_displayed and (currency in currency_codes or not currency_codes)

    def matches_money(self, money: Money, symbol: str | None = None) -> bool:
        return self.value == money.value and self.matches_currency(money.currency, symbol)


def parse_money(text: str) -> Money:
    """Parse "AUD 29.00", "aud 29" or "29 AUD". Raise ValueError if `text` is invalid."""
    match = _MONEY_PATTERN.fullmatch(" ".join(text.split()))
    quoted_text = repr(text[:60])
    if not match or bool(match[1]) == bool(match[4]):
        raise ValueError(f"{quoted_text} must be one three-letter currency code and a number, {_EXAMPLE}")
    code, digits = (match[1] or match[4]).upper(), match[3].strip()
    if code not in cldr.load_currencies():
        raise ValueError(
            f"'{code}' is not the code of an active ISO 4217 "
            f"currency.{suggest_close_match(code, cldr.load_currencies())}"
        )
    decimals = cldr.load_currencies()[code]["decimals"]

    def is_decimal_mark(mark: str) -> bool:
        if decimals == 0 or (decimals == 3 and mark == "."):
            return decimals == 3
        as_integer, as_fraction = digits.replace(mark, ""), digits.replace(mark, ".")
        raise ValueError(
            f'{quoted_text} is ambiguous: write "{code} {as_integer}", or "{code} {as_fraction}0" for the fraction'
        )

    value = numbers.parse_number(digits, is_decimal_mark) if digits[-1].isdecimal() else None
    if value is None:
        raise ValueError(f"{quoted_text} has misplaced separators or too many digits: write it {_EXAMPLE}")
    return Money(code, value.copy_negate() if match[2] else value)
