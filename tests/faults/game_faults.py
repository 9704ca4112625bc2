"""Games that fail, clients that misbehave, and more load than fits. Each takes a `Trial`."""

import asyncio
import json
import time
from contextlib import suppress

import psutil
import pytest

from matchbus.native import tcp
from matchbus_client import Refused, Reset
from tests.faults.games import Misbehave, Shout
from tests.support.stack import eventually
from tests.support.tally import Add, Noted

MEGABYTE = 2**20


async def _only_the_culprits_end(trial, plans, *, after_failover=False):
    trial.rig.expect_errors("game failed", "crashed its workers", "most recent call first")
    # Matches spread over the workers, so this puts one in every shard that a culprit can have.
    neighbours = [await trial.solo() for _ in trial.rig.all("worker")]
    culprits = [await trial.solo() for _ in plans]
    for culprit, plan in zip(culprits, plans, strict=True):
        async with trial.pause():
            if after_failover:
                worker = trial.rig.worker_of(culprit.room.id)
                await culprit.match.play(Misbehave(plan.how, plan.where, spared=worker.popen.pid))
                worker.kill()
            else:
                culprit.match.play(plan)
            assert (await culprit.match.result()).aborted == "game_error"
    for neighbour in neighbours:
        await neighbour.match.play(Shout(1))
        # On a slow machine the wait counts as a stall, and a snapshot may stand for the event.
        seen = await anext(neighbour.match.events(Noted))
        assert seen == Noted(0, "a") or (isinstance(seen, Reset) and neighbour.match.running)
        await neighbour.sign_out()
    trial.assert_unnoticed()


async def game_raises(trial):
    workers = trial.rig.all("worker")
    plans = [Misbehave("raise", where) for where in ("command", "tick", "restore")]
    await _only_the_culprits_end(trial, [*plans, Misbehave("exit", "tick")])
    assert trial.rig.all("worker") == workers


async def game_fails_to_recover(trial):
    await _only_the_culprits_end(trial, [Misbehave("raise", "restore")], after_failover=True)


async def game_loops(trial):
    workers = trial.rig.all("worker")
    await _only_the_culprits_end(trial, [Misbehave("loop", "tick"), Misbehave("babble", "command")])
    assert trial.rig.all("worker") == workers


async def _with_workers_restarted(trial, plan):
    rig = trial.rig
    before = len(rig.processes)

    async def supervise():
        while True:
            if len(rig.all("worker")) < rig.replicas["worker"]:
                rig.launch("worker")
            await asyncio.sleep(0.05)

    supervising = asyncio.create_task(supervise())
    try:
        await _only_the_culprits_end(trial, [plan])
        await eventually(lambda: len(rig.processes) > before, "a worker's successor")
    finally:
        supervising.cancel()
    # A blocked worker can be off the list a moment before its watchdog ends it.
    await eventually(
        lambda: {w.popen.pid for w in rig.all("worker")} <= {p.pid for p in rig.registered()}
    )
    for worker in rig.all("worker"):
        await asyncio.to_thread(rig.wait_until_registered, worker)
    await trial.crowd.plays_on()
    # The first death, one more in case that was chance, and one with the match's name noted.
    assert len(rig.processes) - before <= 3


async def game_aborts(trial):
    await _with_workers_restarted(trial, Misbehave("abort", "tick"))


async def game_blocks(trial):
    await _with_workers_restarted(trial, Misbehave("block", "command"))


async def _raw_player(gateway, token):
    reader, writer = await asyncio.open_connection("127.0.0.1", gateway.ports["native"])
    writer.write(_frame(type="resume", token=token))
    await reader.readuntil(b"snapshot")
    return reader, writer


def _frame(**message):
    return tcp.to_frame(json.dumps(message).encode())


def _play(number, size):
    return _frame(type="play", n=number, command={"type": "shout", "size": size})


async def clients_misbehave(trial):
    rig = trial.rig
    gateway, other = rig.all("gateway")
    memory = psutil.Process(gateway.popen.pid).memory_info
    deaf, flooder, mover = [await trial.solo(urls=gateway.ws_url) for _ in range(3)]
    before, began = memory().rss, time.monotonic()

    def is_online(client):
        return rig.is_online(client.player)

    _, writer = await _raw_player(gateway, deaf.token)
    writer.transport.pause_reading()
    for number in range(1, 2001):
        if not is_online(deaf):
            break
        writer.write(_play(number, MEGABYTE // 16))
        await asyncio.sleep(0.01)
    await eventually(lambda: not is_online(deaf), "the deaf client to be dropped")
    writer.transport.abort()

    _, writer = await _raw_player(gateway, flooder.token)
    writer.write(b"".join(_play(number, 1) for number in range(1, 20_000)))
    await eventually(lambda: not is_online(flooder), "the flooder to be dropped")
    writer.transport.abort()

    _, half_open = await _raw_player(gateway, mover.token)
    half_open.transport.pause_reading()
    reader, newest = await _raw_player(other, mover.token)
    half_open.write(_play(1, 3))
    newest.write(_play(1, 5))
    # Each with MessagePack's length, since a match's id may have these letters too.
    assert b"\xa3aaa" not in await reader.readuntil(b"\xa5aaaaa")
    half_open.transport.abort()
    newest.write(_play(2, 6))
    await reader.readuntil(b"\xa6aaaaaa")
    newest.transport.abort()

    assert memory().rss - before < 64 * MEGABYTE
    trial.figures["p99"] = trial.p99(began)
    trial.assert_unnoticed()


async def workers_full(trial):
    capacity = sum(process.capacity for process in trial.rig.registered())
    extra = []
    with pytest.raises(Refused, match="server_full"):
        while len(extra) <= capacity:
            extra.append(await trial.solo("tally", goal=1))
    began = time.monotonic()
    ticking = trial.crowd.tables[0].master.transcript
    match_began = ticking.pushes[-1].time
    await asyncio.sleep(5 if trial.rig.long else 0)
    await trial.crowd.plays_on(rematches=False)
    played = (ticking.pushes[-1].time - match_began) / 1000
    trial.figures = {"slowdown": max(0, 1 - played / (time.monotonic() - began))}
    await asyncio.gather(*(client.match.play(Add()) for client in extra))

    async def starts():
        with suppress(Refused):
            return await extra[0].start_match()

    await (await eventually(starts, "room for another match")).play(Add())
    trial.assert_unnoticed()
