"""What clients get unasked: a ping each second, and the lists every five."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING, Final

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.rooms import Room
from matchbus.model import OnlinePlayer, Player
from matchbus_gateway.blokus.envelope import frame, to_json
from matchbus_gateway.blokus.objects import GAME, Object, RoomObjects, client, ping_of
from matchbus_gateway.wire import WebSocketWire

if TYPE_CHECKING:
    from matchbus_gateway.blokus.session import BlokusSession
    from matchbus_gateway.gateway import Gateway

LIST_SECONDS: Final = 5
MOST_ROOMS: Final = 200
"""Of lobbies, and of games. The newest are listed."""
MOST_MEMBERS: Final = 16
MOST_CLIENTS: Final = 1000

_decode_room = msgspec.msgpack.Decoder(Room).decode
_decode_online = msgspec.msgpack.Decoder(OnlinePlayer).decode


class Periodic:
    def __init__(self, gateway: "Gateway") -> None:
        self.newcomers: set[BlokusSession] = set()
        self._sessions: set[BlokusSession] = set()
        self._gateway = gateway
        gateway.node.spawn(self._keep_pinging())
        gateway.node.spawn(self._keep_listing())

    def forget(self, session: "BlokusSession") -> None:
        self.newcomers.discard(session)
        self._sessions.discard(session)

    async def _keep_pinging(self) -> None:
        while True:
            await asyncio.sleep(1)
            for session in self._sessions:
                assert isinstance(session.wire, WebSocketWire)
                session.wire.ping(b"test")
            self._sessions |= self.newcomers
            self.newcomers.clear()

    async def _keep_listing(self) -> None:
        while True:
            await asyncio.sleep(LIST_SECONDS)
            if self._listeners():
                try:
                    await self._send_lists()
                except REDIS_ERRORS as error:
                    await self._gateway.node.bus.back_off(error)

    def _listeners(self) -> list["BlokusSession"]:
        everyone = self._sessions | self.newcomers
        return [session for session in everyone if session.state in ("home", "lobby")]

    async def _send_lists(self) -> None:
        gateway = self._gateway
        lobbies, games = await self._rooms(waiting=True), await self._rooms(waiting=False)
        sample = await gateway.read("HRANDFIELD", keys.ONLINE, MOST_CLIENTS, "WITHVALUES")
        online = map(_decode_online, sample[1::2])
        # A guest elsewhere is some other game's, or about to play a demo.
        players = {one.player for one in online if not one.playing and not one.player.is_guest}
        players.update(member.player for room in lobbies for member in room.members.values())

        def objects(rooms: list[Room]) -> list[RoomObjects]:
            return [RoomObjects(gateway, room, MOST_MEMBERS) for room in rooms]

        clients = _list("ListClient", "clients", self._clients(players))
        rest = _list("ListGame", "games", [room.game() for room in objects(games)]) + clients
        real = [room.lobby() for room in objects(lobbies)]
        published = [room.published_lobby(listed=True) for room in objects(lobbies)]
        at_home = [_list("ListLobby", "lobbies", shown) + rest for shown in (real, published)]
        for session in self._listeners():
            session.wire.write(at_home[session.published] if session.state == "home" else clients)

    async def _rooms(self, *, waiting: bool) -> list[Room]:
        wanted = [
            keys.room(room.id)
            for room in self._gateway.hall.rooms.values()
            if room.game == GAME and (room.phase == "waiting") == waiting
        ]
        stored = await self._gateway.read("MGET", *wanted[-MOST_ROOMS:]) if wanted else []
        rooms = map(_decode_room, filter(None, stored))
        return [room for room in rooms if (room.phase == "waiting") == waiting]

    def _clients(self, players: set[Player]) -> list[Object]:
        connections = {session.player: session.id for session in self._sessions}
        return [
            client(player.number, player.name, ping_of(self._gateway, connections.get(player, 0)))
            for player in sorted(players, key=lambda player: player.number)[:MOST_CLIENTS]
        ]


def _list(data_type: str, key: str, entries: list[Object]) -> bytes:
    return frame("Broadcast", data_type, to_json({key: entries}))


@cache
def periodic_for(gateway: "Gateway") -> Periodic:
    return Periodic(gateway)
