"""One module per provider API. Each imports its SDK eagerly, so import them with `load_provider`."""

from importlib import import_module
from types import ModuleType

from broker.models.errors import ModelError, ModelErrorReason
from broker.models.settings import Api


def load_provider(api: Api) -> ModuleType:
    try:
        return import_module(f"{__name__}.{api}")
    except ModuleNotFoundError as error:
        raise ModelError(
            ModelErrorReason.MISSING_EXTRA,
            f"Asking a model needs '{error.name}'. Install it with: pip install 'readiness-broker[models]'",
        ) from error
