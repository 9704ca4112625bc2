"""Simulated gateways, which post and read as real ones do but have no sockets."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from random import Random

import msgspec

from benchmarks.players import SLOTS, commands, turns
from benchmarks.slice.layout import POST_RATE
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, Command
from matchbus.bus.messages import Attach, MatchUpdate, encode
from matchbus.node import Node
from matchbus_gateway.session.posting import ShardPoster
from matchbus_gateway.session.streams import BATCH, STREAM_SECONDS, TEND_SECONDS

_decode = msgspec.msgpack.Decoder(list[MatchUpdate]).decode


@dataclass(slots=True)
class _Seat:
    poster: ShardPoster
    shard: str
    match: str
    connection: int
    commands: Iterator[bytes]


class Gateways:
    """The first of them times its players' commands."""

    def __init__(self, nodes: list[Node], tag: str) -> None:
        self.sent = 0
        self.waits: list[float] = []
        self._random, self._connections = Random(0), count(1)
        self._slots: list[list[_Seat]] = [[] for _ in range(SLOTS)]
        self._timed: set[int] = set()
        self._sent_at: dict[tuple[int, int], float] = {}
        self._posters = [ShardPoster(n.bus.connection(tag), n.id, POST_RATE) for n in nodes]
        for node, poster in zip(nodes, self._posters, strict=True):
            node.spawn(self._read(node, tag, timing=node is nodes[0]))
            node.spawn(poster.run())

    def seat(self, shard: str, match: str, player: str) -> None:
        """At any gateway, as a balancer would choose."""
        poster, connection = self._random.choice(self._posters), next(self._connections)
        poster.post_for(shard).controls.append(Attach(match, connection, player, 1, True))
        seat = _Seat(poster, shard, match, connection, commands(Random(connection)))
        self._random.choice(self._slots).append(seat)
        if poster is self._posters[0]:
            self._timed.add(connection)

    async def play(self) -> None:
        # A command in the same post as its player's attach would come first, and be dropped.
        while any(poster.posts for poster in self._posters):
            await asyncio.sleep(0.01)
        async for turn, due in turns():
            number, seats = turn // SLOTS + 1, self._slots[turn % SLOTS]
            for seat in seats:
                play = (seat.match, seat.connection, number, 0, next(seat.commands))
                seat.poster.post_for(seat.shard).plays.append(play)
                if seat.connection in self._timed:
                    self._sent_at[seat.connection, number] = due
            self.sent += len(seats)

    async def _read(self, node: Node, tag: str, *, timing: bool) -> None:
        redis, cursor, trim_at = node.bus.connection(tag), b"0", 0.0
        updates, notices = (
            keys.gateway_stream(tag, node.id, kind) for kind in ("updates", "notices")
        )
        upkeep: list[Command] = [
            ("XADD", updates, "*", "updates", encode([])),
            ("EXPIRE", updates, STREAM_SECONDS),
        ] * 2  # For the notices too.
        await redis.write(upkeep)
        while True:
            where = ("STREAMS", updates, notices, cursor, 0)
            reply = await redis.call("XREAD", "COUNT", BATCH, "BLOCK", BLOCK_MS, *where)
            for cursor, (_, raw) in reply[0][1] if reply else ():  # noqa: B007
                if timing:
                    self._time(_decode(raw))
            if time.monotonic() > trim_at:
                trim_at = time.monotonic() + TEND_SECONDS
                await redis.write(upkeep)
                await redis.pipeline([("XTRIM", updates, "MINID", cursor)] * 2)

    def _time(self, updates: list[MatchUpdate]) -> None:
        for update in updates:
            for ack in update.acks.items():
                if sent_at := self._sent_at.pop(ack, None):
                    self.waits.append(time.monotonic() - sent_at)
