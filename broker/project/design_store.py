"""Read and write `broker.design/`, which stores a design snapshot and a screenshot for each context."""

import re
from base64 import b64decode, b64encode
from pathlib import Path

import orjson

from broker.core.files import DESIGN_DIRECTORY, write_atomically
from broker.core.hashing import compute_digest
from broker.core.plan import Context
from broker.core.verdict.results import UnknownReason
from broker.errors import NewerFormatError, check_format_version
from broker.page.diff.snapshot import DesignSnapshot
from broker.page.facts.request import IndeterminateError

DESIGN_VERSION = 1
_APPROVAL_HINT = "The owner runs `broker approve --design`"


def has_design(project_directory: Path) -> bool:
    return any((project_directory / DESIGN_DIRECTORY).glob("*.json"))


def write_design(project_directory: Path, design_snapshots: list[tuple[Context, DesignSnapshot]]) -> None:
    files = {".gitattributes": b"* -text\n"}
    for context, design_snapshot in design_snapshots:
        if design_snapshot.picture:
            files[f"{_get_file_stem(context)}.png"] = b64decode(design_snapshot.picture)
        serialized = design_snapshot.to_dict() | {"picture": bool(design_snapshot.picture)}
        # The JSON has no newline, so line-ending conversion cannot change the hash stored in the lock.
        files[f"{_get_file_stem(context)}.json"] = orjson.dumps(
            {"version": DESIGN_VERSION, "context": _hash_context(context), "look": serialized}
        )
    (project_directory / DESIGN_DIRECTORY).mkdir(exist_ok=True)
    for name, content in files.items():
        write_atomically(project_directory / DESIGN_DIRECTORY / name, content)
    for path in (project_directory / DESIGN_DIRECTORY).iterdir():
        if path.name not in files and re.fullmatch(r".*-[0-9a-f]{6}\.(json|png)", path.name):
            path.unlink()


def read_design(project_directory: Path, context: Context) -> DesignSnapshot:
    """Return the approved snapshot for `context`. Raise `IndeterminateError` if it is missing or unusable."""
    name = f"{DESIGN_DIRECTORY}/{_get_file_stem(context)}"
    if not (project_directory / f"{name}.json").is_file():
        raise IndeterminateError(UnknownReason.NO_DESIGN, f"no design is approved for {context.name}. {_APPROVAL_HINT}")
    try:
        stored = orjson.loads((project_directory / f"{name}.json").read_text(encoding="utf-8-sig"))
        check_format_version(f"{name}.json", stored["version"], DESIGN_VERSION)
        if stored["context"] != _hash_context(context):
            raise IndeterminateError(
                UnknownReason.NO_DESIGN, f"{context.name} was redefined after its design was approved. {_APPROVAL_HINT}"
            )
        screenshot = (
            b64encode((project_directory / f"{name}.png").read_bytes()).decode() if stored["look"]["picture"] else None
        )
        return DesignSnapshot.from_dict(stored["look"] | {"picture": screenshot})
    except NewerFormatError as error:
        raise IndeterminateError(UnknownReason.NO_DESIGN, error.message.removesuffix(".")) from error
    except (OSError, ValueError, LookupError, TypeError) as error:
        message = f"{name}.json or its screenshot is damaged. Restore it from version control"
        raise IndeterminateError(UnknownReason.NO_DESIGN, message) from error


def _get_file_stem(context: Context) -> str:
    # The hash keeps names distinct on a case-insensitive file system.
    return f"{re.sub(r'[^A-Za-z0-9@_-]', '_', context.name)[:100]}-{compute_digest(context.name)[:6]}"


def _hash_context(context: Context) -> str:
    return compute_digest([context.state, context.viewport])[:16]
