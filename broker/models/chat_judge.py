"""A chat model as a judge. Probabilities come from logprobs if available, else from the model's reply."""

import re
from collections.abc import Sequence
from math import exp

from pydantic import BaseModel, Field

from broker.models.answer import CRITERIA, ROUNDING_TOLERANCE, JudgeAnswer, Label
from broker.models.errors import build_malformed_error
from broker.models.messages import CompletionToken, wrap_untrusted
from broker.models.settings import ModelSettings
from broker.models.structured import request_structured_output
from broker.models.usage import UsageLedger

INSTRUCTIONS = "\n".join(
    [
        "You answer one question about a web page. Give your verdict first:",
        *(f"- {label}: {meaning}" for label, meaning in CRITERIA.items()),
        "Then say how likely each verdict is to be right, in percentages that add up to 100.",
    ]
)
VERDICT_PREFIX_PATTERN = re.compile(r'"verdict"\s*:\s*"')


class JudgeVerdict(BaseModel, strict=True):
    verdict: Label
    pass_percent: int = Field(ge=0, le=100)
    fail_percent: int = Field(ge=0, le=100)
    not_applicable_percent: int = Field(ge=0, le=100)


async def classify_page(
    settings: ModelSettings, question: str, text: str, images: Sequence[bytes], ledger: UsageLedger, tier: str
) -> JudgeAnswer:
    reply = await request_structured_output(
        settings,
        JudgeVerdict,
        instructions=INSTRUCTIONS,
        text=f"The page:\n{wrap_untrusted(text)}\nThe question: {question}",
        images=images,
        ledger=ledger,
        tier=tier,
        logprobs=True,
    )
    if measured := compute_label_probabilities(reply.tokens):
        return JudgeAnswer(probabilities=measured, basis="measured", judge=reply.model)
    stated = {label: getattr(reply.value, f"{label}_percent") / 100 for label in CRITERIA}
    total = sum(stated.values())
    if not 1 - ROUNDING_TOLERANCE <= total <= 1 + ROUNDING_TOLERANCE or stated[reply.value.verdict] < max(
        stated.values()
    ):
        raise build_malformed_error(reply.model, "has probabilities that do not sum to 1 or contradict 'verdict'")
    return JudgeAnswer(probabilities=stated, basis="stated", judge=reply.model)


def compute_label_probabilities(tokens: Sequence[CompletionToken]) -> dict[Label, float] | None:
    """Return each label's probability from the candidates for the verdict's first token, or None."""
    prefix_matches = list(VERDICT_PREFIX_PATTERN.finditer("".join(token.text for token in tokens)))
    if not prefix_matches:
        return None
    offset = prefix_matches[-1].end()  # A reasoning model may emit a draft verdict before the final one.
    for token in tokens:
        if offset < len(token.text):
            weights = {
                label: _sum_label_probability(label, token.text[:offset], token.candidates) for label in CRITERIA
            }
            return weights if 0 < sum(weights.values()) <= 1 + ROUNDING_TOLERANCE else None
        offset -= len(token.text)
    return None


def _sum_label_probability(label: Label, prefix: str, candidates: dict[str, float]) -> float:
    """Sum the `candidates` that match `label`. `prefix` is the token's text before the verdict."""
    expected_text = f'{prefix}{label}"'
    weight = sum(
        exp(min(logprob, 0))
        for text, logprob in candidates.items()
        if len(text) > len(prefix) and (expected_text.startswith(text) or text.startswith(expected_text))
    )
    return min(round(weight, 6), 1)
