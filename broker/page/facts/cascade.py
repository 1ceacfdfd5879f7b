"""The CSS declarations that apply to an element, and their cascade resolution."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.page.facts.request import FactRequest, Phase

INHERITED_PROPERTY = re.compile(
    r"color|fill|stroke|visibility|pointer-events|cursor|direction|(font|white-space|text-wrap)(-.*)?"
    r"|line-height|(letter|word)-spacing|overflow-wrap|word-break|text-(align|indent|shadow|transform)"
    r"|-webkit-text-fill-color|--.*"
)
VARIABLE_REFERENCE = re.compile(r"var\(\s*(--[^\s,)]+)")
_LOGICAL_TO_PHYSICAL = {"inline-size": "width", "block-size": "height"}
_LONGHAND_PATTERNS = {
    **{name: f"{name}-.*" for name in ("background", "border", "font", "margin", "outline", "padding")},
    "overflow": "overflow-[xy]",
    "white-space": "text-wrap-mode",
    "gap": "(row|column)-gap",
    "border-radius": "border-.*-radius",
}
"""Longhand pattern per shorthand. A shorthand lookup returns the longhand that was set last."""


class Declaration(NamedTuple):
    name: str
    value: str
    important: bool
    longhands: list[str]
    depth: int
    """0 if it is set on the element, 1 on its parent, and so on."""
    selector: str = ""
    """Empty for a `style` attribute."""
    conditions: str = ""
    """The enclosing at-rules, except `@layer`."""
    layer: str = ""
    """Its tree scope and cascade layer."""
    sheet: str = ""
    """A hash of the style sheet text. Empty for user-agent styles."""
    start: int = 0
    end: int = 0
    """`start` and `end` are offsets in the style sheet text, excluding the semicolon."""
    file: str = ""
    """The source reported by the browser: a URL path of the app (`/a/path`), a project path, or empty."""
    line: int = 0
    column: int = 0
    """`line` and `column` are zero-based positions in `file`."""

    def sets_property(self, name: str) -> bool:
        declared_name = re.sub("inline-size|block-size", lambda logical: _LOGICAL_TO_PHYSICAL[logical[0]], self.name)
        if declared_name in _LONGHAND_PATTERNS and "var(" in self.value and not name.endswith(("-offset", "-radius")):
            # The browser does not expand a shorthand that contains `var()`.
            return name == declared_name or re.fullmatch(_LONGHAND_PATTERNS[declared_name], name) is not None
        longhand_pattern = _LONGHAND_PATTERNS.get(name, re.escape(name))
        return name == declared_name or any(
            re.fullmatch(longhand_pattern, declared) for declared in (declared_name, *self.longhands)
        )

    @property
    def css_text(self) -> str:
        return f"{self.name}: {self.value}" + (" !important" if self.important else "")


class MatchedDeclarations:
    def __init__(self, declarations: list[Declaration]) -> None:
        self.declarations = declarations
        """Per depth, in ascending cascade priority, ignoring `!important`."""

    def find_winning_declaration(self, name: str, depth: int = 0) -> Declaration | None:
        """Return the author declaration that sets property `name`, directly or by inheritance."""
        is_inherited = INHERITED_PROPERTY.fullmatch(name)
        candidates = [
            declaration
            for declaration in self.declarations
            if declaration.depth >= depth and declaration.sets_property(name)
        ]
        for level in sorted({declaration.depth for declaration in candidates}):
            if level > depth and not is_inherited:
                break
            winner = _get_highest_priority([declaration for declaration in candidates if declaration.depth == level])
            if not (is_inherited and winner.value.lower() in ("inherit", "unset")):
                return winner if winner.sheet else None
        return None

    def resolve_variable_chain(self, declaration: Declaration) -> list[Declaration]:
        """Return the custom property declarations that `declaration` resolves through, in resolution order."""
        chain: list[Declaration] = []
        while reference := VARIABLE_REFERENCE.search(declaration.value):
            definition = self.find_winning_declaration(reference[1], declaration.depth)
            if definition is None or definition in chain:
                break
            chain.append(declaration := definition)
        return chain


def _get_highest_priority(candidates: list[Declaration]) -> Declaration:
    important = [declaration for declaration in candidates if declaration.important]
    if not important:
        return candidates[-1]
    if not important[-1].selector:
        return important[-1]
    # `!important` reverses the priority of layers and tree scopes.
    return [declaration for declaration in important if declaration.layer == important[0].layer][-1]


@dataclass(frozen=True)
class Cascade(FactRequest[MatchedDeclarations]):
    kind = "cascade"
    phase = Phase.SCROLLS
    node: int
    pseudo: str | None = None
    focused: bool = False
    window: tuple[int, int] | None = None
    """A temporary window size for this request, so that other media queries match."""

    def parse_answer(self, answer: Any) -> MatchedDeclarations:
        return MatchedDeclarations([Declaration(*row) for row in answer])
