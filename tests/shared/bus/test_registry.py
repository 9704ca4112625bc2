"""A heartbeat brings only the changes that its role follows, and misses none of them."""

import asyncio

import pytest

from matchbus.bus import keys, registry
from matchbus.bus.connection import Bus
from matchbus.bus.registry import Process, Registry
from matchbus.settings import ALL_ROLES, ROLES
from tests.support.stack import Stack, eventually


@pytest.fixture(scope="module")
def bare():
    with Stack(**dict.fromkeys(ROLES, 0)) as stack:
        yield stack


@pytest.fixture
async def join(bare, monkeypatch):
    bare.redis.flushall()
    monkeypatch.setattr(registry, "LEASE_SECONDS", 60)
    bus, tasks = Bus(bare.redis_url), []

    async def add(role):
        made = Registry(bus, Process(id=f"{role}-{len(tasks)}", role=role, hostname="", pid=0))
        made.listening = asyncio.create_task(made.listen())
        tasks.append(made.listening)
        await made.beat()
        await made.beat()
        return made

    yield add
    for task in tasks:
        task.cancel()
    await bus.close()


async def sees(watcher, condition):
    async def holds():
        await watcher.beat()
        return condition({seen.process.id: seen for seen in watcher.peers})

    await eventually(holds)


async def test_only_the_lobby_hears_of_gateways_and_no_gateway_of_loads(join, monkeypatch):
    gateway, other, worker, lobby = [
        await join(role) for role in ("gateway", "gateway", "worker", "lobby")
    ]
    reported, heartbeat = [], registry._heartbeat

    async def spy(*arguments):
        reply = await heartbeat(*arguments)
        reported[:] = [id.decode() for id, *_ in reply[3]]
        return reply

    monkeypatch.setattr(registry, "_heartbeat", spy)
    await sees(gateway, lambda peers: not reported)
    assert {seen.process.role for seen in gateway.peers} == {"worker", "lobby"}
    other.own.load = worker.own.load = 7
    await asyncio.gather(other.beat(), worker.beat())
    await gateway.beat()
    assert reported == []
    await lobby.beat()
    assert [seen.process.load for seen in lobby.peers].count(7) == 2
    worker.own.shards = ["mb.1"]
    await worker.beat()
    await gateway.beat()
    assert reported == [worker.own.id]
    assert [each.shards for each in gateway.alive("worker")] == [["mb.1"]]


@pytest.mark.parametrize("role", ALL_ROLES)
async def test_the_lobby_sees_every_role_die_since_it_removes_the_dead(bare, join, role):
    other, lobby = await join(role), await join("lobby")
    assert other.own in lobby.alive(role)
    bare.redis.hset(keys.LEASES, other.own.id, lobby.now())
    await sees(lobby, lambda peers: peers[other.own.id].lease_left < 0)


async def test_redis_s_time_is_within_the_bounds_after_a_slow_heartbeat(bare, join, monkeypatch):
    gateway, heartbeat = await join("gateway"), registry._heartbeat

    async def answered_late(*arguments):
        reply = await heartbeat(*arguments)
        await asyncio.sleep(0.05)
        return reply

    monkeypatch.setattr(registry, "_heartbeat", answered_late)
    await gateway.beat()
    earliest, _ = gateway.now_between()
    seconds, microseconds = bare.redis.time()
    assert earliest <= seconds * 1000 + microseconds // 1000 <= gateway.now_between()[1]


async def test_a_slow_heartbeat_does_not_set_the_time_back(join, monkeypatch):
    gateway, heartbeat = await join("gateway"), registry._heartbeat
    before = []

    async def answered_late(*arguments):
        reply = await heartbeat(*arguments)
        await asyncio.sleep(0.05)
        before.append(gateway.now())
        return reply

    monkeypatch.setattr(registry, "_heartbeat", answered_late)
    await gateway.beat()
    assert gateway.now() >= before[0] - 1


@pytest.mark.parametrize("step", [-3_600_000, 3_600_000])
async def test_the_time_follows_a_clock_that_is_set(bare, join, monkeypatch, step):
    gateway, heartbeat = await join("gateway"), registry._heartbeat

    async def after_the_step(*arguments):
        now, *rest = await heartbeat(*arguments)
        return now + step, *rest

    monkeypatch.setattr(registry, "_heartbeat", after_the_step)
    await gateway.beat()
    earliest, _ = gateway.now_between()
    seconds, microseconds = bare.redis.time()
    assert earliest <= seconds * 1000 + microseconds // 1000 + step <= gateway.now_between()[1]


async def test_silence_a_return_a_lost_socket_and_removal_are_all_seen(bare, join):
    gateway, worker = await join("gateway"), await join("worker")
    id = worker.own.id
    await sees(gateway, lambda peers: peers[id].alive)
    bare.redis.hset(keys.LEASES, id, gateway.now())
    await sees(gateway, lambda peers: peers[id].connected and peers[id].lease_left < -0.1)
    await worker.beat()
    await sees(gateway, lambda peers: peers[id].alive)
    worker.listening.cancel()
    await sees(gateway, lambda peers: not peers[id].connected)
    for key in (keys.PROCESSES, keys.LEASES):
        bare.redis.hdel(key, id)
    await sees(gateway, lambda peers: not peers)
    bare.redis.hset(keys.PROCESS_STATES, id, 1)  # It went long ago.
    await sees(gateway, lambda _: not bare.redis.hexists(keys.PROCESS_STATES, id))
    assert bare.redis.keys(keys.PROCESS_CHANGES + "worker*") == []


async def test_a_clock_that_is_set_back_does_not_lengthen_a_dead_process_s_lease(
    bare, join, monkeypatch
):
    gateway, lobby = await join("gateway"), await join("lobby")
    bare.redis.hset(keys.LEASES, gateway.own.id, lobby.now() + 3_600_000)
    monkeypatch.setattr(registry, "LEASE_SECONDS", 0.2)
    await sees(lobby, lambda peers: peers[gateway.own.id].lease_left < 0)
