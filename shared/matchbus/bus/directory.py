"""Reads what the lobby derives for others: rooms, players online, matches and shards."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import Bus, RedisConnection
from matchbus.bus.lobby import MatchAddress, RoomState
from matchbus.bus.messages import MatchUpdate, ShardEntry
from matchbus.bus.tolerant import decode_one
from matchbus.model import OnlinePlayer, Player
from matchbus.names import search_key

MAX_FOUND = 50
"""Of the players that one search finds."""


class OnlineEntry(msgspec.Struct, array_like=True):
    player: Player
    room: str | None


class Totals(NamedTuple):
    players: int
    rooms: int
    matches: int


_decode_room = msgspec.msgpack.Decoder(RoomState).decode
_decode_ending = decode_one(MatchUpdate, "updates")
_decode_entry = msgspec.msgpack.Decoder(OnlineEntry).decode
_decode_shard = msgspec.msgpack.Decoder(ShardEntry).decode


async def read_shards(redis: RedisConnection) -> list[ShardEntry]:
    return list(map(_decode_shard, await redis.call("HVALS", keys.SHARDS)))


class Directory:
    """Every method raises Redis's errors."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def totals(self) -> Totals:
        """As the lobby has committed them, whether or not it is running now."""

        async def count(tag: str) -> list[int]:
            return await self._bus.shared(tag).pipeline(
                [
                    ("HLEN", keys.online(tag)),
                    ("HLEN", keys.rooms(tag)),
                    ("SCARD", keys.playing(tag)),
                ]
            )

        counts = await asyncio.gather(*map(count, self._bus.tags))
        return Totals(*map(sum, zip(*counts, strict=True)))

    async def rooms(self, ids: Iterable[str]) -> dict[str, RoomState]:
        by_tag = defaultdict(list)
        for id in ids:
            by_tag[keys.tag_of(self._bus.tags, id)].append(id)
        found = await asyncio.gather(
            *(
                self._bus.shared(tag).call("HMGET", keys.rooms(tag), *wanted)
                for tag, wanted in by_tag.items()
            )
        )
        return {room.view.id: room for room in map(_decode_room, filter(None, chain(*found)))}

    async def player(self, number: int) -> Player | None:
        """The online player of that number."""
        found = await asyncio.gather(*(self._entries(tag, [number]) for tag in self._bus.tags))
        return next((entry.player for entry in chain(*found)), None)

    async def find_players(self, prefix: str) -> list[OnlinePlayer]:
        """The first online players whose names start with `prefix`."""
        first = b"[" + search_key(prefix).encode()

        async def search(tag: str) -> list[OnlineEntry]:
            names = await self._bus.shared(tag).call(
                "ZRANGEBYLEX", keys.online_names(tag), first, first + b"\xff", "LIMIT", 0, MAX_FOUND
            )
            return await self._entries(tag, [int(name.rpartition(b"\0")[2]) for name in names])

        found = chain(*await asyncio.gather(*map(search, self._bus.tags)))
        ordered = sorted(found, key=lambda entry: search_key(entry.player.name))
        return await self._describe(ordered[:MAX_FOUND])

    async def sample_players(self, most: int) -> list[OnlinePlayer]:
        """Everyone online, or about `most` of them."""
        each = -(-most // len(self._bus.tags))
        samples = await asyncio.gather(
            *(
                self._bus.shared(tag).call("HRANDFIELD", keys.online(tag), each, "WITHVALUES")
                for tag in self._bus.tags
            )
        )
        return await self._describe([_decode_entry(raw) for one in samples for raw in one[1::2]])

    async def match(self, id: str) -> MatchAddress | Literal["ended"] | None:
        """A match counts as ended for two minutes, which is time for its jobs to begin."""
        found = await asyncio.gather(
            *(
                self._bus.shared(tag).call("GET", keys.match_address(tag, id))
                for tag in self._bus.tags
            )
        )
        raw = next((raw for raw in found if raw is not None), None)
        if raw is None:
            return None
        return msgspec.msgpack.decode(raw, type=MatchAddress) if raw else "ended"

    async def has_ended(self, match: MatchAddress) -> bool:
        """Asks its shard, from which players hear of the end sooner than the lobby does."""
        if not match.shard:
            return False
        redis = self._bus.shared(keys.shard_tag(match.shard))
        return bool(await redis.call("EXISTS", keys.ending(match.shard, match.id)))

    async def ending(self, shard: str, match: str) -> MatchUpdate | None:
        """None if the match is running, or its ending is no longer kept."""
        redis = self._bus.shared(keys.shard_tag(shard))
        stored = await redis.call("GET", keys.ending(shard, match))
        return _decode_ending(stored) if stored else None

    async def _entries(self, tag: str, numbers: list[int]) -> list[OnlineEntry]:
        if not numbers:
            return []
        stored = await self._bus.shared(tag).call("HMGET", keys.online(tag), *numbers)
        return list(map(_decode_entry, filter(None, stored)))

    async def _describe(self, entries: list[OnlineEntry]) -> list[OnlinePlayer]:
        rooms = await self.rooms({entry.room for entry in entries if entry.room})
        playing = {id for id, room in rooms.items() if room.match}
        return [OnlinePlayer(entry.player, entry.room in playing) for entry in entries]
