"""The schema of `broker.toml`. Rule-specific keys are defined by each rule's model, in `broker.rules`.

A new key must default to None, which the lock omits, so that older locks stay approved.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, JsonValue, field_validator, model_validator

from broker.core.plan import is_path_glob
from broker.core.targets import TargetText
from broker.core.validation import StrictModel
from broker.models.settings import JudgeSettings
from broker.rules.scope import Name

ACTIONS = ("click", "check", "hover", "wait_for", "fill", "select", "press", "goto", "reload")
_UNSUPPORTED_STEP_HINTS = {
    "wait": "{ wait_for = TARGET }; no step waits for a time",
    "type": '{ fill = TARGET, with = "…" }',
}
"""Step names used by other tools, mapped to the equivalent contract syntax."""


def _validate_url(value: str) -> str:
    urlsplit(value)  # Raises ValueError for an invalid URL, such as an unclosed bracket.
    return value


def _validate_file_name(value: str) -> str:
    if "\0" in value or len(value) > 4096 or any(len(part.encode()) > 255 for part in value.split("/")):
        raise ValueError("invalid file name: it is too long or contains a NUL character")
    return value


UrlText = Annotated[str, AfterValidator(_validate_url)]
FileName = Annotated[str, AfterValidator(_validate_file_name)]


def dump_table(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class AppConfig(StrictModel):
    root: FileName | None = Field(None, description="A folder of static files, which the broker serves.")
    url: str | None = Field(None, pattern=r"^https?://[^\s/]+\S*$", description="Where the app answers.")
    start: str | None = Field(
        None, pattern=r"\S", description="The command that serves `url`. `{port}` is a free port."
    )
    build: str | None = Field(None, pattern=r"\S", description="The command that writes `root`, or precedes `start`.")
    startup: float | None = Field(
        None, gt=0, le=3600, description="Seconds for `build`, and for `start`. Default: 120."
    )
    allow: list[str] | None = Field(None, description="URLs on other origins that the page may really send data to.")
    block: list[str] | None = Field(None, description="URLs on other origins that no check needs, such as analytics.")
    sources: list[str] | None = Field(None, min_length=1, description="Globs that narrow the revision.")
    timeout: float = Field(20, gt=0, le=600, description="Seconds that one context may take to load and settle.")

    @model_validator(mode="after")
    def _validate_root_or_url(self) -> Self:
        if (self.root is None) == (self.url is None):
            raise ValueError("give either 'root' (a directory to serve) or 'url' (a running app)")
        if self.start and not self.url:
            raise ValueError("'start' requires 'url', the address that the app listens on")
        if self.url and not self.start and (self.build or "{port}" in self.url):
            raise ValueError("'url' needs 'start' when there is a 'build' or a {port}")
        if self.url and self.start and "{port}" in self.start and "{port}" not in self.url:
            raise ValueError("'start' has {port}, so 'url' needs it too")
        if self.url and urlsplit(self.url.replace("{port}", "1")).port == 0:
            raise ValueError("'url' cannot have port 0; use {port} for a free port")
        return self


class RepairConfig(StrictModel):
    allow: list[str] | None = Field(None, description="Globs that `patch` may touch. Default: the app's files.")
    attempts: int = Field(5, ge=0, le=1000, description="Failing evaluations that may fix nothing.")


class ViewportConfig(StrictModel):
    width: int = Field(ge=100, le=7680)
    max_width: int | None = Field(None, le=7680, description="Makes it stand for every width from `width` to this.")
    height: int = Field(ge=100, le=4320)
    mobile: bool = Field(False, description="Emulate a phone's viewport rules and touch.")

    @model_validator(mode="after")
    def _validate_range(self) -> Self:
        if self.max_width is not None and self.max_width <= self.width:
            raise ValueError(f"'max_width' ({self.max_width}) must be greater than 'width' ({self.width})")
        return self


class StepConfig(StrictModel):
    click: TargetText | None = None
    check: TargetText | None = None
    hover: TargetText | None = None
    wait_for: TargetText | None = None
    fill: TargetText | None = None
    select: TargetText | None = None
    with_: str | None = Field(None, alias="with", coerce_numbers_to_str=True, description="What to fill or select.")
    near: str | None = Field(None, description="Text that picks among equal targets.")
    press: str | None = Field(None, min_length=1, description="A key, such as Enter or Shift+Tab.")
    goto: UrlText | None = Field(None, min_length=1)
    reload: Literal[True] | None = None

    @model_validator(mode="before")
    @classmethod
    def _reject_unsupported_steps(cls, value: Any) -> Any:
        for name, hint in _UNSUPPORTED_STEP_HINTS.items():
            if isinstance(value, dict) and name in value:
                raise ValueError(f"no step '{name}'. Write {hint}")
        return value

    @model_validator(mode="after")
    def _validate_single_action(self) -> Self:
        if sum(getattr(self, action) is not None for action in ACTIONS) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(ACTIONS)}")
        if (self.with_ is None) != (self.fill is None and self.select is None):
            raise ValueError("'fill' and 'select' need 'with', and no other step takes it")
        return self


class MockConfig(StrictModel):
    url: str = Field(min_length=1, description="A glob over the URL or its path. The query counts only if given.")
    method: str | None = None
    status: int = Field(200, ge=200, le=599)
    json_: JsonValue = Field(None, alias="json", description="The answer's body.")
    file: FileName | None = Field(None, description="A file of the project to answer with.")
    pending: bool = Field(False, description="Never answer.")
    abort: bool = Field(False, description="Cut the connection.")
    sent: dict[str, JsonValue] | None = Field(None, description="Fields that the request's body must hold.")
    calls: int | None = Field(None, ge=0, description="How often it must be asked. 0 forbids the request.")

    @model_validator(mode="after")
    def _validate_single_response(self) -> Self:
        if sum([self.json_ is not None, self.file is not None, self.pending, self.abort]) > 1:
            raise ValueError("a mock has at most one of json, file, pending and abort")
        return self


class StateConfig(StrictModel):
    path: UrlText | None = Field(None, description="Where to start, or a glob such as /** for every page. Default: /.")
    skip: list[str] | None = Field(None, min_length=1, description="With a glob: globs of the pages to leave out.")
    from_: Name | None = Field(None, alias="from", description="Go on from another state's steps.")
    steps: list[StepConfig] = Field([], max_length=200)
    mock: list[MockConfig] = Field([], max_length=200)
    viewports: list[Name] | None = Field(None, description="Default: all.")
    lands: UrlText | None = Field(None, description="The URL required after the last step; may be a glob.")
    storage: FileName | None = Field(None, min_length=1, description="A Playwright storage state file, for a login.")
    color_scheme: Literal["light", "dark"] | None = Field(None, description="Default: light.")
    reduced_motion: bool | None = Field(None, description="Prefer reduced motion.")
    locale: str | None = Field(None, pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$", description="Default: en-US.")
    clock: datetime | None = Field(None, description="The date and time when a page loads. Default: now.")
    watch: float | None = Field(None, gt=0, le=120, description="Seconds to watch after the last step. Default: 10.")

    @field_validator("clock")
    @classmethod
    def _default_to_utc(cls, clock: datetime | None) -> datetime | None:
        return clock and clock.replace(tzinfo=clock.tzinfo or UTC)

    @model_validator(mode="after")
    def _validate_path_or_from(self) -> Self:
        is_glob = is_path_glob(self.path or "")
        if self.skip and not is_glob:
            raise ValueError("'skip' needs a 'path' that is a glob, such as \"/**\"")
        if is_glob and not (self.path or "").startswith("/"):
            raise ValueError("a glob in 'path' starts with /")
        if is_glob and self.lands:
            raise ValueError("a state whose 'path' is a glob has no 'lands'")
        if self.path is not None and self.from_ is not None and not is_glob:
            raise ValueError("give 'path' or 'from', not both; a 'goto' step navigates to another path")
        return self


class Contract(StrictModel):
    app: AppConfig
    repair: RepairConfig = RepairConfig()
    viewports: dict[Name, ViewportConfig] = Field(
        {"phone": ViewportConfig(width=320, height=568), "desktop": ViewportConfig(width=1280, height=720)},
        min_length=1,
    )
    states: dict[Name, StateConfig] = Field({"home": StateConfig()}, min_length=1)
    judge: JudgeSettings | None = None
    require: list[dict[str, Any]] = Field([])
