"""Requests to the contract's model. They are recorded like other facts, so replay does not call the model."""

from dataclasses import dataclass
from typing import Any

from broker.models.answer import JudgeAnswer
from broker.models.fix_writer import FixPlan
from broker.page.facts.request import FactRequest, Phase


@dataclass(frozen=True)
class JudgeAnswerRequest(FactRequest[JudgeAnswer]):
    """The judge's answer to `question`. Raises `IndeterminateError(NOT_TESTED)` if the contract has no `[judge]`."""

    kind = "opinion"
    phase = Phase.PASSES_TIME
    """Served last, because a full-page screenshot can change the page."""
    question: str
    text: str
    node: int | None = None
    """The node to capture for a judge that accepts images. None means the whole page."""
    without: tuple[int, ...] = ()
    """The nodes to exclude from the screenshot."""

    def parse_answer(self, answer: Any) -> JudgeAnswer:
        return JudgeAnswer.model_validate(answer)


@dataclass(frozen=True)
class FixPlanRequest(FactRequest[FixPlan]):
    kind = "fixes"
    failure: str
    """A `FailedRule` as JSON."""

    def parse_answer(self, answer: Any) -> FixPlan:
        return FixPlan.model_validate(answer)
