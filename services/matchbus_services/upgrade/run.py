"""The upgrade from format 1. A key is deleted only once what it held is in its new place."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator
from contextlib import closing

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import Bus, Command, RedisConnection
from matchbus.bus.messages import FORMAT_VERSION, UPGRADING
from matchbus.bus.registry import LEASE_SECONDS, survey
from matchbus.model import is_outside
from matchbus.node import CannotStart, require_games
from matchbus.settings import Settings
from matchbus_services.jobs.posting import ResultFormats
from matchbus_services.queries.guests import store_token
from matchbus_services.storage import backups, replays
from matchbus_services.storage.database import DAY_MS, Database, now_ms
from matchbus_services.storage.locks import lock_everything
from matchbus_services.upgrade.jobs import move_jobs
from matchbus_services.upgrade.lobby import upgrade_lobby
from matchbus_services.upgrade.records import OldKey, finish_records, load_records
from matchbus_services.upgrade.tags import rename_tags

_MOVED = {"account", "account-count", "credentials", "token", "ban", "ratings", "history", "result"}
_DROPPED = {
    "leaderboard",
    "erased",
    "meetings",
    "replays",
    "films",
    "jobs",
    "posted",
    "guest-count",
}
"""Derived, or no longer needed once the rest has moved."""


async def upgrade(bus: Bus, settings: Settings, formats: ResultFormats) -> bool:
    """Returns whether there was anything to do. Raises CannotStart and DatabaseUnavailable."""
    redis = bus.shared()
    stored = int(await redis.call("GET", keys.FORMAT) or FORMAT_VERSION)
    if stored == FORMAT_VERSION:
        return False
    if stored not in (1, UPGRADING):
        raise CannotStart(f"This Redis holds format {stored}, which is newer than this release.")
    if stored == 1:  # Check before any data moves, as the old release cannot start afterwards.
        require_games()
    await _require_stopped(redis)
    # Every replay moves. The jobs role applies its own limits afterwards.
    settings = dataclasses.replace(settings, replay_days=3650, replay_megabytes=2**30)
    with closing(Database(settings, patient=True)) as database:
        with database.read() as connection:
            if stored == 1 and backups.has_data(connection):
                raise CannotStart(
                    "The database has accounts, bans or results already. Nothing was changed: "
                    "give --database-url an empty one."
                )
        # From here on the old release refuses to start, as it would find half its data.
        await redis.write([("SET", keys.FORMAT, UPGRADING)])
        await rename_tags(bus)
        await upgrade_lobby(bus)
        async for page in _scan(redis, _MOVED):
            await _move_records(bus, database, settings, page)
        async for page in _scan(redis, {"replays"}):
            await _move_replays(redis, database, settings, page)
        await move_jobs(bus, database, settings, formats)
        with database.write(may_pause=True) as connection:
            finish_records(connection)
    if guests := await redis.call("GET", keys.home("guest-count")):
        await redis.write([("SET", keys.GUEST_NUMBERS, msgspec.msgpack.decode(guests))])
    async for page in _scan(redis, _DROPPED):
        await redis.call("UNLINK", *(record.key for record in page))
    await redis.write([("SET", keys.FORMAT, FORMAT_VERSION)])
    return True


async def _require_stopped(redis: RedisConnection) -> None:
    """A process that has just stopped keeps its lease a little longer."""
    for patience in (LEASE_SECONDS, 0):
        peers = await survey(redis)
        running = sorted(peer.process.id for peer in peers if peer.connected or peer.lease_left > 0)
        if not running:
            return
        await asyncio.sleep(patience)
    raise CannotStart(f"Stop every process of the old release first. Running: {', '.join(running)}")


async def _scan(redis: RedisConnection, kinds: set[str]) -> AsyncIterator[list[OldKey]]:
    """The keys of those kinds, a page at a time, with nothing read into them yet."""
    cursor = b""
    while cursor != b"0":
        cursor, found = await redis.call("SCAN", cursor or 0, "MATCH", keys.home("*"), "COUNT", 500)
        records = (OldKey(key.decode()) for key in found)
        if page := [record for record in records if record.kind in kinds]:
            yield page


async def _move_records(
    bus: Bus, database: Database, settings: Settings, page: list[OldKey]
) -> None:
    redis, reads = bus.shared(), list[Command]()
    for record in page:
        whole = ("LRANGE", record.key, 0, -1) if record.kind == "history" else ("GET", record.key)
        reads += whole, ("PEXPIRETIME", record.key)
    replies = await redis.pipeline(reads)
    lasting, soon = [], now_ms() + int(settings.outside_token_minutes * 60_000)
    guests: dict[str, list[Command]] = {}
    for record, content, expires in zip(page, replies[::2], replies[1::2], strict=True):
        if not content or expires == -2:
            continue
        record.items, record.value = (content, b"") if record.kind == "history" else ([], content)
        # A token that someone has made permanent gets the life of a guest's.
        record.expires = (
            now_ms() + DAY_MS if record.kind == "token" and expires < 0 else max(0, expires)
        )
        if record.kind == "token" and record.identity.player.is_guest:
            tag = keys.tag_of(bus.tags, record.name)
            guests.setdefault(tag, []).append(store_token(tag, record.name, record.identity))
            continue
        if record.kind == "token" and is_outside(record.identity.player.id):
            record.expires = min(record.expires, soon)
        lasting.append(record)
    await asyncio.gather(*(bus.shared(tag).write(tokens) for tag, tokens in guests.items()))
    with database.write(may_pause=True) as connection:
        load_records(connection, lasting)
    await redis.call("UNLINK", *(record.key for record in page))


async def _move_replays(
    redis: RedisConnection, database: Database, settings: Settings, page: list[OldKey]
) -> None:
    items, found = [record.key for record in page if record.name.startswith("item:")], {}
    for key in items:
        packed, since = await redis.pipeline(
            [("HGET", key, "main"), ("ZSCORE", keys.home("replays:order"), key)]
        )
        if packed:
            found[key.rpartition(":")[2]] = int(float(since or now_ms())), packed
    if items:
        with database.write(may_pause=True) as connection:
            lock_everything(connection)
            replays.add_replays(connection, settings, found)
        await redis.call("UNLINK", *items)
