"""The layout of a git repository, read from its files so that the hook starts no process."""

import os
from pathlib import Path
from typing import NamedTuple


class Worktree(NamedTuple):
    """The main work tree of a repository, or one that `git worktree add` linked to it."""

    root: Path
    git_directory: Path
    common_directory: Path
    """The git directory that all work trees of the repository share."""

    def is_sibling(self, other: "Worktree | None") -> bool:
        return other is not None and other.common_directory == self.common_directory and other.root != self.root

    def list_sibling_roots(self) -> list[Path]:
        git_paths = [_read_path_file(path) for path in sorted(self.common_directory.glob("worktrees/*/gitdir"))]
        roots = [path.parent for path in (self.common_directory, *git_paths) if path and path.name == ".git"]
        return [root for root in roots if root != self.root]

    def read_head(self) -> str:
        """Return the checked-out ref, or the commit hash if HEAD is detached."""
        return _read_line(self.git_directory / "HEAD").removeprefix("ref: ")


def find_repository_root(directory: Path) -> Path | None:
    """Return the root of the git work tree that contains `directory`, or None."""
    return next((candidate for candidate in (directory, *directory.parents) if (candidate / ".git").exists()), None)


def find_worktree(directory: Path) -> Worktree | None:
    if (root := find_repository_root(directory.resolve())) is None:
        return None
    git_directory = _read_path_file(root / ".git") or (root / ".git").resolve()
    return Worktree(root, git_directory, _read_path_file(git_directory / "commondir") or git_directory)


def _read_path_file(path: Path) -> Path | None:
    line = _read_line(path).removeprefix("gitdir: ")
    return (path.parent / line).resolve() if line else None


def _read_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n")
    except OSError:
        return ""
