"""Write the app that `tests/apps/<name>.toml` defines into a cache directory, and install its npm packages.

The file has `start` (a command that serves at `{port}`), `scripts`, `dependencies`, `files`, a contract's `states`, and
optionally `setup` (commands to run after `npm install`). Set `BROKER_APPS_DIR` to choose the cache directory.
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
import tomllib
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock

from tests.support import write_file_tree

CACHE_DIRECTORY = Path(os.environ.get("BROKER_APPS_DIR") or Path(tempfile.gettempdir()) / "readiness-broker-apps")
DEFINITION_DIRECTORY = Path(__file__).parent
APP_NAMES = sorted(path.stem for path in DEFINITION_DIRECTORY.glob("*.toml"))
APP_ENVIRONMENT = {**os.environ, "NEXT_TELEMETRY_DISABLED": "1"}
POLL_INTERVAL_SECONDS = 0.2


def read_app_definition(name):
    return tomllib.loads((DEFINITION_DIRECTORY / f"{name}.toml").read_text(encoding="utf-8"))


def install_app(name):
    """Return the directory of the app `name`, installing it unless the cache holds its current definition.

    Tests share the directory, so a test that edits files must copy it first.
    """
    definition, app_directory = read_app_definition(name), CACHE_DIRECTORY / name
    manifest = {"name": name, "private": True, "type": "module", "dependencies": definition["dependencies"]}
    manifest["scripts"] = definition["scripts"]
    files = {"package.json": json.dumps(manifest, indent=2), ".gitignore": "node_modules\n", **definition["files"]}
    commands = ["npm install --no-audit --no-fund", *definition.get("setup", [])]
    stamp_path, stamp = app_directory / "node_modules/.definition", json.dumps([files, commands])
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE_DIRECTORY / f"{name}.lock"):
        if not stamp_path.exists() or stamp_path.read_text() != stamp:
            write_file_tree(app_directory, files)
            for command in commands:
                subprocess.run(command, shell=True, cwd=app_directory, env=APP_ENVIRONMENT, input=b"", check=True)
            stamp_path.write_text(stamp)
    return app_directory


@contextmanager
def start_app(name):
    """Install and start the app `name`, and yield its port once it responds."""
    app_directory = install_app(name)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = read_app_definition(name)["start"].replace("{port}", str(port))
    with subprocess.Popen(
        command, shell=True, cwd=app_directory, env=APP_ENVIRONMENT, stdin=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            while not is_responding(port):
                with suppress(subprocess.TimeoutExpired):
                    raise RuntimeError(f"'{command}' exited with code {process.wait(POLL_INTERVAL_SECONDS)}")
            yield port
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def is_responding(port):
    try:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/")
            connection.getresponse().read()
    except ConnectionError:
        return False
    return True
