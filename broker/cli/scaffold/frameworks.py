"""Detection of a project's start or build command from its files."""

from pathlib import Path
from typing import NamedTuple

import orjson

from broker.errors import BrokerError

_LOCAL_URL = "http://localhost:{port}"
_DEV_SERVERS = {
    "next": ("Next.js", "--port {port}"),
    "nuxt": ("Nuxt", "--port {port}"),
    "astro": ("Astro", "--port {port}"),
    "@angular/cli": ("Angular", "--port {port}"),
    "vite": ("Vite", "--port {port} --strictPort"),
    "parcel": ("Parcel", "--port {port}"),
    "webpack-dev-server": ("webpack", "--port {port}"),
    "react-scripts": ("Create React App", ""),
}
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_SERVERS_BY_FILE = (
    ("manage.py", "", "Django", "{python} manage.py runserver --noreload {port}"),
    ("app.py", "flask", "Flask", "{python} -m flask --app app run --port {port}"),
    ("app.py", "fastapi", "FastAPI", "{python} -m uvicorn app:app --port {port}"),
    ("main.py", "fastapi", "FastAPI", "{python} -m uvicorn main:app --port {port}"),
    ("app.py", '"PORT"', "Python", "{python} app.py"),
    ("server.py", '"PORT"', "Python", "{python} server.py"),
    ("bin/rails", "", "Rails", "bin/rails server --port {port}"),
    ("artisan", "", "Laravel", "php artisan serve --port {port}"),
    ("hugo.toml", "", "Hugo", "hugo server --renderToMemory --port {port}"),
)
_STATIC_ROOTS = (".", "site", "public", "www", "docs", "src", "dist")


class Framework(NamedTuple):
    name: str
    app: dict[str, str]
    """The contract's `[app]` table."""


def detect_framework(project_directory: Path) -> Framework:
    # Check for a server framework first: its package.json may only bundle assets.
    if (
        framework := _detect_server(project_directory)
        or _detect_node_project(project_directory)
        or _detect_static_site(project_directory)
    ):
        return framework
    raise BrokerError(
        "no_app",
        "Found no index.html and no command that starts an app. "
        "Give --root for a directory of static pages, or --url and optionally --start.",
    )


def get_troubleshooting_hints(project_directory: Path, app: dict[str, str]) -> list[str]:
    """Return hints to print after the start or build command in `app` has failed."""
    manager = (app.get("start") or app.get("build") or "").partition(" ")[0]
    hints = []
    if manager in ("npm", *_PACKAGE_MANAGERS.values()) and not (project_directory / "node_modules").is_dir():
        hints.append(f"There is no node_modules: run `{manager} install`.")
    if manager and (static_site := _detect_static_site(project_directory)):
        root = static_site.app["root"]
        hints.append(f'If the pages need no server or build, let [app] hold only root = "{root}".')
    return hints


def _detect_server(project_directory: Path) -> Framework | None:
    python = next(
        (path for path in (".venv/bin/python", "venv/bin/python") if (project_directory / path).exists()), "python3"
    )
    for file, marker, name, start_command in _SERVERS_BY_FILE:
        if (project_directory / file).is_file() and marker.encode() in (project_directory / file).read_bytes().replace(
            b"'", b'"'
        ):
            return Framework(name, {"start": start_command.replace("{python}", python), "url": _LOCAL_URL})
    return None


def _detect_node_project(project_directory: Path) -> Framework | None:
    if not (project_directory / "package.json").is_file():
        return None
    try:
        package = orjson.loads((project_directory / "package.json").read_text(encoding="utf-8-sig"))
        scripts = dict(package.get("scripts", {}))
        dependencies = {**package.get("dependencies", {}), **package.get("devDependencies", {})}
    except (ValueError, TypeError, AttributeError) as error:
        raise BrokerError("bad_package", f"package.json cannot be read: {error}.") from error
    manager = next((name for lock, name in _PACKAGE_MANAGERS.items() if (project_directory / lock).exists()), "npm")
    script = next((name for name in ("dev", "start", "serve") if name in scripts), None)
    name, flags = next(
        (dev_server for dependency, dev_server in _DEV_SERVERS.items() if dependency in dependencies), ("Node.js", "")
    )
    if script:
        separator = " -- " if manager == "npm" else " "
        return Framework(
            name, {"start": f"{manager} run {script}{separator + flags if flags else ''}", "url": _LOCAL_URL}
        )
    if "build" in scripts:
        root = next(
            (directory for directory in ("dist", "build", "out", "_site") if (project_directory / directory).is_dir()),
            "dist",
        )
        return Framework(name, {"build": f"{manager} run build", "root": root})
    return None


def _detect_static_site(project_directory: Path) -> Framework | None:
    root = next((root for root in _STATIC_ROOTS if (project_directory / root / "index.html").is_file()), None)
    return build_static_framework(root) if root else None


def build_static_framework(root: str) -> Framework:
    return Framework("static files", {"root": root})
