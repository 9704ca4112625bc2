"""A heartbeat brings only the changes that its role follows, and misses none of them."""

import asyncio
import time

import pytest
import redis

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


@pytest.fixture
def heartbeats(monkeypatch):
    """Slows them on their way there or back, or sets Redis's clock `step` ms on."""
    heartbeat = registry._heartbeat

    def change(there=0, back=0, step=0):
        async def changed(*arguments):
            await asyncio.sleep(there)
            now, *rest = await heartbeat(*arguments)
            await asyncio.sleep(back)
            return now + step, *rest

        monkeypatch.setattr(registry, "_heartbeat", changed)

    return change


def assert_within_bounds(bare, process, step=0):
    earliest, _ = process.now_between()
    seconds, microseconds = bare.redis.time()
    true = seconds * 1000 + microseconds // 1000 + step
    assert true - 60_000 < earliest <= true <= process.now_between()[1]


async def test_redis_s_time_is_within_the_bounds_after_slow_heartbeats(bare, join, heartbeats):
    heartbeats(back=0.05)
    assert_within_bounds(bare, await join("gateway"))


async def test_a_slow_heartbeat_does_not_set_the_time_back(join, heartbeats):
    gateway = await join("gateway")
    before, began = gateway.now(), time.monotonic()
    heartbeats(back=0.05)
    await gateway.beat()
    passed = (time.monotonic() - began) * 1000
    assert gateway.now() >= before + passed - 2


@pytest.mark.parametrize("step", [-3_600_000, 3_600_000])
async def test_the_time_follows_a_clock_that_is_set(bare, join, heartbeats, step):
    gateway = await join("gateway")
    heartbeats(step=step)
    await gateway.beat()
    assert_within_bounds(bare, gateway, step)


async def test_the_time_follows_a_new_primary_that_was_slow_to_reach(bare, join, heartbeats):
    gateway = await join("gateway")
    await gateway._bus.back_off(redis.ConnectionError())
    heartbeats(there=0.1, step=-80)
    await gateway.beat()
    assert_within_bounds(bare, gateway, -80)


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


async def test_a_process_knows_when_it_has_no_subscription(bare, join):
    gateway = await join("gateway")
    assert gateway.subscribed
    bare.redis.execute_command("ACL SETUSER default -subscribe")
    try:
        bare.redis.client_kill_filter(_type="pubsub")
        await eventually(lambda: not gateway.subscribed)
    finally:
        bare.redis.execute_command("ACL SETUSER default +subscribe")
    await eventually(lambda: gateway.subscribed)
