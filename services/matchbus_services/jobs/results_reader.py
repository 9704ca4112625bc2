"""Reads one tag's stream of finished matches, and of correspondence matches that are to start.

An entry stays there until it is in the database.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec
from redis.exceptions import ResponseError

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, REDIS_ERRORS, Command
from matchbus.bus.messages import Finished, Start, entry_time
from matchbus.bus.replicas import wait_for_replica
from matchbus.logs import log
from matchbus.node import Node
from matchbus.periodic import block_ms
from matchbus_services.jobs.recording import EndedMatch, stitch, stitch_recording
from matchbus_services.storage.database import DatabaseUnavailable, now_ms

GROUP = "jobs"
"""Also the name of every consumer: an entry is taken over by its age, whoever holds it."""
RECLAIM_SECONDS = 3
BATCH = 32
GATHER_SECONDS = 0.05
"""Results that come close together share a transaction."""
RETRY_SECONDS = 0.5
SET_ASIDE_SECONDS = 600
"""After a failure that is not an outage. Another process, as of a newer release, may try sooner."""
GIVE_UP_SECONDS = 7 * 86_400

Entry = tuple[bytes, list[bytes]]
RecordMatches = Callable[[Sequence[EndedMatch]], Awaitable[None]]
"""Raises DatabaseUnavailable."""
OpenMatch = Callable[[Start, int], Awaitable[None]]
"""Stores a correspondence match that started at that Unix ms. Raises DatabaseUnavailable."""

_decode = msgspec.msgpack.Decoder(Finished | Start).decode


class ResultsReader:
    def __init__(
        self,
        node: Node,
        tag: str,
        record: RecordMatches,
        open_match: OpenMatch,
    ) -> None:
        self._node = node
        self._redis = node.bus.connection(tag)
        self._stream = keys.finished(tag)
        self._record = record
        self._open_match = open_match
        self._reclaim_at = 0.0
        self._reclaim_from = b"0-0"
        self._set_aside: dict[bytes, float] = {}
        """When each entry that has failed here is next tried."""

    async def run(self) -> None:
        while not self._node.draining.is_set():
            try:
                taken, now = await self._take(), time.monotonic()
                if entries := [each for each in taken if self._set_aside.get(each[0], 0) <= now]:
                    await wait_for_replica(self._redis, self._node.settings.replica_wait_ms)
                    await self._handle(entries)
                    await asyncio.sleep(GATHER_SECONDS if len(entries) < BATCH else 0)
            except REDIS_ERRORS as error:
                await self._node.bus.back_off(error)

    async def _take(self) -> list[Entry]:
        stream, entries = self._stream, []
        try:
            if time.monotonic() >= self._reclaim_at:
                older = (RECLAIM_SECONDS * 1000, self._reclaim_from, "COUNT", BATCH)
                reply = await self._redis.call("XAUTOCLAIM", stream, GROUP, GROUP, *older)
                self._reclaim_from, entries = reply[:2]
                if self._reclaim_from == b"0-0":
                    self._reclaim_at = time.monotonic() + 1
            if not entries:
                new = ("COUNT", BATCH, "BLOCK", block_ms(BLOCK_MS), "STREAMS", stream, ">")
                reply = await self._redis.call("XREADGROUP", "GROUP", GROUP, GROUP, *new)
                entries = reply[0][1] if reply else []
        except ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            await self._create_group()
        return entries

    async def _create_group(self) -> None:
        try:
            await self._redis.write([("XGROUP", "CREATE", self._stream, GROUP, 0, "MKSTREAM")])
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):  # Another replica has just made it.
                raise

    async def _handle(self, entries: list[Entry]) -> None:
        """An entry that cannot be recorded is tried again later, and holds up no other."""
        try:
            await self._store(entries)
        except REDIS_ERRORS:
            raise
        except Exception:
            if len(entries) == 1:
                await self._note_failure(entries[0][0])
            else:
                for entry in entries:
                    await self._handle([entry])

    async def _note_failure(self, entry_id: bytes) -> None:
        metrics.JOBS.labels("record_result", "failed").inc()
        if self._node.registry.age(entry_id) > GIVE_UP_SECONDS:
            log.exception("result given up", entry=entry_id.decode())
            await self._redis.write(self._removal([entry_id]))
            self._set_aside.pop(entry_id, None)
            return
        if entry_id not in self._set_aside:
            log.exception("job failed", job="record_result", entry=entry_id.decode())
        self._set_aside[entry_id] = time.monotonic() + SET_ASIDE_SECONDS

    def _removal(self, ids: list[bytes]) -> list[Command]:
        return [("XACK", self._stream, GROUP, *ids), ("XDEL", self._stream, *ids)]

    async def _store(self, entries: list[Entry]) -> None:
        bus, ended, starts = self._node.bus, [], []
        cleanup: dict[str, list[Command]] = {}
        for entry_id, (_, raw) in entries:
            # A stream's ids stay ahead of a clock that has been set back.
            finished, at = _decode(raw), min(entry_time(entry_id), now_ms())
            if isinstance(finished, Start):
                starts.append((finished, at))
                continue
            if finished.start:
                ended.append((finished, finished.start, at))
            key = keys.match_log(finished.shard, finished.match)
            cleanup.setdefault(keys.shard_tag(finished.shard), []).append(("UNLINK", key))
        matches = await asyncio.gather(*(self._with_log(*each) for each in ended))
        while True:
            try:
                for start in starts:
                    await self._open_match(*start)
                if matches:
                    await self._record(matches)
                break
            except DatabaseUnavailable:
                if self._node.draining.is_set():
                    return
                await asyncio.sleep(RETRY_SECONDS)
        metrics.JOBS.labels("record_result", "done").inc(len(matches))
        last = cleanup.pop(self._redis.tag, []) + self._removal([id for id, _ in entries])
        await asyncio.gather(*(bus.shared(tag).write(each) for tag, each in cleanup.items()))
        # The entries go last, so that an interruption leaves no match's log behind.
        await bus.shared(self._redis.tag).write(last)

    async def _with_log(self, finished: Finished, start: Start, ended_at: int) -> EndedMatch:
        redis = self._node.bus.shared(keys.shard_tag(finished.shard))
        chunks = await redis.call("LRANGE", keys.match_log(finished.shard, finished.match), 0, -1)
        inputs = stitch(chunks, finished.input_count)
        recording = stitch_recording(chunks, finished.segments)
        return EndedMatch(finished, start, ended_at, inputs, recording)
