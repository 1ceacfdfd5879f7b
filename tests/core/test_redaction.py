"""The redactor finds a secret in each form that a page or a message gives it. All secrets are fake."""

import html
import json
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.core.redaction import SecretRedactor
from broker.core.text import quote_page_text

TRANSFORMS = [
    str,
    str.upper,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text, safe="")),
    lambda text: quote(text, safe="*").replace("~", "%7E"),
    lambda text: json.dumps(text)[1:-1],
    lambda text: text.encode().hex(),
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="•"), min_size=4), st.text("<>; "))
def test_redaction_removes_secret_and_preserves_length(secret, padding):
    redacted = SecretRedactor([secret]).redact_text(padding + secret + padding)
    assert secret not in redacted
    assert len(redacted) == len(padding + secret + padding)


@pytest.mark.parametrize("secret", ["p@s5", 'FAKE~pa*ss "w0rd"&!', "пароль-секрет", "sk_FAKE_0123456789abcdefghij"])
def test_encoded_secret_is_masked_whole(secret):
    for transform in TRANSFORMS:
        assert SecretRedactor([secret], ()).redact_text(f"<{transform(secret)}>") == f"<{'•' * len(transform(secret))}>"


@pytest.mark.parametrize("secret", ["p@s5?>", "FAKEbasic0000???>>>password"])
@pytest.mark.parametrize("user", ["al", "ann", "anna"])
def test_base64_is_masked_at_each_alignment(secret, user):
    for encode in (b64encode, urlsafe_b64encode):
        redacted = SecretRedactor([secret]).redact_text(encode(f"{user}:{secret}:1".encode()).decode())
        assert redacted.count("•") >= len(secret) * 4 // 3 - 1


@pytest.mark.parametrize("kept_length", range(3, 24))
def test_truncated_secret_is_masked(kept_length):
    secret = "FAKEtoken0123456789abcdefgh"
    redactor = SecretRedactor([secret], ())
    assert redactor.redact_text(quote_page_text(f"key {secret}", kept_length + 5)) == f"«key {'•' * kept_length}…»"
    assert redactor.redact_text(f"…{secret[-kept_length:]} sent") == f"…{'•' * kept_length} sent"


def test_grouped_reversed_and_sliced_secrets_are_masked():
    redactor = SecretRedactor(["4000056655665556", "FAKEtoken0123456789abcdefgh"])
    for text in ("4000 0566 5566 5556", "6555665566500004", "token0123456789"):
        assert redactor.redact_text(text) == "•" * len(text)


def test_ordinary_text_and_protocol_values_are_kept():
    redactor = SecretRedactor(["pass", "line", "password!", "admin", "correct horse battery staple"], ["admin"])
    reply = {"outcome": "pass", "in": ["admin@phone"], "line": "Password declined: line-height, a horse battery"}
    assert redactor.redact_value(reply) == reply
    assert redactor.redact_text("?a=pass&b=%20line") == "?a=••••&b=%20••••"


def test_typed_prefix_is_masked_unless_it_is_a_word():
    redactor = SecretRedactor(["Password1x!", "swordfish"], ())
    assert redactor.redact_text("Password: «Password1» «swordf» swords") == "Password: «•••••••••» «••••••» swords"
