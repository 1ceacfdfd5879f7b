"""Tests of a full disk, a read-only directory, closed streams and signals."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.faults.helpers import find_leaked_processes, find_temp_files, get_unknown_reasons, get_verdict_state
from tests.support import BROKER_COMMAND, ServeProcess, run_broker, write_file_tree

TITLE_EDIT = {"path": "site/index.html", "old": "Page", "new": "Shop"}
UNPRIVILEGED_PREFIX = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
)


class WrappedServeProcess(ServeProcess):
    def __init__(self, project_directory, wrapper):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*wrapper, *BROKER_COMMAND, "serve"], cwd=project_directory, **pipes)


def skip_unless_command_succeeds(*command):
    with suppress(FileNotFoundError):
        if subprocess.run(command, capture_output=True).returncode == 0:
            return
    pytest.skip(f"{command[0]} is not available here")


def test_full_disk_reports_error_and_recovers(ready_project, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    skip_unless_command_succeeds("unshare", "-rm", "mount", "-t", "tmpfs", "disk", disk)
    write_file_tree(ready_project, {"site/large.css": "p {}" + " " * 40_000})
    mount = 'mount -t tmpfs -o size=2m disk "$0" && cp -r . "$0" && cd "$0" && exec "$@"'
    edits = [TITLE_EDIT, {"path": "site/large.css", "old": "p {}", "new": "a {}"}]
    with WrappedServeProcess(ready_project, ["unshare", "-rm", "sh", "-c", mount, disk]) as broker:
        assert broker.call("evaluate")["ready"]
        project_directory = Path(f"/proc/{broker.process.pid}/cwd")
        # With 80 kB free, the undo log and the first temporary file fit, but the second does not.
        for free_bytes in (0, 20_000, 80_000):
            with pytest.raises(OSError, match="No space"):
                (project_directory / "filler").write_bytes(bytes(3_000_000))
            os.truncate(project_directory / "filler", (project_directory / "filler").stat().st_size - free_bytes)
            error = broker.call_expecting_error("patch", edits=edits)
            assert error["code"] == "environment" and ("full" in error["message"] or "space" in error["message"])
            assert "Page" in (project_directory / "site/index.html").read_text() and not find_temp_files(
                project_directory
            )
        with pytest.raises(OSError, match="No space"):
            (project_directory / "filler").write_bytes(bytes(3_000_000))
        assert "disk full" in broker.call_expecting_error("evaluate")["message"]
        (project_directory / "filler").unlink()
        assert broker.call("status")["state"] == "incomplete"
        broker.call("patch", edits=edits)
        assert broker.call("evaluate")["ready"]


def test_read_only_directory_reports_error(ready_project):
    skip_unless_command_succeeds(*UNPRIVILEGED_PREFIX, "true")

    def chmod(mode, *names):
        subprocess.run(["chmod", "-R", mode, *names], cwd=ready_project, check=True)

    with WrappedServeProcess(ready_project, UNPRIVILEGED_PREFIX) as broker:
        chmod("a-w", ".")
        assert "read-only" in broker.call_expecting_error("evaluate")["message"]
        chmod("u+w", ".")
        assert broker.call("status")["ready"]
        chmod("a-w", "site/index.html")
        assert "is read-only" in broker.call_expecting_error("patch", edits=[TITLE_EDIT])["message"]
    subprocess.run(["rm", "-r", ready_project / ".broker"], check=True)
    chmod("a-w", ".")
    process = subprocess.run(
        [*UNPRIVILEGED_PREFIX, *BROKER_COMMAND, "check"], cwd=ready_project, capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (3, "broker: OS error: Permission denied (.broker).\n")
    chmod("u+w", ".")


@pytest.mark.parametrize("command", ["serve", "status"])
def test_broken_stdout_pipe_exits_with_message(ready_project, command):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"input": '{"tool":"evaluate"}\n', "stdout": writer, "stderr": subprocess.PIPE}
    process = subprocess.run([*BROKER_COMMAND, command], cwd=ready_project, text=True, **streams)
    os.close(writer)
    assert (process.returncode, process.stderr) == (3, "broker: Stopped, because standard output is closed.\n")
    assert find_leaked_processes(ready_project) == []


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("status >&-", 3, "broker: Stopped, because standard output is closed.\n"),
        ("status >/dev/full", 3, "broker: OS error: No space left on device.\n"),
        ("serve <&-", 0, ""),
        ("status 2>&-", 0, ""),
    ],
)
def test_closed_or_full_standard_stream(ready_project, command, code, message):
    process = subprocess.run(
        ["sh", "-c", f'"$@" {command}', "sh", *BROKER_COMMAND], cwd=ready_project, capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (code, message)


@pytest.mark.slow
def test_recovers_after_browser_driver_is_killed(shop_project, backend):
    with ServeProcess(shop_project) as broker:
        backend.block_responses()
        broker.send_line(b'{"tool":"evaluate"}')
        assert backend.request_received.wait(60)
        (driver,) = psutil.Process(broker.process.pid).children()
        driver.kill()
        crashed = json.loads(broker.process.stdout.readline())["result"]
        assert get_unknown_reasons(crashed) == {"browser_failed"}
        backend.response_allowed.set()
        assert broker.call("evaluate")["ready"]
    assert find_leaked_processes(shop_project) == []


INTERRUPTED_MESSAGE = "broker: Interrupted. An unfinished evaluation counts as not ready.\n"


def start_broker(project_directory, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*BROKER_COMMAND, *arguments], cwd=project_directory, text=True, start_new_session=True, **pipes
    )


@pytest.mark.parametrize(("send_signal", "signal_number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_signal_interrupts_evaluation(ready_project, backend, send_signal, signal_number):
    """A terminal sends Ctrl-C to the whole process group, including Playwright's driver."""
    backend.block_responses()
    broker = start_broker(ready_project, "check")
    assert backend.request_received.wait(60)
    send_signal(broker.pid, signal_number)
    assert (broker.communicate(timeout=120)[1], broker.returncode) == (INTERRUPTED_MESSAGE, 3)
    assert find_leaked_processes(ready_project) == []
    assert get_verdict_state(ready_project) == "incomplete"


def test_sigterm_at_confirmation_prompt_approves_nothing(ready_project):
    broker = start_broker(ready_project, "approve")
    broker.stdout.readline()
    broker.terminate()
    broker.wait(60)
    assert broker.returncode in (1, 3) and broker.communicate()[1] in (INTERRUPTED_MESSAGE, "Aborted!\n")
    assert not json.loads((ready_project / "broker.lock").read_bytes())["reviewed"]


def test_a_report_never_replaces_the_brokers_own_files_or_a_pipe(ready_project, tmp_path):
    before = (ready_project / "broker.lock").read_bytes()
    assert run_broker(ready_project, "check", "--merge", "--junit", "broker.lock").returncode == 2
    assert (ready_project / "broker.lock").read_bytes() == before
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    run_broker(ready_project, "check", "--merge", "--junit", str(tmp_path / "pipe"))
    assert b"<testsuite" in os.read(reader, 1000)
    os.close(reader)
