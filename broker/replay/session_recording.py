"""Record an agent's calls with their files and facts, and replay them through the JSON Lines handler."""

import asyncio
import sqlite3
import zlib
from base64 import b64decode, b64encode
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import orjson

from broker.core.files import DESIGN_DIRECTORY, RESERVED_NAMES, STATE_DIRECTORY, matches_globs
from broker.core.plan import Plan, list_referenced_files, list_token_files
from broker.core.redaction import SecretRedactor, get_redactor
from broker.core.verdict.views import View
from broker.errors import BrokerError
from broker.project.secrets import collect_secrets
from broker.project.state import ProjectState
from broker.project.storage.ignored_files import list_ignored_inputs
from broker.project.storage.revision import hash_file, hash_revision_files, record_local_state, stat_revision_files
from broker.project.storage.source_files import is_static_app, list_sources
from broker.replay.archive import Archive, ArchivePacker
from broker.replay.corpus import read_files, write_files
from broker.replay.policy import Exchange, set_request_view
from broker.replay.policy_runner import PolicyRun
from broker.replay.recording import RecordedSource, Recording
from broker.replay.redaction import ReplayRedactor, redact_recorded_facts
from broker.server import jsonl
from broker.session.session import Session

MAX_SAVED_FILE_BYTES = 1_000_000
_JOURNAL_PATH = f"{STATE_DIRECTORY}/journal.sqlite"
_PAGE_FILE_PATTERNS = ("**/*.{html,htm,css,js,mjs,svg}",)
SavedFiles = dict[str, list[str]]
"""Maps a file path to `[hash]` or `[hash, encoded_content]`."""


class RecordingSession(Session):
    """Appends each call to a file when it completes, so the recording is valid if the server is killed."""

    def __init__(self, start_directory: Path, path: Path) -> None:
        from broker.browser.source import BrowserSource

        live_source = BrowserSource()
        self._recorded_source = RecordedSource(Recording(), live_source.observer, live_source)
        super().__init__(start_directory, self._recorded_source)
        self._path = path
        self._packer = ArchivePacker()
        self._call_number = 0
        self._files: SavedFiles | None = None
        self._revision = ""
        self._begin_call()
        self._create_file()
        self._append_values({"session": {"observer": live_source.observer, "journal": self._serialize_journal()}})

    def read_project_state(self) -> ProjectState:
        """Return the project state, and snapshot the files on the first read in each call."""
        is_first_read, self._files = self._files is None, self._files or {}
        project_state = super().read_project_state()
        if is_first_read:
            self._files = _snapshot_files(self.project.directory, project_state.plan)
            self._revision = project_state.revision.digest
        return project_state

    def save_call(self, request: bytes, reply: bytes) -> None:
        request = _redact_request(self.redactor, request)
        facts = redact_recorded_facts(self.redactor, self._recorded_source.recording.used_facts)
        call = {"files": self._files, "request": request.rstrip().decode("latin-1"), "reply": reply.decode()}
        call["revision"] = self._revision
        self._append_values({**facts, f"call {self._call_number}": call})
        self._begin_call()

    def _begin_call(self) -> None:
        self._call_number += 1
        self._files = None
        # Use a new recording per call: a page may be nondeterministic, and the agent must get live results.
        self._recorded_source.key_prefix, self._recorded_source.recording = f"{self._call_number} ", Recording()

    def _append_values(self, values: dict[str, object]) -> None:
        with self._path.open("ab") as file:
            file.write(self._packer.pack_lines(values))

    def _create_file(self) -> None:
        if self._path.exists():
            raise BrokerError("exists", f"{self._path} already exists. Pass a new path to --record.")
        self._path.touch(0o600)  # The source listing includes only files that exist.
        if self._is_source_file():
            self._path.unlink()
            message = f"{self._path} is inside the app's sources and would make every verdict stale. Use another path."
            raise BrokerError("bad_place", message)
        self._path.write_bytes(ArchivePacker.HEADER)

    def _is_source_file(self) -> bool:
        with suppress(BrokerError):
            project_directory, app = (
                self.project.directory,
                super().read_project_state().require_plan()["settings"]["app"],
            )
            names = [
                *stat_revision_files(project_directory, app, self.project.journal),
                *list_ignored_inputs(project_directory, app),
            ]
            return self._path.resolve() in ((project_directory / name).resolve() for name in names)
        return False

    def _serialize_journal(self) -> str | None:
        """Return the encoded journal database as earlier processes left it, or None if unavailable."""
        with suppress(BrokerError), closing(sqlite3.connect(self.project.journal.path)) as journal:
            return _encode_content(journal.serialize())
        return None


class _ReplaySession(Session):
    def __init__(self, replay_directory: Path, source: RecordedSource, project_directory: Path) -> None:
        super().__init__(replay_directory, source)
        self.redactor = ReplayRedactor()
        self._project_directory = project_directory

    def collect_secrets(self, plan: Plan | None) -> set[str]:
        return collect_secrets(self._project_directory, plan)


def _redact_request(redactor: SecretRedactor, request: bytes) -> bytes:
    try:
        parsed = orjson.loads(request)
    except ValueError:
        text = request.decode(errors="surrogateescape")
        return redactor.redact_text(text).encode(errors="surrogateescape")
    redacted = redactor.redact_value(parsed)
    return request if redacted == parsed else orjson.dumps(redacted)


def load_recorded_run(path: Path) -> PolicyRun:
    archive = Archive(path)
    calls = [archive.get_value(name) for name in archive.list_names() if name.startswith("call ")]
    if not calls or archive.get_value("session") is None:
        raise BrokerError("bad_recording", f"{path.name} contains no calls. `broker serve --record FILE` saves them.")
    exchanges = [Exchange(call["request"].encode("latin-1"), call["reply"].encode()) for call in calls]
    return PolicyRun(path.name, "recorded", "compact", exchanges, None)


def replay_session(path: Path, project_directory: Path, view: View | None = None) -> PolicyRun:
    """Replay the calls recorded at `path`, in `view` if given.

    `project_directory` supplies the files of which only the hash was saved.
    """
    recorded, archive = load_recorded_run(path), Archive(path)
    header = archive.get_value("session")
    source = RecordedSource(Recording(archive), header["observer"])
    exchanges = []
    with asyncio.Runner() as loop, TemporaryDirectory(prefix="broker-") as temp_directory:
        replay_directory = Path(temp_directory)
        write_files(replay_directory, {_JOURNAL_PATH: _decode_content(header["journal"])} if header["journal"] else {})
        session = _ReplaySession(replay_directory, source, project_directory)
        try:
            for call_number, (request, _) in enumerate(recorded.exchanges, 1):
                call = archive.get_value(f"call {call_number}")
                if call["files"] is not None:
                    _restore_files(replay_directory, call["files"], project_directory)
                    _restore_revision(session, call.get("revision"))
                source.key_prefix = f"{call_number} "
                reply = loop.run(jsonl.handle_request(session, set_request_view(request, view) if view else request))
                if source.missing_fact_error:
                    raise source.missing_fact_error
                exchanges.append(Exchange(request, reply))
        finally:
            loop.run(session.close())
    return recorded._replace(view=view or "compact", exchanges=exchanges)


def _snapshot_files(project_directory: Path, plan: Plan | None) -> SavedFiles:
    """Hash the project's files. Save content only for broker and public page files: others may be secret."""
    app = plan["settings"]["app"] if plan else {}
    sources = list_sources(project_directory, app) if app else []
    design_files = [f"{DESIGN_DIRECTORY}/{path.name}" for path in (project_directory / DESIGN_DIRECTORY).glob("*")]
    broker_files = sorted([*RESERVED_NAMES, *design_files])
    public_files = {
        *broker_files,
        *(name for name in sources if is_static_app(app) and _is_page_file(project_directory, name)),
    }
    names = [*broker_files, *sources, *([*list_referenced_files(plan), *list_token_files(plan)] if plan else ())]
    return {
        name: [
            hash_file(project_directory / name),
            *([_encode_content((project_directory / name).read_bytes())] if name in public_files else ()),
        ]
        for name in names
        if (project_directory / name).is_file()
    }


def _is_page_file(project_directory: Path, name: str) -> bool:
    """Return whether `name` is a page file to save: one without secrets, and no symlink, which may leave the site."""
    file = project_directory / name
    return (
        matches_globs(name, _PAGE_FILE_PATTERNS)
        and not file.is_symlink()
        and file.is_file()
        and file.stat().st_size <= MAX_SAVED_FILE_BYTES
        and not get_redactor().find_spans(file.read_text(encoding="utf-8", errors="replace"))
    )


def _restore_files(replay_directory: Path, files: SavedFiles, project_directory: Path) -> None:
    existing_files = read_files(replay_directory)
    for name in existing_files.keys() - files.keys():
        (replay_directory / name).unlink()
    for name, (content_hash, *saved) in files.items():
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise BrokerError(
                "bad_recording", (f"The recording contains the path '{name}', which is outside its project.")
            )
        if name in existing_files and sha256(existing_files[name]).hexdigest() == content_hash:
            continue
        if not saved and hash_file(project_directory / name) != content_hash:
            message = (
                f"The recording has only the hash of {name}. Replay in the project directory with that file unchanged."
            )
            raise BrokerError("no_recording", message)
        write_files(
            replay_directory, {name: _decode_content(saved[0]) if saved else (project_directory / name).read_bytes()}
        )


def _restore_revision(session: Session, revision: str | None) -> None:
    """Give the restored files the recorded `revision`, which can also cover a workspace and ignored files."""
    with suppress(BrokerError):  # The replayed call reports the same error.
        project_state, project = session.read_project_state(), session.project
        if revision and project_state.plan and project_state.revision.digest != revision:
            app = project_state.plan["settings"]["app"]
            signatures = stat_revision_files(project.directory, app, project.journal)
            source_digest = hash_revision_files(project.directory, project.journal, signatures).digest
            record_local_state(project.directory, app, project.journal, source_digest, revision)


def _encode_content(content: bytes) -> str:
    return b64encode(zlib.compress(content)).decode()


def _decode_content(text: str) -> bytes:
    return zlib.decompress(b64decode(text))
