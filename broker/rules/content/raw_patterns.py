"""Finds the text that a program emits by mistake. It reads strings only; `raw_values.py` supplies their context."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Confidence(Enum):
    CERTAIN = auto()
    """No author writes this outside code or quotation marks."""
    LIKELY = auto()
    """A fault, unless the page is about this token."""
    APP_ONLY = auto()
    """Like `LIKELY`, but documentation writes it too."""
    PROSE = auto()
    """An ordinary word in a sentence."""


class RawMatch(NamedTuple):
    kind: str
    start: int
    end: int
    token: str
    confidence: Confidence


VALUE, TEMPLATE, KEY = "a raw value", "an unfilled template", "a translation key"
MARKUP, MOJIBAKE, STACK_TRACE = "unrendered markup", "mojibake", "a stack trace"

_CURRENCY = "[$€£¥₹₩₽₺₫₪฿]"
_NON_NUMBER = "(?:NaN|undefined|-?Infinity)"
_UNIT = "(?:px|kg|km|mi|ms|min|[KMGT]i?B|[dhmkKM])"
_NAME = r"[A-Za-z_$][\w$]{0,40}"
_PATTERNS = [
    (kind, confidence, re.compile(pattern))
    for kind, confidence, pattern in (
        (
            VALUE,
            Confidence.CERTAIN,
            rf"{_CURRENCY} ?{_NON_NUMBER}(?![a-z])|\b{_NON_NUMBER} ?(?:{_CURRENCY}(?!\w)|[%°円元])",
        ),
        (VALUE, Confidence.CERTAIN, rf"\bNaN(?:[-/:.]NaN)+|\bNaN{_UNIT}\b|\bundefined ?undefined\b|\bnull null\b"),
        (VALUE, Confidence.APP_ONLY, rf"{_CURRENCY}(?:null|None|nan|inf)\b|\b(?:null|None|nan|inf)%|\bNone None\b"),
        (
            VALUE,
            Confidence.LIKELY,
            r"\[object [A-Z]\w{2,40}\]|\bInvalid Date(?:Time)?\b(?! [A-Z])|\{ \[native code\] \}",
        ),
        # The default string forms of Go, Python, Ruby, Java, .NET, Dart and Swift.
        (
            VALUE,
            Confidence.APP_ONLY,
            r"<nil>|<no value>|%!\w\([^()]{1,40}\)|<[\w.]{1,80} object(?= at 0x)|<QuerySet \[",
        ),
        (VALUE, Confidence.APP_ONLY, r"<bound method [\w.]+|#<[A-Z][\w:]{1,60}(?=:0x| id:)|\bInstance of '\w+'"),
        (
            VALUE,
            Confidence.APP_ONLY,
            r"\b(?:[a-z]{1,20}\.){2,8}[A-Z]\w{1,40}(?=@[\da-f]{6,8}\b)|\bOptional\(\"[^\"]{0,40}",
        ),
        (VALUE, Confidence.APP_ONLY, r"\bSystem\.(?:\w{1,20}\.){1,3}\w{1,30}`\d"),
        (
            TEMPLATE,
            Confidence.LIKELY,
            r"\{\{[-#/{]? ?[.$]?[^\W\d][^{}]{0,80}\}\}|\{%-? ?\w[^{}]{0,80}%\}|<%[=-][^%]{1,80}%>",
        ),
        (TEMPLATE, Confidence.APP_ONLY, rf"[$#%]\{{ ?{_NAME}[^{{}}]{{0,60}}\}}|%\({_NAME}\)[sd]"),
        (
            TEMPLATE,
            Confidence.APP_ONLY,
            rf"(?<![^\s(])\{{(?:[a-z]\w{{2,30}}(?:\.{_NAME}){{0,4}}\}}(?!/)|{_NAME}, plural,)",
        ),
        (TEMPLATE, Confidence.APP_ONLY, r"(?<=\w )%[sd](?![^\s.,!])|(?<=, )%s(?![^\s.,!])|^ ?%[sd](?= \w)"),
        (
            KEY,
            Confidence.LIKELY,
            r"[Tt]ranslation missing: [\w.-]+|\[missing \"[\w.-]+\" translation\]|\?\?\?[\w.]{3,80}\?\?\?",
        ),
        (
            MARKUP,
            Confidence.APP_ONLY,
            r"(?<![\w*])\*\*[^\W\d_][^*]{0,80}(?<=[^\s*])\*\*(?![\w*])|^ ?#{2,4} [^\W\d_]+(?!.*#$)",
        ),
        (MARKUP, Confidence.APP_ONLY, r"\[[^\[\]]{2,80}\]\((?:https?://|/)[^\s()]{1,200}\)"),
        (
            MARKUP,
            Confidence.APP_ONLY,
            r"&(?:amp|nbsp|quot|apos|lt|gt|[lr][sd]quo|[mn]dash|#\d{2,5}|#x[\da-fA-F]{2,4});",
        ),
        (MARKUP, Confidence.APP_ONLY, r"<(p|b|i|a|em|strong|span|div|li|h[1-6])(?: [^<>]{0,200})?>[^<>]{1,300}</\1>"),
        (MOJIBAKE, Confidence.APP_ONLY, r"[^\W\d_]{1,20}\ufffd+[^\W\d_]{0,20}|\ufffd+[^\W_]{1,20}"),
        (STACK_TRACE, Confidence.APP_ONLY, r"\b(?:Type|Reference|Syntax|Range|Key|Attribute)Error: \S.{0,60}"),
        (
            STACK_TRACE,
            Confidence.APP_ONLY,
            r"Cannot read propert(?:y|ies) .{0,40}?(?:undefined|null)|\bSQLSTATE\[\w+\]",
        ),
    )
]
STACK_TRACE_PATTERN = re.compile(
    r"Traceback \(most recent call last\)|\bgoroutine \d+ \[running\]"
    r"|\bat (?:(?:async |new )?[\w$.<>]{1,200} \()?(?:\w{1,20}:)?[/\\][^\s()]{1,300}:\d+:\d+"
    r"|\bat [\w$.<>/]{1,200}\(\w+\.(?:java|kt|scala):\d+\)|\.cs:line \d+|\.rb:\d+:in [`']|\.php on line \d+"
)
_MOJIBAKE_HINT = "[Â-ô][^\x00-\x7f]"
_DOTTED_KEY = re.compile(r"[A-Za-z][\w-]{1,40}(?:[.:][A-Za-z][\w-]{0,40}){1,7}", re.ASCII)
TRIGGER_PATTERN = re.compile(
    r"NaN|undefined|null|None|Infinity|nan\b|inf\b|Invalid [Dd]ate|[{<\[\ufffd]|%[!(sd]|\*\*|##|&#?\w+;|\?\?\?|Error: "
    rf"|Cannot read|missing: |Instance of|Optional\(|@[\da-f]{{6}}|`\d|{_MOJIBAKE_HINT}|^\s*[\w-]+[.:][\w.:-]+\s*$"
)
"""Matches at least one run of every passage in which `find_raw_matches` or `is_translation_key` finds something."""

_KEYWORD = re.compile(
    r"(?:(?<=\d[/-])|(?<![A-Za-z_./\\-]))(?:undefined|null|NaN|None|Invalid date)(?![A-Za-z_(=]|[./-][A-Za-z])"
)
_GREETING = re.compile(
    r"\b(?:hello|hi|hey|dear|welcome(?: back)?|good \w+|(?:signed|logged) in as|hola|bonjour|hallo|ciao|olá),? $", re.I
)
_ENGLISH_WORD_BEFORE = re.compile(
    r"\b(?:is|are|was|were|be|been|being|left|leaves?|remains?|remained|stays?|still|an?|the|or|and|nor|not|non|but|if"
    r"|returns?|means?|versus|vs\.?|allows?|about|why|\w+ly) $",
    re.I,
)
_ENGLISH_WORD_AFTER = re.compile(
    r" (?:and|or|nor|vs|versus|is|are|means|in|behaviou?r|variable|reference|symbol|term|value"
    r"|hypothes[ie]s|result|pointer"
    r"|check|safety|byte|character|string|set|space|model|type|error|function|method|index|propert(?:y|ie))s?\b"
)
_TYPE_LABEL = re.compile(r"\b(?:default(?:s to| value)?|type|returns?)\W*$|\| ?$", re.I)
_SENTENCE_END = re.compile(r"[.!?](?= |$)|[。！？]")
_MAX_LABEL_WORD_COUNT = 10
_CONTEXT_LENGTH = 200

_KEY_PREFIXES = re.compile(
    r"common|nav|navigation|navbar|menu|footer|header|hero|buttons|labels|actions|i18n|validation"
)
_KEY_SUFFIXES = re.compile(
    r"(?:sub)?title|label|description|placeholder|(?:sub)?heading|headline|tagline|button|btn|cta|tooltip|hint|text"
    r"|message|submit|cancel|save|welcome|greeting|empty|intro|caption|required"
)
_NON_KEY_SUFFIXES = re.compile(
    r"[a-z]{1,2}\d?|com|org|net|edu|gov|dev|app|info|biz|xyz|cloud|site|shop|store|online|tech|local|internal|example|test"
    r"|json|ya?ml|toml|xml|html?|s?css|[cm]?[jt]sx?|vue|svelte|astro|php|java|txt|csv|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif"
    r"|svg|webp|zip|tar|log|lock|env|ini|conf|config|sql|mdx|exe|mov|wav|psd|fig|read|write|\w+ed"
)


def find_raw_matches(text: str, is_english: bool = True) -> Iterator[RawMatch]:
    """Yield the matches in `text`, one passage. Where two overlap, the first is the more specific."""
    for kind, confidence, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            is_mention = _is_quoted(text, *match.span()) and kind != STACK_TRACE
            yield RawMatch(kind, *match.span(), match[0].strip(), Confidence.PROSE if is_mention else confidence)
    for match in _KEYWORD.finditer(text):
        yield RawMatch(VALUE, *match.span(), match[0], _classify_keyword(text, match, is_english))
    if re.search(_MOJIBAKE_HINT, text):
        from ftfy import fix_encoding

        for word in re.finditer(r"[^ ]+ ?", text):
            if not word[0].isascii() and fix_encoding(word[0]) != word[0]:
                yield RawMatch(MOJIBAKE, *word.span(), word[0].strip(), Confidence.LIKELY)


def is_translation_key(text: str, is_label: bool) -> bool:
    """Return whether `text` is a key such as `checkout.title`, and not a host, file, user or event name.

    `is_label` says that it names a control or a section, where data is rare.
    """
    if not _DOTTED_KEY.fullmatch(text):
        return False
    first, *middle, last = re.split("[.:]", text)
    last_words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", last).lower().split()
    if _KEY_SUFFIXES.fullmatch(last_words[-1]):
        return True
    if _NON_KEY_SUFFIXES.fullmatch(last.lower()):
        return False
    is_identifier = first[0].islower() and (bool(middle) or re.search("[a-z][A-Z]", last) is not None)
    return bool(_KEY_PREFIXES.fullmatch(first.lower())) or (is_label and is_identifier and ":" not in text)


def _is_quoted(text: str, start: int, end: int) -> bool:
    return bool(
        re.search("[\"'`“‘„«「] ?$", text[max(0, start - 2) : start])
        and re.match("[.,]? ?[\"'`”’“»」]", text[end : end + 3])
    )


def _classify_keyword(text: str, match: re.Match[str], is_english: bool) -> Confidence:
    """Return `PROSE` unless the keyword stands where a name, a number or a date belongs."""
    word = match[0]
    before = _SENTENCE_END.split(text[max(0, match.start() - _CONTEXT_LENGTH) : match.start()])[-1].lstrip()
    after = _SENTENCE_END.split(text[match.end() : match.end() + _CONTEXT_LENGTH])[0].rstrip()
    is_last = re.match(r" ?(?:$|[)|·•])", after) is not None
    if _GREETING.search(before) and (is_last or after.startswith(",")):
        return Confidence.CERTAIN
    if word == "None" or _TYPE_LABEL.search(before) or (after.startswith(" |") and not before):
        return Confidence.PROSE
    is_short = len(before.split()) + len(after.split()) <= _MAX_LABEL_WORD_COUNT
    if word == "Invalid date":
        return Confidence.LIKELY if is_last and re.search(r"[a-z:] $", before) else Confidence.PROSE
    if _is_quoted(text, *match.span()):
        # `No results for "undefined"` quotes a value, where a longer sentence quotes a word.
        return Confidence.APP_ONLY if before[:-1].endswith(" for ") and len(after) < 2 else Confidence.PROSE
    if is_short and is_last and re.search(r"(?:^|[:：#@·•] ?)$", before):
        return Confidence.LIKELY
    if is_last and re.search(r"[,:(] ?$", before):
        return Confidence.APP_ONLY
    if word == "NaN":
        is_value = is_short or (not _ENGLISH_WORD_BEFORE.search(before) and not _ENGLISH_WORD_AFTER.match(after))
    elif is_english:
        is_value = is_short and not _ENGLISH_WORD_BEFORE.search(before) and not _ENGLISH_WORD_AFTER.match(after)
    else:
        # "null" is a number in German, Norwegian and Estonian.
        is_value = word == "undefined" or not re.search("[A-Za-zÀ-ž]", before + after)
    return Confidence.APP_ONLY if is_value else Confidence.PROSE
