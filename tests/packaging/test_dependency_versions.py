"""The declared dependencies install without a compiler everywhere, and their lowest versions work."""

import re
import sys

import pytest

from tests.packaging.test_install_wheel import UV, run_command
from tests.support import REPOSITORY_ROOT

pytestmark = pytest.mark.slow
COMPILE_COMMAND = [*UV, "pip", "compile", "pyproject.toml", "--extra", "models", "--only-binary", ":all:"]
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python_version", ["3.11", "3.12", "3.13", "3.14"])
def test_every_dependency_has_a_wheel(platform, python_version):
    options = ["--python-platform", platform, "--python-version", python_version]
    assert "playwright==" in run_command(REPOSITORY_ROOT, *COMPILE_COMMAND, *options)


def test_demo_works_on_lowest_declared_versions(tmp_path):
    requirements = run_command(REPOSITORY_ROOT, *COMPILE_COMMAND, "--resolution", "lowest-direct")
    (tmp_path / "lowest.txt").write_text(requirements, encoding="utf-8")
    run_command(tmp_path, *UV, "venv", "--python", sys.executable, "env")
    run_command(tmp_path, *UV, "pip", "install", "--python", "env", "-r", "lowest.txt", REPOSITORY_ROOT)
    import_all = (
        "import broker, importlib, pkgutil\n"
        "for module in pkgutil.walk_packages(broker.__path__, 'broker.'):\n"
        "    if module.name != 'broker.__main__': importlib.import_module(module.name)"
    )
    run_command(tmp_path, tmp_path / "env/bin/python", "-c", import_all)
    demo = run_command(tmp_path, tmp_path / "env/bin/broker", "demo")
    assert re.search("FAILING.*READY.*NOT TESTED.*STALE", demo, re.S), demo
