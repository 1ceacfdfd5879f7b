"""Lists the source files that the revision covers."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from broker.core.files import RESERVED_NAMES, STATE_DIRECTORY, compile_globs, get_literal_prefix, is_reserved_path
from broker.core.plan import Table, has_app_commands
from broker.errors import RuntimeEnvironmentError
from broker.project.storage.workspace import find_linked_packages, find_workspace_root

_ALWAYS_EXCLUDED = ("node_modules/", ".venv/", "__pycache__/", "*.broker-draft")
_TOOL_OUTPUT_DIRECTORIES = (
    ".next/",
    ".nuxt/",
    ".output/",
    ".svelte-kit/",
    ".astro/",
    ".angular/",
    ".vite/",
    ".parcel-cache/",
)
_TOOL_OUTPUT_FILES = ("*.tsbuildinfo", "next-env.d.ts")
_AGENT_SETTINGS = (".claude/", ".codex/", ".agents/", ".mcp.json")
_TOOLING_FIRST_CHARACTERS = {
    case(name[0]) for name in (*RESERVED_NAMES, *_AGENT_SETTINGS) for case in (str.lower, str.upper)
}
"""Prefilter for `_is_tooling_file`, which otherwise takes 10% of `status` in a large project."""
_NESTED_TOOLING_PATTERN = re.compile(
    "/(?:" + "|".join(re.escape(name.rstrip("/")) for name in (*RESERVED_NAMES, *_AGENT_SETTINGS)) + ")(?:/|$)"
)
OUTPUT_DIRECTORIES = ("dist", "build", "out", "_site")
PLACEHOLDER_FILES = (".gitkeep", ".keep", ".gitignore")
"""Files committed only so that an output directory exists. They do not make it a source directory."""
_GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE")
"""With these set, git treats any directory as the root of the hook's repository."""


def is_static_app(app: Table) -> bool:
    """Return whether `app` has `root` but no `build`, so that the served files are its sources."""
    return "root" in app and "build" not in app


def covers_all_served_files(app: Table) -> bool:
    """Return whether the static server, if any, can serve only files that the revision covers.

    Files in a dot directory or behind a symlink are an exception, which the server reports itself.
    """
    return "root" not in app or (is_static_app(app) and "sources" not in app)


def list_sources(project_directory: Path, app: Table) -> list[str]:
    """Return the revision's source files as sorted, project-relative POSIX paths."""
    paths = list_all_sources(project_directory, app)
    if "sources" not in app:
        return paths
    # Ignore globs that match no file. Otherwise no edit would ever change the revision.
    return list(filter(compile_globs(app["sources"]), paths)) or paths


def list_all_sources(project_directory: Path, app: Table) -> list[str]:
    """Return all source files, including those that `app.sources` excludes from the revision."""
    root = get_root_prefix(project_directory, app.get("root", "."))
    if is_static_app(app):
        paths = (
            list(walk_files(project_directory, root))
            if root
            else _exclude_tooling_files(walk_files(project_directory, root))
        )
    else:
        output_patterns = [f"/{root}"] if root.partition("/")[0] in OUTPUT_DIRECTORIES else []
        paths = _exclude_tooling_files(
            _list_unignored_files(project_directory, project_directory / STATE_DIRECTORY, *output_patterns)
        )
    for literal_prefix in filter(None, map(get_literal_prefix, app.get("sources", ()))):
        directory_prefix = f"{literal_prefix}/"
        is_output = "build" in app and root and directory_prefix.startswith(root)
        if not is_output and not any(path.startswith(directory_prefix) and path != directory_prefix for path in paths):
            paths = list({*paths, *_exclude_tooling_files(_list_files_at(project_directory, literal_prefix))})
    return sorted(paths)


def list_external_directories(project_directory: Path, app: Table) -> list[Path]:
    """Return the enclosing workspace and the linked packages, which the commands of `app` can read."""
    if not has_app_commands(app):
        return []
    workspace_root = find_workspace_root(project_directory)
    if workspace_root != project_directory and _run_git(project_directory, "check-ignore", "-q", ".").returncode == 0:
        workspace_root = project_directory
    enclosing_directories = [workspace_root] if workspace_root != project_directory else []
    return enclosing_directories + find_linked_packages(project_directory, workspace_root)


def list_external_sources(project_directory: Path, app: Table) -> list[str]:
    """Return the source files of `list_external_directories` that are outside the project, as `../` paths."""
    paths = set[str]()
    for directory in list_external_directories(project_directory, app):
        prefix = get_root_prefix(project_directory, str(directory))
        pathspecs = (
            [f":(exclude,literal){project_directory.relative_to(directory).as_posix()}"]
            if project_directory.is_relative_to(directory)
            else []
        )
        paths.update(
            prefix + path
            for path in _list_unignored_files(directory, project_directory / STATE_DIRECTORY, pathspecs=pathspecs)
            if not _NESTED_TOOLING_PATTERN.search(f"/{path}")
        )
    return sorted(paths)


def list_ignored_entries(project_directory: Path, directory: Path) -> list[str]:
    """Return the topmost paths in `directory` that git ignores, relative to it. Git does not descend into them."""
    arguments = [
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
        *(f"-x{name}" for name in _ALWAYS_EXCLUDED),
    ]
    return _run_ls_files(directory, project_directory / STATE_DIRECTORY, arguments)


def _list_files_at(project_directory: Path, path: str) -> list[str]:
    """List the files at a `path` from `app.sources` that is ignored, in a submodule or outside the project."""
    if os.path.isdir(project_directory / path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return list_nested_files(project_directory, path)
    return [path] if os.path.lexists(project_directory / path) else []


def _exclude_tooling_files(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path[0] not in _TOOLING_FIRST_CHARACTERS or not _is_tooling_file(path)]


def _is_tooling_file(path: str) -> bool:
    return is_reserved_path(path) or path.startswith(_AGENT_SETTINGS)


def get_root_prefix(project_directory: Path, root: str) -> str:
    """Return the project-relative path prefix of the files in `root`."""
    relative = os.path.relpath(project_directory / root, project_directory).replace(os.sep, "/")
    return "" if relative == "." else f"{relative}/"


def is_root_output_only(project_directory: Path, app: Table) -> bool:
    """Return whether `app.root` is a subdirectory of the project that contains no source files."""
    root, prefix = (
        (project_directory / app.get("root", ".")).resolve(),
        get_root_prefix(project_directory, app.get("root", ".")),
    )
    if (
        project_directory not in root.parents
        or root != project_directory / prefix
        or is_reserved_path(prefix)
        or prefix.startswith(".git/")
    ):
        return False
    sources = set(list_all_sources(project_directory, app)) - {prefix + name for name in PLACEHOLDER_FILES}
    return not any(path.startswith(prefix) or prefix.startswith(path.rstrip("/") + "/") for path in sources)


def walk_files(project_directory: Path, prefix: str, include_dot_directories: bool = False) -> Iterator[str]:
    with os.scandir(project_directory / prefix) as entries:
        for entry in entries:
            is_visible = not entry.name.startswith(".")
            if entry.is_dir(follow_symlinks=False):
                if is_visible or (include_dot_directories and entry.name not in (".git", STATE_DIRECTORY)):
                    yield from walk_files(project_directory, f"{prefix}{entry.name}/", include_dot_directories)
            elif is_visible:
                yield prefix + entry.name


def _list_unignored_files(
    directory: Path, state_directory: Path, *output_patterns: str, pathspecs: Iterable[str] = ()
) -> list[str]:
    excluded_patterns = (*_ALWAYS_EXCLUDED, *_TOOL_OUTPUT_DIRECTORIES, *_TOOL_OUTPUT_FILES, *output_patterns)
    arguments = ["--cached", "--others", "--exclude-standard", *(f"-x{name}" for name in excluded_patterns)]
    # Command-line patterns take precedence over every .gitignore.
    return _run_ls_files(directory, state_directory, [*arguments, "-x!.env*", "-x.env*/", "--", *pathspecs])


def _run_ls_files(directory: Path, state_directory: Path, options: list[str]) -> list[str]:
    arguments = ["ls-files", "-z", *options]
    # Exit code 1 means "not ignored". If `directory` is outside any repository, or is ignored by the enclosing one, use
    # an empty bare repository.
    if _run_git(directory, "check-ignore", "-q", ".").returncode != 1:
        fallback_git_directory = state_directory / "git"
        if not (fallback_git_directory / "HEAD").exists():
            _run_git(directory, "init", "-q", "--bare", "--template=", str(fallback_git_directory))
        arguments = [f"--git-dir={fallback_git_directory}", "--work-tree=.", *arguments]
    process = _run_git(directory, *arguments)
    if process.returncode:
        raise RuntimeEnvironmentError(
            "git_failed", f"git could not list the project: {os.fsdecode(process.stderr).strip()}"
        )
    return os.fsdecode(process.stdout).split("\0")[:-1]


def list_nested_files(project_directory: Path, path: str) -> list[str]:
    """List the files of a submodule, nested repository or symlinked directory, which git lists as one entry."""
    prefix = path.rstrip("/")
    return [
        f"{prefix}/{nested_path}"
        for nested_path in _list_unignored_files(project_directory / prefix, project_directory / STATE_DIRECTORY)
    ]


def is_commit(project_directory: Path, ref: str) -> bool:
    return not _run_git(
        project_directory, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    ).returncode


def is_ancestor_of_head(project_directory: Path, ref: str) -> bool:
    return not _run_git(project_directory, "merge-base", "--is-ancestor", "--end-of-options", ref, "HEAD").returncode


def read_committed_file(project_directory: Path, name: str, ref: str = "HEAD") -> bytes | None:
    """Return the content of project file `name` at git `ref`, or None if it is unavailable."""
    try:
        process = _run_git(project_directory, "show", "--end-of-options", f"{ref}:./{name}")
    except RuntimeEnvironmentError:
        return None
    return None if process.returncode else process.stdout


def _run_git(directory: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_HOOK_VARIABLES}
    try:
        return subprocess.run(
            ["git", *arguments], cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError as error:
        raise RuntimeEnvironmentError(
            "no_git", "git was not found. It is required to list the project's files."
        ) from error
