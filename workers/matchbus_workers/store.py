"""Reads a shard from Redis, and turns what it did into fenced commits."""

import asyncio
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial

import msgspec

from matchbus.bus import keys, routes
from matchbus.bus.connection import Command, RedisConnection, Script
from matchbus.bus.fencing import Fence, Fenced
from matchbus.bus.messages import Finished, encode, to_lobby
from matchbus_workers.actor import Actor
from matchbus_workers.commits import Commit
from matchbus_workers.endings import Endings
from matchbus_workers.inbox import Cursors
from matchbus_workers.shard import Shard
from matchbus_workers.stored import Head, JournalEntry, Record, Tombstone
from matchbus_workers.tombstones import MAX_TOMBSTONES, Tombstones
from matchbus_workers.world import World

LOG_SECONDS = 3 * 86400
REDO_MS = 30_000
"""How much of its past a shard can write again if Redis loses it, by the shard's clock."""

_LOAD = Script("matchbus_workers", "load")
_decode_head = msgspec.msgpack.Decoder(Head).decode
_decode_sound_record = msgspec.msgpack.Decoder(Record).decode
_decode_entry = msgspec.msgpack.Decoder(JournalEntry).decode
_decode_tombstone = msgspec.msgpack.Decoder(Tombstone).decode


def decode_record(raw: bytes) -> Record:
    try:
        return _decode_sound_record(raw)
    except msgspec.ValidationError:
        fields = msgspec.msgpack.decode(raw, type=dict[str, msgspec.Raw])
        return _decode_sound_record(encode({**fields, "checkpoint": None, "unreadable": True}))


@dataclass
class Stored:
    head: Head
    adoptions: int
    """Since the shard last ran a while without its worker dying."""
    suspect: str | None
    """The match whose game was running when it last died, if that was being traced."""
    suspect_since: int
    tombstones: Tombstones
    records: list[Record]
    journal: list[JournalEntry]


class _Recent:
    """Commands already committed, whose content the shard no longer holds."""

    def __init__(self) -> None:
        self._kept: deque[tuple[Head, list[Command]]] = deque()

    def keep(self, head: Head, commands: list[Command]) -> list[Command]:
        """`head` is that of the commit before theirs."""
        self._kept.append((head, commands))
        return commands

    def forget_before(self, clock: int) -> None:
        while self._kept and self._kept[0][0].clock < clock:
            self._kept.popleft()

    def after(self, serial: int) -> list[Command]:
        return [command for head, kept in self._kept if head.serial >= serial for command in kept]


class ShardStore:
    def __init__(self, redis: RedisConnection, shard_id: str, worker: str, group: str) -> None:
        """`group` is the key of the group's inbox."""
        self.redis = redis
        self.keys = keys.shard(shard_id)
        self.head = Head()
        self.journal_bytes = 0
        self.fence = Fence(self.keys.owner, self.keys.head, worker)
        self._shard_id, self._group = shard_id, group
        self._routes = keys.routes(redis.tag)
        self._recent_logs = _Recent()
        self._recent_results = _Recent()
        self._endings = Endings(shard_id)

    async def current_owner(self) -> str:
        """A worker's id, a colon and a random epoch; or nothing."""
        owner: bytes = await self.redis.call("GET", self.keys.owner) or b""
        return owner.decode()

    async def version(self) -> int:
        head = await self.redis.call("GET", self.keys.head)
        return _decode_head(head).version if head else 0

    async def claim(self, owner: str, *, after_death: bool) -> tuple[Stored, Cursors]:
        """Take the shard and read it. Raises Fenced if its owner is no longer `owner`."""
        names = (*self.keys, self._routes, self._group)
        change = (owner, self.fence.owner, int(after_death), self._shard_id, keys.group_cursors(""))
        reply = await self.redis.run(_LOAD, names, *change)
        if reply is None:
            raise Fenced
        self.fence.head, group_cursor, trouble, ended, records, journal = reply
        adoptions, suspect, since = trouble
        self.head = _decode_head(self.fence.head) if self.fence.head else Head()
        stored = Stored(
            self.head,
            int(adoptions or 0),
            suspect.decode() if suspect else None,
            int(since or 0),
            Tombstones({stone.match: stone.outcome for stone in map(_decode_tombstone, ended)}),
            [decode_record(raw) for raw in records],
            [_decode_entry(raw) for raw in journal],
        )
        return stored, Cursors(self.head.cursor.encode(), group_cursor)

    def prepare(
        self,
        shard: Shard,
        entry: JournalEntry | None,
        cursors: Cursors,
        *,
        compact: bool,
        also: tuple[Command, ...] = (),
    ) -> Commit:
        """What stores one run of the shard and publishes its events. It must be written next."""
        tag, cursor = self.redis.tag, cursors.own.decode()
        commands = self._save_endings(shard) if shard.ended else []
        if shard.finished:
            commands += self._recent_results.keep(self.head, [to_lobby(tag, shard.finished)])
            shard.finished = []
        updates, shard.updates = shard.updates, defaultdict(list)
        if compact:
            commands += self._compact(shard, cursor)
        elif entry is not None:
            encoded = encode(entry)
            self.journal_bytes += len(encoded)
            commands.append(("RPUSH", self.keys.journal, encoded))
        head = self._next_head(shard, cursor, compact)
        rewrite = partial(self._rewrite, shard, cursor)
        return Commit(shard.id, self.fence, head, commands, also, updates, cursors.group, rewrite)

    def recent_results(self) -> list[Command]:
        """To tell the lobby again: in a cluster its server can lose writes while ours does not."""
        return self._recent_results.after(0)

    def _next_head(self, shard: Shard, cursor: str, compact: bool) -> bytes:
        serial = self.head.serial + 1
        compacted = serial if compact else self.head.compacted
        rules = shard.rules if shard.actors else None
        version, presentation = (rules.version, rules.presentation) if rules else (0, None)
        now, digests = time.time_ns() // 1_000_000, shard.digests()
        self.head = Head(
            serial, compacted, shard.clock, cursor, now, version, digests, presentation
        )
        return encode(self.head)

    def _save_endings(self, shard: Shard) -> list[Command]:
        commands: list[Command] = []
        for actor in shard.ended:
            assert actor.outcome is not None
            commands += self._save_log(shard.id, actor)
            commands += self._recent_logs.keep(self.head, self._endings.add(actor.id, actor.ending))
            commands.append(("HDEL", self.keys.records, actor.id))
            commands.append(
                ("RPUSH", self.keys.tombstones, encode(Tombstone(actor.id, actor.outcome)))
            )
            record, recorded = actor.record, actor.record.recorded
            finished = Finished(
                match=actor.id,
                shard=shard.id,
                start=record.start,
                outcome=actor.outcome,
                input_count=record.inputs_logged,
                quitters=record.quitters,
                time=record.time,
                event_count=record.checkpoint.event_count if record.checkpoint else 0,
                segments=0 if recorded.given_up else recorded.segments,
                earnings=actor.earnings,
            )
            if actor.loaded:
                finished.details, finished.time = actor.match.details, actor.match.time
                finished.event_count = actor.match.event_count
                finished.digest = actor.match.digest if record.revision else None
            if isinstance(actor, World):
                finished.seats = record.seats
                # A world that was not recovered may have stopped before its last join.
                joins = [round(seat.joined * 1000) for seat in record.seats]
                finished.time = max([finished.time, *joins])
                finished.roster = actor.match.roster if actor.earnings else None
            shard.finished.append(finished)
        shard.changed.difference_update(shard.ended)
        shard.ended = []
        return commands

    def _compact(self, shard: Shard, cursor: str) -> list[Command]:
        """Move the journal's content into the records and logs of the matches it touched."""
        commands: list[Command] = []
        for actor in shard.changed:
            commands += self._save_log(shard.id, actor)
            commands.append(("HSET", self.keys.records, actor.id, encode(actor.record)))
        shard.changed.clear()
        self.journal_bytes = 0
        return [
            *commands,
            ("UNLINK", self.keys.journal),
            ("XTRIM", self.keys.inbox, "MINID", cursor),
            # Only now: the journal may hold the start of any match ended since the last time.
            ("LTRIM", self.keys.tombstones, -MAX_TOMBSTONES, -1),
        ]

    def _rewrite(self, shard: Shard, cursor: str) -> tuple[bytes, list[Command]]:
        shard.changed.update(shard.actors.values())
        reached = _decode_head(self.fence.head).serial if self.fence.head else 0
        commands: list[Command] = [
            *self._recent_logs.after(reached),
            ("UNLINK", self.keys.records, self.keys.tombstones),
            *(
                ("RPUSH", self.keys.tombstones, encode(Tombstone(match, outcome)))
                for match, outcome in shard.tombstones.outcomes.items()
            ),
            *self._compact(shard, cursor),
            *self._recent_results.after(reached),
        ]
        return self._next_head(shard, cursor, True), commands

    def _save_log(self, shard_id: str, actor: Actor) -> list[Command]:
        chunk = actor.save()
        if not chunk:
            return []
        key = keys.match_log(shard_id, actor.id)
        commands: list[Command] = [("RPUSH", key, chunk), ("EXPIRE", key, LOG_SECONDS)]
        return self._recent_logs.keep(self.head, commands)

    def forget_old(self) -> None:
        self._recent_logs.forget_before(self.head.clock - REDO_MS)
        self._recent_results.forget_before(self.head.clock - REDO_MS)

    async def erase(self) -> None:
        """Raises Fenced."""
        cursors = keys.group_cursors(self._group)
        commands: list[Command] = [
            ("UNLINK", *self.keys),
            ("HDEL", cursors, self._shard_id),
            ("HDEL", self._routes, self._shard_id),
            ("HSET", self._routes, routes.VERSION, f"{self.fence.owner}:erased"),
        ]
        failed = await self.redis.write_with_retry(commands, [self.fence.guard])
        if failed and failed[1]:
            raise Fenced
        await self.redis.write_with_retry([("UNLINK", self._group)], [("", "HRANDFIELD", cursors)])


async def rebuild(shard: Shard, stored: Stored) -> None:
    """Bring `shard` to the stored head, pausing often so that other shards keep their ticks."""
    shard.tombstones, shard.recovering = stored.tombstones, True
    shard.journal_version = stored.head.version
    for record in stored.records:
        shard.restore(record, stored.head.clock)
        await _pause(shard)
    for entry in [*stored.journal, JournalEntry(stored.head.clock, stored.head.clock, [])]:
        shard.run(entry.at, entry.clock, entry.posts, entry.revision)
        # All of that was published by the last owner, except the end of a match that failed now.
        endings = {actor.id for actor in shard.ended}
        for updates in shard.updates.values():
            updates[:] = [
                update for update in updates if update.outcome and update.match in endings
            ]
        await _pause(shard)
    shard.finished.clear()
    shard.resume(stored.head.digests, stored.head.presentation)
    # A world that has not come back ends for those who were in it, however far it got this time.
    seats = {match: seats for entry in stored.journal for match, seats in entry.reseated.items()}
    for actor in shard.ended:
        actor.record.seats = seats.get(actor.id, actor.record.seats)
    shard.commands = 0


async def _pause(shard: Shard) -> None:
    # While a crash is being traced, the suspect's name must not outlast its turn.
    if shard.before_game:
        shard.before_game("")
    await asyncio.sleep(0)
