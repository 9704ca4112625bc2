"""The lobby as a gateway sees it: calls go to a player's partition, and notices come back."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import msgspec

from matchbus import Refused
from matchbus.bus import keys, lobby
from matchbus.bus.connection import Bus
from matchbus.bus.lobby import Answer, Identity, RoomState, Route
from matchbus.bus.registry import Registry
from matchbus.logs import log
from matchbus.model import ExitCause, Player
from matchbus.native import requests
from matchbus.native.base import Request
from matchbus.native.matchmaking import JoinQueue, QueueStatus
from matchbus.native.pushes import Chat
from matchbus.runtime.records import Outcome
from matchbus.text_filter import TextFilter
from matchbus_gateway.session.listener import Listener
from matchbus_gateway.session.news import LobbyNews
from matchbus_gateway.session.posting import LobbyPoster
from matchbus_gateway.session.subscription import MatchSubscription
from matchbus_gateway.session.waiting import UNAVAILABLE, accepted, refusal
from matchbus_gateway.session.window import RequestWindow

RESUMES_AT_ONCE = 16
_SEAT_CHANGES = (
    requests.Sit | requests.Stand | requests.RoomEntry | requests.LeaveRoom | requests.SignOut
)


class LobbyClient:
    """One connection's player and room, as the lobby last told them."""

    __slots__ = (
        *("_answer", "_calls", "_latest_room", "_link", "_match", "_missed", "_news"),
        *("_queue", "_stay", "generation", "identity", "listener", "player_id", "room"),
    )

    def __init__(self, link: "LobbyLink", listener: Listener, match: MatchSubscription) -> None:
        self.listener = listener
        self.player_id = ""
        """Set from the start of a sign-in; `player` is set once the lobby agrees."""
        self.identity: Identity | None = None
        self.generation = 0
        self.room: RoomState | None = None
        """As the listener was last shown it."""
        self._link = link
        self._match = match
        self._news = LobbyNews(match)
        self._latest_room: RoomState | None = None
        self._queue: QueueStatus | None = None
        self._calls = self._stay = 0
        self._missed = False
        """News has overtaken the sign-in, as it can from another of the lobby's partitions."""
        self._answer: asyncio.Future[Answer] | None = None

    @property
    def player(self) -> Player | None:
        return self.identity.player if self.identity else None

    @property
    def route(self) -> Route:
        return Route(self._link.registry.own.id, self.listener.connection.id)

    async def ask(self, request: Request, attachment: bytes = b"") -> None:
        """Returns after the listener's hooks for what changed. Raises Refused."""
        if self.player is not None:
            await self._filter_text(request)
        if isinstance(request, _SEAT_CHANGES):
            await self._match.wait_for_acks()
        running = self._latest_room.match if self._latest_room else None
        attempt = partial(self._ask, request, attachment, self._link.deadline())
        try:
            await attempt(None)
        except Refused as refused:
            if refused.code != "match_running" or running is None:
                raise
            # The player may have seen its end on an earlier connection, before the room heard.
            if not (finished := await self._match.read_end(running)):
                raise
            await attempt(finished)

    async def _ask(
        self,
        request: Request,
        attachment: bytes,
        deadline: int,
        finished: tuple[str, Outcome] | None,
    ) -> None:
        async with self._link.requests[keys.partition_of(self.player_id)].turn():
            if self.player is None:
                raise refusal("not_signed_in", "Sign in first.")
            if isinstance(request, JoinQueue) and not self._waiting_ticket():
                self._queue = None
            encoded = msgspec.json.encode(request)
            finished = finished or self._end_unknown_to_room()
            ask = lobby.Ask(
                player=self.player_id, request=encoded, attachment=attachment, finished=finished
            )
            ask.deadline = deadline
            await self.call(self.player_id, ask)

    async def catch_up(self) -> None:
        """Wait for the effects of what other processes have sent to the player's session."""
        with suppress(Refused):
            await self.ask(requests.Ping())

    def _end_unknown_to_room(self) -> tuple[str, Outcome] | None:
        room, finished = self._latest_room, self._match.finished
        return finished if room and finished and room.view.match == finished[0] else None

    async def reenter(self, call: lobby.Reenter) -> None:
        """Raises Refused."""
        call.deadline = self._link.deadline()
        async with self._link.resumes[keys.partition_of(call.player)].turn():
            # Its player may be back through another gateway by now, and would be replaced there.
            if not self.listener.connection.open:
                raise refusal(*UNAVAILABLE)
            await self.call(call.player, call)

    async def _filter_text(self, request: Request) -> None:
        text_filter = self._link.text_filter
        try:
            match request:
                case requests.Say():
                    request.text = await text_filter.apply(request.text, "chat")
                case requests.CreateRoom() | requests.ConfigureRoom():
                    if request.settings and request.settings.name:
                        await text_filter.check_name(request.settings.name, "room_name")
        except Refused as refused:
            raise refusal(refused.code, refused.reason) from None

    async def call(self, player: str, call: lobby.Call) -> None:
        """Raises Refused."""
        link = self._link
        if not link.available():
            raise refusal(*UNAVAILABLE)
        self.player_id, link.clients[self.route.connection] = player, self
        self._calls += 1
        call.route, call.number = self.route, self._calls
        call.deadline = call.deadline or link.deadline()
        link.send(keys.partition_of(player), call)
        self._answer = asyncio.get_running_loop().create_future()
        try:
            await accepted(self._answer)
        finally:
            self._answer = None

    def receive(self, notice: lobby.Notice) -> None:
        room, in_order = self._latest_room, self._news.add
        match notice:
            case Answer():
                in_order(partial(self._resolve, notice))
                if self._missed:
                    self._missed = False
                    self.rejoin()
            case lobby.SignedIn():
                self.identity, self.generation = notice.identity, notice.generation
                self.player_id = notice.identity.player.id
                self._log("signed in", address=self.listener.connection.address)
            case lobby.Dismissed():
                self.dismiss(notice.code, notice.reason)
            case _ if self.identity is None:
                self._missed |= not (isinstance(notice, lobby.Pushed) and notice.sender)
            case lobby.RoomEntered() if room is None or notice.stay >= self._stay:
                # A new stay in the same room means that the exit from the last one was lost.
                if room and (room.view.id, self._stay) != (notice.room.view.id, notice.stay):
                    self._exit_room("left")
                self._stay = notice.stay
                self._set_room(notice.room)
            case lobby.RoomChanged() if room and notice.room.version > room.version:
                self._set_room(notice.room)
            case lobby.RoomExit() if room and notice.room == room.view.id:
                self._exit_room(notice.why)
            case lobby.Restricted(restrictions=restrictions) if self.identity:
                self.identity = msgspec.structs.replace(self.identity, restrictions=restrictions)
            case lobby.Pushed() if not self._has_blocked(notice.sender):
                in_order(partial(self.listener.on_push, notice.push, notice.attachment))
            case lobby.QueueChanged(status=status):
                # A final status may come twice.
                if self._queue is None or "waiting" in (status.state, self._queue.state):
                    self._queue = status
                    in_order(partial(self.listener.on_push, msgspec.json.encode(status), b""))
            case lobby.SessionLost():
                self.listener.on_sign_in_lost()

    def _has_blocked(self, player: str) -> bool:
        return self.identity is not None and player in self.identity.restrictions.blocked

    def _resolve(self, answer: Answer) -> None:
        if answer.number == self._calls and self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def _set_room(self, room: RoomState) -> None:
        self._latest_room = room
        self._link.members[room.view.id].add(self)
        self._news.add(partial(self._show_room, room), room)

    def _show_room(self, room: RoomState) -> None:
        previous, self.room = self.room, room
        self.listener.on_room(room, previous)

    def _exit_room(self, why: ExitCause) -> None:
        self._leave_members()
        self._news.add(partial(self._show_exit, why))

    def _show_exit(self, why: ExitCause) -> None:
        self._match.stop()
        self.room = None
        self.listener.on_room_exit(why)

    def _leave_members(self) -> None:
        if room := self._latest_room:
            self._latest_room, members = None, self._link.members
            members[room.view.id].discard(self)
            if not members[room.view.id]:
                del members[room.view.id]

    def follow_match(self) -> None:
        """Subscribe to the room's match, if it has one that is new."""
        room = self.room
        if room and self._match.follow(room, self.player_id, self.generation):
            self._log("entered match", room=room.view.id, match=room.view.match)

    def rejoin(self) -> None:
        """Say what this connection believes, for the lobby and the match to put right."""
        if self.player is not None:
            room = self._latest_room.view.id if self._latest_room else None
            queue, stay = self._waiting_ticket(), self._stay
            belief = lobby.Rejoin(self.route, self.player_id, self.generation, room, queue, stay)
            self._link.send(keys.partition_of(self.player_id), belief)
            self._match.attach()

    def _waiting_ticket(self) -> QueueStatus | None:
        return self._queue if self._queue and self._queue.state == "waiting" else None

    def dismiss(self, code: str, reason: str) -> None:
        """The lobby has ended the sign-in, or the attempt at one."""
        self._resolve(Answer(self.route.connection, self._calls, code, reason))
        signed_in = self.player is not None
        self._log("dismissed", code=code)
        self.forget()
        if signed_in:
            self.listener.on_signed_out(code, reason)

    def drop(self) -> None:
        """Tell the lobby that this connection stands for its player no longer."""
        if self.player_id:
            self._log("disconnected")
            self._link.drop(self.route.connection, self.player_id)
        self.forget()

    def forget(self) -> None:
        self._news.clear()
        self._leave_members()
        self._match.stop()
        self._link.clients.pop(self.route.connection, None)
        self.player_id = ""
        self.identity = self.room = self._queue = self._match.finished = None

    def _log(self, event: str, **fields: str | None) -> None:
        log.info(event, protocol=self.listener.name, player=self.player_id, **fields)


class LobbyLink:
    """Carries the calls and notices of all of a gateway's clients."""

    def __init__(self, bus: Bus, registry: Registry, text_filter: TextFilter) -> None:
        self.registry = registry
        self.text_filter = text_filter
        self.clients: dict[int, LobbyClient] = {}
        """By connection: those that are signed in, or signing in."""
        self.members: defaultdict[str, set[LobbyClient]] = defaultdict(set)
        """By room."""
        self.posters = {tag: LobbyPoster(bus.connection(tag)) for tag in bus.tags}
        self.requests = [RequestWindow() for _ in range(keys.PARTITIONS)]
        self.resumes = [RequestWindow(RESUMES_AT_ONCE) for _ in range(keys.PARTITIONS)]
        """By partition. They are apart so that a dead gateway's players hold up no request."""
        self._tags = bus.tags

    def available(self) -> bool:
        return self.registry.connected and any(self.registry.alive("lobby"))

    def deadline(self) -> int:
        return self.registry.now() + lobby.REQUEST_SECONDS * 1000

    def send(self, partition: int, message: object) -> None:
        self.posters[keys.partition_tag(self._tags, partition)].post(partition, message)

    def all_sent(self) -> bool:
        return not any(poster.unsent for poster in self.posters.values())

    def receive(self, notice: lobby.Notice) -> Iterator[None]:
        """Yields after each member of a room, so that a crowd can be told a few at a time."""
        to = _addressee(notice)
        if isinstance(to, str):
            for member in list(self.members.get(to, ())):
                if member in self.members.get(to, ()):
                    _tell(member, notice)
                    yield
            return
        client = self.clients.get(to)
        if isinstance(notice, lobby.SignedIn):
            player = notice.identity.player.id
            if client is None or client.player_id != player:
                self.drop(to, player)  # The sign-in was given up on.
                return
        if client:
            _tell(client, notice)

    def tell_hall(self, chat: Chat, attachment: bytes) -> None:
        line = lobby.Pushed("", msgspec.json.encode(chat), attachment, chat.sender.id)
        for client in [each for each in self.clients.values() if each.room is None]:
            _tell(client, line)

    def drop(self, connection: int, player: str) -> None:
        route = Route(self.registry.own.id, connection)
        self.send(keys.partition_of(player), lobby.Dropped(route, player))

    def repair(self) -> None:
        """After an outage or a gap in the notices, tell the lobby who is here and who is not."""
        present = defaultdict(list)
        for connection, client in self.clients.items():
            client.rejoin()
            present[keys.partition_of(client.player_id)].append(connection)
        for partition in range(keys.PARTITIONS):
            self.send(partition, lobby.RollCall(self.registry.own.id, present[partition]))


def _addressee(notice: lobby.Notice) -> int | str:
    """A connection, or a room's id."""
    if isinstance(notice, lobby.RoomChanged):
        return notice.room.view.id
    return notice.to if isinstance(notice, lobby.Pushed) else notice.connection


def _tell(client: LobbyClient, notice: lobby.Notice) -> None:
    client.listener.connection.guard(client.receive, notice)
