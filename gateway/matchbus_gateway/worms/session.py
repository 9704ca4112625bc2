"""A Worms client's connection: its name, the hall, one room at a time, and the match."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import msgspec

from matchbus import Refused
from matchbus.bus.rooms import Room, seat_name
from matchbus.model import ExitCause, GameInfo, RoomSettings
from matchbus.native import requests
from matchbus.native.base import Request as LobbyRequest
from matchbus.runtime.records import Outcome
from matchbus_games.worms.messages import BINARY_CLIENT, View
from matchbus_gateway.hall import RoomChange
from matchbus_gateway.session import Session
from matchbus_gateway.wire import Wire
from matchbus_gateway.worms.audience import OriginalAudience, PublishedAudience, WormsAudience
from matchbus_gateway.worms.commands import command_for
from matchbus_gateway.worms.hall import GAME, Hall, map_label, readable
from matchbus_gateway.worms.parser import Op, Parser, ProtocolError, Request
from matchbus_gateway.worms.roster import Roster
from matchbus_gateway.worms.screen import Screen
from matchbus_gateway.worms.wire import map_list

if TYPE_CHECKING:
    from matchbus_gateway.gateway import Gateway

RETRY_SECONDS = 15
LOBBY_OPS = frozenset({Op.HELLO, Op.CREATE_ROOM, Op.JOIN_ROOM, Op.LEAVE_ROOM})

_decode_games = msgspec.json.Decoder(list[GameInfo]).decode


class WormsSession(Session):
    audience_class: ClassVar[type[WormsAudience]]
    traits = (BINARY_CLIENT,)
    sign_in_seconds = 10

    def __init__(self, gateway: "Gateway", wire: Wire) -> None:
        super().__init__(gateway, wire)
        self.screen: Screen | None = None
        """From asking for a seat until the client has its result or has left."""
        self._parser = Parser()
        self._roster = Roster()
        self._hall = Hall(self.audience_class.dialect)
        self._maps: dict[str, str] = {}
        """File names, by the label the client has for each."""

    def received(self, data: bytes) -> None:
        try:
            for request in self._parser.feed(data):
                if not self.wire.charge(1):
                    return
                if request.op in LOBBY_OPS:
                    self.in_turn(partial(self._serve, request))
                elif self.feed and request.player == self._roster.own_id:
                    command = command_for(request)
                    if command:
                        self.play(command)
        except ProtocolError as error:
            self.dismiss("bad_message", str(error))

    async def _serve(self, request: Request) -> None:
        roster = self._roster
        if request.op is Op.HELLO:
            await self._greet(readable(request.strings[0], 32, "Worm"))
        elif self.player is None or not self.wire.open:
            return
        elif request.player == roster.own_id or (
            request.player == roster.earlier_id and not self.feed
        ):
            if request.op is Op.LEAVE_ROOM:
                await self._return_to_hall()
            elif self.screen is None:
                await self._take_seat(request)

    async def _greet(self, name: str) -> None:
        try:
            games = _decode_games(await self.gateway.games(self))
            await self.sign_in(requests.SignInGuest(name=name), resumable=False)
        except Refused as refusal:
            self.dismiss(refusal.code, refusal.reason)
            return
        if self.player is not None:
            maps = (name for game in games if game.name == GAME for name in game.maps)
            self._maps = {map_label(name): name for name in maps}
            self.wire.write(self._roster.greet(self.player.number) + map_list(self._maps))
            await self._watch_hall()

    async def _watch_hall(self, *, anew: bool = False) -> None:
        hall = self.gateway.hall
        await hall.catch_up()
        if self.wire.charge(hall.listing_cost):
            hall.watch(self)
            self.wire.write(self._hall.catch_up(hall.rooms, anew=anew))

    async def _take_seat(self, request: Request) -> None:
        self.gateway.hall.watchers.discard(self)
        await self._leave_room()
        self.screen = Screen(self.audience_class.dialect)
        try:
            await self._insist(await self._lobby_request(request))
        except Refused:
            self._turn_away()
            await self._watch_hall()

    async def _insist(self, request: LobbyRequest) -> None:
        """The client cannot try again, so wait out a restart of the lobby or the only worker."""
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                await self.ask(request)
                return
            except Refused as refusal:
                passing = refusal.code in ("unavailable", "no_worker")
                if not (passing and self.wire.open and time.monotonic() < deadline):
                    raise
            await asyncio.sleep(0.25)

    async def _lobby_request(self, request: Request) -> LobbyRequest:
        (number,) = request.numbers
        if request.op is Op.JOIN_ROOM:
            room = await self.gateway.hall.find(GAME, "number", number)
            if room is None:
                raise Refused("no_such_room")
            return requests.JoinRoom(room=room.id)
        label, name = request.strings[0].decode(errors="replace"), request.strings[1]
        return requests.CreateRoom(
            game=GAME,
            options={"players": number, "map": self._maps.get(label, label)},
            settings=RoomSettings(name=readable(name, 64, "Worms")),
        )

    async def _leave_room(self) -> None:
        self.screen = None
        self._roster.clear()
        if self.room is not None:
            with suppress(Refused):
                await self.ask(requests.LeaveRoom())

    async def _return_to_hall(self) -> None:
        if self not in self.gateway.hall.watchers:
            await self._leave_room()
            await self._watch_hall(anew=True)

    def _turn_away(self) -> None:
        if self.screen is not None:
            self.screen = None
            self.wire.write(self._roster.turn_away())

    def show(self, view: View) -> None:
        if self.screen is not None and self.seats:
            names = {seat: player.name for seat, player in enumerate(view.players)}
            seat = self.seats[0]
            self.wire.write(self._roster.seat(seat, names) + self.screen.show(view))

    def on_hall(self, changes: list[RoomChange]) -> None:
        if news := self._hall.change(changes):
            self.wire.write(news)

    def on_room(self, room: Room, previous: Room | None) -> None:
        if self.screen is None:
            # The seat came after the wait for it was given up, or the match is over.
            self.in_turn(self._leave_unwanted_room)
        elif self.feed:
            return
        elif previous and previous.match and not room.match and room.last_match:
            # The match was over, or called off, before it could be followed.
            self.on_match_end(room.last_match.match, room.last_match.outcome)
        elif self.player and (own := room.seats_of(self.player.id)):
            names = {number: seat_name(seat) for number, seat in enumerate(room.seats) if seat}
            self.wire.write(self._roster.seat(own[0], names))

    async def _leave_unwanted_room(self) -> None:
        if self.screen is None:
            await self._leave_room()

    def on_room_exit(self, why: ExitCause) -> None:
        self._turn_away()

    def on_match_end(self, match: str, outcome: Outcome) -> None:
        """The seat is given up at once, so that no rematch starts with a client that is done."""
        if self.screen is not None:
            self.wire.write(self.screen.close(self._roster.own_id, outcome.ranks))
            self.screen = None
        self.in_turn(self._leave_unwanted_room)

    def on_dismiss(self, code: str, reason: str, retry: bool) -> None:
        """A client whose socket merely closes freezes."""
        if code not in ("bad_message", "too_fast"):
            self._turn_away()


class OriginalSession(WormsSession):
    protocol = "worms"
    audience_class = OriginalAudience


class PublishedSession(WormsSession):
    protocol = "worms_published"
    audience_class = PublishedAudience
