"""The installed package works outside the repository, with only its declared dependencies."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.support import REPOSITORY_ROOT

UV = [sys.executable, "-m", "uv"]


def run_command(working_directory, *command):
    process = subprocess.run(command, cwd=working_directory, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def parse_distribution_name(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_declared_dependencies_match_imports():
    nodes = [
        node for file in (REPOSITORY_ROOT / "broker").rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))
    ]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    third_party_modules = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"broker"}
    providers = packages_distributions()
    imported = {parse_distribution_name(providers[module][0]) for module in third_party_modules}
    project = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = set(map(parse_distribution_name, project["dependencies"] + project["optional-dependencies"]["models"]))
    # axe-playwright-python is never imported: it is a dependency for its bundled copy of axe-core.
    assert declared == imported | {"axe-playwright-python"}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_the_replay_work_once_installed(origin, tmp_path):
    """With `origin` "git", this installs the last commit, not the working tree."""
    package = f"git+{REPOSITORY_ROOT.resolve().as_uri()}"
    if origin == "wheel":
        run_command(REPOSITORY_ROOT, *UV, "build", "--out-dir", tmp_path / "dist")
        (package,) = (tmp_path / "dist").glob("*.whl")
    run_command(tmp_path, *UV, "venv", "--python", sys.executable, "env")
    run_command(tmp_path, *UV, "pip", "install", "--python", "env/bin/python", package)
    broker = tmp_path / "env/bin/broker"
    assert "audit" in run_command(tmp_path, broker, "--help")
    demo = run_command(tmp_path, broker, "demo")
    assert re.search("FAILING.*READY.*NOT TESTED.*STALE", demo, re.S), demo
    assert "targeted" in run_command(tmp_path, broker, "replay")
