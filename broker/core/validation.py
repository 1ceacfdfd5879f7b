"""Formats pydantic errors as messages with the key path, the expected value and the actual value."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from broker.core.text import truncate
from broker.errors import BrokerError, suggest_close_match

ModelT = TypeVar("ModelT", bound=BaseModel)
MAX_PROBLEM_COUNT = 5


class StrictModel(BaseModel):
    """Base of everything that a user writes: a key that we do not know is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def validate_model(model: type[ModelT], value: object, error_code: str, key_path: str = "") -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise BrokerError(error_code, format_validation_error(error, model, key_path)) from error


def format_validation_error(error: ValidationError, model: type[BaseModel], key_path: str = "") -> str:
    # A misspelled key is also reported as missing. Report only the misspelling.
    all_problems = error.errors()
    problems = [problem for problem in all_problems if problem["type"] == "extra_forbidden"] or all_problems
    return " ".join(
        dict.fromkeys(_format_problem(problem, model, key_path) for problem in problems[:MAX_PROBLEM_COUNT])
    )


def _format_problem(problem: ErrorDetails, model: type[BaseModel], key_path: str) -> str:
    location = problem["loc"]
    match problem["type"]:
        case "extra_forbidden":
            key, known_keys = str(location[-1]), _list_keys_at(model, location[:-1])
            hint = suggest_close_match(key, known_keys) or (
                f" Known keys: {', '.join(known_keys)}." if known_keys else ""
            )
            return _prefix_location(key_path, location[:-1], f"unknown key '{truncate(key)}'.{hint}")
        case "missing":
            return _prefix_location(key_path, location[:-1], f"'{location[-1]}' is missing.")
        case "value_error":
            return _prefix_location(
                key_path,
                location,
                problem["msg"].removeprefix("Value error, ").rstrip(".?") + _get_final_punctuation(problem),
            )
    expected = problem["msg"].replace("Input should be", "expected").partition(", unable")[0]
    expected = expected.partition(" or instance of")[0].replace("a valid dictionary", "a table")
    return _prefix_location(key_path, location, f"{expected}, got {_format_value(problem['input'])}.")


def _get_final_punctuation(problem: ErrorDetails) -> str:
    return "?" if problem["msg"].endswith("?") else "."


def _format_value(value: object) -> str:
    """Format `value` for a message. Containers and integers over 64 bits may not be serializable as JSON."""
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    is_oversized = isinstance(value, int) and abs(value) >= 2**63
    return truncate(orjson.dumps(str(value) if is_oversized else value, default=str).decode())


def _prefix_location(key_path: str, location: Sequence[int | str], message: str) -> str:
    path = key_path + "".join(f"[{part}]" if isinstance(part, int) else f".{truncate(part)}" for part in location)
    return f"{path.lstrip('.')}: {message}" if path else message


def _list_keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for depth, part in enumerate(location):
        if part in fields and (nested_model := next(_iter_models(fields[str(part)].annotation), None)):
            return _list_keys_at(nested_model, location[depth + 1 :])
    return list(fields)


def _iter_models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _iter_models(argument)
