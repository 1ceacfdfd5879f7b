"""A project that the released broker set up works with this one, without a new approval."""

import json
import os
import subprocess
import tarfile
from io import BytesIO

import pytest

from tests.formats.regenerate import PROJECT_FILES
from tests.support import REPOSITORY_ROOT, replace_in_file, run_broker, write_file_tree

RELEASED_COMMIT = "7b708c9"
STATES = 'states = { home = { path = "/" }, reloaded = { path = "/?again" } }\n'
APPS = {
    "static": '{ "root" = "site" }',
    "build": '{ root = "dist", build = "mkdir -p dist && cp site/index.html dist" }',
    "server": '{ start = "python3 -m http.server {port} -b 127.0.0.1 -d site", url = "http://127.0.0.1:{port}" }',
}
COMMITTED_PATTERNS = ("broker.lock", "broker.known.json", "broker.prefs.toml", "broker.design/*")


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    process = subprocess.run(["git", "archive", RELEASED_COMMIT, "broker"], cwd=REPOSITORY_ROOT, capture_output=True)
    if process.returncode:
        pytest.skip(f"the git history does not contain {RELEASED_COMMIT}")
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(process.stdout)) as archive:
        archive.extractall(directory, filter="data")
    # The release imports this package, which is no longer a dependency, but calls it only if two screenshots differ.
    return write_file_tree(directory, {"pybind11_pixelmatch.py": "Options = pixelmatch = None\n"})


@pytest.mark.slow
@pytest.mark.parametrize("app_name", APPS)
def test_project_of_released_broker_needs_no_new_approval(tmp_path, release_directory, app_name):
    project = write_file_tree(tmp_path / "shop", PROJECT_FILES | {".gitignore": "dist\n"})
    replace_in_file(project / "broker.toml", f"app = {APPS['static']}\n", f"app = {APPS[app_name]}\n{STATES}")
    environment = os.environ | {"BROKER_SIGNING_KEY": str(tmp_path / "key.pem")}

    def run_command(command_line, expected_exit_code=0, is_release=False, **options):
        variables = environment | ({"PYTHONPATH": str(release_directory)} if is_release else {})
        process = run_broker(project, *command_line.split(), env=variables, **options)
        assert process.returncode == expected_exit_code, (command_line, process.stdout, process.stderr)
        return process.stdout

    def read_committed_files():
        return {path: path.read_bytes() for pattern in COMMITTED_PATTERNS for path in project.glob(pattern)}

    for command_line in (
        "init --accept-known",
        "approve --yes --design",
        "prefer add Sentence-case --id headings",
        "prefer approve --yes",
        "install claude",
        "check",
        "receipt --sign ../receipt.json",
    ):
        run_command(command_line, is_release=True)
    run_command("hook", is_release=True, input='{"hook_event_name": "UserPromptSubmit", "session_id": "s"}')
    assert list(release_directory.glob("broker/__pycache__/*")), "the release was not the imported package"
    expected_files = read_committed_files()

    assert json.loads(run_command("check --json"))["ready"]
    assert json.loads(run_command("call brief"))["preferences"] == ["Sentence-case"]
    receipt = json.loads(run_command("call receipt"))
    assert (receipt["lock"], receipt["known"]) == ("reviewed", 2)
    assert not json.loads(run_command("call compare")).get("changes")
    assert json.loads(run_command("verify ../receipt.json --json"))["receipt"] == "current"

    replace_in_file(project / "site/index.html", "A$29", "A$290")
    assert (
        json.loads(run_command("hook", input='{"hook_event_name": "Stop", "session_id": "s"}'))["decision"] == "block"
    )
    assert "290" in run_command("call compare")
    assert read_committed_files() == expected_files
    run_command("install claude")
    run_command("install claude --undo")
    assert not (project / ".claude/settings.json").exists()
