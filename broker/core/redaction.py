"""Redaction of secrets. Rules read unredacted facts; each output calls the active redactor."""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cached_property
from typing import Any
from urllib.parse import quote

MASK = "•"
MIN_SECRET_LENGTH = 4
"""Redacting shorter values would corrupt ordinary page text."""
MIN_DISTINCTIVE_LENGTH = 8
"""A shorter run of letters and digits can occur in ordinary text by chance."""
_MIN_FRAGMENT_LENGTH = 12
_MIN_PREFIX_LENGTH = 5
_NGRAM_LENGTH = 4
_MAX_PATTERN_LENGTH = 200
_BASE64_IMAGE_PREFIXES = ("iVBORw0KGgo", "/9j/", "UklGR")
_ESCAPE = r"%(?:25)?[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[nrt]|&#?\w{2,8};"
_NON_ALPHANUMERIC = re.compile(rf"{_ESCAPE}|[^a-zA-Z0-9]")
_ESCAPE_OR_ALPHANUMERIC = re.compile(rf"{_ESCAPE}|([a-zA-Z0-9]+)")
_TRAILING_ESCAPE = re.compile(rf"(?:{_ESCAPE})\Z")
_PROTOCOL_KEYS = frozenset(
    {"outcome", "reason", "state", "stale", "verdict", "lock", "against", "revision", "contract", "context", "purpose"}
)
_PROTOCOL_VALUE = re.compile(r"[A-Za-z_, ]+|[0-9a-f]+")
_FIELD_NAME = re.compile(r"[a-z_-]+")
Span = tuple[int, int]


class SecretRedactor:
    """Masks `values` in text, also if they are encoded, escaped, split or truncated.

    String lengths are preserved, because facts contain text offsets.
    """

    def __init__(self, values: Iterable[str] = (), public_words: Iterable[str] | None = None, mask: str = MASK) -> None:
        """If `public_words` is given, those words, and words that merely contain a short secret, stay unmasked."""
        self.values = frozenset(value for value in values if len(value) >= MIN_SECRET_LENGTH)
        self.public_words = None if public_words is None else frozenset(public_words)
        self.mask = mask

    def __bool__(self) -> bool:
        return bool(self.values)

    @cached_property
    def strict(self) -> "SecretRedactor":
        """This redactor without exemptions, for designs and screenshots, whose masks must not vary with the rules."""
        return type(self)(self.values, mask=self.mask)

    def redact_value(self, value: Any) -> Any:
        """Return the JSON `value` with secrets masked. Field names and protocol values, such as `pass`, are kept."""
        if not self:
            return value
        if isinstance(value, str):
            return self.redact_text(value)
        if isinstance(value, dict):
            return {
                self._redact_key(key): item if _is_protocol_field(key, item) else self.redact_value(item)
                for key, item in value.items()
            }
        return [self.redact_value(item) for item in value] if isinstance(value, list | tuple) else value

    def redact_text(self, text: str) -> str:
        if not (spans := self.find_spans(text)):
            return text
        characters = list(text)
        for start, end in spans:
            characters[start:end] = self.mask * (end - start)
        return "".join(characters)

    def find_spans(self, text: str) -> list[Span]:
        """Return the `(start, end)` offsets of the secrets in `text`. Spans may overlap."""
        if not self or len(text) < MIN_SECRET_LENGTH or text.startswith(_BASE64_IMAGE_PREFIXES):
            return []
        spans = self._find_fragments(text)
        # A fragment excludes the secret's leading and trailing punctuation, which the exact patterns include.
        for pattern in self._all_patterns if spans else self._unindexed_patterns:
            spans += (match.span() for match in pattern.finditer(text) if not self._is_public(match))
        if self.public_words is not None:
            spans += self._find_typed_prefixes(text)
        return [*spans, *self._find_truncated(text)] if "…" in text else spans

    def _redact_key(self, key: Any) -> Any:
        return self.redact_text(key) if isinstance(key, str) and not _FIELD_NAME.fullmatch(key) else key

    def _is_public(self, match: re.Match[str]) -> bool:
        if self.public_words is None:
            return False
        if match[0].lower() in self.public_words:
            return True
        before = _TRAILING_ESCAPE.sub(" ", match.string[max(0, match.start() - 10) : match.start()])
        after = match.string[match.end() : match.end() + 2]
        is_inside_word = re.search(r"[a-zA-Z]-?\Z", before) or re.match("-?[a-zA-Z]", after)
        return _is_short_word(match[0]) and bool(is_inside_word)

    @cached_property
    def _all_patterns(self) -> list[re.Pattern[str]]:
        return [_compile_pattern(value) for value in self.values]

    @cached_property
    def _unindexed_patterns(self) -> list[re.Pattern[str]]:
        return [_compile_pattern(value) for value in self.values if not _is_distinctive(value)]

    @cached_property
    def _ngram_index(self) -> dict[str, list[tuple[str, int]]]:
        """Maps each n-gram to the normalized forms that contain it, with its offset."""
        index: dict[str, list[tuple[str, int]]] = {}
        for value in filter(_is_distinctive, self.values):
            forms = (value, value[::-1], quote(_encode(value)), *_list_binary_encodings(value))
            for form in set(map(_normalize, forms)) - (self.public_words or set()):
                for offset in range(len(form) - _NGRAM_LENGTH + 1):
                    index.setdefault(form[offset : offset + _NGRAM_LENGTH], []).append((form, offset))
        return index

    def _find_fragments(self, text: str) -> list[Span]:
        """Find long substrings of the secrets, ignoring case, punctuation, whitespace and escape sequences."""
        normalized, index = _normalize(text), self._ngram_index
        matches: list[tuple[int, int, bool]] = []
        end_by_alignment: dict[tuple[str, int], int] = {}
        for position in range(0, len(normalized), _NGRAM_LENGTH):
            for form, offset in index.get(normalized[position : position + _NGRAM_LENGTH], ()):
                if end_by_alignment.get((form, position - offset), 0) > position:
                    continue
                preceding = normalized[max(0, position - _NGRAM_LENGTH) : position]
                start = position - _count_common_prefix(preceding[::-1], form[:offset][::-1])
                end = position + _count_common_prefix(normalized[position : position + len(form)], form[offset:])
                end_by_alignment[form, position - offset] = end
                if end - start >= min(_MIN_FRAGMENT_LENGTH, len(form)):
                    matches.append((start, end, end - start == len(form) or not normalized[start:end].isalpha()))
        if not matches:
            return []
        offsets = [offset for match in _ESCAPE_OR_ALPHANUMERIC.finditer(text) for offset in range(*match.span(1))]
        # Several words without a digit are ordinary text, unless they are the whole secret.
        return [
            (offsets[start], offsets[end - 1] + 1)
            for start, end, is_certain in matches
            if is_certain or " " not in text[offsets[start] : offsets[end - 1]]
        ]

    def _find_typed_prefixes(self, text: str) -> Iterator[Span]:
        """Find a secret's prefixes, which a page can echo while the secret is typed key by key."""
        for value in self.values:
            start = -1
            while (start := text.find(value[:_MIN_PREFIX_LENGTH], start + 1)) >= 0:
                length = _count_common_prefix(text[start : start + len(value)], value)
                prefix, end = value[:length], start + length
                # `Password` is ordinary text, although `Password1` starts with it.
                is_word = re.fullmatch("[A-Z]?[a-z]+", prefix) and not value[length : length + 1].islower()
                is_public = is_word or prefix.lower() in (self.public_words or ())
                is_delimited = not (text[start - 1 : start].isalpha() or text[end : end + 1].isalnum())
                if length < len(value) and is_delimited and not is_public:
                    yield start, end

    def _find_truncated(self, text: str) -> Iterator[Span]:
        """Find a secret's prefix before an ellipsis, or its suffix after one, that is too short for a fragment."""
        for ellipsis in re.finditer("…", text):
            start, end = ellipsis.span()
            for length in range(MIN_SECRET_LENGTH - 1, 3 * _MIN_FRAGMENT_LENGTH):
                if length <= start and text[start - length : start].lower() in self._affixes[0]:
                    yield start - length, start
                if end + length <= len(text) and text[end : end + length].lower() in self._affixes[1]:
                    yield end, end + length

    @cached_property
    def _affixes(self) -> tuple[set[str], set[str]]:
        forms = [
            form.lower()
            for value in self.values
            for form in (value, quote(_encode(value), safe=""), *_list_binary_encodings(value))
        ]
        lengths = range(MIN_SECRET_LENGTH - 1, 3 * _MIN_FRAGMENT_LENGTH)
        return (
            {form[:length] for form in forms for length in lengths},
            {form[-length:] for form in forms for length in lengths},
        )


_active_redactor = ContextVar("redactor", default=SecretRedactor())  # noqa: B039 - a redactor is immutable


def get_redactor() -> SecretRedactor:
    """Return the redactor of the project that the current task is working on."""
    return _active_redactor.get()


def set_redactor(redactor: SecretRedactor) -> None:
    _active_redactor.set(redactor)


def _is_protocol_field(key: object, value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return key in _PROTOCOL_KEYS and all(isinstance(item, str) and _PROTOCOL_VALUE.fullmatch(item) for item in items)


def _is_short_word(text: str) -> bool:
    return text.isascii() and text.isalpha() and len(text) < MIN_DISTINCTIVE_LENGTH


def _is_distinctive(value: str) -> bool:
    """Return whether the letters and digits of `value` identify it. Those of `password!` do not."""
    normalized = _normalize(value)
    return len(normalized) >= MIN_DISTINCTIVE_LENGTH and (
        value.isalnum() or not normalized.isalpha() or len(normalized) >= _MIN_FRAGMENT_LENGTH
    )


def _count_common_prefix(first: str, second: str) -> int:
    mismatches = (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(mismatches, min(len(first), len(second)))


def _normalize(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", text).lower()


def _encode(value: str) -> bytes:
    return value.encode(errors="replace")  # An environment variable can contain a lone surrogate.


def _list_binary_encodings(value: str) -> list[str]:
    """Return `value` in hex and, at each of the three byte alignments, the base64 characters that it determines."""
    content = _encode(value)
    encodings = [content.hex(), b64encode(content).decode().rstrip("=")]
    for encode in (b64encode, urlsafe_b64encode):
        for offset in range(3):
            encoded = encode(bytes(offset) + content).decode()
            encodings.append(encoded[(offset * 4 + 2) // 3 : (offset + len(content)) * 4 // 3])
    return list(dict.fromkeys(encodings))


def _compile_pattern(value: str) -> re.Pattern[str]:
    """Return a regex for the whole of `value`, with any of its punctuation escaped."""
    if len(value) > _MAX_PATTERN_LENGTH:
        return re.compile(re.escape(value), re.IGNORECASE)
    encodings = ("".join(map(_build_character_pattern, encoding)) for encoding in _list_binary_encodings(value))
    return re.compile(f"(?i:{''.join(map(_build_character_pattern, value))})|{'|'.join(encodings)}")


def _build_character_pattern(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    utf16 = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    forms = [
        "".join(f"%(?:25)?{byte:02X}" for byte in _encode(character)),
        "".join(rf"\\u{code_unit}" for code_unit in utf16),
        r"&#?\w{2,8};",
        r"[\s+]|\\[nrt]" if character.isspace() else rf"\\?{re.escape(character)}",
        *{"«": "‹", "»": "›"}.get(character, ""),
    ]
    return f"(?:{'|'.join(forms)})"
