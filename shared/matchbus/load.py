"""How close a worker or a gateway is to serving its matches late."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Awaitable
from statistics import median

from matchbus import metrics
from matchbus.bus.registry import Process, Registry
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next

SAMPLE_SECONDS = 0.1
SAMPLES = 5
"""Their median is the lag, so that a single pause does not count."""
BUSY_LIMIT = 0.85
"""Of a core."""
MIN_BUSY = 0.1
"""A process that does less would gain nothing by having no more matches, whatever delays it."""
RELIEF_PER_SAMPLE = 0.003
"""Pressure from lag eases slowly, so that those who were refused do not all get in at once."""
MAX_LINGERING = 1.1
FLOOR_SAMPLES = 600
"""A quickest trip counts for up to twice so many, as a failover changes clock and distance."""
URGENT_RISE = 0.2
"""So much more pressure does not wait for the next heartbeat."""


class LoadMeter:
    """Keeps the `busy` and `pressure` of this process's record."""

    def __init__(self, own: Process, max_lag_ms: int) -> None:
        self._own = own
        self._max_lag = max_lag_ms / 1000
        self._lags = deque([0.0] * SAMPLES, SAMPLES)
        self._lag = self._busy = self._lingering = 0.0
        self._samples = 0
        self._quickest: dict[str, float] = {}
        self._quickest_before: dict[str, float] = {}
        self._rest_until_cpu = math.inf
        self._working = asyncio.Event()

    def note_trip(self, tag: str, seconds: float) -> None:
        """A message took this long through a tag's server, plus any offset between two clocks.

        Only the time beyond that server's quickest is lag. The rest is network, disk and offset.
        """
        quickest = self._quickest[tag] = min(seconds, self._quickest.get(tag, math.inf))
        floor = min(quickest, self._quickest_before.get(tag, math.inf))
        self._lag = max(self._lag, seconds - floor)
        if self._rest_until_cpu < math.inf and time.process_time() > self._rest_until_cpu:
            self._working.set()

    def add_sample(self, busy: float, lateness: float) -> None:
        self._lags.append(max(self._lag, lateness))
        self._lag = 0
        self._samples += 1
        if self._samples % FLOOR_SAMPLES == 0:
            self._quickest_before, self._quickest = self._quickest, {}
        self._busy += (busy - self._busy) / (2 * SAMPLES)
        lagging = median(self._lags) / self._max_lag if self._busy > MIN_BUSY else 0
        self._lingering = max(min(lagging, MAX_LINGERING), self._lingering - RELIEF_PER_SAMPLE)
        self._own.busy = round(self._busy, 2)
        # A gateway's batches grow with its load, so it can fill its core and still be prompt.
        working = self._busy / BUSY_LIMIT if self._own.role == "worker" else 0
        self._own.pressure = round(max(lagging, self._lingering, working), 2)

    def ratio(self) -> float:
        """The share of the nearest limit that is in use."""
        own = self._own
        return max(own.pressure, own.busy / BUSY_LIMIT, own.load / own.capacity)

    async def run(self, registry: Registry) -> None:
        metrics.LOAD.set_function(self.ratio)
        told = busy = 0.0
        while True:
            resting = max(busy, self._busy) <= MIN_BUSY and not self._lingering
            busy = await (self._rest() if resting else self._sample())
            pressure = min(self._own.pressure, MAX_LINGERING)
            told = min(told, pressure)
            if pressure >= told + URGENT_RISE:
                told = pressure
                await registry.beat()

    async def _sample(self) -> float:
        """Returns the share of a core that was used meanwhile."""
        # Equal waits would keep step with a game's beat, and always wake at its quiet moment.
        wait = SAMPLE_SECONDS * random.uniform(0.75, 1.25)
        busy, slept = await _cpu_share(asyncio.sleep(wait))
        self.add_sample(busy, slept - wait)
        return busy

    async def _rest(self) -> float:
        """Like `_sample`, while no lag counts. It ends once a sample's `MIN_BUSY` is used up."""
        self._working.clear()
        self._rest_until_cpu = time.process_time() + MIN_BUSY * SAMPLE_SECONDS
        busy, slept = await _cpu_share(sleep_until_next(HEARTBEAT_SECONDS, unless=self._working))
        self._rest_until_cpu, self._lag = math.inf, 0
        samples = round(slept / SAMPLE_SECONDS)
        # Work that ends a rest may be a single long pause, which is one sample at other times too.
        for _ in range(samples if busy <= MIN_BUSY else min(1, samples)):
            self.add_sample(busy, 0)
        return busy


async def _cpu_share(wait: Awaitable[None]) -> tuple[float, float]:
    """The share of a core that the process uses during a wait, and the wait's seconds."""
    cpu, began = time.process_time(), time.monotonic()
    await wait
    slept = time.monotonic() - began
    return (time.process_time() - cpu) / slept, slept
