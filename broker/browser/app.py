"""Serve, build or start the app so that the browser can load its current files.

Hot reload is not relied on: each evaluation, and any other call after a file write, builds or starts the app again.
"""

import asyncio
import re
import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from broker.browser.build_output import BuildOutput, ServedOutput
from broker.browser.clean_build import CLEAN_BUILD_ENVIRONMENT, copy_build_inputs
from broker.browser.dev_server import prepare_dev_server_environment
from broker.browser.static import StaticServer
from broker.core.plan import Plan, Table, has_app_commands, list_login_files
from broker.core.redaction import SecretRedactor, get_redactor
from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.facts.request import IndeterminateError
from broker.project.app_writes import is_database_path
from broker.project.secrets import collect_command_secrets
from broker.project.storage.revision import StatSignature, stat_served_files, stat_source_files
from broker.project.storage.source_files import covers_all_served_files, get_root_prefix
from broker.project.storage.workspace import find_workspace_root

if TYPE_CHECKING:
    from broker.browser.command import AppCommand

PORT_PLACEHOLDER = "{port}"
STARTUP_TIMEOUT_SECONDS = 120
_RETRY_INTERVAL_SECONDS = 0.05
_MAX_OUTPUT_LENGTH = 700


class AppServer:
    url: str
    project_directory: Path
    plan: Plan
    timeout: float

    def __init__(self) -> None:
        self._static_server: StaticServer | None = None
        self._command: AppCommand | None = None
        self._build_fingerprint: object = None
        self._output: ServedOutput | None = None
        self._temp_directory: TemporaryDirectory[str] | None = None
        self._port = ""
        self._lock = asyncio.Lock()

    async def serve_project(self, project_directory: Path, plan: Plan, revision: str) -> None:
        settings = plan["settings"]["app"]
        self.project_directory, self.plan, self.timeout = project_directory, plan, settings["timeout"]
        async with self._lock:
            if has_app_commands(settings):
                await self._restart_if_stale(settings, revision)
            else:
                await self._stop_command()
        if "root" in settings:
            self._serve_root(settings)
        elif "start" not in settings:
            self.url = settings["url"]

    def _serve_root(self, settings: Table) -> None:
        server = self._static_server = self._static_server or StaticServer(self.project_directory)
        output = self._output or ServedOutput(self.project_directory)
        server.root = output.directory / settings["root"]
        server.excluded_paths = {
            (directory / path).resolve()
            for directory in (self.project_directory, output.directory)
            for path in list_login_files(self.plan)
        }
        server.withheld_paths = output.withheld_paths
        server.link_directories = [output.directory.resolve(), find_workspace_root(self.project_directory)]
        server.served_hashes = None if output.untracked_paths is None else {}
        server.is_root_in_revision = covers_all_served_files(settings)
        self.url = server.url

    def get_served_hashes(self) -> dict[str, str]:
        """Return, by project path, the hashes of files served since `serve_project` that the revision may omit."""
        root = self.plan["settings"]["app"].get("root")
        if root is None or self._static_server is None:
            return {}
        prefix = get_root_prefix(self.project_directory, root)
        served_hashes = {
            prefix + path: file_hash for path, file_hash in dict(self._static_server.served_hashes or {}).items()
        }
        untracked_paths = (self._output and self._output.untracked_paths) or ()
        return {path: file_hash for path, file_hash in served_hashes.items() if path not in untracked_paths}

    def get_exit_error(self) -> IndeterminateError | None:
        """Return an error with the output of `app.start` if that process has exited, otherwise None."""
        return self._create_error("start", "exited") if self._command and not self._command.is_running else None

    async def stop_commands(self) -> None:
        async with self._lock:
            await self._stop_command()

    async def close(self) -> None:
        await self._stop_command()
        if self._static_server:
            self._static_server.close()

    async def _restart_if_stale(self, settings: Table, revision: str) -> None:
        from broker.browser.command import claim_app_ownership

        # The server may write its database at any time. Any other edit to it changes `revision`.
        stamps = stat_source_files(self.project_directory, settings)
        sources = settings, revision, {path: stamp for path, stamp in stamps.items() if not is_database_path(path)}
        if self._build_fingerprint == (sources, self._get_output_stamps(settings)) and not self.get_exit_error():
            return
        await self._stop_command()
        token = await claim_app_ownership(self.project_directory)
        build_output = BuildOutput(self.project_directory, settings) if "root" in settings else None
        try:
            for step, run_step in (("build", self._run_build), ("start", self._start_server)):
                if step in settings:
                    timeout_seconds = settings.get("startup", STARTUP_TIMEOUT_SECONDS)
                    try:
                        await asyncio.wait_for(run_step(settings, token), timeout_seconds)
                    except TimeoutError as error:
                        problem = "did not exit" if step == "build" else "did not respond at app.url"
                        raise self._create_error(step, f"{problem} within {timeout_seconds:g} s") from error
            if build_output:
                await self._select_output(settings, token, build_output)
        except BaseException:
            await self._stop_command()
            raise
        self._build_fingerprint = sources, self._get_output_stamps(settings)

    def _get_output_stamps(self, settings: Table) -> dict[str, StatSignature]:
        return stat_served_files(self.project_directory, settings["root"]) if "root" in settings else {}

    async def _run_build(self, settings: Table, token: str) -> None:
        from broker.browser.command import AppCommand

        self._command = AppCommand(self.project_directory, token, settings["build"], {})
        if exit_code := await self._command.wait_for_exit():
            raise self._create_error("build", f"failed with exit code {exit_code}")
        if "start" in settings:
            await self._stop_command()

    async def _select_output(self, settings: Table, token: str, build_output: BuildOutput) -> None:
        build_output.record_build()
        clean_directory = None
        if build_output.unwritten_paths:
            clean_directory = await self._run_clean_build(settings, token, build_output.generated_paths)
        self._output = build_output.select_output(clean_directory)
        served_paths = stat_served_files(self._output.directory, settings["root"])
        if all((self._output.directory / path).resolve() in self._output.withheld_paths for path in served_paths):
            raise self._create_error("build", f"wrote nothing into '{settings['root']}'")
        command, self._command = self._command, None
        if command:
            await command.stop()

    async def _run_clean_build(self, settings: Table, token: str, output_paths: set[str]) -> Path | None:
        """Run `app.build` in a copy of the project without `output_paths`. Return the copy, or None on failure."""
        from broker.browser.command import AppCommand

        try:
            self._temp_directory = TemporaryDirectory(prefix="broker-build-", ignore_cleanup_errors=True)
            directory = copy_build_inputs(
                self.project_directory, settings, output_paths, Path(self._temp_directory.name).resolve()
            )
        except (OSError, ValueError):
            return None
        command = AppCommand(self.project_directory, token, settings["build"], CLEAN_BUILD_ENVIRONMENT, directory)
        try:
            exit_code = await asyncio.wait_for(
                command.wait_for_exit(), settings.get("startup", STARTUP_TIMEOUT_SECONDS)
            )
        except TimeoutError:
            return None
        finally:
            await command.stop()
        return None if exit_code else directory

    async def _start_server(self, settings: Table, token: str) -> None:
        from broker.browser.command import AppCommand

        self._port = _find_free_port()
        self.url = settings["url"].replace(PORT_PLACEHOLDER, self._port)
        if await _is_listening(self.url):
            raise IndeterminateError(
                UnknownReason.APP_FAILED,
                "a server that the broker did not start is already listening at app.url and may serve other files: "
                f"stop it, or write {PORT_PLACEHOLDER} in app.url and app.start",
            )
        environment = {"PORT": self._port} if PORT_PLACEHOLDER in settings["url"] else {}
        environment |= prepare_dev_server_environment(self.project_directory)
        self._command = AppCommand(
            self.project_directory, token, settings["start"].replace(PORT_PLACEHOLDER, self._port), environment
        )
        while not await _is_responding(self.url):
            if not self._command.is_running:
                raise self._create_error("start", f"exited with code {await self._command.wait_for_exit()}")
            await asyncio.sleep(_RETRY_INTERVAL_SECONDS)

    async def _stop_command(self) -> None:
        command, self._command, self._build_fingerprint = self._command, None, None
        temp_directory, self._temp_directory, self._output = self._temp_directory, None, None
        if temp_directory:
            temp_directory.cleanup()
        if command:
            await command.stop()

    def _create_error(self, step: str, problem: str) -> IndeterminateError:
        secrets = get_redactor().values | collect_command_secrets(self.project_directory, self.plan)
        lines = SecretRedactor(secrets).redact_value(self._command.read_output() if self._command else [])
        output_text = " | ".join(" ".join(line.split()) for line in lines)
        output_text = re.sub(rf"\b{self._port}\b", PORT_PLACEHOLDER, output_text) if self._port else output_text
        output_suffix = (
            f": {quote_page_text(output_text[-_MAX_OUTPUT_LENGTH:], _MAX_OUTPUT_LENGTH)}" if output_text else ""
        )
        return IndeterminateError(UnknownReason.APP_FAILED, f"app.{step} {problem}{output_suffix}")


def _find_free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


async def _open_connection(url: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    parts = urlsplit(url)
    return await asyncio.open_connection(parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))


async def _is_listening(url: str) -> bool:
    try:
        _, writer = await _open_connection(url)
    except OSError:
        return False
    writer.close()
    return True


async def _is_responding(url: str) -> bool:
    """Return whether `url` responds to a GET. A dev server listens long before it finishes compiling."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        return await _is_listening(url)
    try:
        reader, writer = await _open_connection(url)
        try:
            writer.write(
                f"GET {parts.path or '/'} HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: close\r\n\r\n".encode()
            )
            return re.match(rb"HTTP/\S+ (?!50[23])", await reader.readline()) is not None
        finally:
            writer.close()
    except OSError:
        return False
