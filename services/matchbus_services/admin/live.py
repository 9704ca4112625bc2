"""Running matches."""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Literal, cast

import msgspec
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, REDIS_ERRORS, Bus
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import MatchAddress, RoomState
from matchbus.bus.messages import (
    UPDATES,
    Abort,
    Control,
    MatchUpdate,
    Post,
    Signal,
    encode,
    to_shard,
)
from matchbus.bus.tolerant import decode_each
from matchbus.model import RoomView
from matchbus.native.base import MAX_MESSAGE_BYTES
from matchbus.runtime.records import Checkpoint
from matchbus_services.admin.context import Admin, InvalidField
from matchbus_services.lobby.client import read_document
from matchbus_services.lobby.documents import ShardMatches
from matchbus_services.lobby.shards import shard_partition
from matchbus_services.storage import correspondence

TIMEOUT_SECONDS = 15
ROOMS_PER_PAGE = 100
NOT_RUNNING = "No match with that id is running."
HAS_ENDED = "No match with that id is running: it has ended."
END_REASON = "An operator ended this match."

FetchCheckpoint = Callable[[Bus, str, str], Awaitable[Checkpoint | None]]
"""Of a running match as it stands, given its shard and its id."""

_decode_room = msgspec.msgpack.Decoder(RoomState).decode
_decode_updates = decode_each(MatchUpdate, "updates")


class NoAnswer(Refused):
    """What was waited for may still happen."""


class LiveMatches(msgspec.Struct):
    rooms: list[RoomView]
    """Each has its `match`."""
    next: int | None
    """The `cursor` of the next page. A page may be empty without being the last."""


async def list_matches(bus: Bus, cursor: int) -> LiveMatches:
    """A cursor is one of HSCAN's, times the number of tags, plus the tag's place."""
    position, place = divmod(cursor, len(bus.tags))
    rooms: list[RoomView] = []
    while place < len(bus.tags) and len(rooms) < ROOMS_PER_PAGE:
        tag = bus.tags[place]
        scan = ("HSCAN", keys.rooms(tag), position, "COUNT", ROOMS_PER_PAGE)
        reached, fields = await bus.shared(tag).call(*scan)
        rooms += [room.view for room in map(_decode_room, fields[1::2]) if room.view.match]
        position = int(reached)
        place += position == 0
    return LiveMatches(rooms, position * len(bus.tags) + place if place < len(bus.tags) else None)


async def wait_while(is_pending: Callable[[], Awaitable[bool]], reason: str) -> None:
    """Raises Refused, with that reason, if it takes too long."""
    waited, pause = 0.0, 0.002
    while await is_pending():
        if waited > TIMEOUT_SECONDS:
            raise NoAnswer("timeout", reason)
        await asyncio.sleep(pause)
        waited, pause = waited + pause, min(2 * pause, 0.05)


async def find_match(bus: Bus, match: str) -> MatchAddress | Literal["ended"] | None:
    """Waits for one that is starting, which has no shard yet. Raises Refused."""
    for _ in range(TIMEOUT_SECONDS * 100):
        address = await Directory(bus).match(match)
        if not isinstance(address, MatchAddress) or address.shard:
            return address
        await asyncio.sleep(0.01)
    raise Refused("timeout", "The match has not reached a worker yet.")


async def find_running(bus: Bus, match: str) -> MatchAddress:
    """Raises Refused."""
    address = await find_match(bus, match)
    if address == "ended":
        raise Refused("match_over", HAS_ENDED)
    if address is None:
        raise Refused("no_such_match", NOT_RUNNING)
    return address


async def room_of(bus: Bus, match: MatchAddress) -> RoomView | None:
    shard = await read_document(bus, shard_partition(match.shard), ShardMatches, match.shard)
    if shard is None or match.id not in shard.matches:
        return None
    return await find_room(bus, shard.matches[match.id].room)


async def find_room(bus: Bus, id: str) -> RoomView | None:
    return next((room.view for room in (await Directory(bus).rooms([id])).values()), None)


@asynccontextmanager
async def auditing_silence(record: Callable[..., Awaitable[None]]) -> AsyncIterator[None]:
    """An order that is not answered may still be carried out."""
    try:
        yield
    except (NoAnswer, *REDIS_ERRORS):
        await record(confirmed=False)
        raise


async def end(bus: Bus, id: str, reason: str, record: Callable[..., Awaitable[None]]) -> bool:
    """False if no worker has the match. `record` is `Admin.record`, but may have no database."""
    directory = Directory(bus)
    if await directory.match(id) is None:
        return False
    match, order = await find_running(bus, id), Abort(id, "ended_by_operator", reason)

    async def is_running() -> bool:
        return await directory.match(id) == match

    audit = partial(record, "end_match", id, reason=reason)
    async with auditing_silence(audit):
        await _post(bus, match, "", order)
        await wait_while(is_running, "The match will end once a worker and a lobby take the order.")
        ending = await directory.ending(match.shard, id)
    outcome = ending.outcome if ending else None
    if outcome and (outcome.aborted, outcome.reason) != (order.code, reason):
        raise Refused("match_over", HAS_ENDED)
    await audit()
    return True


async def end_correspondence(admin: Admin, id: str, reason: str) -> None:
    """End a correspondence match. Raises Refused if none of that id is running."""

    def order(connection: Connection) -> None:
        match = correspondence.find_match(connection, id, lock=True) if id.isalnum() else None
        if match is None:
            raise Refused("no_such_match", NOT_RUNNING)
        if match.outcome or match.ending:
            raise Refused("match_over", HAS_ENDED)
        correspondence.order_end(connection, match, reason)

    await admin.change("end_match", id, order, reason=reason)


async def signal(admin: Admin, match: MatchAddress, key: str, message: dict[str, Any]) -> None:
    """Returns once the signal has been committed."""
    body = msgspec.json.encode(message, order="sorted")
    if len(body) > MAX_MESSAGE_BYTES:
        raise Refused("too_long", f"A signal is {MAX_MESSAGE_BYTES} bytes at most.")
    short_key = hashlib.sha256(key.encode()).digest()[:12]
    audit = partial(admin.record, "signal", match.id, key=key, type=message.get("type"))
    async with auditing_silence(audit):
        answer = await _ask(admin.bus, match, Signal(match.id, short_key, body))
    if answer.outcome:
        raise Refused("match_over", "The match is over.")
    if answer.rejections:
        (rejection,) = answer.rejections[0]
        kind = Refused if rejection.code in ("key_reused", "match_over") else InvalidField
        raise kind(rejection.code, rejection.reason)
    await audit()


async def _post(bus: Bus, match: MatchAddress, reply_to: str, control: Control) -> None:
    post = to_shard(match.shard, Post(reply_to, controls=[control]))
    await bus.shared(keys.shard_tag(match.shard)).write([post])


async def _ask(bus: Bus, match: MatchAddress, control: Control) -> MatchUpdate:
    """The shard answers after its commit, as it would a gateway, on a stream made for this."""
    tag, reply_to = keys.shard_tag(match.shard), f"api-{secrets.token_hex(8)}"
    stream, cursor, redis = keys.gateway_stream(tag, reply_to), b"0", bus.shared(tag)
    await redis.write(
        [("XADD", stream, "*", UPDATES, encode([])), ("EXPIRE", stream, 2 * TIMEOUT_SECONDS)]
    )
    reader = bus.connection(tag)
    try:
        await _post(bus, match, reply_to, control)
        for _ in range(TIMEOUT_SECONDS * 1000 // BLOCK_MS + 2):
            for entry_id, (_field, raw) in await reader.read_stream(stream, cursor):
                cursor = entry_id
                if updates := _decode_updates(raw):
                    return cast(MatchUpdate, updates[0])
        raise NoAnswer("timeout", "The match's worker has not answered. Ask again.")
    finally:
        await reader.close()
        await redis.call("UNLINK", stream)
