from typing import Any, Self

from pydantic import Field, model_validator

from broker.core.plan import Table
from broker.core.targets import TargetText
from broker.rules.base import PACK_KEYS, BecauseField, Pack, require_reason
from broker.rules.scope import Scope

MemberSetting = bool | dict[str, Any]
_MEMBER_DESCRIPTION = "False leaves it out; a table gives it keys."
_SUPERSEDED_AXE_RULES = ("color-contrast", "target-size")


class Wcag(Pack):
    """What a machine can check of WCAG 2.2 A and AA: our measured rules, and axe-core's rules for the rest."""

    contrast: MemberSetting = Field(True, description=_MEMBER_DESCRIPTION)
    focus_visible: MemberSetting = Field(True, alias="focus-visible", description=_MEMBER_DESCRIPTION)
    target_size: MemberSetting = Field(True, alias="target-size", description=_MEMBER_DESCRIPTION)
    keyboard_trap: MemberSetting = Field(True, alias="keyboard-trap", description=_MEMBER_DESCRIPTION)
    zoom_clipping: MemberSetting = Field(True, alias="zoom-clipping", description=_MEMBER_DESCRIPTION)
    fits: MemberSetting = Field(True, description=_MEMBER_DESCRIPTION)
    axe: MemberSetting = Field(True, description=_MEMBER_DESCRIPTION)
    except_: list[TargetText] | None = Field(None, alias="except", description="Targets that every member leaves out.")
    because: BecauseField = None

    @model_validator(mode="after")
    def _validate_members(self) -> Self:
        require_reason("except", self.except_, self.because)
        if not self._get_enabled_members():
            raise ValueError("every member is disabled")
        for name, keys in self._get_enabled_members().items():
            if misplaced := sorted(keys.keys() & PACK_KEYS):
                raise ValueError(f"'{misplaced[0]}' must be set on the pack, not on {name}")
            for key in keys.keys() & {"except", "skip"}:
                if not isinstance(keys[key], list):
                    raise ValueError(f"{name}.{key} must be a list")
            require_reason(f"{name}.except", keys.get("except"), keys.get("because"))
        return self

    def get_members(self) -> dict[str, tuple[str, Table]]:
        enabled_members = self._get_enabled_members()
        if "axe" in enabled_members and "only" not in (keys := enabled_members["axe"]):
            enabled_members["axe"] = {"level": "AA", **keys, "skip": [*_SUPERSEDED_AXE_RULES, *keys.get("skip", ())]}
        return {name: (name, keys | self._merge_exclusions(keys)) for name, keys in enabled_members.items()}

    def _get_enabled_members(self) -> dict[str, Table]:
        settings = self.model_dump(by_alias=True, exclude={*Scope.model_fields, "except_", "because"})
        return {name: {} if keys is True else keys for name, keys in settings.items() if keys is not False}

    def _merge_exclusions(self, keys: Table) -> Table:
        if not self.except_:
            return {}
        reasons = [str(reason) for reason in (self.because, keys.get("because")) if reason]
        return {"except": [*self.except_, *keys.get("except", ())], "because": "; ".join(reasons)}
