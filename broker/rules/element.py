from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import Cause
from broker.page.analysis.locate import find_matching_nodes, find_target_candidates, resolve_visibilities
from broker.page.analysis.visibility import describe_hidden_cause
from broker.page.facts.elements import AccessibleNode, Roles
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.page.facts.states import ControlState, ControlStates, hash_control_value
from broker.rules.base import Finding, PageArea, RowScope, RuleResult, TargetedRule

ElementState = Literal["visible", "gone", "enabled", "disabled", "checked", "invalid", "focused"]


class Element(TargetedRule):
    """On the settled page the target is in the given state, or has the given value or attributes.

    Unless it is to be `gone`, a person must be able to see it.
    """

    is_: ElementState | None = Field(
        None,
        alias="is",
        description="`visible`, `gone` (missing or unseen), `enabled`, `disabled`, `checked`, `invalid` or `focused`.",
    )
    value: str | None = Field(None, description="What the field holds; for a select, an option's label or value.")
    attribute: dict[str, str | bool] | None = Field(
        None, min_length=1, description='Names and values, as in `{ aria-expanded = "true" }`. `false` is absent.'
    )

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        has_content = self.value is not None or self.attribute is not None
        if self.is_ is None and not has_content:
            raise ValueError("one of 'is', 'value' or 'attribute' is required")
        if self.is_ == "gone" and has_content:
            raise ValueError("is = 'gone' cannot be combined with 'value' or 'attribute'")
        return self

    @property
    def row_scope(self) -> RowScope:
        return RowScope.ALL if self.each or self.is_ == "gone" else RowScope.TARGET

    def describe_requirement(self) -> str:
        clauses = [f"is {self.is_}"] if self.is_ else []
        clauses += [f"holds '{self.value}'"] if self.value is not None else []
        clauses += [f"has {_format_attribute(name, value)}" for name, value in (self.attribute or {}).items()]
        return f"{self.target_description} {' and '.join(clauses)}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        if self.is_ == "gone":
            located = yield from find_target_candidates(page, self.target, self.near)
            visible_findings = [
                Finding(f"{self.target} is still shown", match.visible_node)
                for match in located
                if match.hidden_cause is None
            ]
            return RuleResult(visible_findings, indeterminate=PageArea(page, [page.root], []).get_unexamined_error())
        targets = yield from self.locate_targets(page)
        expected = None if self.value is None else hash_control_value(self.value)
        states = yield from ControlStates(
            tuple(match.node.index for match in targets), tuple(self.attribute or ()), expected
        )
        controls = yield from Roles(nodes=tuple(state.control for state in states))
        findings = yield from self._check_hidden_matches(page)
        for target, state, control in zip(targets, states, controls, strict=True):
            findings += self._iter_findings(target.visible_node, state, control)
        return RuleResult(findings, len(targets))

    def _check_hidden_matches(self, page: Page) -> FactTask[list[Finding]]:
        """Return a finding for each hidden match if `is = "visible"` and `each` are set.

        Target lookup skips hidden matches, so the rule would otherwise pass whenever one match is visible.
        """
        findings = []
        if self.is_ == "visible" and self.each and not self.near:
            for node, _, cause in (
                yield from resolve_visibilities(page, (yield from find_matching_nodes(page, self.target)))
            ):
                if cause:
                    findings.append(
                        Finding(f"{self.target} is not seen: {describe_hidden_cause(page, cause)}", node, cause)
                    )
        return findings

    def _iter_findings(self, node: Node, state: ControlState, control: AccessibleNode) -> Iterator[Finding]:
        state_flags = {
            "enabled": not (control.disabled or control.inert),
            "disabled": control.disabled or control.inert,
            "checked": state.checked,
            "invalid": state.invalid,
            "focused": state.focused,
        }
        if not state_flags.get(self.is_ or "", True):
            cause = Cause(node, "disabled") if self.is_ == "enabled" and control.disabled else None
            yield Finding(f"{self.target} is not {self.is_}", node, cause)
        if self.value is not None and not state.holds_expected:
            actual_value = quote_page_text(state.values[0]) if state.values else "no value"
            mismatch = "another password" if state.secret else f"{actual_value}, not {quote_page_text(self.value)}"
            yield Finding(f"{self.target} holds {mismatch}", node)
        for (name, expected), actual in zip((self.attribute or {}).items(), state.attributes, strict=True):
            if expected != (actual not in (None, "false") if isinstance(expected, bool) else actual):
                actual_attribute = f"no {name}" if actual is None else f"{name}={quote_page_text(actual)}"
                yield Finding(
                    f"{self.target} has {actual_attribute}; it needs {_format_attribute(name, expected)}", node
                )


def _format_attribute(name: str, value: str | bool) -> str:
    return f'{name}="{value}"' if isinstance(value, str) else name if value else f"no {name}"
