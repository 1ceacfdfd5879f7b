"""Model and endpoint settings. No data is sent unless `model` is configured."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, HttpUrl, field_validator, model_validator

from broker.core.validation import StrictModel
from broker.errors import suggest_close_match
from broker.models.errors import ModelError, ModelErrorReason

Api = Literal["jev", "messages", "chat_completions"]


class Provider(NamedTuple):
    api: Api
    base_url: str
    key_env: str


PROVIDERS = {
    "typesafe": Provider("jev", "https://api.typesafe.ai", "TYPESAFE_API_KEY"),
    "openrouter": Provider("chat_completions", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": Provider("messages", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": Provider("chat_completions", "https://api.openai.com/v1", "OPENAI_API_KEY"),
}
# Without an explicit key, the SDKs read one from the environment.
PLACEHOLDER_API_KEY = "no-key"


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    api: Api
    base_url: str
    key: str = field(repr=False)
    timeout: float
    retries: int


class ModelSettings(StrictModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    model: str | None = Field(None, description='As "provider:name". Without it, nothing is sent anywhere.')
    base_url: str | None = Field(
        None, description="Another server that speaks the provider's API, such as a local one."
    )
    key_env: str | None = Field(
        None,
        description="The environment variable that holds the key. A `base_url` gets a key only if this is set.",
    )
    timeout: float = Field(60, gt=0, le=3600, description="Seconds for one request, with its retries.")
    retries: int = Field(2, ge=0, le=10, description="Further tries after a rate limit or a server error.")

    @field_validator("model")
    @classmethod
    def _validate_model(cls, model: str | None) -> str | None:
        if model is None:
            return None
        provider, _, name = model.partition(":")
        if name.split() != [name]:
            raise ValueError('expected "provider:name", such as "typesafe:jev-1.16.0"')
        if provider not in PROVIDERS:
            raise ValueError(
                f"no provider '{provider}': use {', '.join(PROVIDERS)}. A local server is openai with a base_url."
                + suggest_close_match(provider, PROVIDERS)
            )
        return model

    @field_validator("base_url")
    @classmethod
    def _validate_base_url(cls, base_url: str | None) -> str | None:
        if base_url is None:
            return None
        try:
            url = HttpUrl(base_url)
        except ValueError:
            raise ValueError('expected an http or https URL, such as "http://127.0.0.1:8080/v1"') from None
        if url.username or url.password or url.query:
            raise ValueError("base_url must not contain credentials or a query: set key_env to the key's variable")
        return str(url).rstrip("/")

    @field_validator("key_env")
    @classmethod
    def _validate_key_env(cls, key_env: str | None) -> str | None:
        if key_env is not None and not key_env.isidentifier():
            raise ValueError("expected the name of an environment variable, not the key itself")
        return key_env

    @model_validator(mode="after")
    def _require_model(self) -> Self:
        if self.model is None and (self.base_url or self.key_env):
            raise ValueError("base_url and key_env need a model")
        return self

    def resolve_endpoint(self) -> Endpoint:
        """Return the endpoint, ignoring the SDKs' URL variables. Raise `ModelError` if the model or key is unset."""
        if self.model is None:
            raise ModelError(
                ModelErrorReason.NO_MODEL, 'No model is set, so no request was sent. Set model = "provider:name".'
            )
        provider, _, name = self.model.partition(":")
        api, default_url, default_key_env = PROVIDERS[provider]
        base_url = self.base_url or default_url
        if provider == "openrouter" and name.removeprefix("~").startswith("typesafe/"):
            api, base_url = "jev", base_url.removesuffix("/v1")
        # Send the provider's default key only to its default URL, unless `key_env` is set.
        key_env = self.key_env or (None if self.base_url else default_key_env)
        return Endpoint(
            provider,
            name,
            api,
            base_url,
            _read_api_key(key_env) if key_env else PLACEHOLDER_API_KEY,
            self.timeout,
            self.retries,
        )


class JudgeSettings(ModelSettings):
    """The contract's `[judge]` table."""

    pictures: bool = Field(False, description="Send a picture of the page as well as its text.")


def _read_api_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise ModelError(ModelErrorReason.MISSING_KEY, f"The environment variable {variable} is not set.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ModelError(
            ModelErrorReason.MISSING_KEY, f"The environment variable {variable} has invalid characters for an API key."
        )
    return key
