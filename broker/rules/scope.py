"""The keys that rules and packs share."""

from typing import Annotated

from pydantic import Field

from broker.core.validation import StrictModel

Name = Annotated[str, Field(pattern=r"^\w[\w .:/-]*$", max_length=120)]


class Scope(StrictModel):
    """The keys that every `[[require]]` has, whether it names a rule or a pack."""

    id: Name | None = Field(None, description="Default: the rule's or the pack's name.")
    states: list[Name] | None = Field(None, description="Default: all.")
    viewports: list[Name] | None = Field(None, description="Default: all.")
    advisory: bool | None = Field(None, description="Report it, but never block.")
