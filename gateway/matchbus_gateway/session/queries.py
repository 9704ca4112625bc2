"""Asks the query service, which knows accounts, games, results and replays."""

import asyncio
import itertools
import random
import time

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.lobby import Route
from matchbus.bus.messages import encode
from matchbus.bus.queries import LookUp, PlayerQuery, Query, QueryAnswer
from matchbus.bus.registry import Process, Registry
from matchbus.bus.tolerant import decode_one
from matchbus.model import Player, RoomView
from matchbus.native.profiles import GetLoadout
from matchbus.native.requests import ListGames
from matchbus.runtime.catalog import installed_games
from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.session.waiting import TIMEOUT, UNAVAILABLE, accepted, refusal

GAMES_CACHE_SECONDS = 1
RESEND_SECONDS = 3.5
"""Longer than the query service waits for the database."""

_decode_answer = decode_one(QueryAnswer, "answers")


def loadout_check(player: Player, game: str, room: RoomView | None) -> PlayerQuery | None:
    """A query that is refused if the player or their party would keep a match from starting."""
    rules = installed_games().get(game)
    if not (rules and rules.profiles and rules.profiles.request_type):
        return None
    members = room.members if room and room.master == player.id else []
    party = [member.player for member in members if member.player.id != player.id]
    return PlayerQuery(player=player, request=msgspec.json.encode(GetLoadout(game)), party=party)


def _preference(process: Process) -> tuple[bool, bool, int, float]:
    """During a deploy, only the newer games can wake what they have migrated."""
    return process.draining, not process.partitions, -process.newness, random.random()


class QueryClient:
    def __init__(self, bus: Bus, registry: Registry) -> None:
        self._bus = bus
        self.registry = registry
        self._numbers = itertools.count(1)
        self._pending: dict[int, asyncio.Future[QueryAnswer]] = {}
        self._games = (0.0, b"")

    async def ask(self, connection: ClientConnection, query: Query) -> QueryAnswer:
        """Raises Refused."""
        query.route = Route(self.registry.own.id, connection.id)
        query.number, query.address = next(self._numbers), connection.address
        answer = self._pending[query.number] = asyncio.get_running_loop().create_future()
        try:
            return await accepted(self._send_until_answered(query, answer))
        finally:
            del self._pending[query.number]

    async def _send_until_answered(
        self, query: Query, answer: asyncio.Future[QueryAnswer]
    ) -> QueryAnswer:
        """Pub/sub loses a message with its connection, or with the process that was to answer."""
        if not self.registry.subscribed or (query.late_effect and not self.registry.connected):
            raise refusal(*UNAVAILABLE)
        in_doubt = False  # `unavailable` promises that the request has had no effect.
        try:
            while await self._publish(query):
                await asyncio.wait((answer,), timeout=RESEND_SECONDS if query.repeatable else None)
                if not answer.done():
                    in_doubt = query.late_effect
                elif in_doubt and answer.result().code == "unavailable":
                    break
                else:
                    return answer.result()
        except REDIS_ERRORS as error:
            in_doubt = query.late_effect  # Perhaps only the reply was lost.
            await self._bus.back_off(error)
        raise refusal(*(TIMEOUT if in_doubt else UNAVAILABLE))

    async def _publish(self, query: Query) -> bool:
        for process in sorted(self.registry.alive(query.role), key=_preference):
            channel = keys.process_channel(process.id)
            if await self._bus.shared().call("PUBLISH", channel, encode(query)):
                return True
        return False

    def receive(self, payload: bytes) -> None:
        answer = _decode_answer(payload)
        if answer and (pending := self._pending.get(answer.number)) and not pending.done():
            pending.set_result(answer)

    async def games(self, connection: ClientConnection) -> bytes:
        """JSON of the `GameInfo` list. Raises Refused."""
        if time.monotonic() > self._games[0]:
            query = LookUp(player=None, request=msgspec.json.encode(ListGames()))
            answer = await self.ask(connection, query)
            self._games = (time.monotonic() + GAMES_CACHE_SECONDS, answer.result)
        return self._games[1]
