"""Runs `broker` and sends it SIGKILL at a line: `kill_at_line.py FILE:FUNCTION:LINE:HIT ARGUMENTS...`.

If the first argument is an absolute path, writes every executed point to that file instead, in order.
"""

import atexit
import os
import signal
import sys
from collections import Counter
from inspect import CO_OPTIMIZED
from pathlib import Path

import broker
from broker.cli import main

PACKAGE_PREFIX = f"{Path(broker.__file__).parent}{os.sep}"
TRACED_PREFIXES = tuple(
    PACKAGE_PREFIX + part for part in ("core/files", "project", "session", "tools", "cli", "browser")
)
MAX_HIT_COUNT = 4

kill_point = sys.argv.pop(1)
hit_counts, executed_points = Counter(), []


def trace_call(frame, *_):
    code = frame.f_code
    return trace_line if code.co_filename.startswith(TRACED_PREFIXES) and code.co_flags & CO_OPTIMIZED else None


def trace_line(frame, event, _):
    line = f"{frame.f_code.co_filename.removeprefix(PACKAGE_PREFIX)}:{frame.f_code.co_name}:{frame.f_lineno}"
    hit_counts[line] += event == "line"
    if event == "line" and hit_counts[line] <= MAX_HIT_COUNT:
        executed_points.append(f"{line}:{hit_counts[line]}")
        if executed_points[-1] == kill_point:
            os.kill(os.getpid(), signal.SIGKILL)
    return trace_line


if Path(kill_point).is_absolute():
    atexit.register(lambda: Path(kill_point).write_text("\n".join(executed_points)))
sys.settrace(trace_call)
main()
