"""Clocks that give away a game that reads them. Only for a process that is thrown away."""

import ctypes
import gc
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo

CLOCKS = ("time", "monotonic", "perf_counter", "process_time")


class WildClock:
    """Leaps days at each reading, so that even a game that counts whole hours is caught."""

    def __init__(self) -> None:
        self.readings = 0
        self._random = random.Random()
        for name in CLOCKS:
            setattr(time, name, self._leaping(getattr(time, name), 1))
            setattr(time, f"{name}_ns", self._leaping(getattr(time, f"{name}_ns"), 10**9))
        _have_datetime_read_time()

    def _leaping(self, clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            self.readings += 1
            return clock() + (self.readings * 200_000 + self._random.randrange(100_000)) * second

        return read


def _have_datetime_read_time() -> None:
    """It reads the system's clock in C. A subclass would not do, since msgspec knows none."""

    def now(kind: type[datetime], tz: tzinfo | None = None) -> datetime:
        return kind.fromtimestamp(time.time(), tz)

    def utcnow(kind: type[datetime]) -> datetime:
        return now(kind, UTC).replace(tzinfo=None)

    (methods,) = gc.get_referents(vars(datetime))
    methods.update(now=classmethod(now), utcnow=classmethod(utcnow))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime))
