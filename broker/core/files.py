"""Reserved file names, glob matching and atomic file writes."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

CONTRACT_FILE = "broker.toml"
LOCK_FILE = "broker.lock"
STATE_DIRECTORY = ".broker"
LOCK_BACKUP_FILE = f"{STATE_DIRECTORY}/last.lock"
DESIGN_DIRECTORY = "broker.design"
PREFERENCES_FILE = "broker.prefs.toml"
KNOWN_FINDINGS_FILE = "broker.known.json"
RESERVED_NAMES = frozenset(
    {CONTRACT_FILE, LOCK_FILE, STATE_DIRECTORY, DESIGN_DIRECTORY, PREFERENCES_FILE, KNOWN_FINDINGS_FILE}
)
"""Names in the project directory that are excluded from the revision and never served or patched."""
_TEMP_SUFFIX = ".broker-draft"


def is_reserved_path(relative_path: str) -> bool:
    # Compare in lower case, because some file systems are case-insensitive.
    return relative_path.partition("/")[0].lower() in RESERVED_NAMES


def matches_globs(path: str, globs: Sequence[str]) -> bool:
    """Return whether `path` or one of its parent directories matches any of `globs`."""
    return compile_globs(globs)(path)


def compile_globs(globs: Sequence[str]) -> Callable[[str], bool]:
    from wcmatch import glob

    patterns = list(map(_normalize_glob, globs))
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NEGATE
    return glob.compile([*patterns, *(f"{pattern}/**" for pattern in patterns)], flags=flags).match


def get_literal_prefix(pattern: str) -> str:
    """Return the leading path segments of `pattern` that contain no wildcard."""
    return "/".join(
        takewhile(lambda part: part and set(part).isdisjoint("*?[{!\0"), _normalize_glob(pattern).split("/"))
    )


def _normalize_glob(pattern: str) -> str:
    pattern = pattern.replace("\\", "/").rstrip("/").removeprefix("./")
    return "**" if pattern == "." else pattern


def list_temp_files(path: Path) -> list[Path]:
    """Return the temporary files that any process has created for `path`."""
    names = os.listdir(path.parent) if path.parent.is_dir() else ()  # noqa: PTH208 - runs before every verdict
    prefix = _get_temp_prefix(path)
    return [path.with_name(name) for name in names if name.endswith(_TEMP_SUFFIX) and name.startswith(prefix)]


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` atomically, preserving its mode and owner."""
    with stage_writes({path: content}):
        pass


@contextmanager
def stage_writes(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Write `contents` to temporary files on entry, and rename them on exit.

    A full disk or a permission error during the writes therefore replaces no file.
    """
    temp_paths = {
        path: path.with_name(f"{_get_temp_prefix(path)}{os.getpid()}-{index}{_TEMP_SUFFIX}")
        for index, path in enumerate(contents)
    }
    try:
        for path, temp_path in temp_paths.items():
            _write_temp_file(temp_path, path, contents[path])
        yield
        for path, temp_path in temp_paths.items():
            temp_path.replace(path)
    finally:
        for temp_path in temp_paths.values():
            with suppress(OSError):
                temp_path.unlink()


def _write_temp_file(temp_path: Path, path: Path, content: bytes) -> None:
    try:
        with temp_path.open("wb") as file:
            if path.exists():
                old_stat = path.stat()
                if sys.platform != "win32":
                    with suppress(OSError):  # Only root can chown, and only root needs to.
                        os.chown(temp_path, old_stat.st_uid, old_stat.st_gid)
                temp_path.chmod(old_stat.st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _get_temp_prefix(path: Path) -> str:
    # Truncate, because `path.name` may already have the maximum file name length.
    return f".{path.name[:50]}."
