import os
import sys
from typing import BinaryIO


def detach_stdin() -> BinaryIO:
    """Return a private stream for standard input, and redirect the standard descriptor to the null device.

    A thread that is blocked on `sys.stdin` makes the interpreter abort at shutdown. On Windows, a pending read on the
    standard handle also blocks the loading of extension modules such as numpy.
    """
    stream = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as null_device:  # noqa: PTH123
        os.dup2(null_device.fileno(), sys.stdin.fileno())
    return stream
