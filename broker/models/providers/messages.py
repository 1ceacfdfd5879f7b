"""Anthropic's Messages API, with its advisor tool."""

from itertools import takewhile
from typing import Any

from anthropic import AsyncAnthropic, omit, transform_schema
from anthropic.types.beta import BetaAdvisorTool20260301Param, BetaMessage

from broker.models.errors import ModelError, ModelErrorReason, build_malformed_error, build_refusal_error
from broker.models.messages import (
    MAX_REPLY_TOKENS,
    Advisor,
    ChatRequest,
    ChatTurn,
    Completion,
    detect_media_type,
    encode_base64,
)
from broker.models.providers.prices import compute_usage
from broker.models.providers.transport import open_http_client
from broker.models.settings import Endpoint
from broker.models.usage import ADVISOR_TIER, ModelUsage, UsageLedger

ADVISOR_BETA = "advisor-tool-2026-03-01"
MAX_PAUSE_COUNT = 5


async def create_completion(endpoint: Endpoint, request: ChatRequest, ledger: UsageLedger, tier: str) -> Completion:
    messages = [_build_message(turn) for turn in request.turns]
    for _ in range(1 + MAX_PAUSE_COUNT):
        ledger.check_budget()
        async with open_http_client(endpoint) as http_client:
            client = AsyncAnthropic(
                api_key=endpoint.key,
                base_url=endpoint.base_url,
                http_client=http_client,
                max_retries=endpoint.retries,
                timeout=endpoint.timeout,
            )
            reply = await client.beta.messages.create(
                model=endpoint.name,
                max_tokens=MAX_REPLY_TOKENS,
                system=request.instructions,
                messages=messages,
                output_config={"format": {"type": "json_schema", "schema": transform_schema(request.output)}},
                tools=[_build_advisor_tool(request.advisor)] if request.advisor else omit,
                betas=[ADVISOR_BETA] if request.advisor else omit,
            )
            _record_usage(reply, ledger, tier)
            if reply.stop_reason != "pause_turn":
                return _parse_reply(reply)
        messages.append({"role": "assistant", "content": reply.content})
    raise ModelError(ModelErrorReason.TIMEOUT, f"The model had not finished after {MAX_PAUSE_COUNT} pauses.")


def _build_message(turn: ChatTurn) -> Any:
    image_blocks = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": detect_media_type(image), "data": encode_base64(image)},
        }
        for image in turn.images
    ]
    return {"role": turn.role, "content": [*image_blocks, {"type": "text", "text": turn.text}]}


def _build_advisor_tool(advisor: Advisor) -> BetaAdvisorTool20260301Param:
    return {
        "type": "advisor_20260301",
        "name": "advisor",
        "model": advisor.model.removeprefix("anthropic:"),
        "max_uses": advisor.max_uses,
        "max_tokens": advisor.max_tokens,
    }


def _record_usage(reply: BetaMessage, ledger: UsageLedger, tier: str) -> None:
    """Record the usage of `reply`. Only `usage.iterations` includes the advisor; it covers the executor too."""
    if not reply.usage.iterations:
        ledger.add_usage(tier, _convert_usage(reply.model, reply.usage))
    for iteration in reply.usage.iterations or ():
        if iteration.type == "advisor_message":
            ledger.add_usage(ADVISOR_TIER, _convert_usage(iteration.model, iteration))
        else:
            ledger.add_usage(tier, _convert_usage(reply.model, iteration))


def _convert_usage(model: str, usage: Any) -> ModelUsage:
    cache_read_tokens, cache_write_tokens = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    input_tokens = usage.input_tokens + cache_read_tokens + cache_write_tokens
    return compute_usage(
        "anthropic",
        model,
        input_tokens,
        usage.output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
    )


def _parse_reply(reply: BetaMessage) -> Completion:
    if reply.stop_reason == "refusal":
        raise build_refusal_error(reply.model)
    if reply.stop_reason == "server_timeout":
        raise ModelError(ModelErrorReason.TIMEOUT, "The server timed out.")
    if reply.stop_reason != "end_turn":
        raise build_malformed_error(reply.model, f"is incomplete (stop_reason '{reply.stop_reason}')")
    # Text blocks before the advisor's result are reasoning. The trailing text blocks are the answer.
    trailing_blocks = list(takewhile(lambda block: block.type == "text", reversed(reply.content)))
    return Completion(reply.model, "".join(block.text for block in reversed(trailing_blocks) if block.type == "text"))
