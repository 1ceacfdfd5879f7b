"""Run `app.start` or `app.build` under a supervisor process."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

import click

from broker.browser import supervisor
from broker.core.files import STATE_DIRECTORY
from broker.project.storage.process_lock import POLL_INTERVAL_SECONDS, acquire_process_lock

_ENVIRONMENT = {
    "BROWSER": "none",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    # Bytecode caches are validated by size and whole-second mtime, so they can miss a quick edit.
    "PYTHONDONTWRITEBYTECODE": "1",
}
_TAIL_BYTES = 20_000
_IGNORED_LINE_PATTERN = re.compile(r"^\s*(?:at \S|npm (?:notice|warn)|> |$)")
_TIMING_PATTERN = re.compile(r"\b\d\d?:\d\d:\d\d(?: [AP]M)?| (?:in|after) [\d.]+ ?m?s\b")


async def claim_app_ownership(project_directory: Path) -> str:
    """Stop the app command that any broker is running for this project, and return a new owner token."""
    token = uuid4().hex
    (project_directory / STATE_DIRECTORY / supervisor.OWNER_FILE_NAME).write_text(token, encoding="utf-8")
    async with acquire_process_lock(project_directory / STATE_DIRECTORY / supervisor.RUNNING_LOCK_NAME):
        return token


class AppCommand:
    def __init__(
        self,
        project_directory: Path,
        token: str,
        command_line: str,
        environment: dict[str, str],
        working_directory: Path | None = None,
    ) -> None:
        self._project_directory, self._token = project_directory, token
        self._output_file = TemporaryFile("a+b")  # noqa: SIM115 - `stop` closes it
        self._supervisor_process = subprocess.Popen(
            [sys.executable, "-P", supervisor.__file__, str(project_directory / STATE_DIRECTORY), token, command_line],
            cwd=working_directory or project_directory,
            env={**os.environ, **_ENVIRONMENT, **environment},
            stdin=subprocess.PIPE,
            stdout=self._output_file,
            stderr=subprocess.STDOUT,
            # Ctrl-C must not reach the supervisor, which has to outlive the broker.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def is_running(self) -> bool:
        return (
            self._supervisor_process.poll() is None
            and supervisor.read_owner_token(self._project_directory / STATE_DIRECTORY) == self._token
        )

    async def wait_for_exit(self) -> int:
        while self._supervisor_process.poll() is None:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
        return self._supervisor_process.returncode

    def read_output(self) -> list[str]:
        """Return the last output lines, without stack frames, timings or the project directory path."""
        self._output_file.seek(max(0, self._output_file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = click.unstyle(self._output_file.read().decode(errors="replace"))
        text = text.replace(f"{self._project_directory}{os.sep}", "").replace(str(self._project_directory), ".")
        return [_TIMING_PATTERN.sub("", line) for line in text.splitlines() if not _IGNORED_LINE_PATTERN.match(line)]

    async def stop(self) -> None:
        assert self._supervisor_process.stdin is not None
        self._supervisor_process.stdin.close()
        self._output_file.close()
        await self.wait_for_exit()
