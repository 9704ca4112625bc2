"""A native client, over WebSocket or TCP. Frames are made once for all who see the same."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache, partial
from typing import ClassVar, Literal, Self

import msgspec

from matchbus import Refused
from matchbus.bus.lobby import RoomState
from matchbus.bus.messages import MatchUpdate, Patches, Rejection, SeatSnapshot
from matchbus.bus.queries import CorrespondenceQuery, LookUp, PlayerQuery, Query
from matchbus.bus.room_list import RoomFilter, oldest_first
from matchbus.model import ExitCause, Player
from matchbus.native import (
    ClientMessage,
    account,
    correspondence,
    matchmaking,
    profiles,
    pushes,
    replays,
    requests,
    social,
    tcp,
)
from matchbus.native.base import MAX_MESSAGE_BYTES, VERSION, Count, Push, Request
from matchbus.native.requests import Play
from matchbus.runtime.numbers import with_integers
from matchbus.runtime.records import Outcome
from matchbus.runtime.table import visible
from matchbus.runtime.values import UNREADABLE
from matchbus.sync.format import varint
from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.protocols.base import (
    BINARY,
    TEXT,
    ClientProtocol,
    once,
    websocket_frame,
    websocket_framer,
)
from matchbus_gateway.protocols.native.pace import Pace
from matchbus_gateway.session.queries import loadout_check
from matchbus_gateway.session.services import Services
from matchbus_gateway.session.waiting import refusal

GAME_LIST_BYTES_PER_MESSAGE = 4096
LOOK_UPS = (requests.FindPlayers, matchmaking.GetLeaderboard, matchmaking.GetHistory)
READ_RESULTS = (matchmaking.GetLeaderboard, matchmaking.GetHistory, *profiles.REQUESTS)
# `pushes.Update` and `pushes.Ack`, written out because the events are JSON already.
_UPDATE = b'{"type":"update","seq":%d,"time":%d,"events":[%b]}'
_ACK = b'{"type":"ack","n":%d}'
# A `play` as the clients write it, whatever its command holds.
_PLAY = re.compile(rb'(?s)(\{"type":"play","n":\d+)(,"match":"[^"]*")?,.*?(,"match":"[^"]*")?\}')


class State(Enum):
    ANONYMOUS = auto()
    """It lasts until the welcome, which carries the player's room."""
    SIGNED_IN = auto()


class _Numbered(msgspec.Struct):
    id: Count | None = None


class _PlayEnvelope(msgspec.Struct):
    type: Literal["play"]
    n: Count
    match: str | None = None

    def stand_in(self) -> Play:
        """The match must reject an unreadable command's number, or no later one would be due."""
        return Play(self.n, msgspec.Raw(b"null"), match=self.match)


_decode = msgspec.json.Decoder(ClientMessage).decode
_decode_id = msgspec.json.Decoder(_Numbered).decode
_decode_envelope = msgspec.json.Decoder(_PlayEnvelope).decode
_unpack_envelope = msgspec.msgpack.Decoder(_PlayEnvelope).decode
_encode = msgspec.json.Encoder().encode


class NativeProtocol(ClientProtocol):
    __slots__ = ("_pace", "state")
    resumes = True
    frame: ClassVar["staticmethod[[bytes], bytes]"]
    patch_frame: ClassVar["staticmethod[[bytes], bytes]"]
    ack: ClassVar["staticmethod[[int], bytes]"]

    def __init__(self, services: Services, connection: ClientConnection) -> None:
        super().__init__(services, connection)
        self.state = State.ANONYMOUS
        self._pace: Pace | None = None
        """From its first match with view sync on."""

    def framed(self, push: Push) -> bytes:
        return self.frame(_encode(push))

    def send(self, push: Push) -> None:
        self.connection.write(self.framed(push))

    # Requests

    def received(self, data: bytes) -> None:
        try:
            try:
                message = _decode(data)
            except msgspec.ValidationError:
                message = _decode(with_integers(data))
        except UNREADABLE as error:
            self.connection.in_turn(partial(self._refuse_unreadable, _id_in(data), error))
            if (message := _stand_in_for(data)) is None:
                return
        if type(message) is not Play:
            if type(message) is requests.CaughtUp:
                self._on_caught_up()
            else:
                self.connection.in_turn(partial(self._serve, message))
        elif self.match.feed is None:
            self.send(pushes.Rejected(message.n, "not_in_match", "You are not in a running match."))
        # One for an earlier match gets no `rejected`, which the client would take for this one's.
        elif message.match is None or message.match == self.match.feed.match:
            self.match.play(bytes(message.command), message.local, message.n)

    async def _refuse_unreadable(self, request_id: int | None, error: Exception) -> None:
        reason = "It is nested too deeply." if isinstance(error, RecursionError) else str(error)
        refused = refusal("bad_message", reason[:200])
        self.send(pushes.Refusal(request_id, refused.code, refused.reason))

    async def _serve(self, request: Request) -> None:
        try:
            result = await self._result_of(request, self.lobby.player)
            self.send(pushes.Reply(request.id, msgspec.Raw(result or b"null")))
        except Refused as refused:
            self.send(pushes.Refusal(request.id, refused.code, refused.reason))

    async def _result_of(self, request: Request, player: Player | None) -> bytes | None:
        services = self.services
        match request:
            case requests.Greeting():
                return await self._greet(request)
            case requests.ListGames():
                games = await services.queries.games(self.connection)
                self.connection.charge(len(games) // GAME_LIST_BYTES_PER_MESSAGE)
                return games
            case requests.Ping():
                pass
            case requests.UnwatchRooms():
                services.rooms.unwatch(self)
            case _ if player is None:
                raise refusal("not_signed_in", "Sign in first.")
            case requests.SignOut():
                await self.auth.sign_out()
                self._become_anonymous()
            case account.DeleteAccount():
                await self.auth.manage_account(request)
                self._become_anonymous()
            case account.AccountRequest():
                return await self.auth.manage_account(request) or self._welcome()
            case requests.ListRooms():
                return _encode(await self._list_rooms(request))
            case requests.GetFinalView():
                return await self._final_view(request.match)
            case _ if query := self._query_for(request, player):
                if isinstance(request, READ_RESULTS):
                    return await self._ask_after_result(query)
                answer = await services.queries.ask(self.connection, query)
                if isinstance(request, social.Block | social.Unblock):
                    await self.lobby.catch_up()
                return answer.result
            case matchmaking.JoinQueue():
                room = self.lobby.room.view if self.lobby.room else None
                if check := loadout_check(player, request.game, room):
                    await self._ask_after_result(check)
                await self.lobby.ask(request)
            case _:
                await self.lobby.ask(request)
        return None

    async def _ask_after_result(self, query: Query) -> bytes:
        query.after = self.match.unrecorded
        answer = await self.services.queries.ask(self.connection, query)
        if query.after == self.match.unrecorded:
            self.match.unrecorded = ""  # Requests run in order, so no other need wait.
        return answer.result

    def _query_for(self, request: Request, player: Player) -> Query | None:
        """None if the request is for the lobby."""
        if isinstance(request, (*LOOK_UPS, *replays.REQUESTS)):
            return LookUp(player=player, request=_encode(request))
        if isinstance(request, (*profiles.REQUESTS, *social.REQUESTS)):
            return PlayerQuery(player=player, request=_encode(request))
        if isinstance(request, correspondence.REQUESTS):
            starting = self.lobby.room.view.correspondence if self.lobby.room else None
            return CorrespondenceQuery(player=player, request=_encode(request), starting=starting)
        return None

    async def _greet(self, greeting: requests.Greeting) -> bytes:
        if greeting.version != VERSION:
            raise refusal("bad_version", f"This server speaks version {VERSION} of the protocol.")
        await self.auth.sign_in(greeting)
        self.state = State.SIGNED_IN
        self.lobby.follow_match()
        return self._welcome()

    def _welcome(self) -> bytes:
        player, room = self.lobby.player, self.lobby.room
        if player is None:
            raise refusal("replaced", "You have signed in somewhere else.")
        return _encode(pushes.Welcome(player, self.auth.token, room.view if room else None))

    def _become_anonymous(self) -> None:
        self.services.rooms.unwatch(self)
        self.state = State.ANONYMOUS

    async def _list_rooms(self, request: requests.ListRooms) -> list[pushes.ListedRoom]:
        limit, rooms = request.limit or requests.MAX_ROOMS_UNPAGED, self.services.rooms
        wanted = RoomFilter(request.game, request.status, limit, request.name, request.after or "")
        page = await (rooms.watch if request.watch else rooms.read)(self, wanted)
        return page if request.limit else oldest_first(page)

    async def _final_view(self, match: str) -> bytes:
        room = self.lobby.room
        if room and room.last_address and room.last_address.id == match:
            ending = await self.services.feeds.ending_of(room.last_address)
            snapshot = ending and ending.final and ending.final.snapshot_for(self.lobby.player_id)
            if ending and snapshot and snapshot.view:
                return _encode(_snapshot(room.view.game, snapshot, ending))
        raise refusal("no_final_view", "The server does not have the end of that match.")

    # The room

    def on_room(self, room: RoomState, previous: RoomState | None) -> None:
        if self.state is State.ANONYMOUS:
            return
        # In a crowd, telling every observer of every other would cost the square of their number.
        before = previous if self.match.feed and not self.match.seats else None
        if before and once(room, before.version, lambda: _only_count_changed(room, before)):
            return
        frame = once(room, self.name, lambda: self.framed(pushes.Room(room.view)))
        self.connection.write(frame)
        self.lobby.follow_match()

    def on_list(self, changes: pushes.Rooms) -> None:
        self.connection.write(once(changes, self.name, lambda: self.framed(changes)))

    def on_room_exit(self, why: ExitCause) -> None:
        self.send(pushes.RoomLeft(why))

    def on_push(self, push: bytes, attachment: bytes) -> None:
        self.connection.write(once(push, self.name, lambda: self.frame(push)))

    def on_dismiss(self, code: str, reason: str, retry: bool) -> None:
        self.send(pushes.Goodbye(code, reason, retry))

    # The match

    def on_snapshot(self, snapshot: SeatSnapshot, update: MatchUpdate, peer: Self | None) -> None:
        assert self.match.feed is not None
        self.send(_snapshot(self.match.feed.game, snapshot, update))
        if snapshot.sync_rate and not update.outcome:
            self._pace = self._pace or Pace()
            self._pace.note_snapshot(len(snapshot.view) + sum(map(len, snapshot.views)))
            self.connection.allow_unread(self._pace.snapshot_bytes)
            self.send(pushes.Probe())

    @classmethod
    def present(cls, audience: dict[int, Self], update: MatchUpdate) -> None:
        acks = update.acks
        if update.patches:
            cls._present_patches(audience, update, update.patches)
        elif update.audiences or update.rejections:
            cls._present_to_each(audience, update, acks)
        elif update.events or not (acks or update.snapshots or update.outcome):
            # One with nothing in it follows a failover, and sets the clients' clocks.
            events = cls.frame(_UPDATE % (update.seq, update.time, b",".join(update.events)))
            for id, client in audience.items():
                client.connection.write(events + cls.ack(acks[id]) if id in acks else events)
        else:
            for id, number in acks.items():
                if id in audience:
                    audience[id].connection.write(cls.ack(number))

    @classmethod
    def _present_patches(
        cls, audience: dict[int, Self], update: MatchUpdate, patches: Patches
    ) -> None:
        """A patch follows the events, and stands for an `ack`."""
        if update.events or update.rejections:
            cls._present_to_each(audience, update, {})
        frame, acks = cls.patch_frame, update.acks.copy()
        for patch, receivers in patches.shared:
            for id, acked in receivers.items():
                if client := audience.get(id):
                    client.connection.write(frame(varint(acked) + patch))
                    acks.pop(id, None)
                    if pace := client._pace:
                        pace.patched = True
        for id, number in acks.items():
            if id in audience:
                audience[id].connection.write(cls.ack(number))

    @classmethod
    def _present_to_each(
        cls, audience: dict[int, Self], update: MatchUpdate, acks: dict[int, int]
    ) -> None:
        frame = cls.frame
        by_mask: dict[int, bytes] = {}
        for id, client in audience.items():
            mask = client.match.seat_mask
            if mask not in by_mask:
                seen = b",".join(visible(update.events, update.audiences, mask))
                by_mask[mask] = frame(_UPDATE % (update.seq, update.time, seen)) if seen else b""
            data = by_mask[mask]
            for rejection in update.rejections.get(id, ()) if update.rejections else ():
                data += client.framed(_rejected(rejection))
            if id in acks:
                data += cls.ack(acks[id])
            if data:
                client.connection.write(data)

    def on_second(self) -> None:
        super().on_second()
        if pace := self._pace:
            if pace.count_second(self.connection.unread()):
                self.send(pushes.Probe())
            if pace.behind:
                self.match.pause()

    def _on_caught_up(self) -> None:
        if self._pace and self._pace.note_answer():
            self.match.attach()

    def on_stall(self) -> None:
        self.send(pushes.Stalled())

    def on_match_end(self, match: str, outcome: Outcome) -> None:
        self.send(pushes.Ended(match, outcome))


def _ack_frames(frame: Callable[[bytes], bytes]) -> Callable[[int], bytes]:
    return lru_cache(maxsize=16_384)(lambda number: frame(_ACK % number))


def _snapshot(game: str, snapshot: SeatSnapshot, update: MatchUpdate) -> pushes.Snapshot:
    return pushes.Snapshot(
        match=update.match,
        game=game,
        seats=snapshot.seats,
        seq=update.seq,
        time=update.time,
        acked=snapshot.acked,
        rejected=[_rejected(rejection) for rejection in snapshot.rejections],
        view=msgspec.Raw(snapshot.view),
        views=[msgspec.Raw(view) for view in snapshot.views],
        forgotten=snapshot.forgotten,
        version=snapshot.version,
        sync_rate=snapshot.sync_rate,
        final=update.outcome is not None,
    )


def _rejected(rejection: Rejection) -> pushes.Rejected:
    return pushes.Rejected(rejection.number, rejection.code, rejection.reason)


def _only_count_changed(room: RoomState, previous: RoomState) -> bool:
    counted_alike = msgspec.structs.replace(previous.view, member_count=room.view.member_count)
    return previous.view != room.view == counted_alike


def _id_in(data: bytes) -> int | None:
    try:
        return _decode_id(with_integers(data)).id
    except UNREADABLE:
        return None


def _stand_in_for(data: bytes) -> Play | None:
    with suppress(*UNREADABLE):
        return _decode_envelope(with_integers(data)).stand_in()
    if found := _PLAY.fullmatch(data):
        with suppress(*UNREADABLE):
            return _decode_envelope(b"%b%b%b}" % found.groups(b"")).stand_in()
    return None


def _announce(size: int) -> bytes:
    """A browser shows nothing of a message until it is whole."""
    return websocket_frame(_encode(pushes.Large(size)))


class NativeWebSocket(NativeProtocol):
    __slots__ = ()
    name = "native_ws"
    takes_binary = True
    frame = staticmethod(websocket_framer(TEXT, _announce))
    patch_frame = staticmethod(websocket_framer(BINARY, _announce))
    ack = staticmethod(_ack_frames(websocket_frame))


class NativeTcp(NativeProtocol):
    __slots__ = ("_deframer",)
    name = "native_tcp"
    frame = staticmethod(tcp.to_frame)
    patch_frame = staticmethod(lambda data: tcp.frame_of(pushes.Patch(data)))
    ack = staticmethod(_ack_frames(tcp.to_frame))

    def __init__(self, services: Services, connection: ClientConnection) -> None:
        super().__init__(services, connection)
        self._deframer = tcp.Deframer(MAX_MESSAGE_BYTES)

    def received(self, data: bytes) -> None:
        try:
            for body in self._deframer.feed(data):
                if not self.connection.charge(1):
                    return
                try:
                    message = tcp.to_json(body)
                except (*UNREADABLE, TypeError, ValueError) as error:
                    self.connection.in_turn(partial(self._refuse_unreadable, None, error))
                    try:
                        message = _encode(_unpack_envelope(body).stand_in())
                    except UNREADABLE:
                        continue
                super().received(message)
        except tcp.TooLong:
            self.connection.dismiss("too_long", f"A message is {MAX_MESSAGE_BYTES} bytes at most.")

    def send_heartbeat(self) -> None:
        self.send(pushes.Heartbeat())
