"""Reads a gateway's streams of updates and notices, and knows when entries were lost."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, REDIS_ERRORS, Command
from matchbus.bus.lobby import Notice
from matchbus.bus.messages import (
    GATEWAY_STREAM_ENTRIES,
    NOTICES,
    UPDATES,
    MatchUpdate,
    encode,
    entry_time,
)
from matchbus.bus.replicas import ReplicaWatch
from matchbus.bus.tolerant import decode_each
from matchbus.load import LoadMeter
from matchbus.node import Node
from matchbus.periodic import block_ms

STREAM_SECONDS = 60
"""A dead gateway's streams last this long."""
TEND_SECONDS = 2
MAX_HELD_BYTES = 1_000_000
"""Of a stream. Past this it is trimmed early, or a crowd's snapshots would fill Redis."""
BATCH = 256
NOTICE_SECONDS = 0.002
"""After so long at notices, the gateway serves its matches before it goes on with them."""


class _Stream:
    def __init__(self, tag: str, gateway: str, field: bytes, kind: Any) -> None:
        self.field, self.name = field, field.decode()
        self.key = keys.gateway_stream(tag, gateway, self.name).encode()
        self.cursor = b"0"
        self.held = self.held_bytes = 0
        """Entries that were read and are not yet trimmed."""
        self.decode = decode_each(kind, self.name)

    def take(self, entry: tuple[bytes, list[bytes]]) -> bytes:
        self.cursor, self.held = entry[0], self.held + 1
        self.held_bytes += len(payload := entry[1][-1])
        return payload

    @property
    def holds_much(self) -> bool:
        return self.held > GATEWAY_STREAM_ENTRIES // 4 or self.held_bytes > MAX_HELD_BYTES


class StreamReader:
    """The two streams are apart so that a burst of match traffic cannot push notices out."""

    def __init__(
        self,
        node: Node,
        tag: str,
        meter: LoadMeter,
        on_updates: Callable[[list[MatchUpdate]], None],
        on_notice: Callable[[Notice], Iterator[None]],
        on_gap: Callable[[], None],
    ) -> None:
        self._redis, self._registry, self._meter = node.bus.connection(tag), node.registry, meter
        self._on_updates, self._on_notice, self._on_gap = on_updates, on_notice, on_gap
        self._streams = (
            _Stream(tag, node.id, UPDATES, MatchUpdate),
            _Stream(tag, node.id, NOTICES, Notice),
        )
        self._spawn = node.spawn
        self._backlog: deque[bytes] = deque()
        """Entries of notices that were read and are not yet handled."""
        self._catching_up: asyncio.Task[None] | None = None
        renewal = ("EXPIRE", self._streams[0].key, STREAM_SECONDS)
        self.replicas = ReplicaWatch(node.bus, tag, node.settings.replica_wait_ms, renewal)

    async def keep_streams(self) -> None:
        """Make the streams if they are gone, and keep them from expiring."""
        commands: list[Command] = []
        for stream in self._streams:
            commands.append(("XADD", stream.key, "*", stream.field, encode([])))
            commands.append(("EXPIRE", stream.key, STREAM_SECONDS))
        await self._redis.write_with_retry(commands)

    async def run(self) -> None:
        updates, notices = self._streams
        next_tending = 0.0
        while True:
            try:
                due = time.monotonic() > next_tending
                await self._read(updates, notices, sample=due)
                if due or updates.holds_much or notices.holds_much:
                    next_tending = time.monotonic() + TEND_SECONDS
                    await self.keep_streams()
                    await self._trim()
            except REDIS_ERRORS as error:
                await self._redis.bus.back_off(error)
                await self.keep_streams()

    async def _read(self, updates: _Stream, notices: _Stream, *, sample: bool) -> None:
        where = (updates.key, notices.key, updates.cursor, notices.cursor)
        read = ("XREAD", "COUNT", BATCH, "BLOCK", block_ms(BLOCK_MS), "STREAMS", *where)
        reply = await self.replicas.read(self._redis, read)
        found = dict(reply or ())
        entries = found.get(updates.key, ())
        if entries:
            oldest = entries[0][0]
            # Other ids repeat the last one's time, for as long as a clock has been set back.
            if oldest.endswith(b"-0"):
                self._meter.note_trip(self._redis.tag, time.time() - entry_time(oldest) / 1000)
            if sample:
                metrics.STREAM_LAG.labels("gateway").observe(self._registry.age(oldest))
        for entry in entries:
            self._on_updates(updates.decode(updates.take(entry)))
        for entry in found.get(notices.key, ()):
            # News of a match's end must not overtake its last events, which may be still unread.
            if len(entries) == BATCH and entry_time(entry[0]) >= entry_time(updates.cursor):
                break
            self._backlog.append(notices.take(entry))
        if self._catching_up is None:
            if self._backlog and not _run_briefly(steps := self._handle_notices()):
                self._catching_up = self._spawn(self._catch_up(steps))
        elif len(self._backlog) > GATEWAY_STREAM_ENTRIES:
            await self._catching_up

    def _handle_notices(self) -> Iterator[None]:
        while self._backlog:
            for notice in self._streams[1].decode(self._backlog.popleft()):
                yield from self._on_notice(notice)
            yield

    async def _catch_up(self, steps: Iterator[None]) -> None:
        while not _run_briefly(steps):
            await asyncio.sleep(0)
        self._catching_up = None

    async def _trim(self) -> None:
        """The last entry read stays. Whatever else trims a stream takes it before any unread."""
        trims: list[Command] = [("XTRIM", s.key, "MINID", s.cursor) for s in self._streams]
        for stream, count in zip(self._streams, await self._redis.pipeline(trims), strict=True):
            if count < stream.held - 1:
                metrics.STREAM_GAPS.labels(stream.name).inc()
                self._on_gap()
            stream.held, stream.held_bytes = min(stream.held, 1), 0


def _run_briefly(steps: Iterator[None]) -> bool:
    """Returns whether there was time for all."""
    deadline = time.monotonic() + NOTICE_SECONDS
    return all(time.monotonic() < deadline for _ in steps)
