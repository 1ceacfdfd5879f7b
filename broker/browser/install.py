"""Find an installed browser, or install Playwright's download or, failing that, Debian's package."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Error

from broker.browser.executable import BROWSER_ENV_VAR, find_browser
from broker.browser.pool import BrowserPool
from broker.errors import RuntimeEnvironmentError

_DOWNLOAD_COMMAND = [sys.executable, "-m", "playwright", "install", "chromium-headless-shell"]
_APT_INSTALL_COMMAND = [
    "apt-get",
    "install",
    "-y",
    "--no-install-recommends",
    "chromium-headless-shell",
    "fonts-liberation",
]
_COMMAND_TIMEOUT_SECONDS = 600


def ensure_browser(report_progress: Callable[[str], None]) -> str:
    """Return the version of a working browser, installing one if necessary."""
    if version := _get_browser_version():
        return version
    if BROWSER_ENV_VAR in os.environ:
        raise RuntimeEnvironmentError(
            "no_browser", f"{BROWSER_ENV_VAR} is set to '{os.environ[BROWSER_ENV_VAR]}', which failed to run."
        )
    report_progress("No browser found. Trying Playwright's download…")
    _try_command(_DOWNLOAD_COMMAND)
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    if not _get_browser_version() and is_root and shutil.which("apt-get"):
        report_progress("Trying Debian's package…")
        _try_command(["apt-get", "update"])
        _try_command(_APT_INSTALL_COMMAND)
    if version := _get_browser_version():
        return version
    command = ["sudo", *_APT_INSTALL_COMMAND] if shutil.which("apt-get") else [*_DOWNLOAD_COMMAND, "--with-deps"]
    command_line = subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
    raise RuntimeEnvironmentError("no_browser", f"No browser could be installed. Run: {command_line}")


def _get_browser_version() -> str:
    """Launch the browser and return its version, or "". `--version` would open a window on Windows."""

    async def launch_browser() -> str:
        pool = BrowserPool()
        try:
            return f"Chromium {(await pool.start_browser()).version}"
        except Error:
            return ""
        finally:
            await pool.close()

    return asyncio.run(launch_browser()) if find_browser() else ""


def _try_command(command: list[str]) -> None:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=_COMMAND_TIMEOUT_SECONDS
        )
