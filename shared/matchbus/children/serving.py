"""The child's side."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable

from matchbus.children import framed
from matchbus.output import drop_failed_output


def serve_parent(prepare: Callable[..., Callable[[bytes], bytes]], seconds: int) -> None:
    """`prepare` takes the child's arguments, and returns what answers a task within `seconds`."""
    parent, *arguments = sys.argv[1:]
    # What the game prints must not mix with the answers.
    tasks, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    drop_failed_output()
    threading.Thread(target=_exit_with, args=(int(parent),), daemon=True).start()
    # An alarm with no handler kills the process, even in code that never returns to Python.
    signal.alarm(seconds)
    answer_to, answer = prepare(*arguments), b""
    while True:
        signal.alarm(0)
        try:
            answers.write(framed(answer))
            answers.flush()
        except ConnectionError:
            os._exit(1)
        if not (length := int.from_bytes(tasks.read(4))):
            return
        signal.alarm(seconds)
        answer = answer_to(tasks.read(length))


def current_error() -> str:
    """The end of the traceback, as text that can be sent."""
    return traceback.format_exc()[-4000:].encode(errors="replace").decode()


def _exit_with(parent: int) -> None:
    """An idle process sees its input close, but one that is busy does not."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
