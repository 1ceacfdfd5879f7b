"""Scenario loading: the approved design, the seeded faults and the expected outcome."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import Field, model_validator

from broker.core.files import CONTRACT_FILE, STATE_DIRECTORY
from broker.core.validation import StrictModel, validate_model
from broker.errors import BrokerError, suggest_close_match

FileContents = dict[str, bytes]
Model = TypeVar("Model", bound=StrictModel)
SCENARIO_FILENAME = "scenario.toml"
ORACLE_FILENAME = "truth.toml"


def get_bundled_directory(name: Literal["policies", "scenarios", "replays"]) -> Path:
    """Return the data directory `name`: inside the package in a wheel, next to it in a checkout."""
    package_directory = Path(__file__).parent.parent
    return (package_directory / "data" if (package_directory / "data").is_dir() else package_directory.parent) / name


class ScenarioEdit(StrictModel):
    path: str
    old: str | None = Field(None, min_length=1, description="Must match one place. Default: append.")
    new: str


class InjectedFault(StrictModel):
    what: Literal["browser-dies", "page-hangs", "edit-during", "edit-after"]
    evaluations: list[int] = Field(min_length=1, description="Which of the policy's evaluations it strikes, from 1.")
    edit: ScenarioEdit | None = None

    @model_validator(mode="after")
    def _validate_edit(self) -> Self:
        if self.what.startswith("edit") != (self.edit is not None):
            raise ValueError("'edit-during' and 'edit-after' require 'edit'; other values of 'what' forbid it")
        return self


class ScenarioConfig(StrictModel):
    """What `scenario.toml` holds."""

    about: str
    end: Literal["untouched", "repaired", "handed-back"]
    base: str | None = Field(None, description="A folder whose files lie under the scenario's own.")
    design: list[ScenarioEdit] = Field([], description="Edits that belong to the approved design.")
    style: ScenarioEdit | None = Field(None, description="One more, which gives the design a permitted focus style.")
    fault: list[ScenarioEdit] = Field([], description="Edits that plant the faults.")
    passed_before: bool = Field(False, description="The approved design was evaluated before the faults came.")
    mishap: list[InjectedFault] = Field([], description="What goes wrong while the policy works.")


class OracleConfig(StrictModel):
    """What `truth.toml` holds: how to tell a sound page from a faulty one without the broker's rules."""

    script: str = Field(description="A JavaScript file of functions for the expressions below.")
    holds: dict[str, list[str]] = Field(min_length=1, description="For each context, what is true of a sound page.")
    look: str | None = Field(None, description="Describes the permitted style, in the first context.")


class Scenario(NamedTuple):
    name: str
    config: ScenarioConfig
    approved_files: FileContents
    initial_files: FileContents
    oracle: OracleConfig | None
    """Its `script` field holds the script's source text, not its path."""


def load_corpus(corpus_directory: Path, names: Sequence[str] = ()) -> list[Scenario]:
    available_names = sorted(path.parent.name for path in corpus_directory.glob(f"*/{SCENARIO_FILENAME}"))
    if not available_names:
        raise BrokerError("no_scenarios", f"No subdirectory of {corpus_directory} contains a {SCENARIO_FILENAME}.")
    for name in names:
        if name not in available_names:
            raise BrokerError("no_scenario", f"No scenario '{name}'.{suggest_close_match(name, available_names)}")
    return [_load_scenario(corpus_directory / name) for name in available_names if not names or name in names]


def read_files(directory: Path) -> FileContents:
    paths = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*") if path.is_file()}
    return {name: paths[name].read_bytes() for name in sorted(paths) if not name.startswith(f"{STATE_DIRECTORY}/")}


def write_files(directory: Path, files: FileContents) -> None:
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def apply_scenario_edits(files: FileContents, edits: Iterable[ScenarioEdit], location: str) -> FileContents:
    files = dict(files)
    for edit in edits:
        if edit.path not in files:
            raise BrokerError("bad_scenario", f"{location}: there is no file '{edit.path}'.")
        content = files[edit.path]
        line_ending = b"\r\n" if b"\r\n" in content else b"\n"
        old, new = (text.encode().replace(b"\n", line_ending) for text in (edit.old or "", edit.new))
        if old and content.count(old) != 1:
            message = f"{location}: {edit.old!r} matches {content.count(old)} times in {edit.path}; expected 1."
            raise BrokerError("bad_scenario", message)
        files[edit.path] = content.replace(old, new) if old else content + new + line_ending
    return files


def _load_scenario(scenario_directory: Path) -> Scenario:
    location = f"{scenario_directory.name}/{SCENARIO_FILENAME}"
    config = _load_toml_model(ScenarioConfig, scenario_directory / SCENARIO_FILENAME)
    layers = [scenario_directory / config.base, scenario_directory] if config.base else [scenario_directory]
    if not layers[0].is_dir():
        raise BrokerError("bad_scenario", f"{location}: 'base' is not a directory: '{config.base}'.")
    files = {name: content for layer in layers for name, content in read_files(layer).items()}
    if CONTRACT_FILE not in files:
        raise BrokerError("bad_scenario", f"{location}: neither the scenario nor its base has a {CONTRACT_FILE}.")
    files = {name: content for name, content in files.items() if name not in (SCENARIO_FILENAME, ORACLE_FILENAME)}
    approved_files = apply_scenario_edits(files, [*config.design, *([config.style] if config.style else [])], location)
    oracle = next(
        (_load_oracle(layer / ORACLE_FILENAME) for layer in reversed(layers) if (layer / ORACLE_FILENAME).is_file()),
        None,
    )
    return Scenario(
        scenario_directory.name,
        config,
        approved_files,
        apply_scenario_edits(approved_files, config.fault, location),
        oracle,
    )


def _load_oracle(path: Path) -> OracleConfig:
    oracle = _load_toml_model(OracleConfig, path)
    if not (path.parent / oracle.script).is_file():
        raise BrokerError(
            "bad_scenario", f"{path.parent.name}/{ORACLE_FILENAME}: there is no script '{oracle.script}'."
        )
    return oracle.model_copy(update={"script": (path.parent / oracle.script).read_text(encoding="utf-8-sig")})


def _load_toml_model(model: type[Model], path: Path) -> Model:
    try:
        table: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return validate_model(model, table, "bad_scenario")
    except (ValueError, BrokerError) as error:
        raise BrokerError("bad_scenario", f"{path.parent.name}/{path.name}: {error}") from error
