"""Parses the custom properties of a source style sheet, including those in Tailwind's `@theme`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from broker.core.text import quote_page_text
from broker.rules.tokens.dtcg import TokenDeclaration

_VARIABLE = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_MAX_VALUE_LENGTH = 2000


class TokenStylesheet(NamedTuple):
    variables: list[TokenDeclaration]
    has_imports: bool
    """Whether it has an `@import` rule, for example of Tailwind's default theme."""


def parse_stylesheet(text: str) -> TokenStylesheet:
    """Parse the CSS in `text`. Raise ValueError with the cause if it is invalid."""
    import tinycss2

    rules = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
    for rule in rules:
        if rule.type == "error":
            raise ValueError(f"is not valid CSS at line {rule.source_line}")
    try:
        variables = list(_iter_declarations(rules))
    except RecursionError as error:
        raise ValueError("is nested too deeply") from error
    return TokenStylesheet(
        variables, any(rule.type == "at-rule" and rule.lower_at_keyword == "import" for rule in rules)
    )


def substitute_variables(variables: list[TokenDeclaration], fallbacks: dict[str, str]) -> list[TokenDeclaration]:
    """Return `variables` with every `var()` expanded, omitting those that reference an undefined variable."""
    values = fallbacks | {variable.name: variable.value for variable in reversed(variables)}
    expanded_values: dict[str, str] = {}

    def expand_value(value: str, reference_chain: tuple[str, ...]) -> str:
        def expand_match(match: re.Match[str]) -> str:
            name = match[1]
            if name in reference_chain:
                raise ValueError(f"has a circular reference: {quote_page_text(' → '.join([*reference_chain, name]))}")
            if name not in values:
                return expand_value(match[2], reference_chain) if match[2] else match[0]
            if name not in expanded_values:
                expanded_values[name] = expand_value(values[name], (*reference_chain, name))
            return expanded_values[name]

        return _VARIABLE.sub(expand_match, value[:_MAX_VALUE_LENGTH]).strip()[:_MAX_VALUE_LENGTH]

    try:
        expanded_variables = [variable._replace(value=expand_value(variable.value, ())) for variable in variables]
    except RecursionError as error:
        raise ValueError("has var() references that are nested too deeply") from error
    return [variable for variable in expanded_variables if "var(" not in variable.value]


def _iter_declarations(items: list[Any]) -> Iterator[TokenDeclaration]:
    import tinycss2

    for item in items:
        if item.type == "declaration" and item.name.startswith("--"):
            value = tinycss2.serialize(token for token in item.value if token.type not in ("comment", "error"))
            # `--font-sans: var(--font-sans)` in a theme only forwards the page's variable.
            if value.strip() != f"var({item.name})":
                yield TokenDeclaration(item.name, value.strip())
        elif item.type in ("at-rule", "qualified-rule") and item.content:
            yield from _iter_declarations(tinycss2.parse_blocks_contents(item.content, skip_comments=True))
