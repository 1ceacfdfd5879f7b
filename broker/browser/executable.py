"""Locate Chromium without starting a process, so that `status` can compute the observer id."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from broker import __version__
from broker.rules.axe_script import get_script_path

BROWSER_ENV_VAR = "BROKER_BROWSER"
RULES_VERSION = 3
"""Increment when a rule's outcome can change, so that older evidence becomes stale."""

_HEADLESS_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MACOS_APPLICATIONS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_EXECUTABLES = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)


def find_browser() -> Path | None:
    """Return the browser executable, or None.

    Search order: `BROKER_BROWSER`, a headless shell on PATH or in Playwright's cache, then a full browser (slower).
    """
    if configured_browser := os.environ.get(BROWSER_ENV_VAR):
        return _find_on_path((configured_browser,))
    return (
        _find_on_path(_HEADLESS_SHELLS)
        or _find_playwright_download()
        or _find_on_path(_FULL_BROWSERS)
        or next((path for path in _list_application_paths(sys.platform) if path.is_file()), None)
    )


def get_observer_id() -> str:
    """Return the observer id. File size and mtime substitute for the browser and axe-core versions."""
    return (
        f"broker {__version__} rules {RULES_VERSION} browser {_get_file_fingerprint(find_browser())} "
        f"axe {_get_file_fingerprint(get_script_path())}"
    )


def _get_file_fingerprint(path: Path | None) -> str:
    file_stat = path.stat() if path and path.is_file() else None
    return f"{file_stat.st_size:x}-{int(file_stat.st_mtime):x}" if file_stat else "none"


def _find_on_path(names: tuple[str, ...]) -> Path | None:
    return next((Path(executable_path) for name in names if (executable_path := shutil.which(name))), None)


def _list_application_paths(platform: str) -> list[Path]:
    """Return the paths at which Chrome, Chromium and Edge install themselves outside PATH."""
    if platform == "darwin":
        directories = [Path("/Applications"), Path.home() / "Applications"]
        executables = [f"{name}.app/Contents/MacOS/{name}" for name in _MACOS_APPLICATIONS]
    elif platform == "win32":
        variables = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
        directories = [Path(os.environ[name]) for name in variables if name in os.environ]
        # An agent may start its MCP servers with few environment variables.
        directories += [Path("C:/Program Files"), Path("C:/Program Files (x86)")]
        executables = list(_WINDOWS_EXECUTABLES)
    else:
        directories, executables = [Path("/opt")], ["google/chrome/chrome", "microsoft/msedge/msedge"]
    return [directory / executable for executable in executables for directory in directories]


def get_playwright_directory(platform: str = sys.platform) -> Path:
    """Return Playwright's download directory. Asking its driver takes a process; a test compares the two answers."""
    configured_path = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if configured_path == "0" and (package := find_spec("playwright")) and package.origin:
        return Path(package.origin).parent / "driver/package/.local-browsers"
    if configured_path:
        return Path(configured_path).expanduser().absolute()
    cache_directory = {
        "darwin": "~/Library/Caches",
        "win32": os.environ.get("LOCALAPPDATA") or "~/AppData/Local",
    }.get(platform, os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(cache_directory).expanduser() / "ms-playwright"


def _find_playwright_download() -> Path | None:
    shells = get_playwright_directory().glob("chromium_headless_shell-*/*/*headless?shell*")
    executables = (path for path in shells if path.suffix in ("", ".exe"))
    # Compare by length first, so that revision 1000 is newer than 999.
    return max(executables, key=lambda path: (len(path.parts[-3]), path), default=None)
