"""Stops a game that does not return."""

import atexit
import faulthandler
import signal
import sys
from types import FrameType

from matchbus.runtime import match
from matchbus.sync import views

STUCK_CPU_SECONDS = 1.0
FROZEN_SECONDS = 10.0
_SAMPLES = 4
_CALLERS = (match.__file__, views.__file__)
"""The modules that call into a game."""


class Stuck(BaseException):
    """Raised inside a game that has run too long in one call."""


def interrupt_stuck_games() -> None:
    """Sample the stack as CPU time passes, which costs a healthy game nothing."""
    suspect: FrameType | None = None
    strikes = 0

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal suspect, strikes
        # The innermost call into the game: a long replay is many short calls, and is fine.
        callee = None
        while frame is not None and frame.f_code.co_filename not in _CALLERS:
            callee, frame = frame, frame.f_back
        current = callee if frame is not None else None
        if current is None:
            return
        strikes = strikes + 1 if current is suspect else 0
        suspect = current
        if strikes >= _SAMPLES:
            suspect = None
            raise Stuck

    signal.signal(signal.SIGVTALRM, sample)
    interval = STUCK_CPU_SECONDS / _SAMPLES
    signal.setitimer(signal.ITIMER_VIRTUAL, interval, interval)
    # Python removes the handler as it exits, and the signal would then kill the process.
    atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)


def exit_if_frozen() -> None:
    """Exit unless called again in time. This catches what an exception cannot interrupt."""
    faulthandler.dump_traceback_later(FROZEN_SECONDS, exit=True, file=sys.stderr)
