"""Moves format 1's rooms, sessions and running matches into the lobby's partitions.

Players keep their routes to the gateways that have stopped, so the lobby finds them gone and holds
their seats, as after any restart. That also cancels a ticket, so tickets are not moved.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import Bus, Command
from matchbus.bus.directory import read_shards
from matchbus.bus.lobby import Identity
from matchbus.bus.messages import (
    Control,
    Finished,
    Post,
    ShardEntry,
    Start,
    encode,
    to_lobby,
    to_partition,
    to_shard,
)
from matchbus.bus.queries import HASH_LENGTH
from matchbus.logs import log
from matchbus.model import Player
from matchbus_services.lobby.documents import (
    Claim,
    Document,
    PlacedMatch,
    PlayerSession,
    Removal,
    Room,
    RoomNumbers,
    ShardListing,
    ShardMatches,
)
from matchbus_services.lobby.messages import Deliver, MatchPlaced
from matchbus_services.lobby.shards import EMPTY_SHARD_MS, shard_partition
from matchbus_services.lobby.store import write_documents
from matchbus_services.lobby.transaction import HOME, Effects

_READ = ("visit", "room", "running", "room-serial", "placed")
_DROPPED = ("shards-of", "ticket", "queue", "players-at", "room-number", "rooms-from")
_SINGLE = ("away", "hall", "hall-version", "online", "online-names", "room-count")
ROOMS_PER_WRITE = 100

Old = dict[str, Any]
"""Decoded documents of one kind, by the id in their key."""


async def upgrade_lobby(bus: Bus) -> None:
    """The old keys go in one last step, and all before it can be repeated."""
    redis = bus.shared()
    found = await _old_keys(bus)
    doomed = [key for named in found.values() for key in named.values()]
    running = await _read(bus, "running", list(found["running"]))
    if doomed:
        await redis.call("UNLINK", *map(keys.home, _SINGLE))  # Some of these names are used again.
        now, ids = int((await redis.call("TIME"))[0]) * 1000, list(found["room"])
        for at in range(0, len(ids), ROOMS_PER_WRITE):
            rooms = await _read(bus, "room", ids[at : at + ROOMS_PER_WRITE])
            members = [player for room in rooms.values() for player in room["members"]]
            await _write(bus, _rooms(rooms, await _read(bus, "visit", members), now))
        serials = await _read(bus, "room-serial", list(found["room-serial"]))
        await _write(bus, [(HOME, RoomNumbers(id="", low=serials))])
        for entry in await read_shards(redis):
            placed = await redis.call("ZRANGE", keys.home(f"placed:{entry.id}"), 0, -1)
            await _write(bus, _shard(entry, map(bytes.decode, placed), running, now))
    commands: dict[str, list[Command]] = {tag: [] for tag in bus.tags}
    commands[keys.HOME] += (("UNLINK", key) for key in doomed)
    for tag in bus.tags:
        for _, (_, raw) in await bus.shared(tag).call("XRANGE", f"{{{tag}}}:lobby", "-", "+"):
            for to, command in _unfinished(bus.tags, tag, msgspec.msgpack.decode(raw), running):
                commands[to].append(command)
    for tag in reversed(bus.tags):
        await bus.shared(tag).write([*commands[tag], ("UNLINK", f"{{{tag}}}:lobby")])


async def _read(bus: Bus, kind: str, ids: list[str]) -> Old:
    values = await bus.shared().pipeline([("GET", keys.home(f"{kind}:{id}")) for id in ids])
    return {id: msgspec.msgpack.decode(raw) for id, raw in zip(ids, values, strict=True) if raw}


async def _write(bus: Bus, documents: Iterable[tuple[int, Document]]) -> None:
    effects: dict[str, Effects] = defaultdict(Effects)
    for partition, document in documents:
        changes = effects[keys.partition_tag(bus.tags, partition)].changes
        changes[partition, type(document), document.id] = None, document
    for tag, own in effects.items():
        await bus.shared(tag).write(write_documents(tag, own))


async def _old_keys(bus: Bus) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {kind: {} for kind in (*_READ, *_DROPPED)}
    cursor = b""
    while cursor != b"0":
        pattern = ("MATCH", keys.home("*"), "COUNT", 5000)
        cursor, page = await bus.shared().call("SCAN", cursor or 0, *pattern)
        for key in map(bytes.decode, page):
            kind, _, id = key.removeprefix(keys.home("")).partition(":")
            if kind in found:
                found[kind][id] = key
    return found


def _rooms(rooms: Old, visits: Old, now: int) -> Iterator[tuple[int, Document]]:
    for id, stored in rooms.items():
        left_out = {"members": {}, "number": stored["serial"], "started_at": now, "type": "Room"}
        if match := stored["match"]:
            match["post_rate"] = match["tick_rate"]
            if stored["phase"] == "starting":
                match["shard"] = ""  # Until `MatchPlaced` names it.
        try:
            room = msgspec.convert(stored | left_out, Room)
        except msgspec.ValidationError as error:
            # Format 1 stored a game's values unchecked, and then could not read the room either.
            log.warning("unreadable room dropped", room=id, game=stored["game"], error=str(error))
            continue
        room.removals = [Removal(player, None, 0) for player in stored["kicked"]]
        for arrival, player in enumerate(stored["members"], 1):
            visit = visits[player]
            identity = Identity(player=msgspec.convert(visit["player"], Player))
            new = {"id": player, "identity": identity, "ticket": None, "type": "PlayerSession"}
            session = msgspec.convert(visit | new, PlayerSession)
            session.claim, session.token = Claim(id, arrival), session.token[:HASH_LENGTH]
            away_until = 0 if session.route else max(1, visit["away_until"])
            room.members[player] = msgspec.structs.replace(
                session.as_member(), away_until=away_until
            )
            yield keys.partition_of(player), session
        room.opened = room.number
        room.due = now  # The lobby works out the real time.
        yield keys.partition_of(id), room


def _shard(
    listed: ShardEntry, placed: Iterable[str], running: Old, now: int
) -> Iterator[tuple[int, Document]]:
    matches = {match: PlacedMatch(running[match]["room"]) for match in placed if match in running}
    if matches or not listed.retired:
        id, entry = listed.id, msgspec.structs.replace(listed, retired=False)
        due = 0 if matches else now + EMPTY_SHARD_MS
        yield shard_partition(id), ShardMatches(id=id, entry=entry, matches=matches, due=due)
        yield HOME, ShardListing(id=id, entry=entry)


def _unfinished(
    tags: Sequence[str], tag: str, errands: list[dict[str, Any]], running: Old
) -> Iterator[tuple[str, Command]]:
    """What the old lobby still had to do for a match. Players' requests have long run out."""
    for errand in errands:
        if errand["type"] == "Finished":
            yield tag, to_lobby(tag, [msgspec.convert(errand, Finished)])
        elif errand["type"] == "RunJobs":
            finished = msgspec.convert(errand["finished"], Finished)
            yield tag, ("XADD", keys.finished(tag), "*", "finished", encode(finished))
        elif errand["type"] == "Deliver":
            shard, to = errand["shard"], keys.shard_tag(errand["shard"])
            for control in msgspec.convert(errand["controls"], list[Control]):
                if not isinstance(control, Start):
                    yield to, to_lobby(to, [Deliver(shard=shard, control=control)])
                elif control.match in running:
                    yield to, to_shard(shard, Post(controls=[control]))
                    yield _placed(tags, shard, control)


def _placed(tags: Sequence[str], shard: str, start: Start) -> tuple[str, Command]:
    news = MatchPlaced(room=start.room, match=start.match, shard=shard, expected=start.expected)
    tag = keys.tag_of(tags, start.room)
    return tag, to_partition(tag, keys.partition_of(start.room), [news])
