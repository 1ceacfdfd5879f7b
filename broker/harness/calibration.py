"""Accuracy and calibration of a judge on labelled items."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel

from broker.harness.proportion import Proportion, compute_proportion
from broker.models.answer import JudgeAnswer, Label, decide_outcome
from broker.models.judge import Judge

BIN_COUNT = 10


@dataclass(frozen=True)
class LabelledItem:
    question: str
    text: str
    label: Label
    picture: bytes | None = None


class CalibrationBin(BaseModel, frozen=True):
    """Answers whose likeliest label had about this confidence, and how often that label was right."""

    confidence: float
    right: Proportion


class JudgeScore(BaseModel, frozen=True):
    accuracy: Proportion  # of the items that were decided
    unknown: Proportion  # of all items
    false_passes: Proportion  # of the items labelled fail
    false_fails: Proportion  # of the others
    unknown_reasons: dict[str, int]
    brier: float | None  # summed over the three labels: 0 is perfect, 2 the worst
    calibration_error: float | None  # the mean gap between confidence and accuracy, over the bins
    bins: list[CalibrationBin]


async def score_judge(judge: Judge, items: Sequence[LabelledItem]) -> JudgeScore:
    """Score `judge` on `items`. The cost is recorded in `judge.ledger`."""
    return score_answers(
        [(item.label, await judge.ask_question(item.question, item.text, item.picture)) for item in items]
    )


def score_answers(answers: Sequence[tuple[Label, JudgeAnswer]]) -> JudgeScore:
    decisions = [(label, decide_outcome(answer)) for label, answer in answers]
    decided = [label == decision.outcome for label, decision in decisions if decision.outcome != "unknown"]
    failing_item_outcomes = [decision.outcome for label, decision in decisions if label == "fail"]
    other_item_outcomes = [decision.outcome for label, decision in decisions if label != "fail"]
    forecasts = [(label, answer.probabilities) for label, answer in answers if answer.probabilities]
    squared_errors = [sum((p - (name == label)) ** 2 for name, p in forecast.items()) for label, forecast in forecasts]
    bins = _build_bins(forecasts)
    gaps = [
        abs(calibration_bin.confidence * calibration_bin.right.total - calibration_bin.right.count)
        for calibration_bin in bins
    ]
    return JudgeScore(
        accuracy=compute_proportion(sum(decided), len(decided)),
        unknown=compute_proportion(len(decisions) - len(decided), len(decisions)),
        false_passes=compute_proportion(failing_item_outcomes.count("pass"), len(failing_item_outcomes)),
        false_fails=compute_proportion(other_item_outcomes.count("fail"), len(other_item_outcomes)),
        unknown_reasons=Counter(str(decision.reason) for _, decision in decisions if decision.reason),
        brier=fmean(squared_errors) if forecasts else None,
        calibration_error=sum(gaps) / len(forecasts) if forecasts else None,
        bins=bins,
    )


def _build_bins(forecasts: Sequence[tuple[Label, dict[Label, float]]]) -> list[CalibrationBin]:
    groups: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
    for label, forecast in forecasts:
        predicted_label, confidence = max(forecast.items(), key=lambda entry: entry[1])
        groups[min(int(confidence * BIN_COUNT), BIN_COUNT - 1)].append((confidence, predicted_label == label))
    return [
        CalibrationBin(
            confidence=fmean(p for p, _ in group),
            right=compute_proportion(sum(is_correct for _, is_correct in group), len(group)),
        )
        for _, group in sorted(groups.items())
    ]
