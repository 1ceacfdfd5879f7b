"""Loads design tokens from a file or the page, and normalizes them for comparison with computed values."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.color import Rgba, parse_color
from broker.page.css import parse_px
from broker.page.facts.design import CssVariables, ResolvedValues, TokenFile
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.tokens.dtcg import TokenDeclaration, parse_dtcg
from broker.rules.tokens.stylesheet import parse_stylesheet, substitute_variables
from broker.rules.typefaces import get_primary_typeface

TokenPath = Annotated[
    str | None,
    Field(
        pattern=r"^[^\x00]+$", description="A style sheet or DTCG file of the project. Default: the page's variables."
    ),
]
MAX_TOKEN_COUNT = 10_000
_CATEGORY_PATTERNS = {
    "radius": re.compile(r"radi|round|corner"),
    "other": re.compile(r"breakpoint|container|blur|shadow|tracking|letter|leading|line-?height|width|perspective"),
    "spacing": re.compile(r"spac|gap|pad|margin|gutter|inset"),
    "type": re.compile(r"text|font|typ|\bfs\b"),
}
_FONT_FAMILY_NAME = re.compile(r"font|family|face|\bff\b")
_THEME_VARIABLE_NAME = re.compile(r"--(color|spacing|text|font|radius)\b")
_CHANNEL_PATTERNS = {"hsl": re.compile(r"[\d.]+(deg)?,? [\d.]+%,? [\d.]+%"), "rgb": re.compile(r"\d+[, ]+\d+[, ]+\d+")}
_IGNORED_KEYWORDS = ("initial", "inherit", "unset", "revert", "revert-layer", "currentcolor")


@dataclass
class DesignSystem:
    """Tokens as lists of (name, value). A name occurs once for each theme that defines it."""

    colors: list[tuple[str, Rgba]] = field(default_factory=list)
    lengths: dict[str, list[tuple[str, float]]] = field(
        default_factory=lambda: {name: [] for name in _CATEGORY_PATTERNS}
    )
    typefaces: list[tuple[str, str]] = field(default_factory=list)


def load_design_system(path: str | None) -> FactTask[DesignSystem]:
    try:
        declarations = yield from _load_declarations(path)
        if len(declarations) > MAX_TOKEN_COUNT:
            raise ValueError(f"has more than {MAX_TOKEN_COUNT:,} tokens, which is the limit")
        if not declarations:
            raise ValueError("has no tokens")
        declarations = [
            declaration for declaration in declarations if declaration.value.lower() not in _IGNORED_KEYWORDS
        ]
        computed = yield from ResolvedValues(
            tuple(_wrap_color_channels(declaration.value) for declaration in declarations)
        )
        return _classify_tokens(declarations, computed)
    except ValueError as error:
        raise IndeterminateError(UnknownReason.NO_TOKENS, f"{path or 'the page'} {error}") from error


def _load_declarations(path: str | None) -> FactTask[list[TokenDeclaration]]:
    if path is None:
        return [TokenDeclaration(name, value) for name, value in (yield from CssVariables())]
    text = yield from TokenFile(path)
    if path.lower().endswith((".json", ".tokens")):
        return _parse_dtcg_cached(text)
    stylesheet = _parse_stylesheet_cached(text)
    page_variables = yield from CssVariables()
    declarations = substitute_variables(stylesheet.variables, dict(page_variables))
    # Tailwind emits the default tokens that the page uses. Read them from the page, as imports are not resolved.
    declared_names = {declaration.name for declaration in declarations}
    return declarations + [
        TokenDeclaration(n, v)
        for n, v in page_variables
        if stylesheet.has_imports and _THEME_VARIABLE_NAME.match(n) and n not in declared_names
    ]


_parse_dtcg_cached = lru_cache(maxsize=2)(parse_dtcg)
_parse_stylesheet_cached = lru_cache(maxsize=2)(parse_stylesheet)


def _wrap_color_channels(value: str) -> str:
    """Wrap bare color channels, a format that allows adding an opacity, in `hsl()` or `rgb()`."""
    return next(
        (f"{name}({value})" for name, channels in _CHANNEL_PATTERNS.items() if channels.fullmatch(value)), value
    )


def _classify_tokens(declarations: list[TokenDeclaration], computed: list[str | None]) -> DesignSystem:
    system = DesignSystem()
    for token, value in zip(declarations, computed, strict=True):
        name = token.name.lower()
        if value is None:
            if token.type == "color" or (token.type == "dimension" and not token.value.endswith("%")):
                raise ValueError(
                    f"has a malformed {token.type} at {quote_page_text(token.name)}: {quote_page_text(token.value)}"
                )
            if token.type in ("fontFamily", "fontFamilies") or (
                _FONT_FAMILY_NAME.search(name) and _is_font_stack(name, token.value)
            ):
                system.typefaces.append((token.name, get_primary_typeface(token.value)))
        elif value.endswith("px"):
            category = next(
                (category for category, pattern in _CATEGORY_PATTERNS.items() if pattern.search(name)), None
            )
            for target_category in [category] if category else _CATEGORY_PATTERNS:
                system.lengths[target_category].append((token.name, abs(parse_px(value))))
        else:
            system.colors.append((token.name, parse_color(value)))
    return system


def _is_font_stack(name: str, value: str) -> bool:
    return bool(re.match(r"""["'-]?[^\W\d]""", value)) and not re.search(r"weight|style|feature|variation|size", name)
