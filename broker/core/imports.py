"""Lazy imports of "module:attribute" references, so that a command imports only what it uses."""

from importlib import import_module
from typing import Any


def import_attribute(reference: str) -> Any:
    module, _, attribute = reference.partition(":")
    return getattr(import_module(module), attribute)
