"""The job that turns a finished match's log into its replay. It runs no rules, so it is cheap."""

import time
import zlib
from collections.abc import Iterable
from typing import Any, cast

import msgspec

from matchbus.bus import keys
from matchbus.bus.jobs import Job, JobContext
from matchbus.bus.messages import Finished, LogChunk
from matchbus.runtime.records import Input
from matchbus.runtime.replay import Replay, pack
from matchbus_services.replays.shelves import ARCHIVES, replays_are_kept

_decode_finished = msgspec.json.Decoder(Finished).decode
_decode_chunk = msgspec.msgpack.Decoder(LogChunk).decode


def archive(context: JobContext, payload: str) -> None:
    redis, settings = context.redis, context.settings
    finished = _decode_finished(payload)
    log = keys.match_log(finished.shard, finished.match)
    if finished.start and replays_are_kept(settings):
        chunks = map(_decode_chunk, cast(list[bytes], redis.lrange(log, 0, -1)))
        replay = Replay(
            match=finished.match,
            ended_at=time.time(),
            setup=finished.start.setup,
            inputs=stitch(chunks, finished.input_count),
            outcome=finished.outcome,
            time=finished.time,
            event_count=finished.event_count,
            details_crc=zlib.crc32(finished.details),
        )
        packed = pack(replay)
        if len(packed) > ARCHIVES.room(settings):
            packed = pack(msgspec.structs.replace(replay, inputs=None))
        ARCHIVES.put(redis, settings, finished.match, packed)
    # On another primary, the log must outlast a failover that loses the archive.
    redis.expire(log, 0 if keys.shard_tag(finished.shard) == keys.HOME else 120)


def stitch(chunks: Iterable[LogChunk], count: int) -> list[Input] | None:
    """The first `count` inputs, or None if one is missing. Of two chunks, the later is right."""
    inputs: list[Any] = []
    for chunk in chunks:
        inputs += [None] * (chunk.first - len(inputs))
        inputs[chunk.first : chunk.first + len(chunk.inputs)] = chunk.inputs
    del inputs[count:]
    return inputs if len(inputs) == count and all(inputs) else None


ARCHIVE = Job("archive_replay", "results", archive)
