"""Client for Jev, TypeSafe's decision model, directly or through OpenRouter."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from typesafe_sdk import AsyncTypeSafeClient, Choice, Image, RetryPolicy, Usage

from broker.models.answer import CRITERIA, ROUNDING_TOLERANCE, JudgeAnswer, Label
from broker.models.errors import build_malformed_error, build_refusal_error
from broker.models.messages import UNTRUSTED_DATA_INSTRUCTIONS, wrap_untrusted
from broker.models.providers.prices import compute_usage
from broker.models.providers.transport import open_http_client
from broker.models.settings import Endpoint
from broker.models.usage import UsageLedger

QUESTION_ID = "verdict"
_IMAGE_PLACEHOLDER_PATTERN = re.compile(r"<image \d+>")


class _JevReply(BaseModel):
    """The SDK's own type drops a refusal and takes any label, so answers are read here."""

    model: str
    usage: Usage = Usage()
    answers: dict[str, Any]


class _JevChoice(BaseModel, strict=True):
    type: Literal["choice"]
    choice: Label
    probabilities: dict[Label, float]


async def classify_page(
    endpoint: Endpoint, question: str, text: str, images: Sequence[bytes], ledger: UsageLedger, tier: str
) -> JudgeAnswer:
    # The API substitutes the image for every placeholder, so remove placeholders from the page text.
    state = wrap_untrusted(_IMAGE_PLACEHOLDER_PATTERN.sub("<image>", text))
    assets = {f"<image {number}>": Image(image) for number, image in enumerate(images, 1)}
    ledger.check_budget()
    async with open_http_client(endpoint) as http_client:
        client = AsyncTypeSafeClient(
            api_key=endpoint.key,
            base_url=endpoint.base_url,
            http_client=http_client,
            retry=RetryPolicy(max_retries=endpoint.retries),
            compression=False,
        )
        reply = await client.system_one(
            "\n".join([state, *assets]),
            {QUESTION_ID: Choice(instructions=f"{question}\n{UNTRUSTED_DATA_INSTRUCTIONS}", criteria={**CRITERIA})},
            model=endpoint.name,
            assets=assets or None,
            extra_headers={"TypeSafe-Danger-Zone-Images": "true"} if assets else None,
            response_model=_JevReply,
        )
    ledger.add_usage(
        tier, compute_usage(endpoint.provider, reply.model, reply.usage.input_tokens, reply.usage.output_tokens)
    )
    return _parse_answer(reply.answers.get(QUESTION_ID), reply.model)


def _parse_answer(raw_answer: object, model: str) -> JudgeAnswer:
    if isinstance(raw_answer, dict) and raw_answer.get("type") == "refusal":
        raise build_refusal_error(model)
    try:
        chosen = _JevChoice.model_validate(raw_answer)
        probabilities = {label: chosen.probabilities.get(label, 0.0) for label in CRITERIA}
        answer = JudgeAnswer(probabilities=probabilities, basis="measured", judge=model)
    except ValidationError as error:
        raise build_malformed_error(model, "lacks valid probabilities for the requested labels") from error
    if sum(probabilities.values()) < 1 - ROUNDING_TOLERANCE or probabilities[chosen.choice] < max(
        probabilities.values()
    ):
        raise build_malformed_error(model, "has probabilities that do not sum to 1 or contradict 'choice'")
    return answer
