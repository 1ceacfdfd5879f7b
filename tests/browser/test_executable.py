"""Locating the browser on each platform."""

import subprocess
import sys

import pytest

from broker.browser import executable
from tests.support import write_file_tree


@pytest.fixture(autouse=True)
def clear_browser_variables(monkeypatch):
    for name in ("BROKER_BROWSER", "PLAYWRIGHT_BROWSERS_PATH", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("name", "value"), [("XDG_CACHE_HOME", "{}"), ("PLAYWRIGHT_BROWSERS_PATH", "{}"), ("PLAYWRIGHT_BROWSERS_PATH", "0")]
)
def test_download_directory_matches_playwright(tmp_path, monkeypatch, name, value):
    monkeypatch.setenv(name, value.format(tmp_path))
    command = [sys.executable, "-m", "playwright", "install", "--dry-run", "chromium-headless-shell"]
    expected_prefix = executable.get_playwright_directory() / "chromium_headless_shell-"
    assert f" {expected_prefix}" in subprocess.check_output(command, encoding="utf-8")


def test_newest_download_is_found(tmp_path, monkeypatch):
    paths = [f"chromium_headless_shell-{revision}/linux/chrome-headless-shell" for revision in (999, 1000)]
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(write_file_tree(tmp_path, dict.fromkeys(paths, ""))))
    monkeypatch.setenv("PATH", "")
    assert executable.find_browser() == tmp_path / paths[1]


@pytest.mark.parametrize(
    ("platform", "variable", "path"),
    [
        ("darwin", "HOME", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("darwin", "HOME", "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge"),
        ("win32", "LOCALAPPDATA", "Google/Chrome/Application/chrome.exe"),
        ("win32", "PROGRAMFILES(X86)", "Microsoft/Edge/Application/msedge.exe"),
    ],
)
def test_installed_application_is_found(tmp_path, monkeypatch, platform, variable, path):
    monkeypatch.setenv(variable, str(write_file_tree(tmp_path, {path: ""})))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(executable, "_find_on_path", lambda names: None)
    monkeypatch.setattr(sys, "platform", platform)
    assert executable.find_browser() == tmp_path / path
