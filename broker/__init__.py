"""Readiness checks for coding agents: a page is ready only with complete, current evidence."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from broker.server.client import Client

__version__ = "0.1.0"
__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """Import `Client` lazily, so that the CLI starts fast."""
    if name != "Client":
        raise AttributeError(f"module 'broker' has no attribute '{name}'")
    from broker.server.client import Client

    return Client
