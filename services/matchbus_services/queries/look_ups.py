"""Requests for games, players, leaderboards, histories and replays."""

import asyncio
import zlib

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus.directory import MAX_FOUND, Directory
from matchbus.bus.lobby import MatchAddress
from matchbus.bus.queries import LookUp
from matchbus.model import queue_name
from matchbus.native.matchmaking import GetHistory, GetLeaderboard, HistoryEntry
from matchbus.native.replays import GetReplay, GetReplayPage, ReplayInfo
from matchbus.native.requests import FindPlayers, ListGames
from matchbus.node import Node
from matchbus.settings import Settings
from matchbus_services.games import Games
from matchbus_services.jobs.actors import RenderQueue
from matchbus_services.jobs.rendering import check_shown
from matchbus_services.rate_limits import RateLimit
from matchbus_services.storage import correspondence, ratings, replays, results
from matchbus_services.storage.database import Database
from matchbus_services.storage.threads import DatabaseThreads

ROWS = RateLimit("rows", 5000, "You are looking up too much. Wait a few seconds.")
REPLAY_BYTES = RateLimit(
    "replay-bytes", 2**22, "You are fetching replays too fast. Wait a few seconds."
)

_decode = msgspec.json.Decoder(
    ListGames | FindPlayers | GetLeaderboard | GetHistory | GetReplay | GetReplayPage
).decode
_decode_info = msgspec.json.Decoder(ReplayInfo).decode
_decode_history = msgspec.json.Decoder(list[HistoryEntry]).decode


def _storable(id: str) -> str:
    """PostgreSQL's text has no NUL, and nor has any id."""
    return id.replace("\0", " ")


def _history(connection: Connection, settings: Settings, request: GetHistory, asker: str) -> bytes:
    player = _storable(request.player or asker)
    page = (player, request.offset, request.limit)
    entries = _decode_history(results.history(connection, *page, public_only=player != asker))
    kept = replays.with_replays(connection, settings, {entry.match for entry in entries})
    return msgspec.json.encode([replace(each, has_replay=each.match in kept) for each in entries])


class LookUps:
    def __init__(self, node: Node, games: Games, database: Database) -> None:
        self._bus = node.bus
        self._settings = node.settings
        self._games = games
        # Threads of their own, so that no crowd of readers holds up a sign-in.
        self._database = DatabaseThreads(database, 2)
        self._directory = Directory(node.bus)
        self._render_queue = RenderQueue(node.settings)

    async def answer(self, query: LookUp) -> bytes:
        """The result's JSON."""
        request = _decode(query.request)
        if isinstance(request, ListGames):
            return self._games.infos
        if query.player is None:
            raise Refused("not_signed_in", "Sign in first.")
        asker = query.player.id
        match request:
            case FindPlayers():
                await ROWS.spend(self._bus, asker, MAX_FOUND)
                found = await self._directory.find_players(request.name)
                return msgspec.json.encode(found)
            case GetLeaderboard():
                queue = queue_name(request.game, self._games.find_mode(request.game, request.mode))
                await ROWS.spend(self._bus, asker, request.limit)
                page = (queue, request.offset, request.limit)
                return msgspec.json.encode(
                    await self._database.snapshot(ratings.leaderboard, *page)
                )
            case GetHistory():
                await ROWS.spend(self._bus, asker, request.limit)
                return await self._database.read(_history, self._settings, request, asker)
        result = await self._replay(request)
        await REPLAY_BYTES.spend(self._bus, asker, len(result))
        return result

    async def _replay(self, request: GetReplay | GetReplayPage) -> bytes:
        match, seat = _storable(request.match), request.seat
        page = request.page if isinstance(request, GetReplayPage) else 0
        rendered = await self._database.read(
            replays.find_rendered, self._settings, match, page, seat
        )
        if rendered is None:
            await self._require_replay_soon(match)
        elif rendered.code:
            raise Refused(rendered.code, rendered.reason)
        elif rendered.info:
            check_shown(_decode_info(rendered.info).game, seat)
            if isinstance(request, GetReplay):
                return rendered.info
            if rendered.page is None:
                raise Refused("no_such_page", "The replay has no such page.")
            return zlib.decompress(rendered.page)
        elif not rendered.ordered and await self._database.write(
            replays.order_rendering, match, seat
        ):
            await asyncio.to_thread(self._render_queue.send, match, seat)
        raise Refused("replay_not_ready", "The replay is being prepared. Ask again in a moment.")

    async def _require_replay_soon(self, match: str) -> None:
        live = await self._directory.match(match)
        if isinstance(live, MatchAddress):
            is_running = not await self._directory.has_ended(live)
        else:
            asleep = await self._database.read(correspondence.find_match, match)
            is_running = asleep is not None and asleep.outcome is None
        if is_running:
            raise Refused("match_running", "A match has no replay until it is over.")
        coming = live is not None and replays.packed_budget(self._settings) > 0
        # It is stored with its result, which may have come since it was looked for.
        recorded = await self._database.read(results.find_result, match) if coming else None
        if recorded:
            found = await self._database.read(replays.find_rendered, self._settings, match)
            coming = found is not None
        if not coming:
            raise Refused(
                "no_such_replay", "There is no replay of that match. It may have expired."
            )
