"""A Worms client's connection: its name, the room list, one room at a time, and the match."""

from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Self

import msgspec

from matchbus import Refused
from matchbus.bus.lobby import RoomState
from matchbus.bus.messages import MatchUpdate, SeatSnapshot
from matchbus.bus.room_list import oldest_first
from matchbus.model import ExitCause, RoomSettings, seats_held
from matchbus.native import requests
from matchbus.native.base import Request
from matchbus.native.pushes import Rooms
from matchbus.runtime.records import Outcome
from matchbus.runtime.table import visible
from matchbus_games.worms.messages import BINARY_CLIENT, View
from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.protocols.legacy import LegacyProtocol
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.client_state import ClientState, SeatIds
from matchbus_gateway.protocols.worms.parser import Op, Packet, Parser, ProtocolError, command_for
from matchbus_gateway.protocols.worms.room_list import (
    GAME,
    OPEN_ROOMS,
    ShownRooms,
    map_label,
    readable,
)
from matchbus_gateway.protocols.worms.transcode import transcode
from matchbus_gateway.session.services import Services
from matchbus_gateway.session.waiting import retrying

LOBBY_OPS = frozenset({Op.HELLO, Op.CREATE_ROOM, Op.JOIN_ROOM, Op.LEAVE_ROOM})


class _GameMaps(msgspec.Struct):
    """The part of a `GameInfo` that a greeting needs. Its schemas are slow to decode."""

    name: str
    maps: list[str]


_decode_games = msgspec.json.Decoder(list[_GameMaps]).decode
_decode_view = msgspec.json.Decoder(View).decode


class State(Enum):
    NAMELESS = auto()
    HALL = auto()
    SEATED = auto()
    """From asking for a seat, through the match, until the result."""
    DONE = auto()
    """The client shows a result, and is told nothing more until it asks."""


class WormsProtocol(LegacyProtocol):
    dialect: wire.Dialect
    _shown: ClientState
    """Made anew for each seat."""
    traits = (BINARY_CLIENT,)
    sign_in_seconds = 10

    def __init__(self, services: Services, connection: ClientConnection) -> None:
        super().__init__(services, connection)
        self.state = State.NAMELESS
        self._seat_ids = SeatIds()
        self._parser = Parser()
        self._rooms = ShownRooms(self.dialect)
        self._maps: dict[str, str] = {}
        """File names, by the label the client has for each."""

    def received(self, data: bytes) -> None:
        try:
            for packet in self._parser.feed(data):
                if not self.connection.charge(1):
                    return
                if packet.op in LOBBY_OPS:
                    self.connection.in_turn(partial(self._serve, packet))
                elif self.match.feed and packet.player == self._seat_ids.own_id:
                    command = command_for(packet)
                    if command:
                        self.match.play(command)
        except ProtocolError as error:
            self.connection.dismiss("bad_message", str(error))

    async def _serve(self, packet: Packet) -> None:
        ids = (self._seat_ids.own_id,) + (() if self.match.feed else (self._seat_ids.earlier_id,))
        if packet.op is Op.HELLO:
            await self._greet(readable(packet.strings[0], 32, "Worm"))
        elif self.state is State.NAMELESS or not self.connection.open or packet.player not in ids:
            return
        elif packet.op is Op.LEAVE_ROOM and self.state is not State.HALL:
            await self._leave_room()
            await self._enter_hall(anew=True)
        elif packet.op is not Op.LEAVE_ROOM and self.state is not State.SEATED:
            await self._take_seat(packet)

    async def _greet(self, name: str) -> None:
        try:
            games = _decode_games(await self.services.queries.games(self.connection))
            await self.auth.sign_in(requests.SignInGuest(name), resumable=False, any_name=True)
        except Refused as refusal:
            self.connection.dismiss(refusal.code, refusal.reason)
            return
        assert self.lobby.player is not None
        self._maps = {
            map_label(map): map for game in games if game.name == GAME for map in game.maps
        }
        greeting = self._seat_ids.greet(self.lobby.player.number)
        self.connection.write(greeting + wire.map_list(self._maps))
        await self._enter_hall()

    async def _enter_hall(self, *, anew: bool = False) -> None:
        self.state = State.HALL
        rooms = oldest_first(await self.services.rooms.watch(self, OPEN_ROOMS))
        self.connection.write(self._rooms.catch_up(rooms, anew=anew))

    async def _take_seat(self, packet: Packet) -> None:
        self.services.rooms.unwatch(self)
        await self._leave_room()
        self.state, self._shown = State.SEATED, ClientState(self.dialect)
        try:
            await retrying(self.connection, partial(self.lobby.ask, await self._entry(packet)))
        except Refused:
            self._turn_away()
            await self._enter_hall()

    async def _entry(self, packet: Packet) -> Request:
        (number,) = packet.numbers
        if packet.op is Op.JOIN_ROOM:
            room = await self.services.rooms.find(GAME, self._rooms.meant_by(number))
            return requests.JoinRoom(room=room.id)
        label, name = packet.strings[0].decode(errors="replace"), packet.strings[1]
        return requests.CreateRoom(
            game=GAME,
            options={"players": number, "map": self._maps.get(label, label)},
            settings=RoomSettings(name=readable(name, 64, "Worms")),
        )

    async def _leave_room(self) -> None:
        self.state = State.DONE
        await self._leave_unless_seated()

    async def _leave_unless_seated(self) -> None:
        if self.state is not State.SEATED:
            self._seat_ids.clear()
            if self.lobby.room is not None:
                with suppress(Refused):
                    await self.lobby.ask(requests.LeaveRoom())

    def _turn_away(self) -> None:
        if self.state is State.SEATED:
            self.state = State.DONE
            self.connection.write(self._seat_ids.turn_away())

    def on_list(self, changes: Rooms) -> None:
        self.connection.write(self._rooms.change(changes))

    def on_room(self, room: RoomState, previous: RoomState | None) -> None:
        view, began = room.view, previous and previous.view.phase != "waiting"
        if self.state is not State.SEATED:
            # The seat came after the wait for it was given up, or the match is over.
            self.connection.in_turn(self._leave_unless_seated)
        elif self.match.feed:
            return
        elif began and view.phase == "waiting" and view.last_match:
            # The match was over, or called off, before it could be followed.
            self.on_match_end(view.last_match.match, view.last_match.outcome)
        elif own := seats_held(view.seats, self.lobby.player_id):
            names = {number: seat.name for number, seat in enumerate(view.seats) if seat}
            self.connection.write(self._seat_ids.seat(own[0], names))
            self.lobby.follow_match()
            self.ask_to_start()

    def start_request(self) -> Request | None:
        """A full room that does not start by itself awaits its master, or votes for a rematch."""
        room, player = self.lobby.room, self.lobby.player_id
        if self.state is not State.SEATED or room is None:
            return None
        if room.view.phase != "waiting" or not all(room.view.seats):
            return None
        if room.view.master == player:
            return requests.StartMatch()
        agreed = room.view.rematch
        return requests.Rematch() if agreed and player not in agreed else None

    def on_room_exit(self, why: ExitCause) -> None:
        self._turn_away()

    def on_snapshot(self, snapshot: SeatSnapshot, update: MatchUpdate, peer: Self | None) -> None:
        if self.state is State.SEATED and snapshot.seats:
            view = _decode_view(snapshot.view)
            names = {seat: player.name for seat, player in enumerate(view.players)}
            table = self._seat_ids.seat(snapshot.seats[0], names)
            self.connection.write(table + self._shown.show(view))

    @classmethod
    def present(cls, audience: dict[int, Self], update: MatchUpdate) -> None:
        """The protocol answers no command, so acknowledgements and refusals go unsaid."""
        events, seated = update.events, State.SEATED
        shared = transcode(events, cls.dialect) if events and not update.audiences else None
        for client in audience.values() if events else ():
            mask = client.match.seat_mask
            batch = shared or transcode(visible(events, update.audiences, mask), cls.dialect)
            if batch.data and client.state is seated:
                client.connection.write(client._shown.update(batch))

    def on_match_end(self, match: str, outcome: Outcome) -> None:
        """The seat is given up at once, so that no rematch waits for a client that is done."""
        if self.state is State.SEATED:
            self.state = State.DONE
            self.connection.write(self._shown.close(self._seat_ids.own_id, outcome.ranks))
        self.connection.in_turn(self._leave_unless_seated)

    def on_dismiss(self, code: str, reason: str, retry: bool) -> None:
        """A client whose socket merely closes freezes."""
        if code not in ("bad_message", "too_fast"):
            self._turn_away()

    def send_heartbeat(self) -> None:
        """The client's own id, again. A match has its clock."""
        if self.match.feed is None:
            self.connection.write(wire.player_id(self._seat_ids.own_id))


class OriginalWorms(WormsProtocol):
    name = "worms"
    dialect = wire.ORIGINAL


class PublishedWorms(WormsProtocol):
    name = "worms_published"
    dialect = wire.PUBLISHED
