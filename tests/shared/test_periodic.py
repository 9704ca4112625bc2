"""Loops that began at different times wake together, and none waits longer than its period."""

import asyncio
from types import SimpleNamespace

import pytest

from matchbus import periodic
from matchbus.periodic import EARLY_MS, beat_after, block_ms, sleep_until_next, until_next


@pytest.fixture
def at(monkeypatch):
    def set_clock(ms):
        monkeypatch.setattr(periodic, "time", SimpleNamespace(monotonic=lambda: (ms + 0.5) / 1000))

    return set_clock


@pytest.mark.parametrize("period_ms", [50, 200, 500, 2000])
def test_a_wait_ends_at_the_next_multiple_of_its_period(at, period_ms):
    for now in range(10_000, 14_000):
        at(now)
        wait = round(until_next(period_ms / 1000) * 1000)
        assert (now + wait) % period_ms == 0
        assert EARLY_MS < wait <= period_ms + EARLY_MS


def test_a_blocking_read_ends_just_before_and_never_waits_for_ever(at):
    for now in range(10_000, 14_000):
        at(now)
        assert 0 < block_ms(2000) <= 2000
        assert (now + block_ms(2000) + EARLY_MS) % 2000 == 0


async def test_a_sleep_ends_with_its_period_or_its_event(at):
    at(0)
    event = asyncio.Event()
    await sleep_until_next(0.01, unless=event)
    sleeping = asyncio.create_task(sleep_until_next(3600, unless=event))
    await asyncio.sleep(0)
    assert not sleeping.done()
    event.set()
    await sleeping


@pytest.mark.parametrize("booted_at", [0, 1234.5678, 1_799_999_000.001])
def test_machines_that_booted_at_any_time_keep_the_same_beat(monkeypatch, booted_at):
    wall = 1_800_000_000.01
    clocks = SimpleNamespace(time=lambda: wall, monotonic=lambda: wall - booted_at)
    monkeypatch.setattr(periodic, "time", clocks)
    now = clocks.monotonic()
    waits = [beat_after(now, 0.05, delay) - now for delay in (0, 0.005, 0.015, -0.002)]
    assert waits == pytest.approx([0.04, 0.045, 0.005, 0.038], abs=1e-5)
    assert beat_after(now + 0.1, 0.05) - now == pytest.approx(0.14, abs=1e-5)
