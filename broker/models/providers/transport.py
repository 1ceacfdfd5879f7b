"""The HTTP client shared by all SDKs, and the mapping of its failures to `ModelError`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address

import httpx2

from broker.core.text import truncate
from broker.models.errors import ModelError, ModelErrorReason
from broker.models.settings import Endpoint

# Other headers are removed: the SDKs add account ids and gateway keys from the environment, which are meant for other
# servers.
ALLOWED_HEADER_PREFIXES = (
    "accept",
    "anthropic-",
    "authorization",
    "content-",
    "host",
    "typesafe-",
    "user-agent",
    "x-api-key",
    "x-stainless-",
)


@asynccontextmanager
async def open_http_client(endpoint: Endpoint) -> AsyncIterator[httpx2.AsyncClient]:
    """Yield an HTTP client limited by `endpoint.timeout`, and convert SDK exceptions to `ModelError`.

    Each SDK has its own exception types, so the reason is derived from the last response.
    """
    last_response: httpx2.Response | None = None

    async def filter_headers(request: httpx2.Request) -> None:
        nonlocal last_response
        last_response = None
        for name in [name for name in request.headers if not name.lower().startswith(ALLOWED_HEADER_PREFIXES)]:
            del request.headers[name]

    async def store_response(response: httpx2.Response) -> None:
        nonlocal last_response
        await response.aread()
        last_response = response

    # Disable redirects, and proxies for local models, so that page content goes only to the configured URL.
    client = httpx2.AsyncClient(
        timeout=endpoint.timeout,
        follow_redirects=False,
        trust_env=not _is_local_url(endpoint.base_url),
        event_hooks={"request": [filter_headers], "response": [store_response]},
    )
    try:
        async with client, asyncio.timeout(endpoint.timeout):
            yield client
    except ModelError:
        raise
    except Exception as error:
        raise _convert_exception(error, last_response, endpoint) from error


def _is_local_url(url: str) -> bool:
    host = httpx2.URL(url).host
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _convert_exception(error: Exception, last_response: httpx2.Response | None, endpoint: Endpoint) -> ModelError:
    if last_response is not None:
        return _convert_response(last_response, endpoint)
    if isinstance(error, TimeoutError) or isinstance(error.__cause__, httpx2.TimeoutException):
        return ModelError(ModelErrorReason.TIMEOUT, "The model did not answer within the timeout.")
    if isinstance(error.__cause__, httpx2.TransportError):
        return ModelError(ModelErrorReason.UNREACHABLE, "The model's server could not be reached.")
    return ModelError(ModelErrorReason.CRASHED, f"The request could not be made ({type(error).__name__}).")


def _convert_response(response: httpx2.Response, endpoint: Endpoint) -> ModelError:
    status = response.status_code
    if response.is_success:
        return ModelError(
            ModelErrorReason.SERVER_ERROR, "The response does not match this provider's API. Check base_url."
        )
    if status in (401, 403):
        return ModelError(
            ModelErrorReason.KEY_REFUSED, (f"The server rejected the API key (HTTP {status}). Check key_env.")
        )
    if status == 408:
        return ModelError(ModelErrorReason.TIMEOUT, "The server timed out (HTTP 408).")
    if status == 429:
        return ModelError(ModelErrorReason.RATE_LIMIT, "The provider's rate limit was reached (HTTP 429).")
    if response.is_server_error:
        return ModelError(ModelErrorReason.SERVER_ERROR, f"The model's server failed (HTTP {status}).")
    body_excerpt = truncate(response.text.replace(endpoint.key, "[key]"), 240)
    return ModelError(
        ModelErrorReason.REJECTED, f"The server rejected the request (HTTP {status}). {body_excerpt}".strip()
    )
