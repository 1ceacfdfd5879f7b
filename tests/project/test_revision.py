"""Tests of which files the revision covers."""

import json
import subprocess
from contextlib import closing

import pytest

from broker.project.project import Project
from tests.support import ServeProcess, build_contract_toml, build_page_html, run_broker, write_file_tree

EXTERNAL_APP = {"url": "http://127.0.0.1:9"}
EXPECTED_COVERAGE = {"src/app.js": True, ".env.local": True, "src/.env": True, "inner/lib.js": True}
EXPECTED_COVERAGE |= {"debug.log": False, "node_modules/a/.env": False, "cache/.env": False, ".claude/x": False}


@pytest.mark.parametrize("in_git", [True, False])
def test_revision_covers_unignored_files_and_env_files(tmp_path, in_git):
    text = build_contract_toml([{"rule": "fits"}], app=EXTERNAL_APP)
    write_file_tree(tmp_path, {"broker.toml": text, ".gitignore": "*.log\n.env*\ncache/\n", "inner/README": ""})
    for directory in (tmp_path / "inner", tmp_path)[: 1 + in_git]:
        subprocess.run(["git", "init", "-q"], cwd=directory, check=True)
    assert {path: affects_revision(tmp_path, path) for path in EXPECTED_COVERAGE} == EXPECTED_COVERAGE


def affects_revision(project_directory, path):
    project = Project(project_directory)
    with closing(project.journal):
        before = project.read_state("").revision.digest
        write_file_tree(project_directory, {path: f"after {before}"})
        return project.read_state("").revision.digest != before


def write_contract_with_sources(project_directory, *sources):
    return write_file_tree(
        project_directory,
        {"broker.toml": build_contract_toml([{"rule": "fits"}], app=EXTERNAL_APP | {"sources": list(sources)})},
    )


def test_sources_restrict_revision_unless_they_match_nothing(tmp_path):
    write_contract_with_sources(tmp_path, "src")
    assert [affects_revision(tmp_path, path) for path in ("a.md", "src/a", "a.md", "src/a")] == [
        True,
        True,
        False,
        True,
    ]
    assert "the revision covers only src" in json.loads(run_broker(tmp_path, "receipt", "--json").stdout)["blind_spots"]


def test_sources_include_files_that_git_does_not_list(tmp_path):
    project_directory = write_contract_with_sources(tmp_path / "app", "src", "local.js", "ui/**/*.js", "../shared/**")
    write_file_tree(project_directory, {".gitignore": "local.js", "src/a": "", "ui/README": ""})
    subprocess.run(["git", "init", "-q"], cwd=project_directory / "ui", check=True)
    expected = {"local.js": True, "ui/src/a.js": True, "../shared/a.css": True, "ui/README": False, "../b": False}
    assert {path: affects_revision(project_directory, path) for path in expected} == expected


def test_revision_covers_root_inside_agent_settings_directory(tmp_path):
    write_file_tree(
        tmp_path,
        {"broker.toml": build_contract_toml([{"rule": "fits"}], app={"root": ".claude/out"}), ".claude/out/a": ""},
    )
    assert affects_revision(tmp_path, ".claude/out/a")


@pytest.mark.parametrize(
    "app", [{"sources": ["site/*.html"]}, {"build": "cp -u source.txt site/built.js"}], ids=["narrowed", "ignored"]
)
def test_excluded_served_file_is_added_to_revision_once_edited(tmp_path, app):
    scripts = "".join(f'<script src="{name}.js"></script>' for name in ("text", "absent", "built"))
    files = {
        "broker.toml": build_contract_toml([{"rule": "text", "present": "Paid"}], app={"root": "site", **app}),
        "site/index.html": build_page_html(f"<p id=said>Card</p>{scripts}"),
        ".gitignore": "*.js",
        "source.txt": "",
    }
    write_file_tree(tmp_path, files | {"site/text.js": "said.append(' Owed')", "site/built.js": ""})
    with ServeProcess(tmp_path) as broker:
        before = broker.call("status")["revision"]
        assert broker.call("evaluate")["state"] == "failing"
        assert broker.call("status")["revision"] == before
        write_file_tree(tmp_path, {"site/text.js": "said.append(' Paid')", "source.txt": "// new"})
        assert broker.call("evaluate")["ready"]
        write_file_tree(tmp_path, {"site/unused.js": ""})
        assert broker.call("status")["ready"]
        write_file_tree(tmp_path, {"site/absent.js": "said.remove()"})
        assert broker.call("status")["state"] == "stale"
        (tmp_path / "site/absent.js").unlink()
        assert broker.call("status")["ready"]
        (tmp_path / "site/text.js").unlink()
        assert broker.call("status")["state"] == "stale"
