"""What each request does. One waits until those before it have taken effect, as on the original."""

from contextlib import suppress
from functools import partial
from typing import Final

import msgspec

from matchbus import Refused, native
from matchbus.model import RoomSettings
from matchbus.native import pushes, requests
from matchbus_games.blokus.messages import Concede, PlaceRandom
from matchbus_games.blokus.pieces import SEATS
from matchbus_gateway.protocols.base import websocket_frame
from matchbus_gateway.protocols.blokus import chat
from matchbus_gateway.protocols.blokus.client import BlokusClient, State
from matchbus_gateway.protocols.blokus.envelope import Envelope, frame, to_json
from matchbus_gateway.protocols.blokus.objects import GAME, client, known_as
from matchbus_gateway.protocols.blokus.pieces import read_placement

_ANY: Final = ("start", "home", "lobby", "game")
_SEATING: Final = ("Sit", "SitAI", "UnsitAI", "SetAiEasy", "SetAiMedium")
_PLAYING: Final = ("Fetch", "FetchPlayer", "PlacePiece", "PlaceRandom", "Concede")
_AT_ONCE: Final = frozenset({"FetchClient", "FetchLobby", *_PLAYING})
"""These need no answer from the lobby."""
REQUESTS: Final[dict[str, tuple[str, ...]]] = {
    **dict.fromkeys(("FetchClient", "DestroyClient"), _ANY),
    **dict.fromkeys(("Authenticate", "CreateDemo"), ("start",)),
    **dict.fromkeys(("Disconnect", "BroadcastMessage", "SendMessage"), ("home", "lobby", "game")),
    **dict.fromkeys(("CreateLobby", "JoinLobby", "ObserveGame"), ("home",)),
    **dict.fromkeys(("FetchLobby", "Unsit", "Start", *_SEATING), ("lobby",)),
    **dict.fromkeys(_PLAYING, ("game",)),
    "Invitation": ("home", "lobby"),
    "Quit": ("lobby", "game"),
}
"""The states in which each is served."""

_NATIVE: Final = {kind.__struct_config__.tag for kind in native.REQUESTS}
_WRONG_PATH: Final = pushes.Goodbye("wrong_path", "The native protocol is at /v1/ws.", retry=False)
_LEVELS: Final = {"UnsitAI": None, "SetAiEasy": "easy", "SetAiMedium": "medium"}
_MEMBERS_PER_MESSAGE: Final = 8
"""Listing this many costs about as much as serving one message."""
_DEMO: Final = requests.CreateRoom(
    GAME, settings=RoomSettings(listed=False), bots=["easy"] * (SEATS - 1), start=True
)


class _Credentials(msgspec.Struct):
    player_id: int
    access_token: str = msgspec.field(name="access-token", default="")
    client: str = ""


class BlokusProtocol(BlokusClient):
    def received(self, data: bytes) -> None:
        request = Envelope.read(data)
        waits = self.connection.queue or self.state is State.LEAVING or self.awaits_match()
        if request.name in _AT_ONCE and not waits:
            self._answer(request)
        elif request.name in REQUESTS:
            self.connection.in_turn(partial(self._serve, request))
        elif request.name in _NATIVE and self.shown_state() == "start":
            # Its URL lacks the path, and it would wait for ever for an answer.
            self.connection.write(websocket_frame(to_json(_WRONG_PATH)))
            self.connection.dismiss(_WRONG_PATH.code, _WRONG_PATH.reason)

    async def _serve(self, request: Envelope) -> None:
        await self.wait_for_match()
        await self.finish_leaving()
        if request.name in _AT_ONCE:
            self._answer(request)
        elif self.shown_state() in REQUESTS[request.name]:
            self.serving = request.name
            with suppress(Refused):  # The protocol has no error message.
                await self._perform(request)
            self.serving = ""

    def _reply(self, to: Envelope, name: str, kind: str = "", payload: bytes | None = None) -> None:
        self.connection.write(frame(name, kind, payload, to.callback))

    def _answer(self, request: Envelope) -> None:
        state, board, seats = self.shown_state(), self.board, self.match.seats
        match request.name if state in REQUESTS[request.name] else "":
            case "PlacePiece":
                move = read_placement(request)
                if move is None or not self.send_command(move, request.callback):
                    self._reply(request, "PlacementRefused")
            case "PlaceRandom":
                self.send_command(PlaceRandom())
            case "Concede" if board and seats and board.status[seats[0]] == "conceded":
                # Only the sender hears it again, or one player could bury the others in boards.
                self.connection.write(board.concession(seats[0]))
            case "Concede":
                self.send_command(Concede())
            case "Fetch" if board:
                self._reply(request, "Fetch", "Board", board.json())
            case "FetchPlayer" if board and seats:
                self._reply(request, "FetchPlayer", "Player", board.players[seats[0]])
            case "FetchPlayer":
                self._reply(request, "FetchPlayerRefused")
            case "FetchLobby":
                if self.connection.charge(len(self.room.view.members) // _MEMBERS_PER_MESSAGE):
                    self._reply(request, "FetchLobby", "Lobby", self.lobby_json())
            case "FetchClient":
                account = self.lobby.player if self.account else None
                shown = client(*known_as(account), self.connection.ping_ms) | {"state": state}
                if state in ("lobby", "game"):
                    shown[f"{state}_id"] = self.room.number
                self._reply(request, "FetchClient", "Client", to_json(shown))

    async def _perform(self, request: Envelope) -> None:
        ask, board = self.lobby.ask, self.board
        match request.name:
            case "Authenticate" if sent := request.payload(_Credentials):
                await self.auth.sign_in(requests.SignInCredentials(*msgspec.structs.astuple(sent)))
                self.settle()
            case "CreateDemo":
                guest = requests.SignInGuest("Guest")
                await self.auth.sign_in(guest, resumable=False, any_name=True)
                try:
                    await ask(_DEMO)
                except Refused:
                    self.leave_soon()
            case "Disconnect":
                await self.auth.sign_out()
                self.settle()
            case "DestroyClient":
                with suppress(Refused):
                    await self.auth.sign_out()
                self.connection.abort()
            case "CreateLobby":
                await ask(requests.CreateRoom(GAME, sit=False))
            case "JoinLobby":
                try:
                    await ask(requests.JoinRoom(await self._find(request.integer()), sit=False))
                    self._reply(request, "JoinLobbyConfirmed")
                except Refused:
                    self._reply(request, "JoinLobbyRefused")
            case "ObserveGame":
                await ask(requests.Observe(await self._find(request.integer(), waiting=False)))
            case "Unsit":
                await ask(requests.Stand())
            case "Start":
                await ask(requests.StartMatch())
            case "Quit" if not (board and "playing" in (board.status[s] for s in self.match.seats)):
                await self.leave()
            case "BroadcastMessage" | "SendMessage" if said := request.payload(chat.Said):
                await self._say(said, privately=request.name == "SendMessage")
            case "Invitation":
                try:
                    await self._invite(request)
                except Refused:
                    content = request.content() or None
                    self._reply(request, "InvitationFailed", request.data_type, content)
            case name if name in _SEATING and 0 <= request.integer() < SEATS:
                await self._change_seat(name, request.integer())

    async def _find(self, number: int, *, waiting: bool = True) -> str:
        """The id of a lobby's room, or a game's. Raises Refused."""
        room = await self.services.rooms.find(GAME, number)
        if (room.phase == "waiting") != waiting:
            raise Refused("no_such_room")
        return room.id

    async def _change_seat(self, name: str, number: int) -> None:
        seat = self.room.view.seats[number]
        if name == "Sit" and not (seat and seat.player == self.lobby.player):
            await self.lobby.ask(requests.Sit(number))
        elif name == "SitAI" and not (seat and seat.bot):
            await self.lobby.ask(requests.SetBot(number, self.vacated.get(number) or "easy"))
        elif name in _LEVELS and seat and seat.bot:
            await self.lobby.ask(requests.SetBot(number, _LEVELS[name]))

    async def _say(self, said: chat.Said, *, privately: bool) -> None:
        to = await self.services.online_player(said.recipientid) if privately else None
        room, text, said.message = self.lobby.room, said.message, ""
        if to is None or room is None or any(one.player.id == to for one in room.view.members):
            await self.lobby.ask(requests.Say(text, to), to_json((said, self.holder())))

    async def _invite(self, request: Envelope) -> None:
        sent = request.payload(chat.Invited)
        if sent is None or sent.sender.id != known_as(self.lobby.player)[0]:
            raise Refused("bad_message")
        room = await self._find(sent.lobby.id)
        recipient = await self.services.online_player(sent.recipient.id)
        await self.lobby.ask(requests.Invite(recipient, room), to_json(request))
