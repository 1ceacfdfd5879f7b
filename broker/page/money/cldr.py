"""Currency and locale data from the Unicode CLDR, read through Babel.

Which currencies a symbol can mean takes every locale to answer, over a second of loading. So that answer is kept in
currencies.json; `python -c "from broker.page.money import cldr; cldr.write_currency_table()"` rewrites it.
"""

import json
from collections import defaultdict
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

if TYPE_CHECKING:
    from babel import Locale

INVISIBLE_CHARACTERS = "\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069"

_CURRENCIES_PATH = Path(__file__).with_name("currencies.json")
_IN_USE_SINCE = date(2024, 1, 1)


class Currency(TypedDict):
    symbols: list[str]
    decimals: int
    decimal_marks: str  # decimal separators of the issuing country, or of all countries that share the currency


class CompactForm(NamedTuple):
    """A unit of a locale's compact number patterns, such as "Mio." in "0 Mio.". It stands for 10 ** `exponent`."""

    unit: str
    exponent: int
    is_prefix: bool
    is_spaced: bool


@cache
def load_currencies() -> dict[str, Currency]:
    """Return the currencies in use, keyed by ISO 4217 code."""
    table: dict[str, Currency] = json.loads(_CURRENCIES_PATH.read_bytes())
    return table


@lru_cache(maxsize=64)
def find_locale(lang: str) -> "Locale | None":
    """Return the locale for the attribute value `lang`, dropping subtags until one is known, or None."""
    subtags = lang.strip().replace("_", "-").split("-")[:3]
    if subtags[0].lower() in ("", "und", "root"):
        return None

    from babel import Locale, UnknownLocaleError

    for count in range(len(subtags), 0, -1):
        try:
            return Locale.parse("_".join(subtags[:count]))
        except (ValueError, OSError, UnknownLocaleError):
            continue
    return None


def get_separator(locale: "Locale", name: str) -> str:
    """Return the monetary separator of `locale`. `name` is `decimal` or `group`."""
    separators = locale.number_symbols["latn"]
    return str(separators.get(f"currency{name.title()}", separators[name]))


def get_compact_forms(locale: "Locale") -> list[CompactForm]:
    """Return the units of the short, long and currency patterns of `locale`."""
    forms: list[CompactForm] = []
    for patterns_by_plural in (*locale.compact_decimal_formats.values(), *locale.compact_currency_formats.values()):
        for patterns in patterns_by_plural.values():
            for magnitude, pattern in sorted(patterns.items(), key=lambda item: len(item[0])):
                zero_count = pattern.pattern.partition(";")[0].count("0")
                prefix, suffix = (
                    affix[0].translate(dict.fromkeys(map(ord, f"{INVISIBLE_CHARACTERS}¤'")))
                    for affix in (pattern.prefix, pattern.suffix)
                )
                if zero_count and (unit := " ".join((suffix.strip() or prefix).split())):
                    form = CompactForm(unit, len(magnitude) - zero_count, not suffix.strip(), suffix[:1].isspace())
                    forms.append(form)
    # A few locales reuse a unit for a larger magnitude. Its first use in a decimal pattern is its usual meaning.
    return list({form.unit: form for form in reversed(forms)}.values())


def build_currency_table() -> dict[str, Currency]:
    """Build the contents of currencies.json from Babel."""
    from babel import Locale, localedata
    from babel.core import get_global
    from babel.numbers import get_currency_precision, get_territory_currencies

    decimal_separators: dict[str, dict[str, str]] = defaultdict(dict)
    for territory in get_global("territory_currencies"):
        language = get_global("likely_subtags").get(f"und_{territory}", "en").split("_")[0]
        territory_locale = find_locale(f"{language}-{territory}")
        for code in get_territory_currencies(territory, _IN_USE_SINCE, date.max):
            decimal_separators[code][territory] = get_separator(territory_locale, "decimal") if territory_locale else ""

    symbols: dict[str, set[str]] = defaultdict(set)
    for name in localedata.locale_identifiers():
        for code, symbol in Locale.parse(name).currency_symbols.items():
            symbols[code].add(" ".join(symbol.strip(INVISIBLE_CHARACTERS).split()))
    return {
        code: Currency(
            symbols=sorted(symbols[code] - {code, ""}),
            decimals=get_currency_precision(code),
            decimal_marks=decimal_separators[code].get(code[:2])
            or "".join(sorted(set(decimal_separators[code].values()))),
        )
        for code in sorted(decimal_separators)
    }


def write_currency_table() -> None:
    rows = (f'"{code}": {json.dumps(entry, ensure_ascii=False)}' for code, entry in build_currency_table().items())
    _CURRENCIES_PATH.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
