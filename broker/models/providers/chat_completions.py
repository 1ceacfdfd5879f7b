"""OpenAI's Chat Completions API, also implemented by OpenRouter, llama.cpp, Ollama and vLLM."""

from functools import partial
from typing import Any

from openai import APIStatusError, AsyncOpenAI, omit, pydantic_function_tool
from openai.types.chat import ChatCompletion

from broker.models.errors import ModelError, ModelErrorReason, build_malformed_error, build_refusal_error
from broker.models.messages import (
    MAX_REPLY_TOKENS,
    ChatRequest,
    ChatTurn,
    Completion,
    CompletionToken,
    detect_media_type,
    encode_base64,
)
from broker.models.providers.prices import compute_usage
from broker.models.providers.transport import open_http_client
from broker.models.settings import Endpoint
from broker.models.usage import UsageLedger

TOP_LOGPROB_COUNT = 20


async def create_completion(endpoint: Endpoint, request: ChatRequest, ledger: UsageLedger, tier: str) -> Completion:
    messages = [{"role": "system", "content": request.instructions}, *map(_build_message, request.turns)]
    schema = pydantic_function_tool(request.output)["function"]["parameters"]
    ledger.check_budget()
    async with open_http_client(endpoint) as http_client:
        client = AsyncOpenAI(
            api_key=endpoint.key, base_url=endpoint.base_url, http_client=http_client, max_retries=endpoint.retries
        )
        send_request = partial(
            client.chat.completions.create,
            model=endpoint.name,
            messages=messages,
            max_completion_tokens=MAX_REPLY_TOKENS,
            response_format={"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}},
        )
        try:
            reply = await send_request(
                logprobs=request.logprobs or omit, top_logprobs=TOP_LOGPROB_COUNT if request.logprobs else omit
            )
        except APIStatusError as error:
            # Reasoning models reject requests that set `logprobs`, so retry without it.
            if not (request.logprobs and error.status_code < 500 and "logprobs" in error.message):
                raise
            reply = await send_request()
        return _parse_reply(reply, endpoint, ledger, tier)


def _build_message(turn: ChatTurn) -> Any:
    if not turn.images:
        return {"role": turn.role, "content": turn.text}
    image_blocks = [
        {"type": "image_url", "image_url": {"url": f"data:{detect_media_type(image)};base64,{encode_base64(image)}"}}
        for image in turn.images
    ]
    return {"role": turn.role, "content": [*image_blocks, {"type": "text", "text": turn.text}]}


def _parse_reply(reply: ChatCompletion, endpoint: Endpoint, ledger: UsageLedger, tier: str) -> Completion:
    # OpenRouter reports upstream errors in an HTTP 200 response.
    if not reply.choices or str(reply.choices[0].finish_reason) == "error":
        raise ModelError(ModelErrorReason.SERVER_ERROR, "The model's server replied without a completion.")
    model, choice, usage = reply.model or endpoint.name, reply.choices[0], reply.usage
    input_tokens, output_tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (None, None)
    cached_tokens = usage.prompt_tokens_details.cached_tokens if usage and usage.prompt_tokens_details else 0
    ledger.add_usage(
        tier, compute_usage(endpoint.provider, model, input_tokens, output_tokens, cache_read_tokens=cached_tokens or 0)
    )
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise build_refusal_error(model)
    if choice.finish_reason == "length":
        raise build_malformed_error(model, "was truncated (finish_reason 'length')")
    tokens = [
        CompletionToken(token.token, {candidate.token: candidate.logprob for candidate in token.top_logprobs or ()})
        for token in (choice.logprobs and choice.logprobs.content) or ()
    ]
    return Completion(model, choice.message.content or "", tokens)
