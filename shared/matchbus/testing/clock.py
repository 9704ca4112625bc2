"""Clocks that give away a game that reads them. Only for a process that is thrown away."""

import random
import time
from collections.abc import Callable

import time_machine

CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
STRIDE = (408 * 24 + 5) * 3600 + 7 * 60
"""Seconds that lead to another year, month, day, weekday, hour and minute."""


class WildClock:
    """Leaps days at each reading, so that even a game that counts whole hours is caught."""

    def __init__(self) -> None:
        self.readings = 0
        self._random = random.Random()
        # `datetime` and `gmtime` read the clock in C. This needs `time` as yet unchanged.
        self._calendar = time_machine.travel(time.time() + STRIDE).start()
        for name in CLOCKS:
            setattr(time, name, self._leaping(getattr(time, name), 1))
            setattr(time, f"{name}_ns", self._leaping(getattr(time, f"{name}_ns"), 10**9))

    def change_date(self) -> None:
        self._calendar.shift(STRIDE)

    def _leaping(self, clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            self.readings += 1
            return clock() + (self.readings * 200_000 + self._random.randrange(100_000)) * second

        return read
