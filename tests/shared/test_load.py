"""The load meter rests while a process has little to do, and work brings it back at once."""

import asyncio
from itertools import accumulate
from random import Random
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from matchbus import load
from matchbus.bus import keys
from matchbus.bus.registry import Process
from matchbus.load import SAMPLE_SECONDS, LoadMeter


class Rig:
    """A running meter whose clocks, and the end of whose sleeps, are the test's."""

    def __init__(self):
        self.own = Process(id="worker-1", role="worker", hostname="", pid=0, capacity=100)
        self.meter = LoadMeter(self.own, max_lag_ms=20)
        self.registry = AsyncMock()
        self.now = self.cpu = 0.0
        self.sleeps = asyncio.Queue()
        self.period, self._timer = 0.0, asyncio.Event()

    async def sleep(self, period, *, unless=None):
        self.sleeps.put_nowait((period, timer := unless or asyncio.Event()))
        await timer.wait()

    async def asleep(self):
        self.period, self._timer = await self.sleeps.get()

    def work(self, seconds, busy, lag=0.0):
        """Returns whether that woke the meter."""
        self.now += seconds
        self.cpu += seconds * busy
        self.meter.note_trip(keys.HOME, lag)
        return self._timer.is_set()

    async def periods(self, count, busy, lag=0.0):
        for _ in range(count):
            self.work(self.period, busy, lag)
            self._timer.set()
            await self.asleep()


@pytest.fixture
async def rig(monkeypatch):
    rig = Rig()
    clocks = SimpleNamespace(monotonic=lambda: rig.now, process_time=lambda: rig.cpu)
    monkeypatch.setattr(load, "time", clocks)
    monkeypatch.setattr(load, "asyncio", SimpleNamespace(sleep=rig.sleep))
    monkeypatch.setattr(load, "sleep_until_next", rig.sleep)
    running = asyncio.create_task(rig.meter.run(rig.registry))
    await rig.asleep()
    await rig.periods(10, busy=0.01)
    yield rig
    running.cancel()


async def test_little_work_is_measured_seldom_and_its_lag_never_counts(rig):
    await rig.periods(10, busy=0.01, lag=1)
    assert (rig.period, rig.own.busy) == (5 * SAMPLE_SECONDS, 0.01)
    await rig.periods(2, busy=0.8)
    assert rig.own.pressure < 0.2


async def test_a_burst_after_a_rest_is_reported_within_four_samples(rig):
    assert not rig.work(0.005, busy=1)
    assert rig.work(0.01, busy=1)
    await rig.asleep()
    assert rig.period == pytest.approx(SAMPLE_SECONDS, rel=0.25)
    await rig.periods(3, busy=1, lag=0.03)
    assert rig.own.overloaded
    rig.registry.beat.assert_awaited()
    await rig.periods(400, busy=0.01)
    assert (rig.period, rig.own.overloaded) == (5 * SAMPLE_SECONDS, False)


async def test_one_long_pause_in_a_rest_is_one_sample(rig):
    assert rig.work(3, busy=1, lag=3)
    await rig.asleep()
    assert rig.own.busy == 0.11


async def test_samples_do_not_keep_step_with_a_games_beat(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    meter = LoadMeter(Process(id="w", role="worker", hostname="", pid=0), max_lag_ms=50)
    monkeypatch.setattr(load, "random", Random(0))
    monkeypatch.setattr(load, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(
        load, "time", SimpleNamespace(monotonic=lambda: sum(waits), process_time=lambda: 0)
    )
    for _ in range(100):
        await meter._sample()
    assert {int(now * 30 % 1 * 5) for now in accumulate(waits)} == set(range(5))
