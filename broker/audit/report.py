"""The schema of `audit.json`. Screenshot paths are relative to that file."""

from typing import Literal

from pydantic import BaseModel

from broker.core.verdict.results import Outcome
from broker.harness.drift import SelectorDrift
from broker.models.usage import ModelUsage

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")


class IssueLocation(BaseModel):
    path: str
    viewport: str
    why: str
    selector: str = ""
    picture: str = ""


class AuditIssue(BaseModel):
    id: str
    kind: Literal["measured", "opinion"]
    title: str
    fix: str
    impact: Level
    effort: Level
    places: list[IssueLocation] = []
    requirement: str = ""
    """Text to append to `broker.toml`."""


class AuditCheck(BaseModel):
    rule: str
    viewport: str
    outcome: Outcome
    why: str = ""


class WalkStep(BaseModel):
    path: str
    picture: str
    observation: str
    action: str
    target: str
    result: str = ""
    scores: dict[str, int]


class AuditedPage(BaseModel):
    path: str
    title: str = ""
    picture: str = ""
    checks: list[AuditCheck] = []
    problem: str = ""
    """Why it could not be measured."""
    interest: int | None = None
    skipped: str = ""
    """Why the scout kept the executor away."""
    walk: list[WalkStep] = []


class Persona(BaseModel):
    role: str
    goal: str
    score: int | None = None
    verdict: str = ""
    issues: list[str] = []


class AuditReport(BaseModel):
    version: int = 1
    site: str
    models: dict[str, str] = {}
    """By tier. Empty for a measured audit."""
    partial: list[str] = []
    """What was cut short, and why."""
    summary: str = ""
    pages: list[AuditedPage] = []
    unvisited: int = 0
    issues: list[AuditIssue] = []
    dropped_opinions: int = 0
    walker: str = ""
    """The persona that the executor inferred."""
    scores: dict[str, float] = {}
    personas: list[Persona] = []
    drift: SelectorDrift | None = None
    mutations_allowed: bool = False
    held_back: list[str] = []
    spend: dict[str, ModelUsage] = {}
