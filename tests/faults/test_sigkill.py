"""SIGKILL at seeded points of `patch`, `approve` and `evaluate`, each from the same ready project."""

import json
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.helpers import (
    FITS_REQUIREMENT,
    TOTAL_REQUIREMENT,
    find_leaked_processes,
    find_temp_files,
    get_verdict_state,
)
from tests.support import build_contract_toml, run_broker, write_file_tree

STYLESHEETS = [f"site/{name}.css" for name in "abc"]
SERVER_APP = {
    "start": f"{sys.executable} -m http.server -b 127.0.0.1 -d site {{port}}",
    "url": "http://127.0.0.1:{port}",
}
WRITER_MODULES = ("core/files", "project/storage/files", "project/storage/transaction")


def parametrize_kill_count(quick_count, full_count):
    return pytest.mark.parametrize("count", [quick_count, pytest.param(full_count, marks=pytest.mark.slow)])


def iter_killed_projects(template, arguments, count, preferred_prefixes):
    """Yield a copy of `template` after each kill, with the points executed before the kill.

    Half of the kill points are in files that match `preferred_prefixes`.
    """

    def run_until_point(point, name):
        project_directory = shutil.copytree(template, template.with_name(name))
        command = [sys.executable, Path(__file__).with_name("kill_at_line.py"), point, *arguments]
        redirects = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return project_directory, subprocess.run(command, cwd=project_directory, timeout=300, **redirects).returncode

    trace_path = template.with_name("points")
    run_until_point(trace_path, "whole")
    executed_points = trace_path.read_text().split()
    rng = random.Random(9)
    groups = [
        [point for point in executed_points if point.startswith(preferred_prefixes) == is_preferred]
        for is_preferred in (True, False)
    ]
    order = [
        point for pair in zip(*(rng.sample(group, len(group)) for group in groups), strict=False) for point in pair
    ]
    kill_count = 0
    for index, point in enumerate(order):
        project_directory, exit_code = run_until_point(point, f"at-{index}")
        if exit_code != -signal.SIGKILL:
            continue  # Not reached: the iteration count of a polling loop varies between runs.
        assert find_leaked_processes(project_directory) == [], point
        print("killed at", point)
        yield project_directory, executed_points[: executed_points.index(point)]
        assert not find_temp_files(project_directory) and not list(project_directory.glob(".broker/*damaged*")), point
        kill_count += 1
        if kill_count == count:
            return
    pytest.fail(f"only {kill_count} points were reached")


def assert_check_passes(project_directory):
    assert run_broker(project_directory, "check").returncode == 0
    return project_directory


@parametrize_kill_count(4, 80)
def test_patch_is_atomic(ready_project, count):
    assert_check_passes(write_file_tree(ready_project, dict.fromkeys(STYLESHEETS, "old {}")))
    edits = json.dumps({"edits": [{"path": path, "old": "old", "new": "new"} for path in STYLESHEETS]})
    for project_directory, _ in iter_killed_projects(ready_project, ["call", "patch", edits], count, WRITER_MODULES):
        actual = get_verdict_state(project_directory), {(project_directory / path).read_text() for path in STYLESHEETS}
        assert actual in (("ready", {"old {}"}), ("stale", {"new {}"}))


@parametrize_kill_count(2, 50)
def test_lock_write_is_atomic(ready_project, count):
    write_file_tree(
        ready_project,
        {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT | {"equals": "AUD 30"}, FITS_REQUIREMENT])},
    )
    for project_directory, _ in iter_killed_projects(
        ready_project, ["approve", "--yes"], count, (*WRITER_MODULES, "project/storage/journal")
    ):
        verdict, lock = (
            get_verdict_state(project_directory),
            json.loads((project_directory / "broker.lock").read_bytes()),
        )
        actual = verdict, lock["reviewed"], lock["contract"]["require"]["total"]["params"]["equals"]
        assert actual in (("unapproved", False, "AUD 29.00"), ("stale", True, "AUD 30.00"))


@pytest.mark.slow
def test_killed_reevaluation_invalidates_older_success_and_leaks_no_process(shop_project, backend):
    assert_check_passes(
        write_file_tree(shop_project, {"broker.toml": build_contract_toml([TOTAL_REQUIREMENT], app=SERVER_APP)})
    )
    backend.price = "A$290"
    for project_directory, earlier_points in iter_killed_projects(shop_project, ["check"], 70, ("browser/",)):
        has_started = any(
            point.startswith(("browser/pool.py:start", "browser/app.py:serve")) for point in earlier_points
        )
        assert get_verdict_state(project_directory) in ("incomplete", "failing", *(() if has_started else ("ready",)))
    assert json.loads(run_broker(project_directory, "check", "--json").stdout)["state"] == "failing"
