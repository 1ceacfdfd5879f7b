"""Load a saved login from a Playwright storage state file."""

from pathlib import Path
from urllib.parse import urlsplit

import orjson

from broker.core.plan import Table
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def read_storage_state(project_directory: Path, file_name: str, app_url: str) -> Table:
    """Read the storage state, rewriting loopback hosts to those of `app_url`, whose port may vary between runs."""
    app_url_parts = urlsplit(app_url)
    try:
        saved = orjson.loads((project_directory / file_name).read_text(encoding="utf-8-sig"))
        if not saved.keys() & {"cookies", "origins"}:
            raise ValueError(file_name)
        state = {"cookies": saved.get("cookies", []), "origins": saved.get("origins", [])}
        _validate_entries(state)
        if app_url_parts.hostname in _LOOPBACK_HOSTS:
            for cookie in state["cookies"]:
                if cookie["domain"].lstrip(".") in _LOOPBACK_HOSTS:
                    cookie["domain"] = app_url_parts.hostname
            for origin in state["origins"]:
                if urlsplit(origin["origin"]).hostname in _LOOPBACK_HOSTS:
                    origin["origin"] = f"{app_url_parts.scheme}://{app_url_parts.netloc}"
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise IndeterminateError(UnknownReason.APP_FAILED, f"{file_name} is not a Playwright storage state") from error
    return state


def _validate_entries(state: Table) -> None:
    entries = [*state["cookies"], *(entry for origin in state["origins"] for entry in origin["localStorage"])]
    if not all(isinstance(entry["value"], str) for entry in entries):
        raise TypeError("a stored 'value' is not a string")
