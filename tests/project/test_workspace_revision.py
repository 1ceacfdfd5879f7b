"""Tests of the files outside the project, and the ignored files, that the revision covers. None needs a browser."""

import json
import subprocess
from contextlib import closing

import pytest

from broker.project.app_writes import AppWriteTracker
from broker.project.project import Project
from broker.project.storage.ignored_files import MAX_DIRECTORY_FILE_COUNT
from tests.support import build_contract_toml, write_file_tree

BUILT_APP = {"root": "dist", "build": "true"}
STARTED_APP = {"start": "true", "url": "http://127.0.0.1:{port}"}


@pytest.fixture
def open_project():
    projects = []

    def create_project(directory, app):
        write_file_tree(directory, {"broker.toml": build_contract_toml([{"rule": "fits"}], app=app), "main.js": ""})
        projects.append(Project(directory))
        return projects[-1]

    yield create_project
    for project in projects:
        project.journal.close()


def get_digest(project):
    return project.read_state("").revision.digest


def track_writes(project):
    return AppWriteTracker(project, project.read_state("").plan["settings"]["app"])


def affects_revision(project, path):
    track_writes(project).accept_writes()
    initial_digest = get_digest(project)
    write_file_tree(project.directory, {path: f"after {initial_digest}"})
    return get_digest(project) != initial_digest


def assert_coverage(project, expected):
    assert {path: affects_revision(project, path) for path in expected} == expected


def init_repository(directory):
    subprocess.run(["git", "init", "-q"], cwd=directory, check=True)


@pytest.mark.parametrize("marker", ["git", "package.json", "pnpm-workspace.yaml"])
def test_revision_covers_enclosing_workspace(tmp_path, open_project, marker):
    workspace = write_file_tree(tmp_path / "repo", {".gitignore": "dist/\n*.log\n", "apps/admin/broker.toml": ""})
    if marker == "git":
        init_repository(workspace)
    else:
        write_file_tree(workspace, {marker: '{"workspaces": ["packages/*"]}'})
    expected = dict.fromkeys(["packages/ui/a.js", "packages/ui/dist/a.js", ".env", "tsconfig.json"], True)
    expected |= dict.fromkeys(["apps/admin/broker.lock", "apps/admin/dist/a.js", "apps/shop/dist/a.js"], False)
    expected |= dict.fromkeys([".claude/a", "a.log", "node_modules/a/a.js", "../outside.js"], False)
    project = open_project(workspace / "apps/shop", BUILT_APP)
    assert_coverage(project, {f"../../{path}": is_covered for path, is_covered in expected.items()})


@pytest.mark.parametrize("app", [{"root": "."}, BUILT_APP | {"sources": ["."]}])
def test_static_root_and_sources_exclude_the_workspace(tmp_path, open_project, app):
    init_repository(tmp_path)
    assert_coverage(open_project(tmp_path / "shop", app), {"../ui/a.js": False, "a.js": True})


def test_revision_covers_linked_packages(tmp_path, open_project):
    files = {f"{name}/a.js": "" for name in ("linked", "transitive", "unrelated", "shop/node_modules/.pnpm/a")}
    manifest = json.dumps({"dependencies": {"declared": "file:../declared", "broken": 1}})
    write_file_tree(tmp_path, files | {"declared/package.json": "[]", "shop/package.json": manifest})
    links = {"shop/node_modules/@a/b": "linked", "linked/node_modules/c": "transitive", "linked/node_modules/d": "shop"}
    for link, target in (links | {"shop/node_modules/a": "shop/node_modules/.pnpm/a"}).items():
        (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / link).symlink_to(tmp_path / target)
    expected = {f"../{name}/a.js": name != "unrelated" for name in ("linked", "transitive", "declared", "unrelated")}
    assert_coverage(open_project(tmp_path / "shop", STARTED_APP), expected | {"node_modules/a/a.js": False})


def test_edit_of_ignored_input_changes_revision_until_a_source_changes(tmp_path, open_project):
    ignored = {".gitignore": "generated/\n*.db\n*.log\ncoverage/\nlarge/\n", "generated/a.js": ""}
    large_directory = {f"large/{index}": "" for index in range(MAX_DIRECTORY_FILE_COUNT + 1)}
    project = open_project(write_file_tree(tmp_path / "shop", ignored | large_directory), STARTED_APP)
    clone = open_project(write_file_tree(tmp_path / "clone", {".gitignore": ignored[".gitignore"]}), STARTED_APP)
    track_writes(project).accept_writes()
    assert get_digest(project) == get_digest(clone)
    expected = {"generated/a.js": True, "generated/new/b.js": True, "dev.db": True}
    assert_coverage(project, expected | {"a.log": False, "coverage/a.html": False, "large/1": False})
    for directory in (project.directory, clone.directory):
        write_file_tree(directory, {"main.js": "edited"})
    assert get_digest(project) == get_digest(clone)


@pytest.mark.parametrize(
    ("paths", "is_accepted"),
    [(["dev.db", "dev.db-wal", "ignored.json"], True), (["db.json"], True), (["dev.db", "main.js"], False)],
)
def test_only_databases_and_ignored_files_count_as_writes_of_the_app(tmp_path, open_project, paths, is_accepted):
    project = open_project(write_file_tree(tmp_path, {".gitignore": "ignored.json", "dev.db": ""}), STARTED_APP)
    tracker = track_writes(project)
    write_file_tree(tmp_path, dict.fromkeys(paths, "written"))
    tracker.accept_writes()
    assert (project.read_state("").revision == tracker.revision) is is_accepted
    assert affects_revision(project, paths[0])


def test_output_stranded_by_released_version_is_restored_without_overwriting(tmp_path):
    stranded = {f".broker/earlier-build/{path}": "old" for path in ("uploads/invoice.txt", "config.json")}
    contract = build_contract_toml([{"rule": "fits"}], app=BUILT_APP)
    write_file_tree(tmp_path, stranded | {"dist/config.json": "new", "dist/uploads/a.txt": "", "broker.toml": contract})
    with closing((project := Project(tmp_path)).journal):
        project.read_state("")
    assert (tmp_path / "dist/uploads/invoice.txt").read_text() == "old"
    assert (tmp_path / "dist/config.json").read_text() == "new"
    assert [path.read_text() for path in tmp_path.glob(".broker/earlier-build-conflicts-*/*/config.json")] == ["old"]
    assert not (tmp_path / ".broker/earlier-build").exists()
