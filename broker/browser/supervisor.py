"""Run an app command, and terminate its process tree when the broker exits or another claims the app.

This is a separate process because a killed broker cannot clean up. Its stdin closes when the broker exits.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

OWNER_FILE_NAME = "app.owner"
"""Contains the token of the only command that may run."""
RUNNING_LOCK_NAME = "app.running"
"""Locked until the command's last process has exited."""
_SET_CHILD_SUBREAPER = 36
_GRACE_PERIOD_SECONDS = 2
_JOB_PROCESS_ID_LIST_CLASS = 3
_MAX_JOB_PROCESS_COUNT = 4096


class _JobProcessIdList(ctypes.Structure):
    """Windows' JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (
        ("assigned_count", ctypes.c_uint32),
        ("listed_count", ctypes.c_uint32),
        ("process_ids", ctypes.c_size_t * _MAX_JOB_PROCESS_COUNT),
    )


def read_owner_token(state_directory: Path) -> str:
    try:
        return (state_directory / OWNER_FILE_NAME).read_text(encoding="utf-8")
    except OSError:
        return ""


def supervise_command(state_directory: Path, token: str, command: str) -> int:
    stop_requested = threading.Event()

    def wait_for_broker_exit() -> None:
        os.read(0, 1)
        stop_requested.set()

    list_orphan_ids = _track_orphans()
    threading.Thread(target=wait_for_broker_exit, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stop_requested.set())
    with FileLock(state_directory / RUNNING_LOCK_NAME):
        # Use a new session so that `kill 0` in the command does not signal the supervisor.
        child = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, start_new_session=True)
        while child.poll() is None and read_owner_token(state_directory) == token and not stop_requested.wait(0.05):
            pass
        exit_code = child.poll()
        _terminate_descendants(lambda: list_orphan_ids(child.pid))
    return 1 if exit_code is None else exit_code


def _track_orphans() -> Callable[[int], list[int]]:
    """Return a function that lists a command's process ids, given its shell's, even after their parent has exited."""
    if sys.platform == "linux":  # As a subreaper, this process adopts daemonized descendants.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return lambda _: []
    if sys.platform == "win32":  # Every descendant of this process joins its job object.
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = kernel32.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        kernel32.AssignProcessToJobObject(job, ctypes.c_void_p(kernel32.GetCurrentProcess()))

        def list_job_process_ids(_: int) -> list[int]:
            members = _JobProcessIdList()
            size = ctypes.sizeof(members)
            if job.value:
                kernel32.QueryInformationJobObject(job, _JOB_PROCESS_ID_LIST_CLASS, ctypes.byref(members), size, None)
            return [pid for pid in members.process_ids[: members.listed_count] if pid != os.getpid()]

        return list_job_process_ids
    return list_session_process_ids


def list_session_process_ids(session_id: int) -> list[int]:
    process_ids: list[int] = []
    if sys.platform != "win32":
        for pid in psutil.pids():
            with suppress(OSError):
                if pid and os.getsid(pid) == session_id:
                    process_ids.append(pid)
    return process_ids


def _terminate_descendants(list_orphan_ids: Callable[[], list[int]]) -> None:
    for send_signal in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        descendants = set(psutil.Process().children(recursive=True))
        for pid in list_orphan_ids():
            with suppress(psutil.Error):
                descendants.add(psutil.Process(pid))
        for process in descendants:
            with suppress(psutil.Error):
                send_signal(process)
        psutil.wait_procs(descendants, _GRACE_PERIOD_SECONDS)


if __name__ == "__main__":
    sys.exit(supervise_command(Path(sys.argv[1]), sys.argv[2], sys.argv[3]))
