"""Copies of live matches for operators and rehearsals. Taking one changes nothing in the match."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.messages import encode
from matchbus.logs import log
from matchbus.runtime.records import Checkpoint, Input, Setup
from matchbus_workers.hosted_match import GAME_FAULTS
from matchbus_workers.orders import ExportMatches, to_owner
from matchbus_workers.shard import Shard
from matchbus_workers.store import decode_record
from matchbus_workers.stored import Head

ANSWER_SECONDS = 5
PAUSES = [min(0.001 * 1.5**n, 0.1) for n in range(20)]
"""Before each look for an answer, which mostly takes a millisecond or two. About 1 s in all."""


class LiveMatch(msgspec.Struct):
    id: str
    setup: Setup
    checkpoint: Checkpoint
    """Of the match as it stands."""
    inputs_logged: int
    later_inputs: list[Input]
    """Those that are not in its log yet."""
    revision: int


async def export(bus: Bus, shard: Shard, order: ExportMatches) -> None:
    """The owner's side."""
    matches = []
    for actor in list(shard.actors.values()):
        if order.match in (None, actor.id) and not actor.outcome:
            record, match = actor.record, actor.match
            try:
                saved = (copy := match.copy()).saved()
                copy.release()
                inputs = record.inputs_logged, [*match.inputs]
                matches.append(LiveMatch(actor.id, match.setup, saved, *inputs, record.revision))
            except GAME_FAULTS:
                log.warning("game cannot save its state", match=actor.id, exc_info=True)
            await asyncio.sleep(0)
    with suppress(*REDIS_ERRORS):
        # Unlike a plain SET, this works when Redis is full, as a handover must.
        await bus.shared().write([("SET", order.key, encode(matches), "EX", 2 * ANSWER_SECONDS)])


async def fetch(
    bus: Bus, shard: str, match: str | None = None, give_up: Callable[[], bool] = lambda: False
) -> list[LiveMatch]:
    """One match of a shard, or all. Raises Refused while a crash has left it with no owner."""
    names, redis, home = keys.shard(shard), bus.shared(keys.shard_tag(shard)), bus.shared()
    order = ExportMatches(shard, keys.export(secrets.token_hex(8)), match)
    deadline = time.monotonic() + ANSWER_SECONDS
    while time.monotonic() < deadline and not give_up():
        owner, head = await redis.call("MGET", names.owner, names.head)
        if owner:
            await home.call(*to_owner(owner.decode(), order))
        elif not head or msgspec.msgpack.decode(head, type=Head).digests is None:
            # It is sealed, so its records are whole.
            records = map(decode_record, await redis.call("HVALS", names.records))
            return [
                LiveMatch(id, r.start.setup, r.checkpoint, r.inputs_logged, [], r.revision)
                for r in records
                if match in (None, id := r.start.match) and r.checkpoint
            ]
        for pause in PAUSES:
            await asyncio.sleep(pause)
            if answer := await home.call("GETDEL", order.key):
                return msgspec.msgpack.decode(answer, type=list[LiveMatch])
            if give_up():
                break
    raise Refused("no_worker", f"No worker answers for the shard {shard}. Try again shortly.")


async def fetch_checkpoint(bus: Bus, shard: str, match: str) -> Checkpoint | None:
    return next((live.checkpoint for live in await fetch(bus, shard, match)), None)
