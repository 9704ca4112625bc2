"""Shards that share an inbox and a commit, against a real Redis and with no processes."""

import asyncio
import math
import time
from unittest.mock import AsyncMock, Mock

import msgspec
import pytest
from structlog.testing import capture_logs

from matchbus.bus import keys
from matchbus.bus.messages import Detach, MatchUpdate, Post, ShardEntry, ShardReport, to_shard
from matchbus.bus.registry import PeerStatus, Process, Registry
from matchbus.bus.routes import Routes
from matchbus.node import Node
from matchbus.periodic import beat_after
from matchbus.runtime.records import Outcome
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_workers import endings, runner
from matchbus_workers.bots.stream import BotRequest, BotStream
from matchbus_workers.commits import commit_together
from matchbus_workers.group import ShardGroup
from matchbus_workers.inbox import Backlog, GroupInbox
from matchbus_workers.shard import Shard
from matchbus_workers.store import ShardStore
from tests.support.relay import Relay, Relay2
from tests.support.stack import Stack, eventually
from tests.workers.test_shard import Driver

A, B = "mb.a", "mb.b"


class Owner:
    """Does for a group what a worker does, one step at a time."""

    def __init__(self, url):
        self.node = Node("worker", Settings(redis_url=url))
        self.redis = self.node.bus.shared()
        self.inbox = GroupInbox(self.node, keys.HOME, "game", lambda: None)
        self.stores, self.backlogs = {}, {}
        self.reading = asyncio.create_task(self.inbox.run())

    async def claim(self, *shards):
        for id in shards:
            store = self.stores[id] = ShardStore(self.redis, id, self.node.id, self.inbox.key)
            _, cursors = await store.claim(await store.current_owner(), after_death=False)
            self.backlogs[id] = Backlog(id, cursors)
            await self.redis.write([self.inbox.add(self.backlogs[id])])

    async def numbers(self, shard, last):
        """Of the posts for a shard, once that with the number `last` has come."""

        def so_far():
            posts = [msgspec.msgpack.decode(raw, type=Post) for raw in self.backlogs[shard].posts]
            return [control.connection for post in posts for control in post.controls]

        await eventually(lambda: last in so_far())
        return so_far()

    async def commit(self):
        """Each shard has an update for one gateway. Returns the shards that were fenced."""
        commits = []
        for id, store in self.stores.items():
            shard = Shard(id, None)
            shard.updates["gateway"].append(MatchUpdate(id, 0, 0, 0, [], {}, {}))
            commits.append(store.prepare(shard, None, self.backlogs[id].cursors, compact=False))
        return [each.shard for each in await commit_together(self.redis, self.inbox.key, commits)]


def post(number):
    return Post(controls=[Detach("match", number)])


@pytest.fixture(scope="module")
def stack():
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0, redis_delay_ms=2) as running:
        yield running


@pytest.fixture
async def owners(stack):
    stack.redis.flushall()
    stack.redis.xadd(keys.gateway_stream(keys.HOME, "gateway"), {"updates": b"\x90"})
    made = [Owner(stack.settings["redis_url"]) for _ in range(3)]
    yield made
    for owner in made:
        owner.reading.cancel()
        await owner.node.bus.close()


def shown(stack):
    entries = stack.redis.xrange(keys.gateway_stream(keys.HOME, "gateway"))[1:]
    return [[each[0] for each in msgspec.msgpack.decode(one[b"updates"])] for _, one in entries]


async def test_posts_follow_a_shard_once_each_and_in_order(stack, owners):
    first, second, third = owners
    routes = Routes(first.redis)
    await first.claim(A, B)
    await routes.send({A: post(1), B: post(1)})
    assert await first.numbers(A, 1) == await first.numbers(B, 1) == [1]
    assert len(stack.redis.xrevrange(first.inbox.key, count=1)[0][1]) == 2
    await first.commit()

    # The first two owners read these and commit nothing more, and the gateway is told nothing.
    await routes.send({A: post(2), B: post(2)})
    await second.claim(A)
    await routes.send({A: post(3), B: post(3)})
    await third.claim(A, B)
    await routes.send({A: post(4), B: post(4)})
    assert await third.numbers(A, 4) == await third.numbers(B, 4) == [2, 3, 4]
    assert not stack.redis.exists(first.inbox.key, second.inbox.key)


async def test_a_long_backlog_is_not_overtaken(owners):
    owner = owners[0]
    owner.reading.cancel()
    await owner.claim(A)
    await owner.redis.write([to_shard(A, post(number)) for number in range(1500)])
    await Routes(owner.redis).send({A: post(1500)})
    owner.inbox._on_posts = owner.inbox.note_taken
    owner.reading = asyncio.create_task(owner.inbox.run())
    assert await owner.numbers(A, 1500) == list(range(1501))


async def test_a_fenced_shard_is_left_out_of_its_groups_commit(stack, owners):
    first, second, _ = owners
    await first.claim(A, B)
    assert await first.commit() == []
    await second.claim(A)
    head = stack.redis.get(keys.shard(A).head)
    assert await first.commit() == [A]
    assert (shown(stack), stack.redis.get(keys.shard(A).head)) == ([[A, B], [B]], head)


async def test_only_the_shard_that_redis_has_lost_is_written_again(stack, owners):
    owner = owners[0]
    await owner.claim(A, B)
    await owner.commit()
    stack.redis.delete(keys.shard(B).head)
    with capture_logs() as logs:
        assert await owner.commit() == []
    assert ([line["shard"] for line in logs], shown(stack)) == ([B], [[A, B], [A, B]])


async def test_a_shard_keeps_only_its_newest_final_views(stack, owners):
    owner, full = owners[0], bytes(endings.MAX_BYTES // 32 - endings.OVERHEAD_BYTES)
    await owner.claim(A, B)
    for id, count in ((B, 1), (A, 40)):
        for number in range(count):
            shard, match = Shard(id, None), f"{id}-{number}"
            shard.ended = [Mock(id=match, ending=full, outcome=Outcome(), loaded=False, save=bytes)]
            commands = owner.stores[id]._save_endings(shard)
            assert not await owner.redis.write(commands)
    kept = {keys.ending(A, f"{A}-{number}") for number in range(8, 40)} | {keys.ending(B, f"{B}-0")}
    assert {name.decode() for name in stack.redis.keys("*:ending:*")} == kept


@pytest.mark.parametrize(("gateways", "gathers"), [([1, 1], False), ([3, 1, 0], True)])
async def test_a_group_waits_for_the_posts_of_several_gateways(owners, gateways, gathers):
    """A commit between two deliveries may be for one gateway, though the others are still there."""
    owner = owners[0]
    await owner.claim(A)

    def step(*_):
        shard = Shard(A, None)
        shard.updates.update({f"gateway-{number}": [] for number in range(gateways.pop(0))})
        return owner.stores[A].prepare(shard, None, owner.backlogs[A].cursors, compact=False)

    member = Mock(due_at=0, ended=asyncio.Future(), step=step)
    member.after_commit = lambda now: gateways or member.ended.set_result(now)
    group, began = ShardGroup(owner.node, Mock(), keys.HOME, "game", 20), time.monotonic()
    running = asyncio.create_task(group.run())
    await group.run_until_ended(member)
    running.cancel()
    assert (group.inbox.gather_until > began) == gathers


@pytest.mark.parametrize(
    ("now_ms", "gather_until", "wait_ms"), [(6, 1, 49), (40, 1, 15), (4, 1, 51), (40, 0, 0)]
)
async def test_a_gathering_inbox_reads_just_after_a_beat(
    monkeypatch, now_ms, gather_until, wait_ms
):
    clock = Mock(time=lambda: 1_800_000_000 + now_ms / 1000, monotonic=lambda: now_ms / 1000)
    sleep = AsyncMock(side_effect=asyncio.CancelledError)
    monkeypatch.setattr("matchbus.periodic.time", clock)
    monkeypatch.setattr("matchbus_workers.inbox.time", clock)
    monkeypatch.setattr("matchbus_workers.inbox.asyncio", Mock(sleep=sleep))
    inbox = GroupInbox(Mock(), keys.HOME, "game", Mock(), period=0.05)
    inbox.add(Mock())
    inbox._read, inbox.gather_until = AsyncMock(return_value=1), gather_until
    with pytest.raises(asyncio.CancelledError):
        await inbox.run()
    sleep.assert_awaited_once_with(pytest.approx(wait_ms / 1000, abs=1e-5))


async def test_a_delivery_falls_due_just_before_the_gateways_post(owners, monkeypatch):
    """Any later, and the step that their posts set off would leave it for the next."""
    adopted = successor(owners[0], monkeypatch, type("Paced", (Relay,), {"tick_rate": 20}))
    assert await adopted._adopt(asyncio.Lock())
    adopted._start_clock()
    adopted.shard.due, adopted._next_upkeep = 1234, math.inf
    adopted.after_commit(0)
    assert 0.001 < beat_after(adopted.due_at, 1 / 20) - adopted.due_at < 0.002


def successor(owner, monkeypatch, game):
    """A runner for `A`, which is listed at version 1. The test says which workers are alive."""
    monkeypatch.setattr(Registry, "connected", True)
    owner.node.registry.beat = AsyncMock()
    group = ShardGroup(owner.node, Mock(), keys.HOME, "game", post_rate=0)
    entry = ShardEntry(id=A, game="game", version=1)
    return runner.ShardRunner(owner.node, Mock(), group, entry, Rules("game", game))


@pytest.mark.parametrize("beating", [True, False])
async def test_the_commit_that_migrates_tells_the_lobby(stack, owners, monkeypatch, beating):
    """If its worker then dies, those of the listed version would be dealt it, and all refuse it."""
    driver = Driver(Rules("game", Relay))
    driver.start()
    driver.compact()
    stack.redis.hset(keys.shard(A).records, "m", driver.records[0])
    migrating = successor(owners[0], monkeypatch, Relay2)
    monkeypatch.setattr(Registry, "connected", beating)
    assert await migrating._adopt(asyncio.Lock())
    assert not await successor(owners[1], monkeypatch, Relay)._adopt(asyncio.Lock())
    ((_, news),) = stack.redis.xrange(keys.partition(keys.HOME, 0).inbox)
    (report,) = msgspec.msgpack.decode(news[b"messages"], type=list[ShardReport])
    assert (report.version, report.matches) == (2, ["m"])


async def test_no_shard_waits_for_a_draining_worker_that_has_died(owners, monkeypatch):
    """Handovers take turns, so each wait would add to the pause of all the other shards."""
    monkeypatch.setattr(runner, "RELEASE_SECONDS", math.inf)
    old, new, _ = owners
    await old.claim(A)
    holder = Process(id=old.node.id, role="worker", hostname="", pid=0, shards=[A], draining=True)
    new.node.registry.peers, turn = [PeerStatus(holder, 2, True)], asyncio.Lock()
    adopting = asyncio.create_task(successor(new, monkeypatch, Relay)._adopt(turn))
    await eventually(turn.locked)
    new.node.registry.peers = [PeerStatus(holder, 2, False)]
    assert await asyncio.wait_for(adopting, 20)
    assert await old.commit() == [A]


async def test_a_bots_request_is_repeated_if_its_reader_died_before_deleting_it(stack, owners):
    owner, request = owners[0], BotRequest(A, "m", 0, 1, "plain", b"null")
    stream = BotStream(owner.node.bus, "game", 1)
    (read,) = await stream.add([(b"", True, request)])
    stack.redis.xreadgroup("bots", "bots", {stream.key: ">"}, noack=True)
    (unread,) = await stream.add([(read, False, request)])
    assert await stream.add([(unread, False, request)]) == [unread]
    assert await stream.take(owner.redis) == [request]
    assert await stream.length() == 0
