"""Input and output types of explainer functions."""

from dataclasses import dataclass, field
from typing import NamedTuple

from broker.core.plan import Context
from broker.page.analysis.clipping import Cause
from broker.page.facts.page import Node, Page
from broker.page.facts.trial import Splice, StyleChange
from broker.rules.base import Finding, Rule
from broker.tools.explain.source_locator import SourceLocator
from broker.tools.explain.source_tree import SourceLocation


@dataclass(frozen=True)
class FailureCase:
    """The findings of a failing check that share one cause."""

    rule: Rule
    findings: list[Finding]
    context: Context
    snapshot: Page | None
    """None if the page did not load."""
    locator: SourceLocator
    window_size: tuple[int, int] | None = None
    """The window (width, height) that the rule used, if the rule reports it."""

    @property
    def page(self) -> Page:
        assert self.snapshot is not None
        return self.snapshot

    @property
    def finding(self) -> Finding:
        return self.findings[0]

    @property
    def cause(self) -> Cause | None:
        return self.finding.cause if isinstance(self.finding.cause, Cause) else None

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(finding.node for finding in self.findings if finding.node))


class SourceAttribution(NamedTuple):
    """The source declaration responsible for a finding, and its location."""

    location: SourceLocation | None = None
    declaration: str = ""
    via: str = ""
    """If `declaration` defines a design token, the declaration that references it."""


class RepairStep(NamedTuple):
    """One change in three forms: a `description`, a live-page `change` and a source-file `splice`."""

    description: str
    attribution: SourceAttribution
    change: StyleChange | None = None
    splice: tuple[str, Splice] | None = None


Repair = list[RepairStep]


@dataclass(frozen=True)
class RepairAdvice:
    fix: str
    """Fallback instruction, used when no repair is verified."""
    keep: str = ""
    attribution: SourceAttribution = field(default_factory=SourceAttribution)
    repairs: list[Repair] = field(default_factory=list)
    """Candidate repairs, in trial order."""
    width_sum: str = ""
    prompt: str = ""
    """The repair as a ready-to-use prompt, if a model planned it."""
