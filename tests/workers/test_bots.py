"""Bots think in processes of the jobs role, and no match's bot holds up another's."""

import asyncio
import re
import signal

import psutil
import pytest

from matchbus.bus import keys
from matchbus_workers.bots.pool import LONG_PROCESSES, QUICK_PROCESSES, SLOW_PROCESSES
from tests.support.oddities import Shown, Step
from tests.support.stack import eventually, http_get

STREAM = keys.home("bots:oddities:1")


@pytest.fixture
async def against(odd_stack, guest):
    """`await against(bot)` starts a match. Each step of the player has the bot asked for one."""
    clients = []

    async def start(bot):
        clients.append(client := await guest(odd_stack.gateway.ws_url))
        await client.create_room("oddities", {"bot": bot}, bots=["plain"], start=True)
        return await client.next_match()

    yield start
    for client in clients:
        await client.sign_out()


async def reaches(match, steps):
    async for event in match.events(Shown):
        if event.value == steps:
            return
    raise AssertionError(f"it ended as {match.outcome}")


async def trade_moves(match, rounds=3):
    """Call it once for a match."""
    await reaches(match, 1)
    for round in range(rounds):
        await match.play(Step())
        await reaches(match, 3 + 2 * round)


def bot_processes(jobs):
    return psutil.Process(jobs.popen.pid).children()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_bot_that_keeps_failing_ends_only_its_match(against):
    failing = [await against(bot) for bot in ("raise", "crash", "odd", "nothing")]
    for match in failing * 40:
        if match.running:
            match.play(Step())
            await asyncio.sleep(0.01)
    await trade_moves(await against("quick"))
    assert {(await match.result()).aborted for match in failing} == {"game_error"}


async def test_a_slow_bot_is_waited_for(against):
    await trade_moves(await against("slow"), rounds=1)


async def test_hanging_bots_stop_no_others_and_die_with_the_jobs_process(odd_stack, against):
    (jobs,) = odd_stack.all("jobs")
    for _ in range(QUICK_PROCESSES + SLOW_PROCESSES + 1):
        await against("hang")
    await trade_moves(await against("quick"))
    children = bot_processes(jobs)
    assert LONG_PROCESSES < len(children) <= QUICK_PROCESSES + SLOW_PROCESSES
    jobs.kill()
    await eventually(lambda: all(map(is_gone, children)), "the bots to die", seconds=20)


async def test_requests_do_not_pile_up_while_no_one_answers(odd_stack, against):
    for jobs in odd_stack.all("jobs"):
        jobs.kill()
    odd_stack.redis.delete(STREAM)
    busy = await against("quick")
    for _ in range(50):
        await busy.play(Step())
    idle = await against("quick")
    await asyncio.sleep(3.2)  # Both are overdue after 2 s, which their shard sees within 1 s more.
    waiting = b"".join(b"".join(fields.values()) for _, fields in odd_stack.redis.xrange(STREAM))
    assert [waiting.count(match.id.encode()) for match in (busy, idle)] == [1, 1]
    jobs = await odd_stack.add("jobs")
    await asyncio.gather(reaches(busy, 51), reaches(idle, 1))
    metrics = http_get(jobs.ports["metrics"], "/metrics")[1]
    assert re.search(r'matchbus_jobs_total{result="done",task="think"} [2-4]\.0', metrics)


async def test_a_draining_process_serves_its_bots_until_another_can(odd_stack, against):
    jobs = (odd_stack.all("jobs") or [await odd_stack.add("jobs")])[0]
    match = await against("quick")
    await reaches(match, 1)
    jobs.signal(signal.SIGTERM)
    await eventually(lambda: any(p.draining and p.id == jobs.id for p in odd_stack.registered()))
    await asyncio.sleep(3)  # Long enough for a process that had no reason to stay to be gone.
    await match.play(Step())
    await reaches(match, 3)
    children = bot_processes(jobs)
    await odd_stack.add("jobs")
    assert await asyncio.to_thread(jobs.popen.wait, 60) == 0
    await match.play(Step())
    await reaches(match, 5)
    await eventually(lambda: all(map(is_gone, children)), "the bots to exit")
