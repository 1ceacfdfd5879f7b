"""Find currency symbols in text and map them to currency codes."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from broker.page.money import cldr

# Symbols in common use that CLDR does not list.
_EXTRA_SYMBOLS = {
    "AUD": "AUS$",
    "BGN": "лв",
    "CAD": "Can$ CAN$ CDN$",
    "CHF": "Fr. SFr. SFr",
    "CNY": "RMB 人民币 人民元",
    "EUR": "euro euros Euro Euros EURO ユーロ 欧元 歐元 유로",
    "INR": "Rs. ₨",
    "HKD": "港元 港币 港幣",
    "JPY": "円 日元 日圓 엔",
    "KRW": "원",
    "NGN": "₦",
    "NOK": "kr. Kr Kr.",
    "PEN": "S/.",
    "PKR": "Rs. ₨",
    "PLN": "zl",
    "RON": "lei Lei",
    "RUB": "руб руб. р.",
    "SEK": "kr. Kr Kr.",
    "DKK": "Kr Kr.",
    "SGD": "SG$",
    "THB": "บาท",
    "TRY": "TL",
    "TWD": "元",
    "UAH": "грн грн.",
    "USD": "U$S U$ 美元 米ドル",
    "VND": "đ VNĐ",
}
_SYMBOL_ALIASES = {"$": "＄ dollar dollars Dollar Dollars ドル 달러", "£": "￡"}
# In lower case, most codes are also a word in some language. These are not.
_LOWER_CASE_CODES = ("aud", "cad", "chf", "eur", "gbp", "hkd", "inr", "jpy", "mxn", "nzd", "sgd", "usd")
# Country qualifiers of the dollar sign, as in "AU $29" and "$29 US".
_DOLLAR_COUNTRIES = {
    "AU": "AUD",
    "CA": "CAD",
    "CAN": "CAD",
    "CDN": "CAD",
    "HK": "HKD",
    "MX": "MXN",
    "NT": "TWD",
    "NZ": "NZD",
    "SG": "SGD",
    "US": "USD",
}
_AMBIGUOUS_CODES = {
    "ALL",
    "AMD",
    "BAM",
    "BOB",
    "COP",
    "CUP",
    "GEL",
    "MAD",
    "MOP",
    "PEN",
    "PHP",
    "SOS",
    "TOP",
    "TRY",
}
# Other alphabetic symbols ("Le", "den", "Q", "KM") are recognized only in locales that use them.
_LOCALE_INDEPENDENT_SYMBOLS = {"CFPF", "FCFA", "Ft", "Ksh", "NIS", "RM", "Rp", "Rs", "kr"}.union(
    *map(str.split, (*_EXTRA_SYMBOLS.values(), *_SYMBOL_ALIASES.values()))
)
_UNLISTED_DOLLAR = re.compile(r"(?<![A-Za-z])[A-Z]{1,2}\$\Z")
_MAX_SYMBOL_LENGTH = 9


@cache
def _build_symbol_table() -> dict[str, frozenset[str]]:
    table: dict[str, set[str]] = defaultdict(set)
    for code, currency in cldr.load_currencies().items():
        for symbol in (code, *currency["symbols"], *_EXTRA_SYMBOLS.get(code, "").split()):
            table[symbol].add(code)
        if any("$" in symbol for symbol in currency["symbols"]):
            table["$"].add(code)
    for sign, aliases in _SYMBOL_ALIASES.items():
        table.update(dict.fromkeys(aliases.split(), table[sign]))
    # The period in "Rs." may be sentence punctuation.
    for symbol, codes in table.items():
        codes.update(table.get(symbol.removesuffix("."), ()))
    table.update({code: {code.upper()} for code in _LOWER_CASE_CODES})
    return {symbol: frozenset(codes) for symbol, codes in table.items()}


def get_currency_codes(symbol: str) -> frozenset[str]:
    """Return the currency codes that `symbol` (a symbol or a qualifier) can denote."""
    if symbol in _DOLLAR_COUNTRIES:
        return frozenset({_DOLLAR_COUNTRIES[symbol]})
    return _build_symbol_table().get(" ".join(symbol.split()), frozenset())


def is_currency_code(symbol: str) -> bool:
    return symbol.upper() in cldr.load_currencies()


def is_qualifier(word: str, symbol: str) -> bool:
    """Return whether `word` specifies the currency of `symbol`, as in "$29 USD"."""
    if is_currency_code(symbol) or not get_currency_codes(word):
        return False
    if word in _DOLLAR_COUNTRIES:
        return "$" in symbol
    return is_currency_code(word) and (word not in _AMBIGUOUS_CODES or word in get_currency_codes(symbol))


def find_symbol_ending_at(text: str, end: int, min_index: int, lang: str) -> str:
    """Return the symbol that ends at `end` and starts at or after `min_index`, or ""."""
    for start in range(max(min_index, end - _MAX_SYMBOL_LENGTH), end):
        symbol = text[start:end]
        # "TotalA$29" is two elements separated by a margin, but the "r" of "for 29" is not a currency symbol.
        inside_word = start > min_index and _is_inside_word(text, start) and "$" not in symbol
        if not inside_word and (symbol == "R" or _is_symbol(symbol, lang)):
            # "XY$" is an unlisted dollar currency, not a plain "$".
            unlisted = symbol == "$" and _UNLISTED_DOLLAR.search(text, max(min_index, end - 3), end)
            return unlisted[0] if unlisted else symbol
    return ""


def find_symbol_starting_at(text: str, start: int, lang: str) -> str:
    """Return the symbol that starts at `start`, or ""."""
    for end in range(min(len(text), start + _MAX_SYMBOL_LENGTH), start, -1):
        if not _is_inside_word(text, end) and _is_symbol(text[start:end], lang):
            return text[start:end]
    return ""


def _is_inside_word(text: str, position: int) -> bool:
    """Return whether `position` is inside a word. False for Chinese, Japanese, Korean and Thai, which lack word
    spaces.
    """
    pair = text[position - 1 : position + 1]
    return len(pair) == 2 and pair.isalpha() and max(pair) < "\u0e00"


def _is_symbol(text: str, lang: str) -> bool:
    if text != text.strip() or text in _DOLLAR_COUNTRIES:
        return False
    if not get_currency_codes(text):
        return len(text) == 1 and unicodedata.category(text) == "Sc"
    may_be_word = text.isalpha() and (text.isascii() or (len(text) == 1 and text < "\u0e00"))
    if not may_be_word or text in _LOCALE_INDEPENDENT_SYMBOLS or is_currency_code(text):
        return True
    locale = cldr.find_locale(lang)
    return locale is not None and any(locale.currency_symbols.get(code) == text for code in get_currency_codes(text))
