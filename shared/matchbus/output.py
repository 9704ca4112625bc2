"""A server outlives whatever takes its output: a pipe's reader, a terminal or a disk's space."""

import io
import os
import sys
from contextlib import suppress
from typing import Any


class _Lossy(io.FileIO):
    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def drop_failed_output() -> None:
    """From now on, neither a log line nor a game's `print` raises. Call before opening a file."""
    # A socket would otherwise take the number of a closed stream, and be written to as that.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_Lossy(number, "w", closefd=False)),
            encoding=getattr(stream, "encoding", None),
            errors="backslashreplace",
            line_buffering=True,
        )
        for number, stream in ((1, sys.stdout), (2, sys.stderr))
    )
