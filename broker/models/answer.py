"""A judge's answer and the outcome derived from it."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from broker.models.errors import ModelError, ModelErrorReason

CONFIDENCE_THRESHOLD = 0.60
ROUNDING_TOLERANCE = 0.02

Label = Literal["pass", "fail", "not_applicable"]
CRITERIA: dict[Label, str] = {
    "pass": "The answer to the question is yes.",
    "fail": "The answer to the question is no.",
    "not_applicable": "The page has nothing of the kind that the question is about.",
}


class JudgeAnswer(BaseModel):
    """Probabilities, or the reason why there are none.

    They may sum to less than one: weight that a model gave to some other word is not shared out among the labels.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    probabilities: dict[Label, Annotated[float, Field(ge=0, le=1)]] | None = None
    basis: Literal["measured", "stated"] | None = None
    judge: str | None = Field(None, description="The model as its reply names it, which pins a moving alias.")
    reason: ModelErrorReason | None = None
    detail: str = ""

    @model_validator(mode="after")
    def _validate_probabilities(self) -> Self:
        if (self.probabilities is None) == (self.reason is None):
            raise ValueError("exactly one of 'probabilities' and 'reason' must be set")
        if self.probabilities is not None:
            if (
                self.probabilities.keys() != CRITERIA.keys()
                or sum(self.probabilities.values()) > 1 + ROUNDING_TOLERANCE
            ):
                raise ValueError("'probabilities' must contain every label and sum to at most 1")
            if self.basis is None or self.judge is None:
                raise ValueError("'probabilities' requires 'judge' and 'basis'")
        return self

    @classmethod
    def from_error(cls, error: ModelError) -> Self:
        return cls(reason=error.reason, detail=error.message, judge=error.model)

    @property
    def is_final(self) -> bool:
        """Whether the model responded, so that a retry would only resample its answer."""
        return self.reason in (None, ModelErrorReason.REFUSAL, ModelErrorReason.MALFORMED)


class JudgeDecision(NamedTuple):
    outcome: Literal["pass", "fail", "unknown"]
    reason: ModelErrorReason | Literal["uncertain", "not_applicable"] | None = None


def decide_outcome(answer: JudgeAnswer) -> JudgeDecision:
    if answer.probabilities is None:
        return JudgeDecision("unknown", answer.reason)
    if answer.probabilities["fail"] >= CONFIDENCE_THRESHOLD:
        return JudgeDecision("fail")
    if answer.probabilities["pass"] >= CONFIDENCE_THRESHOLD:
        return JudgeDecision("pass")
    return JudgeDecision(
        "unknown", "not_applicable" if answer.probabilities["not_applicable"] >= CONFIDENCE_THRESHOLD else "uncertain"
    )
