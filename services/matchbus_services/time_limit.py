"""Calls a game's code where a hang would hold up other games."""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar, TypeVarTuple

from dramatiq.threading import Interrupt, raise_thread_exception

LIMIT_SECONDS = 2.0
LOOP_LIMIT_SECONDS = 1.0
"""For a call that holds up an event loop, whose process must keep its lease."""
PAUSE_SECONDS = 10.0
_WAITS = 10

T = TypeVar("T")
Args = TypeVarTuple("Args")


class TooSlow(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The game took more than {seconds:g} s.")


def call_with_limit(function: Callable[[*Args], T], *args: *Args, seconds: float = 0) -> T:
    """Raises TooSlow. `function` must change nothing shared, since it may outlive the call."""
    result: Future[T] = Future()
    seconds = seconds or LIMIT_SECONDS

    def run() -> None:
        try:
            result.set_result(function(*args))
        except Exception as error:
            result.set_exception(error)
        except BaseException as error:  # The limit's interrupt, or a game's `sys.exit`.
            result.set_exception(RuntimeError(repr(error)))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    for _ in range(_WAITS):  # If the whole process is frozen, that uses up only one.
        thread.join(seconds / _WAITS)
    if not result.done():
        too_slow = TooSlow(seconds)
        if frame := sys._current_frames().get(thread.ident or 0):
            too_slow.add_note("It was here:\n" + "".join(traceback.format_stack(frame)).rstrip())
        # This ends a loop at once, and a system call when it returns.
        raise_thread_exception(thread.ident, Interrupt)  # type: ignore[no-untyped-call]
        raise too_slow
    return result.result()


class CircuitBreaker:
    """Makes an event loop's calls. After one has hung, the next fail at once for a while."""

    def __init__(self) -> None:
        self._paused_until = 0.0

    def call(self, function: Callable[[*Args], T], *args: *Args, extra_seconds: float = 0) -> T:
        """Raises TooSlow."""
        if time.monotonic() >= self._paused_until:
            try:
                return call_with_limit(function, *args, seconds=LOOP_LIMIT_SECONDS + extra_seconds)
            except TooSlow:
                self._paused_until = time.monotonic() + PAUSE_SECONDS
        raise TooSlow(LOOP_LIMIT_SECONDS)
