"""Request cost, from the price list bundled with genai-prices. No network access is needed."""

from genai_prices import Usage, calc_price

from broker.models.usage import ModelUsage


def compute_usage(
    provider: str,
    model: str,
    input_tokens: int | None,
    output_tokens: int | None,
    *,
    cache_read_tokens: int = 0,
    cache_write_tokens: int = 0,
) -> ModelUsage:
    """Return the usage and cost of one request.

    `input_tokens` includes `cache_read_tokens` and `cache_write_tokens`. It is None if the server reported no usage.
    """
    if input_tokens is None:
        return ModelUsage(calls=1, unpriced_calls=1)
    token_usage = ModelUsage(calls=1, input_tokens=input_tokens, output_tokens=output_tokens or 0)
    try:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=token_usage.output_tokens,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        return token_usage.model_copy(update={"usd": float(calc_price(usage, model, provider_id=provider).total_price)})
    except (LookupError, ValueError):
        return token_usage.model_copy(update={"unpriced_calls": 1})
