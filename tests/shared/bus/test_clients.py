"""Both kinds of client, against connections that go stale and primaries that step down."""

import asyncio
import random
import signal
from contextlib import suppress

import pytest
import redis

from matchbus.bus import keys
from matchbus.bus.clients import TIMEOUT, sync_client
from matchbus.bus.connection import REDIS_ERRORS, SLOT_MAP_SECONDS, Bus
from tests.faults.servers import Cluster, OneAddress, Single, TwoPrimaries
from tests.support.proxy import redis_proxy
from tests.support.stack import wait_for


@pytest.fixture(scope="module")
def server():
    with Single() as servers:
        yield servers.server


@pytest.fixture
async def clients():
    """`clients(url)` gives a `call` for each kind of client."""
    buses = []

    def make(url):
        buses.append(Bus(url))
        blocking = sync_client(url).execute_command
        return buses[-1].shared().call, lambda *words: asyncio.to_thread(blocking, *words)

    yield make
    for bus in buses:
        await bus.close()


async def test_a_connection_that_was_closed_while_idle_fails_no_call(server, clients):
    for number, call in enumerate(clients(f"unix://{server.socket}")):
        await asyncio.to_thread(server.call, "CLIENT", "KILL", "ID", await call("CLIENT", "ID"))
        await asyncio.to_thread(server.call, "PING")
        assert await call("INCR", "closed") == number + 1


async def test_a_connection_that_the_network_forgot_fails_no_call(server, clients):
    with redis_proxy(server.socket, forget_after=1) as (_, url):
        calls = clients(url)
        assert [await call("INCR", "forgotten") for call in calls] == [1, 2]
        await asyncio.sleep(TIMEOUT + 0.2)
        assert [await call("INCR", "forgotten") for call in calls] == [3, 4]


async def test_a_command_whose_reply_is_lost_is_not_sent_again(server, clients):
    async def until_it_fails(call, key):
        sent = 0
        with suppress(*REDIS_ERRORS):
            while True:
                sent += 1
                await call("INCR", key)
        return sent

    with redis_proxy(server.socket) as (proxy, url):
        for key, call in enumerate(clients(url)):
            await call("PING")
            proxy.send_signal(signal.SIGUSR1)
            assert await until_it_fails(call, key) == int(server.call("GET", key))


async def test_a_silent_node_of_a_cluster_fails_no_connection_to_a_sound_one(monkeypatch):
    asked = []

    def silent_first_once(nodes):
        nodes.sort(key=lambda node: node.port == silent.port, reverse=not asked)
        asked.append(nodes[0].port)

    with Cluster() as cluster:
        bus, sound = Bus(cluster.url), cluster.pair_of(keys.HOME)
        silent, _ = next(pair for pair in cluster.pairs if pair != sound)
        await bus.shared().call("PING")
        silent.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr("matchbus.bus.connection.SLOT_MAP_SECONDS", 0)
        monkeypatch.setattr(random, "shuffle", silent_first_once)  # redis-py's order of asking.
        try:
            assert await bus.connection().call("PING") == b"PONG"
        finally:
            await bus.close()
    assert asked[0] == silent.port


async def test_connections_made_together_all_find_a_silent_primary_s_successor(monkeypatch):
    with Cluster() as cluster:
        bus, (silent, successor) = Bus(cluster.url), cluster.pair_of(keys.HOME)
        await bus.shared().call("PING")
        silent.process.send_signal(signal.SIGSTOP)
        successor.call("CLUSTER", "FAILOVER", "TAKEOVER")

        def knows(node):
            return successor.port in [slots[2][1] for slots in node.call("CLUSTER", "SLOTS")]

        wait_for(lambda: all(map(knows, set(cluster.nodes) - {silent})), "the new map")
        bus._mapped_at -= SLOT_MAP_SECONDS
        # redis-py's order of asking.
        monkeypatch.setattr(
            random, "shuffle", lambda nodes: nodes.sort(key=lambda node: node.port == silent.port)
        )
        try:
            pings = [bus.connection().call("PING") for _ in range(3)]
            assert await asyncio.gather(*pings, return_exceptions=True) == [b"PONG"] * 3
        finally:
            await bus.close()


async def test_after_a_failover_one_call_fails_and_the_whole_pool_follows():
    with OneAddress() as servers:
        client = sync_client(servers.url)
        pool = client.connection_pool
        for connection in [pool.get_connection() for _ in range(5)]:
            pool.release(connection)
        servers.fail_over()
        with pytest.raises(redis.ConnectionError, match="no longer the primary"):
            client.incr("{mb}:count")
        for number, connection in enumerate([pool.get_connection() for _ in range(5)]):
            connection.send_command("INCR", "{mb}:count")
            assert connection.read_response() == number + 1


def test_a_slot_on_its_way_to_a_primary_with_none_is_waited_out():
    with (
        TwoPrimaries() as servers,
        sync_client(servers.url) as client,
        sync_client(servers.url) as idle,
    ):
        key = f"{keys.HOME}:new"
        (source, _), target, slot = servers.pair_of(key), servers.add_primary(), client.keyslot(key)
        source_id, target_id = (each.call("CLUSTER", "MYID") for each in (source, target))
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        with pytest.raises(redis.ConnectionError, match="moving"):
            client.incr(key)
        for each in target, source:
            each.call("CLUSTER", "SETSLOT", slot, "NODE", target_id)
        assert (client.incr(key), idle.incr(key)) == (1, 2)
