import random
import subprocess
import sys
from decimal import Decimal

import pytest
from babel import Locale, localedata
from babel.numbers import format_compact_currency, format_compact_decimal, format_currency, get_territory_currencies
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.page.money import SUPERSCRIPT_MARKER, Money, cldr, find_amounts, parse_money


def parse_amounts(text, lang="en"):
    """Return the amounts in `text`, where `^` represents `SUPERSCRIPT_MARKER`."""
    return find_amounts(text.replace("^", SUPERSCRIPT_MARKER), lang)


def contains_money(text, lang, money_text, symbol=None):
    return any(amount.matches_money(parse_money(money_text), symbol) for amount in parse_amounts(text, lang))


@pytest.mark.parametrize(
    ("money_text", "formatted"),
    [
        ("AUD 29.00", "AUD 29.00"),
        (" aud 29 ", "AUD 29.00"),
        ("29 AUD", "AUD 29.00"),
        ("AUD 1,299.50", "AUD 1299.50"),
        ("1 299,50 EUR", "EUR 1299.50"),
        ("AUD -5", "AUD -5.00"),
        ("JPY 2,900", "JPY 2900"),
        ("KWD 1.250", "KWD 1.250"),
        ("USD 3.4990", "USD 3.4990"),
    ],
)
def test_parse_money(money_text, formatted):
    assert str(parse_money(money_text)) == formatted
    assert parse_money(formatted) == parse_money(money_text)


@pytest.mark.parametrize(
    ("money_text", "cause"),
    [
        ("A$29", "three-letter currency code"),
        ("29", "three-letter currency code"),
        ("AUD 29 USD", "three-letter currency code"),
        ("AUD NaN", "three-letter currency code"),
        ("AUD 1e3", "three-letter currency code"),
        ("AUS 29", "'AUS' is not the code"),
        ("AUD 1,299", 'ambiguous: write "AUD 1299", or "AUD 1.2990"'),
        ("AUD 1,2,3", "misplaced separators"),
        ("AUD 1..2", "misplaced separators"),
        ("AUD 29.", "misplaced separators"),
    ],
)
def test_parse_money_error_names_the_cause(money_text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_money(money_text)


@pytest.mark.parametrize(
    "text",
    [
        *("A$29", "AU$29", "$A29", "$29", "AUD $29", "AU $29.00", "AUD29", "29 AUD", "$29.00 AUD", "29 $ AU"),
        *("A$ 29", "A$\n29", "A$29/month", "2 × A$29", "It is A$29.", "It is A$29.00.", "A$29, or less", "TotalA$29"),
        *("Qty 2 A$29.00", "Qty 2 AUD 29.00", "Qty 2 AUD $29", "Qty 2 $29 $58", "A$35A$29", "Pro - A$29", "Pro-A$29"),
        *("A$19–A$29", "A$19 - A$29", "A$29 100 credits", "A$29 TRY IT", "$29 ALL IN", "A$29^1", "A$29.00^12"),
        *("A$29^00", "A$^29", "US$20 AUD 29", "US$20 AUD $29", "$35.00 USD $29.00 AUD", "A$29mo", "A$２９", "(A$29)"),
        *("A$29.-", "A $29 fee", "29 dollars", "A$29 Monthly", "$29 (AUD)", "A$29 (USD 19)", "A$29 (GST)"),
    ],
)
def test_text_matches_aud_29(text):
    assert contains_money(text, "en-AU", "AUD 29")


@pytest.mark.parametrize(
    "text",
    [
        *("CA$29", "US$29", "US $29", "$29 US", "$29.00 USD", "$29 usd", "USD $29", "A$29 USD", "R$29", "NZ$ 29"),
        *("A$290", "A$129", "A$29.95", "A$29^95", "A$29,000", "A$29 000 a year", "A$29k", "A$29 million", "A$2.9"),
        *("-A$29", "−A$29", "− A$29", "A$-29", "Discount –A$29", "29", "29%", "€29", "29¢", "A$0.29", "$.29"),
        *("$29 (USD)", "BZ$29", "XY$29", "A$29.00.1", "A$29^950", "29 A$5", "FRAUD 29", "29 AUDIO", "29 US dollars"),
        *("- A$29", "Credit\n– 29 AUD"),
    ],
)
def test_text_does_not_match_aud_29(text):
    assert not contains_money(text, "en-AU", "AUD 29")


@pytest.mark.parametrize(
    ("text", "lang", "money_text"),
    [
        ("29,00 €", "de", "EUR 29"),
        ("29,00\u00a0€", "en", "EUR 29"),
        ("29,- €", "de", "EUR 29"),
        ("Total 3 29,00 €", "fr", "EUR 29"),
        ("35 € 29 €", "en", "EUR 35"),
        ("29 €-35 €", "de", "EUR 35"),
        ("29 € 2 Artikel", "de", "EUR 29"),
        ("Aantal 2 € 29,00", "nl", "EUR 29"),
        ("1 299,50 €", "fr", "EUR 1299.50"),
        ("1\u202f299,50\u00a0€", "", "EUR 1299.50"),
        ("29€95", "fr", "EUR 29.95"),
        ("1.299 €", "DE_de", "EUR 1299"),
        ("1,299 €", "de-DE-u-co-phonebk", "EUR 1.2990"),
        ("−29,00 €", "sv", "EUR -29"),
        ("CHF 1'299.50", "de-CH", "CHF 1299.50"),
        ("Fr. 29.–", "de-CH", "CHF 29"),
        ("₹1,29,999", "", "INR 129999"),
        ("Rs.499", "en-IN", "INR 499"),
        ("¥2,900", "", "JPY 2900"),
        ("価格2,900円です", "ja", "JPY 2900"),
        ("$1,299", "klingon", "AUD 1299"),
        ("299 kr.", "sv", "SEK 299"),
        ("kr 1 299,-", "no", "NOK 1299"),
        ("R$ 1.299,90", "pt-BR", "BRL 1299.90"),
        ("R 1 299", "en-ZA", "ZAR 1299"),
        ("١٬٢٩٩٫٥٠ ج.م.\u200f", "ar-EG", "EGP 1299.50"),
        ("₹२९", "hi", "INR 29"),
        ("A$29k", "en", "AUD 29000"),
        ("A$29^95", "en", "AUD 29.95"),
        ("A$29.^95", "en", "AUD 29.95"),
        ("A$1,299^95", "", "AUD 1299.95"),
        ("29^95 €", "de", "EUR 29.95"),
        ("29 €^95", "fr", "EUR 29.95"),
        ("29^1 €", "de", "EUR 29"),
        ("29 €^1", "de", "EUR 29"),
    ],
)
def test_parses_localized_amounts(text, lang, money_text):
    assert contains_money(text, lang, money_text)


@pytest.mark.parametrize(("text", "lang"), [("1.299 €", ""), ("1,299", "x-"), ("$1.299", "../en"), ("A$1,2,3", "en")])
def test_ambiguous_separators_have_no_value(text, lang):
    assert [amount.value for amount in parse_amounts(text, lang)] == [None]


@pytest.mark.parametrize(
    ("text", "lang", "money_text"),
    [
        *(
            (text, "ja", "JPY 2800")
            for text in ("２，８００円", "2，800円", "￥２，８００", "ＪＰＹ２８００", "二八〇〇円", "二千八百円")
        ),
        *(
            (text, "ja", "JPY 15000")
            for text in ("1万5,000円", "1万5千円", "１．５万円", "1万 5,000円", "壱萬伍仟円", "¥1.5万から")
        ),
        ("1億2,345万6,789円", "", "JPY 123456789"),
        ("3千5百万円", "ja", "JPY 35000000"),
        ("1,200 千円", "ja", "JPY 1200000"),
        ("1.234万円", "", "JPY 12340"),
        ("1万5円", "ja", "JPY 10005"),
        ("一泊二食 千円", "ja", "JPY 1000"),
        ("500円30分", "ja", "JPY 500"),
        ("1만 5천 원", "ko", "KRW 15000"),
        ("₩5,000 조식 포함", "ko", "KRW 5000"),
        ("一百零五元", "zh", "CNY 105"),
        ("3元5角", "zh", "CNY 3.50"),
        ("三元五角二分", "zh", "CNY 3.52"),
        ("共3，29元", "zh", "CNY 29"),
        ("一元化管理 ￥99 百搭", "zh", "CNY 99"),
        ("1.2万亿美元", "zh", "USD 1200000000000"),
        ("₹1 crore 20 lakh", "en", "INR 12000000"),
        ("₹1.5L", "en-IN", "INR 150000"),
        ("₹२ लाख", "hi", "INR 200000"),
        ("1,5 Mio €", "de", "EUR 1500000"),
        ("2 Billionen €", "de", "EUR 2000000000000"),
        ("2 millones de euros", "es", "EUR 2000000"),
        ("29 k€", "fr", "EUR 29000"),
        ("₺5 B", "tr", "TRY 5000"),
        ("Rp 1,5 jt", "id", "IDR 1500000"),
        ("๕ พันบาท", "th", "THB 5000"),
        ("Ksh elfu 5", "sw", "KES 5000"),
        ("100 руб. 50 коп.", "ru", "RUB 100.50"),
        ("29 dollars and 95 cents", "en", "USD 29.95"),
        ("29:95 kr", "sv", "SEK 29.95"),
        ("29kr", "sv", "SEK 29"),
        ("$2M 500K users", "en", "USD 2000000"),
        ("$5 Million", "en", "USD 5000000"),
        ("$29 B&B", "en", "USD 29"),
        ("$29 T-shirt", "en", "USD 29"),
        ("$29⁹⁵", "en", "USD 29.95"),
        ("$29²", "en", "USD 29"),
        ("£29·95", "en", "GBP 29.95"),
        ("only .99 €", "en", "EUR 0.99"),
        ("$1,\u200b299", "en", "USD 1299"),
        ("CHF 1ʼ299", "de-CH", "CHF 1299"),
    ],
)
def test_reads_the_whole_number(text, lang, money_text):
    (amount,) = (amount for amount in parse_amounts(text, lang) if amount.symbol)
    assert amount.matches_money(parse_money(money_text))


@pytest.mark.parametrize(
    "text",
    ["$1–2 million", "$29 M", "$29½", "$1k5", "1万5元", "1万50000円", "销量1万 99元", "1万\n5,000円", "￥99 万圣节"],
)
def test_number_with_two_readings_has_no_value(text):
    assert [amount.value for amount in parse_amounts(text) if amount.symbol] == [None]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(1, 10**15), st.sampled_from("0０٠०๐"), st.sampled_from(["", ",", "，"]))
def test_myriad_form_round_trips(value, zero, separator):
    groups = [(value // 10 ** (4 * index) % 10_000, unit) for index, unit in enumerate(("", "万", "億", "兆"))]
    text = "".join(f"{group:,}".replace(",", separator) + unit for group, unit in reversed(groups) if group)
    text = text.translate({ord("0") + digit: ord(zero) + digit for digit in range(10)}) + "円"
    assert [(amount.text, amount.value) for amount in find_amounts(f"価格は{text}です", "ja")] == [(text, value)]


def iter_compact_mismatches(locale_names, rng):
    for name in locale_names:
        for exponent in range(3, 13):
            value = rng.randint(21, 99) * 10 ** (exponent - 1)
            for text in (
                format_compact_currency(value, "EUR", locale=name, fraction_digits=1),
                format_compact_decimal(value, format_type="long", locale=name, fraction_digits=1) + " €",
            ):
                if [amount.value for amount in find_amounts(text, name)] != [value]:
                    yield name, text


def test_parses_babel_compact_output():
    locale_names = "ar cs da de el en en_IN es es_MX fa fi fr he hi hu id it ja ko nl pl pt ru sv th tr uk vi zh"
    assert not list(iter_compact_mismatches(locale_names.split(), random.Random(1)))


def test_spans_and_bare_numbers():
    amounts = parse_amounts("Le 3 mai, Q4: 2 × −A$29.00 AUD.")
    assert [(amount.text, amount.symbol) for amount in amounts] == [
        ("3", ""),
        ("4", ""),
        ("2", ""),
        ("−A$29.00 AUD", "A$"),
    ]


def test_required_symbol_must_match_displayed_symbol():
    assert contains_money("A$29", "en", "AUD 29", "A$")
    assert contains_money("AUD $29", "en", "AUD 29", "AUD $")
    assert contains_money("Det kostar 29 kr.", "sv", "SEK 29", "kr")
    assert not contains_money("$29", "en", "AUD 29", "A$")
    assert not contains_money("AU$29", "en", "AUD 29", "A$")
    assert not contains_money("$29 USD", "en", "AUD 29", "$")


def iter_parse_mismatches(locale_names, rng):
    for name in locale_names:
        locale = Locale.parse(name)
        for currency in ("AUD", "USD", "EUR", "JPY", *get_territory_currencies(locale.territory or "GB")):
            decimal_places = cldr.load_currencies()[currency]["decimals"]
            value = Decimal(rng.choice((1, 1, -1)) * rng.randrange(1, 10 ** rng.randint(1, 9))).scaleb(-decimal_places)
            text = format_currency(value, currency, locale=locale)
            amounts = find_amounts(f"2 × {text}.", name.replace("_", "-"))
            if len(amounts) != 2 or not amounts[1].matches_money(Money(currency, value)):
                yield name, text


def test_parses_babel_output():
    locale_names = (
        "ar_EG bn_BD cs_CZ da_DK de_AT de_CH de_DE en_AU en_CA en_IN en_US en_ZA es_CL es_ES es_MX fa_IR fi_FI "
    )
    locale_names += (
        "fr_CA fr_CH fr_FR he_IL hu_HU id_ID it_IT ja_JP ko_KR nb_NO nl_NL pl_PL pt_BR ru_RU sv_SE th_TH tr_TR zh_CN"
    )
    assert not list(iter_parse_mismatches(locale_names.split() * 10, random.Random(1)))


@pytest.mark.slow
def test_parses_babel_output_in_all_supported_locales():
    # Unsupported: a trailing or detached minus, "$" as the decimal separator, and groups of two digits.
    unsupported_locales = ("fy", "luy", "kea", "pt_CV", "tok")
    locale_names = [
        name for name in sorted(localedata.locale_identifiers()) if not name.startswith(unsupported_locales)
    ]
    assert not list(iter_parse_mismatches(locale_names, random.Random(1)))


@pytest.mark.slow
def test_stored_currency_table_matches_babel():
    assert cldr.load_currencies() == cldr.build_currency_table()


TEXT_FRAGMENTS = st.sampled_from(
    [
        *"0129٣²,.'٫ \u00a0\n-−$€Ak万()２，．五十千億円元角⁹½\u200b",
        " mil",
        SUPERSCRIPT_MARKER,
        "\u200f",
        "USD",
        "US",
        "kr",
        "000",
        "29",
    ]
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.text() | st.lists(TEXT_FRAGMENTS).map("".join),
    st.text(max_size=8) | st.sampled_from(["en", "fr", "es", "sw", ""]),
)
def test_any_text_gives_ordered_spans(text, lang):
    end = 0
    for amount in find_amounts(text, lang):
        assert end <= amount.start < amount.end
        assert text[amount.start : amount.end] == amount.text
        end = amount.end


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0129,.' -", max_size=10))
def test_parse_money_raises_or_round_trips(number):
    try:
        money = parse_money(f"AUD {number}")
    except ValueError:
        return
    assert parse_money(str(money)) == money


def test_plain_prices_do_not_load_babel():
    script = (
        "import sys, broker.page.money as m; m.find_amounts('Qty 2 A$29.00', 'en'); sys.exit('babel' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
