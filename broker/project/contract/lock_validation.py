"""Validates a plan read from a lock against the contract schema."""

from pydantic import BaseModel, TypeAdapter

from broker.core.plan import Plan, Table
from broker.core.text import truncate
from broker.core.validation import validate_model
from broker.errors import BrokerError
from broker.models.settings import JudgeSettings
from broker.project.contract.schema import (
    AppConfig,
    MockConfig,
    RepairConfig,
    StateConfig,
    StepConfig,
    ViewportConfig,
    dump_table,
)
from broker.rules import RULES, load_rule_class

_SETTINGS_MODELS: dict[str, type[BaseModel]] = {"app": AppConfig, "repair": RepairConfig, "judge": JudgeSettings}


def validate_locked_plan(plan: Plan) -> None:
    """Raise `ValueError` with the key path of the first invalid value in `plan`."""
    for name, model in _SETTINGS_MODELS.items():
        if name in plan["settings"]:
            _validate_round_trip(model, plan["settings"][name], name)
    try:
        TypeAdapter(dict[str, list[str]]).validate_python(plan["settings"].get("known", {}))
    except ValueError as error:
        raise ValueError("known: each value must be a list of strings.") from error
    for name, viewport in plan["viewports"].items():
        _validate_round_trip(ViewportConfig, viewport, f"viewports.{name}")
    for name, state in plan["states"].items():
        _validate_state(state, f"states.{name}")
    for digest, base in plan.get("bases", {}).items():
        _validate_state(base, f"bases.{digest}")
    for name, requirement in plan["require"].items():
        if requirement["rule"] not in RULES:
            raise ValueError(f"{name}: no rule '{truncate(requirement['rule'])}'.")
        _validate_table(load_rule_class(requirement["rule"]), requirement["params"], name)


def _validate_state(state: Table, key_path: str) -> None:
    # Validate the lists separately, because inheritance can make them exceed the schema's `max_length`.
    _validate_table(
        StateConfig,
        {key: value for key, value in state.items() if key not in ("steps", "mock", "redirects", "base")},
        key_path,
    )
    for key, model in (("steps", StepConfig), ("mock", MockConfig)):
        for index, item in enumerate(state[key]):
            _validate_round_trip(model, item, f"{key_path}.{key}[{index}]")


def _validate_round_trip(model: type[BaseModel], table: object, key_path: str) -> None:
    """Require `table` to round-trip through `model`: it is used as is, without defaults or type coercion."""
    if dump_table(_validate_table(model, table, key_path)) != table:
        raise ValueError(f"{key_path}: a value is missing or of the wrong type.")


def _validate_table(model: type[BaseModel], table: object, key_path: str) -> BaseModel:
    try:
        return validate_model(model, table, "", key_path)
    except BrokerError as error:
        raise ValueError(error.message) from error
