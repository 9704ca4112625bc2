"""Serves replays from their films. The lobby only reads pages; a job runs the rules."""

import asyncio
import zlib
from functools import cache

import msgspec

from matchbus import Refused
from matchbus.bus.connection import Command
from matchbus.bus.jobs import JobBroker
from matchbus.native.replays import GetReplay, GetReplayPage
from matchbus_services.lobby.allowances import REPLAY_BYTES
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.lobby.documents import Running, running_key
from matchbus_services.replays.film import FILM, Film
from matchbus_services.replays.shelves import (
    ARCHIVES,
    AWAITED_MS,
    FILMS,
    MAIN,
    Shelf,
    replays_are_kept,
)

MOST_FILMS_AWAITED = 32

_broker = cache(JobBroker)


def expect_replay(desk: Desk, match: str) -> None:
    """Until the match is archived, those who ask for its replay are told to wait."""
    if replays_are_kept(desk.node.settings):
        for command in _awaiting(desk, ARCHIVES, match):
            desk.ledger.run(*command)


def _awaiting(desk: Desk, shelf: Shelf, match: str) -> list[Command]:
    return [
        ("ZREMRANGEBYSCORE", shelf.awaited, 0, desk.now - AWAITED_MS),
        ("ZADD", shelf.awaited, desk.now, match),
        ("PEXPIRE", shelf.awaited, AWAITED_MS),
    ]


async def _is_awaited(desk: Desk, shelf: Shelf, match: str) -> bool:
    since = await desk.ledger.line.call("ZSCORE", shelf.awaited, match)
    return since is not None and float(since) > desk.now - AWAITED_MS


def _not_ready() -> Refused:
    return Refused("replay_not_ready", "The replay is being prepared. Ask again in a moment.")


async def get_replay(desk: Desk, asker: Asker, request: GetReplay) -> msgspec.Raw:
    film, _ = await _read(desk, request.match, 0)
    return await _metered(desk, asker, film.info)


async def get_replay_page(desk: Desk, asker: Asker, request: GetReplayPage) -> msgspec.Raw:
    _, page = await _read(desk, request.match, request.page)
    if page is None:
        raise Refused("no_such_page", "The replay has no such page.")
    return await _metered(desk, asker, zlib.decompress(page))


async def _read(desk: Desk, match: str, page: int) -> tuple[Film, bytes | None]:
    await _require_archive(desk, match)
    main, content = await desk.ledger.line.call("HMGET", FILMS.key(match), MAIN, page)
    if main is None:
        await _order_film(desk, match)
        raise _not_ready()
    film = msgspec.msgpack.decode(main, type=Film)
    if film.refusal:
        raise Refused(*film.refusal)
    return film, content


async def _require_archive(desk: Desk, match: str) -> None:
    # In the order in which a match passes through them, so that none slips between two reads.
    if running := await desk.ledger.get(running_key(match), Running):
        room = await desk.room(running.room)
        if room and room.match and room.match.id == match:
            raise Refused("match_running", "A match has no replay until it is over.")
        raise _not_ready()
    if desk.ledger.has_changed(running_key(match)) or await _is_awaited(desk, ARCHIVES, match):
        raise _not_ready()
    if not await desk.ledger.line.call("EXISTS", ARCHIVES.key(match)):
        raise Refused("no_such_replay", "There is no replay of that match. It may have expired.")


async def _order_film(desk: Desk, match: str) -> None:
    """Goes past the ledger, which would forget it with the refusal that follows."""
    desk.need_memory()
    line = desk.ledger.line
    if await _is_awaited(desk, FILMS, match):
        return
    if await line.call("ZCOUNT", FILMS.awaited, desk.now - AWAITED_MS, "+inf") < MOST_FILMS_AWAITED:
        await line.write(_awaiting(desk, FILMS, match))
        broker = _broker(desk.node.settings.redis_url)
        await asyncio.to_thread(broker.send, FILM, match)


async def _metered(desk: Desk, asker: Asker, result: bytes) -> msgspec.Raw:
    await desk.spend(REPLAY_BYTES, asker.visit.player.id, len(result))
    return msgspec.Raw(result)


HANDLERS: dict[type, Handler] = {GetReplay: get_replay, GetReplayPage: get_replay_page}
