"""Starts a load test's tables, measures for a while, and sums up."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from matchbus import Refused
from matchbus_cli.loadtest import blokus_protocol, native, worms_protocol
from matchbus_cli.loadtest.meter import Meter, Plan
from matchbus_client.transport import Disconnected, open_transport

TABLES = {
    "native": native.play_table,
    "blokus": blokus_protocol.play_table,
    "worms": worms_protocol.play_table,
}
STARTING_AT_ONCE = 20
START_STALL_SECONDS = 20
LATE_ANSWER_SECONDS = 3


class CannotLoad(Exception):
    """The matches could not all be started."""


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


async def check_urls(plan: Plan) -> None:
    """Or players would move on from a dead one, and the rest would pass for all of them."""
    for url in plan.urls:
        if plan.protocol == "worms" and not urlsplit(url).port:
            url = f"tcp://{urlsplit(url).netloc.rstrip(':')}:7777"
        try:
            (await open_transport(url, lambda _: None, lambda: None)).close()
        except Disconnected as error:
            raise CannotLoad(str(error)) from None


async def _keep_table(number: int, plan: Plan, meter: Meter) -> None:
    # A TaskGroup raises a task's error in place of a cancellation that comes with it.
    while not meter.stopped:
        try:
            await TABLES[plan.protocol](number, plan, meter)
        except* (Refused, OSError, EOFError) as errors:
            meter.errors[describe(errors)] += 1
        await asyncio.sleep(1)


async def run_load(
    plan: Plan,
    meter: Meter,
    *,
    warm_up: float = 0,
    mark: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """`play` in this process alone, and sum up."""
    return summarise(plan, [meter], await play(plan, meter, lambda: asyncio.sleep(warm_up), mark))


async def play(
    plan: Plan, meter: Meter, warm_up: Callable[[], Awaitable[None]], mark: Callable[[], None]
) -> float:
    """Returns the seconds measured. `mark` is called at their start and end. Raises CannotLoad."""
    tables: list[asyncio.Task[None]] = []
    try:
        await _start_tables(plan, meter, tables)
        await warm_up()
        mark()
        meter.measuring, started = True, time.monotonic()
        await asyncio.wait(tables, timeout=plan.seconds, return_when=asyncio.FIRST_EXCEPTION)
        meter.measuring, seconds = False, time.monotonic() - started
        mark()
        deadline = time.monotonic() + LATE_ANSWER_SECONDS
        while meter.unanswered and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        _raise_failure(tables)
        for key in list(meter.unanswered):
            meter.answered(key)
            meter.errors["a command got no answer"] += 1
        return seconds
    finally:
        meter.stopped = True
        for table in tables:
            table.cancel()
        await asyncio.gather(*tables, return_exceptions=True)


async def _start_tables(plan: Plan, meter: Meter, tables: list[asyncio.Task[None]]) -> None:
    running, progress_at = 0, time.monotonic()
    while running < plan.matches:
        while len(tables) < min(plan.matches, running + STARTING_AT_ONCE):
            number = plan.first_table + len(tables)
            tables.append(asyncio.create_task(_keep_table(number, plan, meter)))
        await asyncio.sleep(0.01)
        _raise_failure(tables)
        if len(meter.running) > running:
            running, progress_at = len(meter.running), time.monotonic()
        all_fail = not running and meter.errors.total() >= 2 * len(tables)
        if all_fail or time.monotonic() - progress_at > START_STALL_SECONDS:
            silence = f"no answer in the {plan.protocol} protocol from {', '.join(plan.urls)}"
            raise CannotLoad(meter.errors.most_common(1)[0][0] if meter.errors else silence)


def _raise_failure(tables: list[asyncio.Task[None]]) -> None:
    for table in tables:
        if table.done():
            table.result()


def summarise(plan: Plan, meters: Sequence[Meter], seconds: float) -> dict[str, Any]:
    ordered = sorted(latency for meter in meters for latency in meter.latencies)
    commands = sum(meter.commands for meter in meters)
    errors = sum((meter.errors for meter in meters), Counter[str]())

    def percentile(share: float) -> float | None:
        return round(1000 * ordered[int(share * (len(ordered) - 1))], 2) if ordered else None

    return {
        "game": plan.game,
        "protocol": plan.protocol,
        "matches": plan.matches,
        "seconds": round(seconds, 2),
        "commands": commands,
        "commands_per_second": round(commands / seconds, 1),
        "refused_by_rules": sum(meter.refused for meter in meters),
        "updates": sum(meter.updates for meter in meters),
        "matches_finished": sum(meter.finished for meter in meters),
        "errors": errors.total(),
        "error_causes": dict(errors),
        "latency_ms": {
            "p50": percentile(0.5),
            "p90": percentile(0.9),
            "p99": percentile(0.99),
            "max": percentile(1),
        },
    }
