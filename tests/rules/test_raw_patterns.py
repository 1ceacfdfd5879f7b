"""Check which strings count as raw values, without a browser."""

import random

import pytest

from broker.rules.content.passages import strip_locations
from broker.rules.content.raw_patterns import (
    STACK_TRACE_PATTERN,
    TRIGGER_PATTERN,
    Confidence,
    find_raw_matches,
    is_translation_key,
)

FAULTS = [
    *("$NaN", "NaN €", "NaN%", "NaN/NaN/NaN", "NaNkg", "NaN days ago", "$undefined", "Infinity%", "$None"),
    *("Hello, undefined", "Hi null!", "Welcome back, None", "undefined items", "Posted by undefined", "Phone: null"),
    *("You have undefined new messages", "undefined undefined", 'No results for "undefined"', "undefined's profile"),
    *("Showing 1-undefined of 40", "4/undefined", "Order #undefined", "Ships in undefined days", "Invalid Date"),
    *("Due: Invalid date", "[object Object],[object Object]", "[object Promise]", "<nil>", "%!s(MISSING)"),
    *("<shop.User object at 0x7f00>", "com.shop.User@1b6d3586", "Instance of 'User'", "{{ user.name }}"),
    *("{% if cart %}", "<%= total %>", "Hi ${name}", "Hello, {name}", "%(count)s rows", "Found %d rows"),
    *("translation missing: en.cart", "CafÃ©", "Itâ€™s here", "ÐŸÑ€Ð¸Ð²ÐµÑ‚", "voilÃ\xa0 tout", "Caf\ufffd"),
    *("Tom &amp; Jerry", "<p>Soft cotton</p>", "a **bold** claim", "TypeError: cart.map is not a function"),
]
LOOK_ALIKES = [
    *("null and void", "The behavior is undefined.", "Corwin Null", "NaNoWriMo", "Sort by: None", "/dev/null"),
    *("an undefined term", 'The word "undefined" confuses people', "Default: null", "string | null", "non-null"),
    *("GET /users/{id}", "20% off, 5%discount", "**** **** 4242", "2 ** 8 ** 2", "Infinity Pool", "AT&T; R&D"),
    *("SÃO PAULO", "AMANHÃ", "groß“", "Âge", "déjà vu", "CAFÉ”", "Añadir", "Invalid Date Range", "#1 seller"),
]


def is_reported(text, is_english=True):
    return any(match.confidence is not Confidence.PROSE for match in find_raw_matches(text, is_english))


@pytest.mark.parametrize("text", FAULTS)
def test_fault_is_reported(text):
    assert TRIGGER_PATTERN.search(text)
    assert is_reported(text)


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_look_alike_is_not_reported(text):
    assert not is_reported(text)


def test_keywords_in_other_languages():
    assert is_reported("こんにちは、undefinedさん", is_english=False)
    assert is_reported("Telefon: null", is_english=False)
    assert not is_reported("Du hast null Fehler", is_english=False)


@pytest.mark.parametrize("text", ["checkout.title", "nav.home", "HOME.HERO_TITLE", "common:save", "cart.items.addMore"])
def test_translation_key_is_recognized(text):
    assert is_translation_key(text, is_label=True)


@pytest.mark.parametrize("text", ["jane.doe", "shop.example.com", "Node.js", "nav.css", "user.account.created", "e.g"])
def test_dotted_name_is_no_translation_key(text):
    assert not is_translation_key(text, is_label=True)


@pytest.mark.parametrize(
    "text",
    [
        "at render (http://localhost:3000/app.js:1:20)",
        "Traceback (most recent call last):",
        "at com.shop.Cart.add(Cart.java:42)",
        "Warning: Undefined variable in /var/www/cart.php on line 7",
    ],
)
def test_stack_trace_is_recognized(text):
    assert STACK_TRACE_PATTERN.search(text)


def test_origins_and_directories_are_stripped():
    assert strip_locations("http://localhost:4123/app.js:1 in /home/ana/shop/cart.ts") == "/app.js:1 in cart.ts"


def test_matches_lie_within_random_text_and_are_triggered():
    generator = random.Random(16)
    for _ in range(500):
        text = generator.choice(["", " ", ", "]).join(generator.sample(FAULTS + LOOK_ALIKES, 3))
        text = text[generator.randrange(5) :]
        for match in find_raw_matches(text):
            assert text[match.start : match.end].strip() == match.token
            assert TRIGGER_PATTERN.search(text)
