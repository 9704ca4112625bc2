"""The protocol's Client, Lobby and Game objects."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Final

from matchbus import Refused
from matchbus.bus.rooms import Member, Room
from matchbus.model import Player, RoomSeat
from matchbus_gateway.wire import WebSocketWire

if TYPE_CHECKING:
    from matchbus_gateway.gateway import Gateway

Object = dict[str, object]

GAME: Final = "blokus"
NOBODY: Final = -1
"""The id of a client that has not logged in, and a Player's `client_id` if it has no account."""
LOBBY_NAME: Final = "TEST"


def client(id: int, pseudo: str, ping: int = 0, level: str | None = None) -> Object:
    return {
        "id": id,
        "state": "",
        "lobby_id": 0,
        "game_id": 0,
        "pseudo": pseudo,
        "ping": ping,
        "ai": level and {"difficulty": level},
    }


def known_as(player: Player | None, room: Room | None) -> tuple[int, str]:
    """A player's id and pseudo. The guest of a demo has neither."""
    if player is None or (player.is_guest and room is not None and not room.settings.listed):
        return NOBODY, ""
    return player.number, player.name


def ping_of(gateway: "Gateway", connection: int) -> int:
    """In ms. A gateway knows it for its own WebSockets only."""
    session = gateway.sessions.get(connection)
    if session and isinstance(session.wire, WebSocketWire):
        return int(session.wire.round_trip * 1000)
    return 0


async def find_lobby(gateway: "Gateway", number: int) -> str:
    """The id of the room that is waiting under a lobby id. Raises Refused."""
    room = await gateway.hall.find(GAME, "number", number)
    if room is None or room.phase != "waiting":
        raise Refused("no_such_room")
    return room.id


def observers(room: Room) -> list[str]:
    seated = {seat.player.id for seat in room.seats if seat and seat.player and not seat.left}
    return [player for player in room.members if player not in seated]


class RoomObjects:
    """A room as a Lobby or a Game. With `most`, only so many members or observers are shown."""

    def __init__(self, gateway: "Gateway", room: Room, most: int | None = None) -> None:
        self._gateway = gateway
        self._room = room
        self._most = most

    def lobby(self) -> Object:
        room = self._room
        seats = dict.fromkeys(room.vacated) | self._seated()
        return {
            "id": room.number,
            "name": LOBBY_NAME,
            "clients": self._by_id(room.members),
            "master": self._member(room.members[room.master]),
            "seats": dict(sorted(seats.items())),
        }

    def published_lobby(self, *, listed: bool = False) -> Object:
        """As the published description has it, with three keys capitalised in lists only."""
        room = self._room
        id, name, master = ("Id", "Name", "Master") if listed else ("id", "name", "master")
        return {
            id: room.number,
            name: LOBBY_NAME,
            "clients": [{"id": number} for number in self._by_id(room.members)],
            master: {"id": room.members[room.master].player.number},
            "seats": {number: {"id": seat["id"]} for number, seat in self._seated().items()},
        }

    def game(self) -> Object:
        return {
            "id": self._room.serial,
            "clients": self._seated(),
            "observers": self._by_id(observers(self._room)),
        }

    def _seated(self) -> dict[int, Object]:
        seats = enumerate(self._room.seats)
        return {number: self._seat(seat) for number, seat in seats if seat and not seat.left}

    def _seat(self, seat: RoomSeat) -> Object:
        if seat.player is None:
            return client(0, "", level=seat.bot)
        return self._member(self._room.members[seat.player.id])

    def _by_id(self, players: Iterable[str]) -> dict[int, Object]:
        members = (self._room.members[player] for player in islice(players, self._most))
        return {member.player.number: self._member(member) for member in members}

    def _member(self, member: Member) -> Object:
        ping = ping_of(self._gateway, member.route.connection) if member.route else 0
        return client(*known_as(member.player, self._room), ping)
