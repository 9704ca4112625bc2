"""Reads one tag's stream of finished matches, and of correspondence matches that are to start.

An entry stays there until it is in the database.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, TypeVar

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

T = TypeVar("T")
U = TypeVar("U")
Entry = tuple[bytes, list[bytes]]
RecordMatch = Callable[[EndedMatch], Awaitable[None]]
"""Those that are given together share a transaction. Raises DatabaseUnavailable."""
OpenMatch = Callable[[Start, int], Awaitable[None]]
"""Stores a correspondence match that started at that Unix ms. Raises DatabaseUnavailable."""

_OUTAGES = (DatabaseUnavailable, *REDIS_ERRORS)
_decode = msgspec.msgpack.Decoder(Finished | Start).decode


class Loaded(NamedTuple):
    """An entry, with what else Redis has of its match."""

    at: int
    start: Start | None = None
    """Of a correspondence match."""
    ended: EndedMatch | None = None
    log: tuple[str, str] | None = None
    """The tag and key of the match's log."""


class ResultsReader:
    def __init__(
        self,
        node: Node,
        tag: str,
        record: RecordMatch,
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
                    await self._store(entries)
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

    async def _note_failure(self, entry_id: bytes, error: Exception) -> None:
        metrics.JOBS.labels("record_result", "failed").inc()
        if self._node.registry.age(entry_id) > GIVE_UP_SECONDS:
            log.error("result given up", entry=entry_id.decode(), exc_info=error)
            await self._redis.write(self._removal([entry_id]))
            self._set_aside.pop(entry_id, None)
            return
        if entry_id not in self._set_aside:
            log.error("job failed", job="record_result", entry=entry_id.decode(), exc_info=error)
        self._set_aside[entry_id] = time.monotonic() + SET_ASIDE_SECONDS

    def _removal(self, ids: list[bytes]) -> list[Command]:
        return [("XACK", self._stream, GROUP, *ids), ("XDEL", self._stream, *ids)]

    async def _store(self, entries: list[Entry]) -> None:
        loaded = await self._for_each(self._load, {entry[0]: entry for entry in entries})
        while True:
            try:
                saved = await self._save_all(loaded)
                break
            except DatabaseUnavailable:
                if self._node.draining.is_set():
                    return
                await asyncio.sleep(RETRY_SECONDS)
        if saved:
            await self._remove({id: loaded[id] for id in saved})

    async def _for_each(
        self, work: Callable[[T], Awaitable[U]], by_entry: Mapping[bytes, T]
    ) -> dict[bytes, U]:
        """All at once. An entry that fails is left out and tried later, and holds up no other."""
        done: dict[bytes, U] = {}
        outcomes = await asyncio.gather(*map(work, by_entry.values()), return_exceptions=True)
        for entry_id, outcome in zip(by_entry, outcomes, strict=True):
            if not isinstance(outcome, BaseException):
                done[entry_id] = outcome
            elif isinstance(outcome, _OUTAGES) or not isinstance(outcome, Exception):
                raise outcome
            else:
                await self._note_failure(entry_id, outcome)
        return done

    async def _load(self, entry: Entry) -> Loaded:
        entry_id, (_, raw) = entry
        # A stream's ids stay ahead of a clock that has been set back.
        finished, at = _decode(raw), min(entry_time(entry_id), now_ms())
        if isinstance(finished, Start):
            return Loaded(at, start=finished)
        tag, key = keys.shard_tag(finished.shard), keys.match_log(finished.shard, finished.match)
        if not finished.start:
            return Loaded(at, log=(tag, key))
        chunks = await self._node.bus.shared(tag).call("LRANGE", key, 0, -1)
        inputs = stitch(chunks, finished.input_count)
        recording = stitch_recording(chunks, finished.segments)
        ended = EndedMatch(finished, finished.start, at, inputs, recording)
        return Loaded(at, ended=ended, log=(tag, key))

    async def _save_all(self, loaded: Mapping[bytes, Loaded]) -> list[bytes]:
        """Starts go one by one, since moves need the same threads."""
        groups = [{id: each} for id, each in loaded.items() if each.start]
        groups.append({id: each for id, each in loaded.items() if not each.start})
        return [id for group in groups for id in await self._for_each(self._save, group)]

    async def _save(self, loaded: Loaded) -> None:
        if loaded.start:
            await self._open_match(loaded.start, loaded.at)
        if loaded.ended:
            await self._record(loaded.ended)

    async def _remove(self, saved: Mapping[bytes, Loaded]) -> None:
        bus = self._node.bus
        cleanup: dict[str, list[Command]] = {}
        for tag, key in (each.log for each in saved.values() if each.log):
            cleanup.setdefault(tag, []).append(("UNLINK", key))
        metrics.JOBS.labels("record_result", "done").inc(sum(bool(e.ended) for e in saved.values()))
        last = cleanup.pop(self._redis.tag, []) + self._removal(list(saved))
        await asyncio.gather(*(bus.shared(tag).write(each) for tag, each in cleanup.items()))
        # The entries go last, so that an interruption leaves no match's log behind.
        await bus.shared(self._redis.tag).write(last)
