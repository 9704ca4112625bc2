"""Reads a tag's partitions from Redis, and turns their effects into fenced commits."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from matchbus.bus import fencing, keys
from matchbus.bus.connection import Bus, Command
from matchbus.bus.messages import NOTICES, Post, Tagged, encode, to_gateway, to_partition, to_shard
from matchbus.bus.tolerant import decode_each, decode_one
from matchbus_services.lobby import indexes
from matchbus_services.lobby.documents import AnyDocument, Document, Member, Room
from matchbus_services.lobby.messages import AnyMessage, Deliver
from matchbus_services.lobby.transaction import Effects, Partition

ENTRIES_PER_READ = 8
"""Of each inbox. It bounds a batch, so that the lobby finishes work however much is waiting."""
NOTICES_PER_ENTRY = 64
"""A gateway serves its matches between entries."""


class PartitionHead(Struct, array_like=True):
    """Where the last commit left a partition."""

    serial: int = 0
    cursor: bytes = b"0"
    """The last inbox entry applied."""
    relayed: dict[int, int] = {}
    """The serial of the last outbox heard from each partition of another tag."""


class Outbox(Struct, array_like=True):
    """One commit's messages for other tags. They are sent after it, and again after a failover."""

    serial: int
    messages: dict[int, list[Any]]


class StoredMember(Tagged):
    room: str
    member: Member


_decode_head = msgspec.msgpack.Decoder(PartitionHead).decode
_decode_outbox = msgspec.msgpack.Decoder(tuple[int, dict[int, list[msgspec.Raw]]]).decode
_decode_document = decode_one(AnyDocument | StoredMember, "lobby")
_decode_messages = decode_each(AnyMessage, "lobby")


class PartitionStore:
    def __init__(self, bus: Bus, tag: str, process: str) -> None:
        self.partitions: dict[int, Partition] = {}
        """Those that this process holds."""
        self._bus = bus
        self._tag = tag
        self._process = process
        self._reader = bus.connection(tag)
        self._fences: dict[int, fencing.Fence] = {}
        self._heads: dict[int, PartitionHead] = {}
        self._has_outbox: set[int] = set()
        self._advanced: set[int] = set()
        """Those whose inbox has been read since their last commit."""
        self._caught_up = False

    async def claim(self, numbers: Collection[int]) -> None:
        """Take these partitions from whoever has them."""
        redis, names = self._bus.shared(self._tag), [self._keys(number) for number in numbers]
        fences = [fencing.Fence(name.owner, name.head, self._process) for name in names]
        owners = zip(names, fences, strict=True)
        await redis.write([("SET", name.owner, fence.owner) for name, fence in owners])
        reads = ((("MGET", name.head, name.outbox), ("HVALS", name.documents)) for name in names)
        replies = await redis.pipeline(list(chain(*reads)))
        outboxes = {}
        for number, fence, (head, outbox), documents in zip(
            numbers, fences, replies[::2], replies[1::2], strict=True
        ):
            fence.head, self._fences[number] = head or b"", fence
            self._heads[number] = _decode_head(head) if head else PartitionHead()
            self.partitions[number] = Partition(number, assemble(documents))
            self.partitions[number].serial += self._heads[number].serial
            if outbox:
                outboxes[number] = Outbox(*_decode_outbox(outbox))
        self._has_outbox |= outboxes.keys()
        self._caught_up = False
        await self._relay(outboxes)

    def release(self, numbers: Iterable[int]) -> None:
        for number in list(numbers):
            del self.partitions[number], self._fences[number], self._heads[number]
            self._advanced.discard(number)

    async def release_changed(self) -> None:
        """Those that another has claimed, or of which Redis has lost a commit."""
        fences = dict(self._fences)
        reads = [("MGET", self._keys(number).owner, self._keys(number).head) for number in fences]
        found = await self._bus.shared(self._tag).pipeline(reads)
        for (number, fence), (owner, head) in zip(fences.items(), found, strict=True):
            if (owner, head or b"") != (fence.owner.encode(), fence.head):
                self.release([number])

    async def wait_for_entries(self, ms: int) -> list[tuple[int, list[Any]]]:
        """What the inboxes hold, or get within `ms`. It changes nothing, so it can be cancelled."""
        inboxes = {self._keys(number).inbox.encode(): number for number in self.partitions}
        cursors = [self._heads[number].cursor for number in self.partitions]
        # What one of these partitions has sent another by its inbox must come before anything that
        # it now sends in memory, so the first read after a claim takes everything.
        count = ("COUNT", ENTRIES_PER_READ) if self._caught_up else ()
        reply = await self._reader.call("XREAD", *count, "BLOCK", ms, "STREAMS", *inboxes, *cursors)
        return [(inboxes[key], entries) for key, entries in reply or ()]

    def take(self, read: list[tuple[int, list[Any]]]) -> Iterator[tuple[int, object]]:
        """The messages in those entries. The next commit marks them as applied."""
        self._caught_up = True
        for number, entries in read:
            head = self._heads[number]
            self._advanced.add(number)
            for head.cursor, (_, messages, *relay) in entries:
                if relay:
                    sender, serial = map(int, relay)
                    if serial <= head.relayed.get(sender, 0):
                        continue
                    head.relayed[sender] = serial
                yield from ((number, message) for message in _decode_messages(messages))

    async def commit(self, effects: Effects, now: int) -> bool:
        """False if a partition was lost or rolled back; all that took part are then released."""
        advanced, self._advanced = self._advanced, set()
        numbers = effects.partitions | advanced
        heads: dict[fencing.Fence, bytes] = {}
        commands = list(write_documents(self._tag, effects))
        outboxes = self._post(effects, commands)
        for number in numbers:
            head, names = self._heads[number], self._keys(number)
            head.serial = self.partitions[number].next_serial(now)
            heads[self._fences[number]] = encode(head)
            if number in advanced:
                commands.append(("XTRIM", names.inbox, "MINID", head.cursor))
            if number in outboxes:
                outboxes[number].serial = head.serial
                commands.append(("SET", names.outbox, encode(outboxes[number])))
            elif number in self._has_outbox:
                commands.append(("UNLINK", names.outbox))
        self._has_outbox = self._has_outbox - numbers | outboxes.keys()
        try:
            written = await fencing.commit(self._bus.shared(self._tag), heads, commands)
        except fencing.Fenced:
            written = False
        if written:
            await self._relay(outboxes)
        else:
            self.release(numbers)
        return written

    def _post(self, effects: Effects, commands: list[Command]) -> dict[int, Outbox]:
        """Add what goes to streams of this tag to `commands`, and return the rest by sender."""
        tag, outboxes = self._tag, dict[int, Outbox]()
        near: list[tuple[int, object]] = []
        for sender, to, message in effects.messages:
            if keys.partition_tag(self._bus.tags, to) != tag:
                outbox = outboxes.setdefault(sender, Outbox(0, {}))
                outbox.messages.setdefault(to, []).append(message)
            elif isinstance(message, Deliver):  # The shard's inbox is within reach too.
                effects.posts.append((message.shard, message.control))
            else:
                near.append((to, message))
        commands += (to_partition(tag, to, messages) for to, messages in grouped(near))
        commands += (to_shard(to, Post(controls=sent)) for to, sent in grouped(effects.posts))
        commands += (
            to_gateway(tag, to, NOTICES, sent[at : at + NOTICES_PER_ENTRY])
            for to, sent in grouped(effects.notices)
            for at in range(0, len(sent), NOTICES_PER_ENTRY)
        )
        stream = keys.finished(tag)
        commands += (("XADD", stream, "*", "finished", encode(one)) for one in effects.finished)
        return outboxes

    async def _relay(self, outboxes: dict[int, Outbox]) -> None:
        commands = defaultdict(list)
        for sender, outbox in outboxes.items():
            for to, messages in outbox.messages.items():
                tag = keys.partition_tag(self._bus.tags, to)
                commands[tag].append((*to_partition(tag, to, messages), sender, outbox.serial))
        if commands:
            await asyncio.gather(
                *(self._bus.shared(tag).write_with_retry(sent) for tag, sent in commands.items())
            )

    def _keys(self, number: int) -> keys.PartitionKeys:
        return keys.partition(self._tag, number)


def grouped(pairs: Iterable[tuple[Any, Any]]) -> Iterable[tuple[Any, list[Any]]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups.items()


def field_name(kind: type, id: str) -> str:
    """In the hash of a partition's documents."""
    return f"{kind.__name__}:{id}"


def write_documents(tag: str, effects: Effects) -> Iterator[Command]:
    """With the keys that are derived from them."""
    for (number, kind, id), (before, after) in effects.changes.items():
        key = keys.partition(tag, number).documents
        name = field_name(kind, id)
        if kind is Room:
            yield from _write_members(key, id, before, after)
            before, after = (room and replace(room, members={}) for room in (before, after))
        if after and after != before:
            yield ("HSET", key, name, encode(after))
        elif before and not after:
            yield ("HDEL", key, name)
    yield from indexes.update(tag, effects)


def _write_members(key: str, id: str, before: Room | None, after: Room | None) -> Iterator[Command]:
    """They are stored apart from their room, so that an observer's coming rewrites no crowd."""
    was, now = (room.members if room else {} for room in (before, after))
    yield from (("HDEL", key, f"Member:{id}:{player}") for player in was.keys() - now.keys())
    for player, member in now.items():
        if member is not (known := was.get(player)) and member != known:
            yield ("HSET", key, f"Member:{id}:{player}", encode(StoredMember(id, member)))


def assemble(stored: Iterable[bytes]) -> list[Document]:
    """What only another release can read is left out, and stays in Redis for that release."""
    decoded = list(map(_decode_document, stored))
    rooms = {room.id: room for room in decoded if isinstance(room, Room)}
    members = [each for each in decoded if isinstance(each, StoredMember) and each.room in rooms]
    for each in sorted(members, key=lambda each: each.member.claim):
        rooms[each.room].members[each.member.player.id] = each.member
    return [document for document in decoded if isinstance(document, Document)]
