import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from broker.core.editable_text import EditableText, EncodingError
from broker.core.files import is_reserved_path, matches_globs
from broker.core.hashing import SHORT_DIGEST_LENGTH
from broker.core.plan import Plan, list_referenced_files
from broker.core.text import quote_page_text, truncate
from broker.core.validation import StrictModel
from broker.errors import BrokerError, RuntimeEnvironmentError
from broker.project.attempts import get_remaining_attempts
from broker.project.secrets import is_dotenv_file
from broker.project.storage.source_files import is_static_app, list_sources
from broker.project.storage.transaction import write_transaction
from broker.session.session import Session
from broker.tools.arguments import ToolArguments

MAX_FILE_BYTES = 20_000_000
_WHITESPACE = b" \t\n\r\v\f"


class PatchEdit(StrictModel):
    path: str = Field(min_length=1, max_length=4096)
    old: str = Field(min_length=1, description="Must match one place.")
    new: str


class PatchArguments(ToolArguments):
    edits: list[PatchEdit] = Field(min_length=1, max_length=1000)


class PatchReply(TypedDict):
    revision: str
    changed: list[str]
    attempts_left: NotRequired[int]
    diff: NotRequired[str]


async def handle_patch(session: Session, args: PatchArguments) -> PatchReply:
    project = session.project
    with project.journal.begin_transaction():
        plan = session.read_project_state().require_plan()
        if not get_remaining_attempts(project, plan):
            raise BrokerError("no_attempts_left", "The repair attempts are spent. Hand back with `receipt`.")
        before: dict[str, bytes] = {}
        texts: dict[str, EditableText] = {}
        paths: dict[str, str] = {}
        app, repair = plan["settings"]["app"], plan["settings"]["repair"]
        sources = None if "allow" in repair else set(list_sources(project.directory, app))
        for index, edit in enumerate(args.edits):
            edit_label = f"edits[{index}]"
            if edit.path not in paths:
                paths[edit.path] = _resolve_editable_path(project.directory, plan, sources, edit.path, edit_label)
            with _report_encoding_error(edit_label, path := paths[edit.path]):
                if path not in before:
                    before[path] = (project.directory / path).read_bytes()
                    texts[path] = EditableText(path, before[path])
                _apply_edit(texts[path], edit, edit_label)
        changed: dict[str, bytes] = {}
        for path, text in texts.items():
            with _report_encoding_error("edits", path):
                if (content := text.encode_content()) != before[path]:
                    changed[path] = content
        write_transaction(project.directory, project.journal, before, changed)
    try:
        reply = PatchReply(revision=project.get_revision(plan).digest[:SHORT_DIGEST_LENGTH], changed=list(changed))
    except RuntimeEnvironmentError as error:
        raise RuntimeEnvironmentError(
            error.code, (f"The edits were applied, but computing the revision failed: {error.message}")
        ) from error
    if args.view == "full":
        reply["attempts_left"] = get_remaining_attempts(project, plan)
        reply["diff"] = "".join(_format_diff(path, texts[path]) for path in changed)
    return reply


def get_allowed_globs(plan: Plan) -> list[str]:
    app, repair = plan["settings"]["app"], plan["settings"]["repair"]
    default_globs = [str(PurePosixPath(app["root"]) / "**")] if is_static_app(app) else ["**"]
    return list(repair["allow"] if "allow" in repair else app.get("sources") or default_globs)


def _resolve_editable_path(
    project_directory: Path, plan: Plan, sources: set[str] | None, requested_path: str, edit_label: str
) -> str:
    """Return the resolved project-relative path, or raise `BrokerError` if the file may not be edited."""

    def build_error(reason: str) -> BrokerError:
        return BrokerError("not_allowed", f"{edit_label}: '{truncate(requested_path)}' {reason}. Nothing was changed.")

    parsed_path = PureWindowsPath(requested_path)
    if parsed_path.anchor or ".." in parsed_path.parts or "\0" in requested_path:
        raise build_error("must be relative to the project, without '..'")
    file = Path(os.path.realpath(project_directory / parsed_path.as_posix()))
    if not file.is_relative_to(project_directory):
        raise build_error("resolves to a path outside the project")
    path = file.relative_to(project_directory).as_posix()
    contract_files = {
        os.path.realpath(project_directory / contract_path) for contract_path in list_referenced_files(plan)
    }
    if is_reserved_path(path) or str(file) in contract_files or ".git" in path.lower().split("/"):
        raise build_error("belongs to the contract, the broker or git")
    if is_dotenv_file(file) or is_dotenv_file(Path(parsed_path.name)):
        raise build_error("is a dotenv file, which may hold secrets")
    if not matches_globs(path, get_allowed_globs(plan)):
        raise build_error(f"is outside what may be touched ({', '.join(get_allowed_globs(plan))})")
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise BrokerError(
            "no_such_file", f"{edit_label}: there is no file '{truncate(requested_path)}'. Nothing was changed."
        )
    if sources is not None and path not in sources:
        raise build_error("is not one of the app's files")
    # Replacing a file requires write permission only on its directory, so check the file's permission too.
    if not os.access(file, os.W_OK) or not os.access(file.parent, os.W_OK):
        raise build_error("is read-only")
    # An atomic write would break the link, and a write in place would change a path that may not be allowed.
    if file.stat().st_nlink > 1:
        raise build_error("has another hard link, which replacing the file would break")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise build_error(f"is larger than {MAX_FILE_BYTES:,} bytes, which is the limit")
    return path


@contextmanager
def _report_encoding_error(edit_label: str, path: str) -> Iterator[None]:
    try:
        yield
    except EncodingError as error:
        raise BrokerError("not_utf8", f"{edit_label}: {truncate(path, 200)} {error}. Nothing was changed.") from error


def _apply_edit(text: EditableText, edit: PatchEdit, edit_label: str) -> None:
    def build_error(code: str, reason: str) -> BrokerError:
        return BrokerError(code, f"{edit_label}: {reason}. Nothing was changed.")

    display_path = truncate(edit.path, 200)
    text.check_encodable(edit.old + edit.new)
    normalized, old = text.normalized, edit.old.encode().replace(b"\r\n", b"\n")
    match_offset = normalized.find(old)
    if match_offset < 0:
        raise build_error(
            "no_match", f"'old' matches no place in {display_path}{_describe_whitespace_mismatch(normalized, old)}"
        )
    if normalized.find(old, match_offset + 1) >= 0:
        raise build_error(
            "several_matches", (f"'old' has multiple matches in {display_path}; include more surrounding text")
        )
    text.replace_range(match_offset, match_offset + len(old), edit.new.encode())


def _describe_whitespace_mismatch(content: bytearray, old: bytes) -> str:
    """Return a hint if `content` contains `old` with different whitespace, such as after minification."""
    stripped_old = old.translate(None, _WHITESPACE)
    match_offset = content.translate(None, _WHITESPACE).find(stripped_old)
    if match_offset < 0 or not stripped_old:
        return ""
    offsets = [
        match.start() for match in islice(re.finditer(rb"\S", content), match_offset, match_offset + len(stripped_old))
    ]
    line = content.count(b"\n", 0, offsets[0]) + 1
    actual_text = content[offsets[0] : offsets[-1] + 1].decode(errors="replace")
    return f"; line {line} matches except for whitespace" + (
        "" if "\n" in actual_text else f": {quote_page_text(actual_text)}"
    )


def _format_diff(path: str, text: EditableText) -> str:
    from broker.core.unified_diff import format_unified_diff

    diff = format_unified_diff(path, text.original_text, text.get_text())
    return diff.encode(errors="surrogateescape").decode(errors="replace")
