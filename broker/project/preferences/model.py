"""The schema of a preference."""

from pydantic import Field, field_validator

from broker.core.files import PREFERENCES_FILE
from broker.core.plan import Table
from broker.core.text import truncate
from broker.core.validation import StrictModel, validate_model
from broker.errors import suggest_close_match
from broker.project.preferences.file import build_preferences_error
from broker.rules import RULES, load_rule_class
from broker.rules.scope import Name, Scope

MAX_ID_LENGTH = 40
_DEFAULT_RULE = "preference"


class PreferenceConfig(StrictModel):
    """Any other key belongs to its check: that of `rule`, or else a `css` test of every `target`."""

    id: str = Field(pattern=r"^\w[\w-]*$", max_length=MAX_ID_LENGTH)
    say: str = Field(pattern=r"\S", max_length=300)
    states: list[Name] | None = Field(None, min_length=1)
    viewports: list[Name] | None = Field(None, min_length=1)
    advisory: bool | None = None
    rule: str | None = None

    @field_validator("say")
    @classmethod
    def _reject_control_characters(cls, say: str) -> str:
        if truncate(say, len(say)) != " ".join(say.split()):
            raise ValueError("must not contain a control character")
        return say


def resolve_preference(name: str, entry: Table) -> tuple[str, Table] | None:
    """Return the rule name and parameters of `entry`, with defaults applied, or None if it is text-only.

    Raise `BrokerError` if `entry` is malformed.
    """
    key_path = f"{PREFERENCES_FILE}: {truncate(name)}"
    rule_params = {key: value for key, value in entry.items() if key not in PreferenceConfig.model_fields}
    if "rule" not in entry and not rule_params.keys() & load_rule_class(_DEFAULT_RULE).model_fields.keys():
        validate_model(PreferenceConfig, {"id": name, **entry}, "malformed", key_path)
        return None
    preference_fields = {key: value for key, value in entry.items() if key not in rule_params}
    rule_name = (
        validate_model(PreferenceConfig, {"id": name, **preference_fields}, "malformed", key_path).rule or _DEFAULT_RULE
    )
    if rule_name not in RULES:
        raise build_preferences_error(
            f"{name}: no rule '{truncate(rule_name)}'.{suggest_close_match(rule_name, RULES)}"
        )
    rule = validate_model(load_rule_class(rule_name), rule_params, "malformed", key_path)
    return rule_name, rule.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=set(Scope.model_fields))
