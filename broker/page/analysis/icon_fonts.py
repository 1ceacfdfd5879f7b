"""Decide whether a text run is painted as icons. Every rule that skips icon fonts uses this test."""

import re

from broker.page.css import get_first_font_family
from broker.page.facts.page import TextRun

_FAMILY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ICON_FAMILY = re.compile(
    r"\bicon\b|icons\b|icon ?(font|set)|icomoon|fontello|font ?awesome|line ?awesome|(material|google) symbols"
    r"|\b(ant|cod|flat|glyph|oct|remix)icon\b|\b(wing|web)dings\b|dingbats|mdl assets"
)
_TEXT_FAMILY = re.compile(r"\b(sans|serif|grotesk|grotesque|gothic|text|display|script)\b")
_ICON_NAME = re.compile(r"[a-z\d_-]+|.")
_LIGATURE_NAME = re.compile(r"[a-z_]{4,}")
_NARROW_LETTERS = frozenset("fijlrt")
_MAX_ICON_WIDTH_EM = 1.3
_SQUARE_TOLERANCE_EM = 0.01


def is_icon_font_run(run: TextRun, font_family: str) -> bool:
    """Return whether `run`, whose computed `font-family` is `font_family`, is painted as icon glyphs.

    The family name alone does not decide: words that an icon font lacks are painted in the next font of the stack.
    """
    tokens = run.text.split()
    width_em = sum(line.width for line in run.lines) / run.font.size if run.kind == "text" and run.font.size else None
    family_words = " ".join(_FAMILY_WORD.findall(get_first_font_family(font_family))).lower()
    if _ICON_FAMILY.search(family_words) and not _TEXT_FAMILY.search(family_words):
        is_icon_name = len(tokens) == 1 and _ICON_NAME.fullmatch(tokens[0]) is not None
        return is_icon_name or (width_em is not None and width_em <= len(tokens) * _MAX_ICON_WIDTH_EM)
    # In a font with any other name, a ligature replaces a whole word with one square glyph.
    return (
        width_em is not None
        and abs(width_em - 1) <= _SQUARE_TOLERANCE_EM
        and _LIGATURE_NAME.fullmatch(run.text.strip()) is not None
        and sum(letter not in _NARROW_LETTERS for letter in run.text.strip()) >= 2
    )
