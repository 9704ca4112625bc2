"""Simulated workers, which read as real ones do and answer with events that real matches gave."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from random import Random

import msgspec

from benchmarks.players import COMMANDS_PER_SECOND, GAME, SEATS, commands, start_of
from benchmarks.slice.layout import POST_RATE, TICK_RATE
from matchbus.bus import keys
from matchbus.bus.connection import Command
from matchbus.bus.messages import (
    UPDATES,
    Attach,
    Control,
    Finished,
    MatchUpdate,
    Post,
    PresenceChange,
    SeatSnapshot,
    ShardEntry,
    Start,
    encode,
    to_gateway,
    to_lobby,
)
from matchbus.node import Node
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.records import Outcome
from matchbus_workers.inbox import Backlog, GroupInbox, until_posted
from matchbus_workers.shard import Shard
from matchbus_workers.store import ShardStore

RECORDED_MATCHES = 40
RECORDED_SECONDS = 25
ABANDONED = Outcome(aborted="abandoned", reason="Everyone left.")

_decode_post = msgspec.msgpack.Decoder(Post).decode


@dataclass
class Recording:
    view: bytes
    with_ack: Iterator[list[bytes]]
    """The events of ticks in which a given player's command was acknowledged."""
    without_ack: Iterator[list[bytes]]


def record() -> Recording:
    shard, random = Shard("mb.recorded", installed_games()[GAME]), Random(0)
    starts = [start_of(str(number)) for number in range(RECORDED_MATCHES)]
    seats = [(start.match, player.id) for start in starts for player in start.players if player]
    attaches = [Attach(match, n, player, 1, True) for n, (match, player) in enumerate(seats)]
    shard.run(0, 0, [encode(Post("gateway", [], [*starts, *attaches]))])
    view = shard.actors[starts[0].match].view(0)
    players = [(each, commands(Random(each.connection)), count(1)) for each in attaches]
    ticks: dict[bool, list[list[bytes]]] = {False: [], True: []}
    for tick in range(1, RECORDED_SECONDS * TICK_RATE):
        shard.updates.clear()
        plays = [
            (seat.match, seat.connection, next(numbers), 0, next(sent))
            for seat, sent, numbers in players
            if random.random() < COMMANDS_PER_SECOND / TICK_RATE
        ]
        shard.run(shard.clock, 1000 * tick // TICK_RATE, [encode(Post("gateway", plays))])
        updates = {update.match: update for update in shard.updates["gateway"]}
        for seat in attaches[::SEATS]:
            update = updates.get(seat.match)
            acked = update is not None and seat.connection in update.acks
            ticks[acked].append(update.events if update else [])
    return Recording(view, cycle(ticks[True]), cycle(ticks[False]))


@dataclass(slots=True)
class _Match:
    start: Start
    seq: int = 0
    attached: bool = False


class Worker:
    """For a deployment with one real gateway."""

    def __init__(self, node: Node, recording: Recording) -> None:
        self.node, self._recording = node, recording
        self._inboxes: dict[str, GroupInbox] = {}

    async def adopt(self, entry: ShardEntry) -> None:
        node, tag = self.node, keys.shard_tag(entry.id)
        node.process.shards.append(entry.id)
        if tag not in self._inboxes:
            self._inboxes[tag] = inbox = GroupInbox(node, tag, GAME, lambda: None)
            node.spawn(inbox.run())
            node.spawn(self._tick(tag, inbox))
        inbox, redis = self._inboxes[tag], node.bus.shared(tag)
        store = ShardStore(redis, entry.id, node.id, inbox.key)
        _, cursors = await store.claim("", after_death=False)
        await redis.write([inbox.add(Backlog(entry.id, cursors))])

    async def _tick(self, tag: str, inbox: GroupInbox) -> None:
        redis = self.node.bus.connection(tag)
        matches: dict[str, _Match] = {}
        gateway = ""
        for tick in count():
            await asyncio.sleep(until_posted(1 / POST_RATE))
            now = 1000 * tick // TICK_RATE
            acks: dict[str, dict[int, int]] = {}
            updates: list[MatchUpdate] = []
            news: list[Command] = []
            inbox.note_taken()
            for backlog in inbox.backlogs:
                posts, backlog.posts = backlog.posts, []
                for post in map(_decode_post, posts):
                    gateway = post.gateway or gateway
                    for id, connection, number, _, _ in post.plays:
                        acks.setdefault(id, {})[connection] = number
                    for control in post.controls:
                        if finished := self._obey(control, backlog.shard, matches, updates):
                            news.append(to_lobby(tag, [finished]))
            for id, match in matches.items() if acks else ():
                acked = acks.get(id, {})
                events = next(self._recording.with_ack if acked else self._recording.without_ack)
                if match.attached and (events or acked):
                    after, match.seq = match.seq, match.seq + len(events)
                    updates.append(MatchUpdate(id, after, match.seq, now, events, {}, acked))
            if updates or news:
                await redis.write([*news, to_gateway(tag, gateway, UPDATES, updates)])

    def _obey(
        self, control: Control, shard: str, matches: dict[str, _Match], updates: list[MatchUpdate]
    ) -> Finished | None:
        if isinstance(control, Start):
            matches[control.match] = _Match(control)
        elif match := matches.get(control.match):
            update = MatchUpdate(control.match, match.seq, match.seq, 0, [], {}, {})
            if isinstance(control, Attach):
                snapshot = SeatSnapshot([0], 0, [], self._recording.view)
                update.snapshots, match.attached = {control.connection: snapshot}, True
                updates.append(update)
            elif isinstance(control, PresenceChange) and control.presence == "left":
                update.outcome = ABANDONED
                updates.append(update)
                del matches[control.match]
                return Finished(
                    match=update.match, shard=shard, start=match.start, outcome=ABANDONED
                )
        return None


async def run_workers(nodes: list[Node], on_ready: Callable[[], None]) -> None:
    recording = record()
    workers = {node.id: Worker(node, recording) for node in nodes}
    redis, adopted = nodes[0].bus.shared(), set()
    async for _ in nodes[0].bus.connection().listen(keys.WORKERS_CHANNEL):
        on_ready()
        for raw in await redis.call("HVALS", keys.SHARDS):
            entry = msgspec.msgpack.decode(raw, type=ShardEntry)
            if entry.id not in adopted:
                adopted.add(entry.id)
                await workers[entry.made_for].adopt(entry)
