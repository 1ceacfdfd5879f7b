"""Base classes of rules with subjective thresholds. Each is a contract key, recorded with its basis."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field, model_validator
from pydantic.fields import FieldInfo

from broker.errors import suggest_close_match
from broker.page.facts.request import FactTask
from broker.rules.heuristics import CandidateFinding, HeuristicRule, StyledElements

BASIS_IBR = "Interface Built Right 1.5.0; uncalibrated"
BASIS_IMPECCABLE = "adapted from pbakaus/impeccable; uncalibrated"
BASIS_PROPOSAL = "our proposal; uncalibrated"
BASIS_OWNER = "set by the owner"

NonNegativeNumber = Annotated[float, Field(ge=0)]
PositiveCount = Annotated[int, Field(ge=1)]
UnitInterval = Annotated[float, Field(ge=0, le=1)]
Phrases = Annotated[list[Annotated[str, Field(pattern=r"\S", max_length=200)]], Field(min_length=1, max_length=1000)]


def define_threshold(default: Any, description: str, basis: str) -> Any:
    return Field(default, description=description, json_schema_extra={"basis": basis}, validate_default=True)


def get_threshold_basis(field: FieldInfo) -> str | None:
    extra = field.json_schema_extra
    return str(extra["basis"]) if isinstance(extra, dict) and "basis" in extra else None


class ThresholdRule(HeuristicRule):
    """Base class of rules with thresholds. The first line of a subclass's docstring describes the requirement."""

    basis: dict[str, str] | None = Field(None, description="Why a threshold has its value. Filled in if left out.")

    @model_validator(mode="before")
    @classmethod
    def _record_basis(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or not isinstance(explicit_bases := keys.get("basis") or {}, dict):
            return keys
        bases = {
            name: basis if keys.get(name, field.default) == field.default else BASIS_OWNER
            for name, field in cls.model_fields.items()
            if (basis := get_threshold_basis(field))
        }
        for name in explicit_bases:
            if name not in bases:
                raise ValueError(f"basis: there is no threshold '{name}'.{suggest_close_match(name, bases)}")
        return {**keys, "basis": bases | explicit_bases or None}

    def get_settings(self) -> dict[str, Any]:
        bases = self.basis or {}
        return {"thresholds": {name: {"value": getattr(self, name), "basis": bases[name]} for name in bases}}

    def describe_requirement(self) -> str:
        sentence = (type(self).__doc__ or "").partition("\n")[0].rstrip(".")
        for name in self.basis or ():
            value = getattr(self, name)
            sentence = sentence.replace(f"`{name}`", ", ".join(value) if isinstance(value, list) else f"{value:g}")
        return sentence[:1].lower() + sentence[1:] + self.scope_suffix


class StyleOnlyRule(ThresholdRule):
    """Base class of threshold rules that need no facts beyond `StyledElements`."""

    def find_candidates(self, elements: StyledElements) -> FactTask[Iterable[CandidateFinding]]:
        yield from ()
        return self.iter_candidates(elements)

    @abstractmethod
    def iter_candidates(self, elements: StyledElements) -> Iterable[CandidateFinding]: ...
