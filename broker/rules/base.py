"""Base classes for rules. A rule has contract keys and a pure check that yields fact requests."""

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from broker.core.plan import Table
from broker.core.targets import TargetText
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import Cause, clip_to_region, get_render_layers
from broker.page.analysis.locate import TargetMatch, find_matching_nodes, locate_target
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.scope import Scope

BecauseField = Annotated[str | None, Field(pattern=r"\S", description="Why; it goes on the receipt.")]
NearField = Annotated[str | None, Field(pattern=r"\S", description="Text that picks among equal targets.")]
PACK_KEYS = ("id", "states", "viewports")
"""Keys that are valid on a pack but not on its members."""


def require_reason(key: str, exclusions: object, because: object) -> None:
    if exclusions and not because:
        raise ValueError(f"'{key}' needs a 'because'")


@dataclass(frozen=True)
class Finding:
    message: str
    """One short, self-contained sentence. Page text in it must be quoted with the helper in `core.text`."""
    node: Node | None = None
    cause: Cause | str | None = None
    """Findings with equal causes are grouped, also across checks. Defaults to `message`."""
    measured: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RuleResult:
    """The result of running one rule on one page.

    The outcome is fail if there are `findings`, else unknown if `indeterminate` is set, else inapplicable if
    `examined_count` is 0, else pass.
    """

    findings: list[Finding] = field(default_factory=list)
    examined_count: int = 1
    indeterminate: IndeterminateError | None = None
    measured: dict[str, Any] = field(default_factory=dict)


class RowScope(Enum):
    """How a rule applies to the rows of a virtualized list or feed, which exist only while they are scrolled to."""

    NONE = auto()
    TARGET = auto()
    """The rows are searched only if the target is missing from the settled page."""
    ALL = auto()
    """The rule must pass at every scroll position."""
    ANY = auto()
    """The rule must pass at one scroll position."""


class Rule(Scope):
    """Base class of all rules. A subclass's docstring states its pass condition; its fields are its contract keys."""

    @property
    def row_scope(self) -> RowScope:
        return RowScope.NONE

    @abstractmethod
    def check_page(self) -> FactTask[RuleResult]:
        """Check the page. May raise `TargetNotFoundError` (outcome fail) or `IndeterminateError` (outcome unknown)."""

    @abstractmethod
    def describe_requirement(self) -> str:
        """Return the requirement as one clause, for the brief and the receipt."""


class TargetedRule(Rule):
    """Base class of rules that check the element selected by `target`."""

    target: TargetText = Field(description='`role "name"`, `text "…"`, or else CSS.')
    near: NearField = None
    each: bool = Field(False, description="Check every match.")

    @property
    def row_scope(self) -> RowScope:
        return RowScope.ALL if self.each else RowScope.TARGET

    def locate_targets(self, page: Page) -> FactTask[list[TargetMatch]]:
        return locate_target(page, self.target, self.near, self.each)

    @property
    def target_description(self) -> str:
        return ("each " if self.each else "") + self.target + (f" near '{self.near}'" if self.near else "")


@dataclass(frozen=True)
class PageArea:
    """The subtrees under `roots`, minus those under `excluded`, that a page-wide rule examines."""

    page: Page
    roots: list[Node]
    excluded: list[Node]

    def __contains__(self, node: Node) -> bool:
        return self._membership_mask[node.index] == 1

    @cached_property
    def _membership_mask(self) -> bytearray:
        mask = bytearray(len(self.page.nodes))
        for flag, nodes in ((b"\1", self.roots), (b"\0", self.excluded)):
            for node in nodes:
                mask[node.index : node.end] = flag * (node.end - node.index)
        return mask

    def get_unexamined_error(self) -> IndeterminateError | None:
        """Return an `IndeterminateError` if a visible part of the area could not be inspected, or else None."""
        layers = get_render_layers(self.page)
        for node in [node for node in self.page.nodes if node.extra]:
            if (
                "unread" in node.extra
                and node in self
                and not layers.find_concealing_style(node)
                and clip_to_region(layers[node].box_clip, node.box).area > 100
            ):
                return IndeterminateError(
                    UnknownReason.NOT_EXAMINED,
                    (f"could not inspect the content of {self.page.build_selector(node)}; add it to `except`"),
                )
        return None


class PageWideRule(Rule):
    """Base class of rules that check the whole page, or only the subtree selected by `target`."""

    target: TargetText | None = Field(None, description="Examine only this. Default: the page.")
    near: NearField = None
    each: bool = Field(False, description="Examine every match.")
    except_: list[TargetText] | None = Field(None, alias="except", description="Targets to leave out.")
    because: BecauseField = None

    @model_validator(mode="after")
    def _validate_area_keys(self) -> Self:
        require_reason("except", self.except_, self.because)
        if self.target is None and (self.near or self.each):
            raise ValueError("'near' and 'each' need a 'target'")
        return self

    @property
    def row_scope(self) -> RowScope:
        return RowScope.ALL

    def resolve_area(self, page: Page) -> FactTask[PageArea]:
        roots = [page.root]
        if self.target is not None:
            targets = yield from locate_target(page, self.target, self.near, self.each)
            roots = list(dict.fromkeys(node for target in targets for node in (target.node, target.visible_node)))
        excluded = []
        for target_text in self.except_ or ():
            excluded += yield from find_matching_nodes(page, target_text)
        return PageArea(page, roots, excluded)

    @property
    def scope_suffix(self) -> str:
        return f" in {'each ' if self.each else ''}{self.target}" if self.target else ""


class Pack(Scope):
    """Base class of named sets of rules. Its fields are its contract keys."""

    @abstractmethod
    def get_members(self) -> dict[str, tuple[str, Table]]:
        """Return a mapping from member name to (rule name, rule keys)."""
