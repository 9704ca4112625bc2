"""The lobby's store and loop against a real Redis, with partitions under a cluster's tags."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
import structlog

from matchbus import metrics
from matchbus.bus import keys, lobby
from matchbus.bus.connection import Bus
from matchbus.bus.messages import LOST, Finished, ShardEntry, Start, encode, to_partition
from matchbus.runtime.records import Setup
from matchbus_services.lobby import rules
from matchbus_services.lobby.documents import Eviction, PendingRepair, ShardListing, ShardMatches
from matchbus_services.lobby.messages import Due, ListShard, PlaceMatch
from matchbus_services.lobby.repair import REPAIR_MS
from matchbus_services.lobby.runner import PartitionRunner
from matchbus_services.lobby.store import ENTRIES_PER_READ, PartitionStore
from matchbus_services.lobby.transaction import Effects
from tests.faults.servers import Single
from tests.services.lobby.model import Model
from tests.support.stack import eventually

FACTS = replace(Model().facts, now=1000)
HOME_TAG, OTHER_TAG = keys.CLUSTER_TAGS[:2]


@pytest.fixture(scope="module")
def servers():
    with Single() as running:
        yield running


@pytest.fixture
async def bus(servers):
    servers.server.call("FLUSHALL")
    made = Bus(servers.url)
    made.tags = keys.CLUSTER_TAGS
    made._shared = {tag: made.connection(tag) for tag in made.tags}
    made._connections = set(made._connections)  # Also those of the stores that a test drops.
    yield made
    await made.close()


async def claimed(bus, number):
    store = PartitionStore(bus, keys.partition_tag(bus.tags, number), "lobby")
    await store.claim([number])
    return store


def listing(version):
    return ListShard(entry=ShardEntry(id="mb.1", game="race", version=version))


def telling_home(version):
    return Effects(messages=[(1, 0, listing(version))], partitions={1})


async def heard(store):
    return [message.entry.version for _, message in store.take(await store.wait_for_entries(1))]


async def post(bus, *messages):
    await bus.shared().write([to_partition(HOME_TAG, 0, messages)])


async def test_a_successor_relays_the_outbox_and_a_late_repeat_is_dropped(bus):
    home, frozen = await claimed(bus, 0), await claimed(bus, 1)
    relay, thawed = frozen._relay, asyncio.Event()

    async def relay_late(outboxes):
        await thawed.wait()
        await relay(outboxes)

    frozen._relay = relay_late
    committing = asyncio.create_task(frozen.commit(telling_home(1), 1000))
    await eventually(lambda: bus.shared().call("GET", keys.partition(OTHER_TAG, 1).outbox))
    successor = await claimed(bus, 1)
    assert await successor.commit(telling_home(2), 0)  # Its clock is behind.
    assert await heard(home) == [1, 2]
    assert await home.commit(Effects(), 1000)

    thawed.set()
    assert await committing
    assert not await frozen.commit(telling_home(3), 2000)
    assert frozen.partitions == {}
    assert await successor.commit(telling_home(4), 2000)
    assert await heard(await claimed(bus, 0)) == [4]


async def test_a_lost_reply_is_no_loss_and_lost_writes_are_noticed(bus):
    home, store = await claimed(bus, 0), await claimed(bus, 1)
    redis, head = bus.shared(OTHER_TAG), keys.partition(OTHER_TAG, 1).head
    write = redis.write

    async def lose_reply(*arguments):
        await write(*arguments)
        del redis.write
        raise ConnectionError

    redis.write = lose_reply
    assert await store.commit(telling_home(1), 1000)
    await redis.call("DEL", head)
    assert not await store.commit(telling_home(2), 1000)
    assert (await heard(home), store.partitions) == ([1], {})


@pytest.fixture
async def runner(bus):
    async def facts():
        return FACTS

    registry = SimpleNamespace(now=lambda: FACTS.now, age=lambda entry: 0)
    node = SimpleNamespace(bus=bus, id="a", registry=registry)
    made = PartitionRunner(node, HOME_TAG, facts, lambda: False, asyncio.Lock())
    made.assign({0}, set())
    task = asyncio.create_task(made.run())
    await eventually(lambda: made.store.partitions)
    yield made
    assert not task.done()
    task.cancel()
    await asyncio.wait([task])


def held(runner, kind):
    return [each for p in runner.store.partitions.values() for each in p.documents[kind].values()]


async def test_a_step_that_cannot_be_stored_costs_no_other(bus, runner, monkeypatch):
    def unsound(tx, order):
        tx.add(Eviction(id="x", code="", reason="", at=2**70))

    monkeypatch.setitem(rules._HANDLERS, lobby.Evict, unsound)
    with structlog.testing.capture_logs() as lines:
        evict = lobby.Evict(subject="x", code="", reason="", at=0)
        await post(bus, evict, listing(7))
        await eventually(lambda: bus.shared().call("GET", keys.partition(HOME_TAG, 0).head))
    assert (held(runner, Eviction), held(runner, ShardListing)[0].entry.version) == ([], 7)
    errors = [line["event"] for line in lines if line["log_level"] == "error"]
    assert errors == ["lobby batch failed", "lobby step failed"]


async def test_a_lost_match_is_counted_once_though_its_batch_is_redone(bus, runner):
    setup = Setup(game="race", version=1, seed="", options={}, seats=[], map=b"null")
    start = Start(match="m", room="r", setup=setup, players=[], expected=[], mode=None)
    await post(bus, PlaceMatch(start=start, tag=HOME_TAG, workers=["w"]))
    await eventually(lambda: bus.shared().call("HLEN", keys.SHARDS))
    (shard,) = held(runner, ShardMatches)
    lost = metrics.MATCHES_ENDED.labels("race", "lost")._value
    before = lost.get()
    await bus.shared().call("DEL", keys.partition(HOME_TAG, 0).head)  # So the next commit fails.
    await post(bus, Finished(match="m", shard=shard.id, start=None, outcome=LOST))
    await eventually(lambda: bus.shared().call("GET", keys.partition(HOME_TAG, 0).head))
    await post(bus, listing(7))
    await eventually(lambda: len(held(runner, ShardListing)) == 2)
    assert lost.get() == before + 1


async def test_a_later_release_s_kind_of_document_is_left_for_that_release(bus):
    redis, key = bus.shared(), keys.partition(HOME_TAG, 0).documents
    await redis.call("HSET", key, "Novelty:1", encode({"type": "Novelty", "id": "1"}))
    store = await claimed(bus, 0)
    assert await store.commit(rules.apply(store.partitions, [(0, listing(1))], FACTS), FACTS.now)
    assert await redis.call("HEXISTS", key, "Novelty:1")


async def test_a_replica_that_returns_loads_only_what_has_changed(bus):
    store = PartitionStore(bus, HOME_TAG, "lobby")
    await store.claim([0, 1, 2, 3])
    assert await store.commit(Effects(partitions={1, 2}), 1000)
    await bus.shared().call("DEL", keys.partition(HOME_TAG, 2).head)
    await PartitionStore(bus, HOME_TAG, "other").claim([3])
    await store.release_changed()
    assert list(store.partitions) == [0, 1]


async def test_a_replica_that_returns_learns_what_another_did_meanwhile(bus, runner):
    other = await claimed(bus, 0)
    effects = rules.apply(other.partitions, [(0, listing(7))], FACTS)
    assert await other.commit(effects, 1000)
    runner.reload()
    runner.assign({0}, set())
    await eventually(lambda: held(runner, ShardListing))


async def test_a_fenced_replica_drops_all_that_was_taken_and_serves_the_rest_at_once(bus, runner):
    bus.tags = (HOME_TAG,)
    runner.assign({0, 1, 2}, set())
    await eventually(lambda: len(runner.store.partitions) == 3)
    await PartitionStore(bus, HOME_TAG, "newcomer").claim([1, 2])
    await bus.shared().write([to_partition(HOME_TAG, 1, [listing(7)])])
    await eventually(lambda: 1 not in runner.store.partitions)
    await post(bus, listing(7))
    await eventually(lambda: bus.shared().call("GET", keys.partition(HOME_TAG, 0).head))
    assert list(runner.store.partitions) == [0]


async def test_a_backlog_is_served_without_waiting_for_more_to_gather(bus, runner, monkeypatch):
    monkeypatch.setattr("matchbus_services.lobby.runner.BUSY_BATCH_SECONDS", 3600)
    versions = range(1, 3 * ENTRIES_PER_READ)
    await post(bus, listing(0))  # The first read after a claim has no bound.
    await eventually(lambda: held(runner, ShardListing))
    await bus.shared().write([to_partition(HOME_TAG, 0, [listing(each)]) for each in versions])
    await eventually(lambda: held(runner, ShardListing)[0].entry.version == versions[-1])


async def test_a_successor_makes_the_repair_that_was_due_and_makes_it_once(bus):
    async def repairs(now):
        store = await claimed(bus, 0)
        due = list(store.partitions[0].take_due(now))
        effects = rules.apply(
            store.partitions, [(0, each) for each in due], replace(FACTS, now=now)
        )
        assert await store.commit(effects, now)
        return due

    first = await claimed(bus, 0)
    effects = rules.apply(first.partitions, [(0, lobby.RollCall("gateway-1", []))], FACTS)
    assert await first.commit(effects, FACTS.now)
    later, repair = FACTS.now + REPAIR_MS, Due(PendingRepair, "")
    assert [await repairs(now) for now in (FACTS.now, later, later)] == [[], [repair], []]
