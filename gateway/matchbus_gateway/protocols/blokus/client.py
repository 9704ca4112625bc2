"""A Blokus client's state, and what it is told as its room and its match change."""

from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from typing import Final, NamedTuple, Self
from weakref import WeakValueDictionary

import msgspec

from matchbus import Message, Refused
from matchbus.bus.lobby import RoomState
from matchbus.bus.messages import MatchUpdate, Rejection, SeatSnapshot
from matchbus.model import ExitCause, Player, seats_held
from matchbus.native.requests import LeaveRoom, Rematch
from matchbus.runtime.records import Outcome
from matchbus_games.blokus.messages import Conceded, Placed, PlacePiece, View
from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.protocols.base import once
from matchbus_gateway.protocols.blokus import chat
from matchbus_gateway.protocols.blokus.board import BoardEncoder
from matchbus_gateway.protocols.blokus.envelope import frame, to_json
from matchbus_gateway.protocols.blokus.objects import (
    GAME,
    RoomObjects,
    Vacated,
    known_as,
    observers,
)
from matchbus_gateway.protocols.legacy import LegacyProtocol
from matchbus_gateway.session.services import Services
from matchbus_gateway.session.waiting import Waiter

PONG_SECONDS: Final = 20

_GAME_OVER: Final = frame("GameOver")
_decode_view: Final = msgspec.json.Decoder(View).decode
_decode_event: Final = msgspec.json.Decoder(Placed | Conceded).decode


class State(Enum):
    START = auto()
    HOME = auto()
    LOBBY = auto()
    LOADING = auto()
    """In a game whose board has yet to come."""
    GAME = auto()
    LEAVING = auto()
    """In a room that this protocol counts as left: its game is over, or is no live Blokus."""


class Unacknowledged(NamedTuple):
    number: int
    command: Message
    callback: str


class LocalClients:
    """What a gateway's Blokus clients know of each other, and the lobby does not."""

    def __init__(self) -> None:
        self.accounts: dict[str, BlokusClient] = {}
        """By player id."""
        self.vacated: WeakValueDictionary[str, Vacated] = WeakValueDictionary()
        """By room, for as long as one of them is in it."""

    def ping_of(self, player: Player) -> int:
        return self.accounts[player.id].connection.ping_ms if player.id in self.accounts else 0


class BlokusClient(LegacyProtocol):
    name = "blokus"
    must_pong = False

    def __init__(
        self, services: Services, local: LocalClients, published: bool, connection: ClientConnection
    ) -> None:
        super().__init__(services, connection)
        self.state = State.START
        self.published = published
        self.local = local
        self.account = ""
        """The player's id. Empty before the login, and in a demo."""
        self.board: BoardEncoder | None = None
        """In the state `GAME`. The match's clients on this gateway share one."""
        self.vacated = Vacated()
        self.serving = ""
        """The name of the request under way, which decides how a new room is announced."""
        self._led_by = ""
        """The request that led into the game: `Start` for a lobby's members."""
        self._sent: Unacknowledged | None = None
        self._progress = Waiter()

    @property
    def room(self) -> RoomState:
        assert self.lobby.room is not None
        return self.lobby.room

    def shown_state(self) -> str:
        """One of the protocol's four."""
        if self.state is State.LEAVING:
            return "home" if self.account else "start"
        return "game" if self.state is State.LOADING else self.state.name.lower()

    def holder(self) -> tuple[str, int]:
        """Where this client's chat goes."""
        state = self.shown_state()
        return (state, self.room.number) if state in ("lobby", "game") else chat.SERVER

    def _become(self, state: State) -> None:
        self.state = state
        if state is not State.GAME:
            self.board = self._sent = None
        self._progress.wake()

    def settle(self) -> None:
        """After a sign-in, a sign-out or the exit from a room."""
        player, accounts = self.lobby.player, self.local.accounts
        if accounts.get(self.account) is self:
            del accounts[self.account]
        self.account = player.id if player and not player.is_guest else ""
        if self.account:
            accounts[self.account] = self
        if self.lobby.room is None:
            self.vacated = Vacated()
            self._become(State.HOME if self.account else State.START)

    def patience(self) -> tuple[int, int]:
        return PONG_SECONDS, PONG_SECONDS

    def can_move(self) -> bool:
        """These clients do not reconnect by themselves."""
        return self.shown_state() != "game"

    def on_second(self) -> None:
        super().on_second()
        if self.connection.age > 1:
            self.connection.ping(b"test")

    def on_signed_out(self, code: str, reason: str) -> None:
        self.settle()
        if code == "replaced":
            self.connection.write(frame("disconnectedByOtherClient"))
        else:
            super().on_signed_out(code, reason)

    def on_close(self) -> None:
        super().on_close()
        self.settle()

    # The room

    def on_room(self, room: RoomState, previous: RoomState | None) -> None:
        view, joining = room.view, self.serving == "JoinLobby"
        waiting = view.phase == "waiting"
        playable = view.game == GAME and not view.seating.correspondence
        if not playable or (not previous and waiting and view.last_match and not joining):
            self.leave_soon()
        elif (
            waiting and view.last_match and self.state is State.LOADING and self._led_by != "Start"
        ):
            # The game ended before its board came, and this client was never in its lobby.
            self.on_match_end(view.last_match.match, view.last_match.outcome)
        if self.state is State.LEAVING:
            return
        if previous is None:
            self.vacated = self.local.vacated.setdefault(view.id, self.vacated)
        else:
            self.vacated.note(previous.view, view)
        if self.state is State.GAME:
            if previous and not waiting and observers(view) != observers(previous.view):
                self.connection.write(once(room, "clients", self._clients_frame))
        elif waiting:
            self._become(State.LOBBY)
            if previous or joining:
                self.connection.write(once(room, (GAME, self.published), self._lobby_frame))
            self.ask_to_start()
        elif self.state is not State.LOADING:
            self._led_by = "Start" if self.state is State.LOBBY else self.serving
            self._become(State.LOADING)
        self.lobby.follow_match()

    def start_request(self) -> Rematch | None:
        """This protocol has no such vote: to sit is to be ready, and a master has `Start`."""
        if self.state is not State.LOBBY:
            return None
        view, player = self.room.view, self.lobby.player_id
        asked = view.rematch and all(view.seats) and player not in (view.master, *view.rematch)
        return Rematch() if asked and seats_held(view.seats, player) else None

    def _lobby_frame(self) -> bytes:
        return frame("Broadcast", "Lobby", self.lobby_json())

    def lobby_json(self) -> bytes:
        objects = RoomObjects(self.room, self.local.ping_of)
        return to_json(objects.published_lobby() if self.published else objects.lobby(self.vacated))

    def _clients_frame(self) -> bytes:
        game = RoomObjects(self.room, self.local.ping_of).game()
        return frame("BroadcastClients", "Game", to_json(game))

    def on_push(self, push: bytes, attachment: bytes) -> None:
        reader = chat.Recipient(self.lobby.player, self.lobby.room, self.holder())
        key = (reader.holder, bool(self.account))
        self.connection.write(once(push, key, lambda: chat.show(reader, push, attachment)))

    def on_room_exit(self, why: ExitCause) -> None:
        if self.state is State.GAME and why != "left":
            self.connection.write(_GAME_OVER)
        self.settle()
        if not self.account and why != "left":
            self.leave_soon()

    def leave_soon(self) -> None:
        if self.state is not State.LEAVING:
            self.match.stop()
            self._become(State.LEAVING)
            self.connection.in_turn(self.finish_leaving, urgent=True)

    async def finish_leaving(self) -> None:
        """If the lobby cannot be reached, the next request tries again."""
        if self.state is State.LEAVING:
            with suppress(Refused):
                await self.leave()

    async def leave(self) -> None:
        """A demo's guest exists only for its room."""
        await (self.lobby.ask(LeaveRoom()) if self.account else self.auth.sign_out())
        self.settle()

    # The match

    def awaits_match(self) -> bool:
        return self._sent is not None or self.state is State.LOADING

    async def wait_for_match(self) -> None:
        await self._progress.until(lambda: not (self.awaits_match() and self.connection.open))

    def send_command(self, command: Message, callback: str = "") -> bool:
        """False if this client holds no seat in a match that is answering."""
        if not (self.board and self.match.feed and self.match.seats) or self._sent:
            return False
        number = self.match.play(msgspec.json.encode(command))
        self._sent = Unacknowledged(number, command, callback)
        return True

    def _acknowledge(self, number: int, rejections: Iterable[Rejection]) -> None:
        if (sent := self._sent) and sent.number <= number:
            refused = any(rejection.number == sent.number for rejection in rejections)
            self.connection.write(self._resolve(accepted=not refused))

    def _resolve(self, *, accepted: bool) -> bytes:
        """The reply to the command under way, if it has one."""
        sent, self._sent = self._sent, None
        self._progress.wake()
        if sent and isinstance(sent.command, PlacePiece):
            verdict = "PlacementConfirmed" if accepted else "PlacementRefused"
            return frame(verdict, callback=sent.callback)
        return b""

    @classmethod
    def present(cls, audience: dict[int, Self], update: MatchUpdate) -> None:
        first = next(iter(audience.values()))
        assert first.board is not None
        for event in map(_decode_event, update.events):
            first.board.apply(event)
            if isinstance(event, Placed):
                frames = first.board.refresh()
                mover = event.move.seat if event.move.by == "player" else None
            else:
                frames, mover = first.board.concession(event.seat), None
                frames += first._clients_frame() if event.left else b""
            for client in audience.values():
                own = mover in client.match.seats
                client.connection.write(client._resolve(accepted=True) + frames if own else frames)
        for id, number in update.acks.items():
            if id in audience:
                audience[id]._acknowledge(number, (update.rejections or {}).get(id, ()))

    def on_snapshot(self, snapshot: SeatSnapshot, update: MatchUpdate, peer: Self | None) -> None:
        if not (board := peer.board if peer else None):
            room = self.room
            ids = [known_as(seat.player if seat else None, room)[0] for seat in room.view.seats]
            board = BoardEncoder(_decode_view(snapshot.view), room.number, ids)
        self._acknowledge(snapshot.acked, snapshot.rejections)
        if self._sent:
            # An outage may have lost it. If not, the match knows it by its number.
            self.match.play(msgspec.json.encode(self._sent.command), number=self._sent.number)
        if self.state is State.GAME:
            self.connection.write(board.refresh())
        elif self._led_by == "ObserveGame":
            self.connection.write(self._clients_frame())
        elif self._led_by in ("Start", "CreateDemo"):
            start = frame("Start") if self._led_by == "Start" else b""
            self.connection.write(start + board.refresh() + self._clients_frame())
        self.board = board
        self._become(State.GAME)

    def on_match_end(self, match: str, outcome: Outcome) -> None:
        self.connection.write(self._resolve(accepted=False) + _GAME_OVER)
        self.leave_soon()
