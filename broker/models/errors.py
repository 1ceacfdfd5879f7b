"""Errors raised when a model request yields no usable answer."""

from enum import StrEnum

from broker.errors import RuntimeEnvironmentError


class ModelErrorReason(StrEnum):
    NO_MODEL = "no_model"
    MISSING_EXTRA = "missing_extra"
    MISSING_KEY = "missing_key"
    KEY_REFUSED = "key_refused"
    BAD_INPUT = "bad_input"
    BUDGET = "budget"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    RATE_LIMIT = "rate_limit"
    SERVER_ERROR = "server_error"
    REJECTED = "rejected"
    REFUSAL = "refusal"
    MALFORMED = "malformed"
    STORE_FAULT = "store_fault"
    CRASHED = "crashed"


class ModelError(RuntimeEnvironmentError):
    """A model request failed. `model` is set if the model responded with a refusal or malformed output."""

    def __init__(self, reason: ModelErrorReason, message: str, model: str | None = None) -> None:
        super().__init__(reason.value, message)
        self.reason = reason
        self.model = model


def build_refusal_error(model: str) -> ModelError:
    return ModelError(ModelErrorReason.REFUSAL, "The model declined to answer.", model)


def build_malformed_error(model: str, problem: str) -> ModelError:
    return ModelError(ModelErrorReason.MALFORMED, f"The model's answer {problem}.", model)
