"""Clocks that give away a game that reads them. Only for a process that is thrown away."""

import random
import time
from collections.abc import Callable

CLOCKS = ("time", "monotonic", "perf_counter", "process_time")


class WildClock:
    """Leaps days at each reading, so that even a game that counts whole hours is caught."""

    def __init__(self) -> None:
        self.readings = 0
        self._random = random.Random()
        for name in CLOCKS:
            setattr(time, name, self._leaping(getattr(time, name), 1))
            setattr(time, f"{name}_ns", self._leaping(getattr(time, f"{name}_ns"), 10**9))

    def _leaping(self, clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            self.readings += 1
            return clock() + (self.readings * 200_000 + self._random.randrange(100_000)) * second

        return read
