"""Request structured output from a chat model as a pydantic model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from broker.errors import BrokerError
from broker.models import providers
from broker.models.errors import build_malformed_error
from broker.models.messages import (
    UNTRUSTED_DATA_INSTRUCTIONS,
    Advisor,
    ChatRequest,
    ChatTurn,
    Completion,
    CompletionToken,
)
from broker.models.settings import Endpoint, ModelSettings
from broker.models.usage import UsageLedger

Output = TypeVar("Output", bound=BaseModel)


@dataclass(frozen=True)
class StructuredReply(Generic[Output]):
    value: Output
    model: str
    tokens: Sequence[CompletionToken]  # empty unless `logprobs` was requested and the server supports it


def resolve_chat_endpoint(settings: ModelSettings, advisor: Advisor | None = None) -> Endpoint:
    endpoint = settings.resolve_endpoint()
    if endpoint.api == "jev":
        raise BrokerError("wrong_model", f"{settings.model} is a classifier, but a chat model is required.")
    if advisor and endpoint.api != "messages":
        raise BrokerError("wrong_model", f"Only an anthropic model can have an advisor, and {settings.model} is not.")
    return endpoint


async def request_structured_output(
    settings: ModelSettings,
    output: type[Output],
    *,
    instructions: str,
    text: str,
    ledger: UsageLedger,
    tier: str,
    images: Sequence[bytes] = (),
    history: Sequence[ChatTurn] = (),
    advisor: Advisor | None = None,
    logprobs: bool = False,
) -> StructuredReply[Output]:
    """Request an instance of `output`. Pass any page content in `text` through `wrap_untrusted` first.

    Raise `ModelError` if there is no valid reply. The usage is recorded in `ledger` in either case.
    """
    endpoint = resolve_chat_endpoint(settings, advisor)
    # Local servers enforce the schema but do not show it to the model, so include it in the prompt.
    schema = json.dumps(output.model_json_schema(), separators=(",", ":"))
    system_prompt = (
        f"{instructions}\n{UNTRUSTED_DATA_INSTRUCTIONS}\nReply with one JSON object that fits this schema: {schema}"
    )
    request = ChatRequest(system_prompt, [*history, ChatTurn("user", text, images)], output, advisor, logprobs)
    completion: Completion = await providers.load_provider(endpoint.api).create_completion(
        endpoint, request, ledger, tier
    )
    # If the server ignores the schema, the model may wrap its JSON in a code block.
    body = completion.text.strip().removeprefix("```json").strip("`").strip()
    try:
        value = output.model_validate_json(body)
    except ValidationError as error:
        raise build_malformed_error(completion.model, "does not match the requested schema") from error
    return StructuredReply(value, completion.model, completion.tokens)
