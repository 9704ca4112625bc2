"""Timing for periodic work.

Waking a process costs more than most of what it then does. So a loop sleeps until the next multiple
of its period on the machine's clock, and all of a machine's loops and processes wake together.
"""

import asyncio
import time
from contextlib import suppress

HEARTBEAT_SECONDS = 0.5
"""A period that is a multiple of this adds no wake-up."""
EARLY_MS = 2
"""A timer may fire so much before its time, and must not then fire again for the same one."""


def until_next(period: float) -> float:
    """Seconds from now, in whole milliseconds as the event loop's timers are."""
    period_ms, soon = round(period * 1000), int(time.monotonic() * 1000) + EARLY_MS
    return (period_ms - soon % period_ms + EARLY_MS) / 1000


def beat_after(moment: float, period: float, delay: float = 0) -> float:
    """The first time after `moment` that is `delay` past a multiple of `period` on the wall clock.

    Machines keep that clock alike, so their beats meet. Both times are `time.monotonic()`'s, so a
    clock that is set makes no long wait.
    """
    on_the_wall = moment + time.time() - time.monotonic()
    return moment + period - (on_the_wall - delay) % period


def block_ms(longest: int) -> int:
    """For a blocking read. Redis ends it when it next wakes, which is for the heartbeats."""
    return round(until_next(longest / 1000) * 1000) - EARLY_MS


async def sleep_until_next(period: float, *, unless: asyncio.Event | None = None) -> None:
    """It returns sooner if the event is set."""
    if unless is None:
        await asyncio.sleep(until_next(period))
        return
    with suppress(TimeoutError):
        async with asyncio.timeout(until_next(period)):
            await unless.wait()
