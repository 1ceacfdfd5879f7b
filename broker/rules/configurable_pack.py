"""Base class of packs whose members can be disabled and configured individually."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from broker.core.plan import Table
from broker.core.targets import TargetText
from broker.errors import suggest_close_match
from broker.rules import RULES
from broker.rules.base import PACK_KEYS, BecauseField, Pack


class ConfigurablePack(Pack):
    prefix: ClassVar[str]
    """The measured members are the rules named `<prefix>.<member>`."""
    questions: ClassVar[dict[str, str]] = {}
    """The question of each judged member, by member name. The answer yes is a pass."""

    only: list[str] | None = Field(None, description="The members to run. Default: all.")
    off: list[str] = Field([], description="Members to leave out.")
    set_: dict[str, Table] = Field({}, alias="set", description="Keys for single members: `set.MEMBER.KEY = VALUE`.")
    target: TargetText | None = Field(None, description="Measure only this. Default: the page.")
    except_: list[TargetText] | None = Field(None, alias="except", description="Targets not to measure.")
    because: BecauseField = None

    @model_validator(mode="after")
    def _validate_member_names(self) -> Self:
        all_members = self._get_all_members()
        for name in (*(self.only or ()), *self.off, *self.set_):
            if name not in all_members:
                raise ValueError(
                    "no member "
                    f"'{name}'.{suggest_close_match(name, all_members) or ' Known: ' + ', '.join(all_members)}"
                )
        if not (enabled_members := self.get_members()):
            raise ValueError("every member is disabled")
        for name, keys in self.set_.items():
            if name not in enabled_members:
                raise ValueError(f"set.{name}: this member is disabled by 'off' or 'only'")
            if misplaced := [key for key in keys if key in PACK_KEYS]:
                raise ValueError(f"set.{name}: '{misplaced[0]}' must be set on the pack, not on a member")
        return self

    def get_members(self) -> dict[str, tuple[str, Table]]:
        return {
            name: (rule, keys | self.set_.get(name, {}))
            for name, (rule, keys) in self._get_all_members().items()
            if name not in self.off and (self.only is None or name in self.only)
        }

    def _get_all_members(self) -> dict[str, tuple[str, Table]]:
        shared_keys = self.model_dump(
            by_alias=True, exclude_none=True, exclude={"only", "off", "set_", *Pack.model_fields}
        )
        judged_members = {
            name: ("judged", {"question": question, "advisory": True}) for name, question in self.questions.items()
        }
        return self.get_measured_members(shared_keys) | judged_members

    def get_measured_members(self, shared_keys: Table) -> dict[str, tuple[str, Table]]:
        """Return the members that are not judged, given the keys that are set on the pack."""
        return {rule.partition(".")[2]: (rule, shared_keys) for rule in RULES if rule.startswith(f"{self.prefix}.")}
