import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import Cause
from broker.page.css import Quantity, ValueComponent, are_components_equal, parse_px, parse_value_components
from broker.page.facts.elements import Styles
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, RuleResult, TargetedRule

CssValueText = Annotated[str, Field(pattern=r"\S", max_length=1000, coerce_numbers_to_str=True)]
_OPERATOR_LABELS = {
    "equals": "is",
    "contains": "contains",
    "matches": "matches",
    "at_least": "is at least",
    "at_most": "is at most",
}
_MAX_BRACKET_COUNT = 64
"""Limits recursion depth when nested brackets are parsed."""
_FOUR_SIDED_SHORTHAND = re.compile(r"margin|padding|inset|gap|border-(width|color|style|radius)")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*\)")
_KEYWORD_VALUES = {
    "font-weight": {"normal": "400", "bold": "700"},
    **{name: {"normal": "0px"} for name in ("letter-spacing", "word-spacing", "gap", "row-gap", "column-gap")},
}


class Css(TargetedRule):
    """The target's computed CSS `property` passes every test given.

    Colours and lengths are compared by value: `#f00` equals `red`, and `1rem` equals `16px`. A value may use
    `var(--name)`. A bare number is in px where the property is a length, but times the font size for `line-height`.
    """

    property: str = Field(pattern=r"^(--[\w-]+|-?[a-z][a-z-]*)$", description="As in a style sheet: `font-size`.")
    equals: CssValueText | None = Field(None, description="The whole value.")
    contains: CssValueText | None = Field(None, description="Words, colours or lengths that are part of the value.")
    matches: CssValueText | None = Field(None, description="A regular expression, searched for in the computed value.")
    at_least: CssValueText | None = Field(
        None, description="A number or a length that every part of the value reaches."
    )
    at_most: CssValueText | None = Field(None, description="A number or a length that no part of the value exceeds.")

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        if not self._get_conditions():
            raise ValueError(f"give at least one of {', '.join(_OPERATOR_LABELS)}")
        try:
            re.compile(self.matches or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"'matches' is not a regular expression: {error}") from error
        for operator, value in self._get_conditions().items():
            if operator == "matches":
                continue
            if sum(map(value.count, "([{")) > _MAX_BRACKET_COUNT:
                raise ValueError(f"'{operator}' has more than {_MAX_BRACKET_COUNT} brackets")
            value_parts = self._parse_value(_VARIABLE.sub("0", value), 16, 16)
            if operator.startswith("at_") and not (len(value_parts) == 1 and isinstance(value_parts[0], Quantity)):
                raise ValueError(f"'{operator}' takes one number or length, such as 16px")
            if not value_parts:
                raise ValueError(f"'{operator}' contains no CSS value")
        return self

    def describe_requirement(self) -> str:
        conditions = " and ".join(
            f"{_OPERATOR_LABELS[operator]} {value}" for operator, value in self._get_conditions().items()
        )
        return f"the {self.property} of {self.target_description} {conditions}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        nodes = [target.visible_node for target in (yield from self.locate_targets(page))]
        variables = _VARIABLE.findall(" ".join(self._get_conditions().values()))
        root_style, *styles = yield from Styles(
            (self.property, "font-size", *variables), (0, *(target_node.index for target_node in nodes))
        )
        findings = []
        causes: dict[str, Cause] = {}
        for node, style in zip(nodes, styles, strict=True):
            actual = style[self.property]
            if not actual and not self.property.startswith("--"):
                raise IndeterminateError(
                    UnknownReason.NOT_EXAMINED, f"{self.property} is not a CSS property, or its longhands differ"
                )
            for operator, expected in self._get_conditions().items():
                if not self._meets_condition(operator, expected, style, parse_px(root_style["font-size"])):
                    message = (
                        f"{self.property} is {quote_page_text(actual)}; required: "
                        f"{_OPERATOR_LABELS[operator]} {expected}"
                    )
                    cause = causes.setdefault(actual, Cause(node, self.property))
                    findings.append(
                        Finding(message, node, cause, {"value": quote_page_text(actual), operator: expected})
                    )
        return RuleResult(findings, len(nodes), measured={"value": quote_page_text(styles[0][self.property])})

    def _get_conditions(self) -> dict[str, str]:
        return {operator: value for operator in _OPERATOR_LABELS if (value := getattr(self, operator)) is not None}

    def _meets_condition(self, operator: str, expected_text: str, style: dict[str, str], rem: float) -> bool:
        if operator == "matches":
            return re.search(expected_text, style[self.property]) is not None
        em = parse_px(style["font-size"])
        actual = self._parse_value(style[self.property], em, rem)
        expected = self._parse_value(_VARIABLE.sub(lambda match: style[match[1]] or match[0], expected_text), em, rem)
        if any(isinstance(part, Quantity) and part.unit == "px" for part in actual):
            expected = [self._convert_to_length(part, em) for part in expected]
        if operator == "contains":
            return any(
                _are_parts_equal(actual[start : start + len(expected)], expected) for start in range(len(actual))
            )
        if operator == "equals" and _FOUR_SIDED_SHORTHAND.fullmatch(self.property):
            return _are_parts_equal(_expand_shorthand(actual), _expand_shorthand(expected))
        if operator == "equals":
            return _are_parts_equal(actual, expected)
        amounts = [part for part in actual if part not in (",", "/")]
        return bool(amounts and expected) and all(_is_within_bound(operator, amount, expected[0]) for amount in amounts)

    def _parse_value(self, value: str, em: float, rem: float) -> list[ValueComponent]:
        return parse_value_components(_KEYWORD_VALUES.get(self.property, {}).get(value.strip().lower(), value), em, rem)

    def _convert_to_length(self, part: ValueComponent, em: float) -> ValueComponent:
        if isinstance(part, Quantity) and not part.unit:
            return Quantity(part.number * (em if self.property == "line-height" else 1), "px")
        return part


def _are_parts_equal(actual: list[ValueComponent], expected: list[ValueComponent]) -> bool:
    return len(actual) == len(expected) and all(map(are_components_equal, actual, expected))


def _expand_shorthand(sides: list[ValueComponent]) -> list[ValueComponent]:
    """Expand the 1 to 4 values of a shorthand to one value per side."""
    if len(sides) == 3:
        return [*sides, sides[1]]
    return sides * (4 // len(sides)) if len(sides) in (1, 2) else sides


def _is_within_bound(operator: str, amount: ValueComponent, bound: ValueComponent) -> bool:
    if not (isinstance(amount, Quantity) and isinstance(bound, Quantity)):
        return False
    if amount.unit != bound.unit and amount.number and bound.number:
        raise IndeterminateError(UnknownReason.NOT_EXAMINED, f"cannot compare unit '{amount.unit}' with '{bound.unit}'")
    return are_components_equal(amount, bound) or (
        amount.number > bound.number if operator == "at_least" else amount.number < bound.number
    )
