"""Expand `${NAME}` references in states."""

import os
import re
from collections.abc import Callable
from typing import Any

from broker.core.plan import Table
from broker.core.redaction import MIN_SECRET_LENGTH
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError
from broker.project.secrets import VARIABLE_PATTERN, find_variable_names


def expand_variables(state: Table) -> Table:
    for name in find_variable_names(state):
        if len(os.environ.get(name, "")) < MIN_SECRET_LENGTH:
            problem = f"is shorter than {MIN_SECRET_LENGTH} characters" if os.environ.get(name) else "is not set"
            raise IndeterminateError(UnknownReason.APP_FAILED, f"the environment variable {name} {problem}")
    return dict(_map_strings(state, lambda text: VARIABLE_PATTERN.sub(_resolve_variable, text)))


def _resolve_variable(reference: re.Match[str]) -> str:
    return reference[0][1:] if reference[1] else os.environ[reference[2]]


def _map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return transform(value)
    if isinstance(value, dict):
        return {key: _map_strings(item, transform) for key, item in value.items()}
    return [_map_strings(item, transform) for item in value] if isinstance(value, list | tuple) else value
