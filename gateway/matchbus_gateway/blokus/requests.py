"""What each request does, and in which states. One that must wait for the lobby is a coroutine."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Final, Literal

import msgspec

from matchbus import Refused
from matchbus.bus.rooms import Room
from matchbus.model import RoomSeat, RoomSettings
from matchbus.native import requests
from matchbus_games.blokus.messages import Concede, PlaceRandom
from matchbus_games.blokus.pieces import SEATS
from matchbus_gateway.blokus import chat
from matchbus_gateway.blokus.audience import concession
from matchbus_gateway.blokus.envelope import Envelope, to_json
from matchbus_gateway.blokus.objects import GAME, NOBODY, client, find_lobby, ping_of
from matchbus_gateway.blokus.pieces import read_placement

if TYPE_CHECKING:
    from matchbus_gateway.blokus.session import BlokusSession

State = Literal["start", "home", "lobby", "game"]
Handler = Callable[["BlokusSession", Envelope], Awaitable[None] | None]

_MEMBERS_PER_MESSAGE: Final = 8
"""Listing this many costs about as much as serving one message."""
_DEMO: Final = requests.CreateRoom(
    GAME, settings=RoomSettings(listed=False), bots=["easy"] * (SEATS - 1), start=True
)


class _Credentials(msgspec.Struct):
    player_id: int
    access_token: str = msgspec.field(name="access-token", default="")
    client: str = ""


def _fetch_client(session: "BlokusSession", request: Envelope) -> None:
    player, room, state = session.player, session.room, session.state
    id, pseudo = (player.number, player.name) if player and not player.is_guest else (NOBODY, "")
    shown = client(id, pseudo, ping_of(session.gateway, session.id))
    shown["state"] = state
    shown["lobby_id"] = room.number if room and state == "lobby" else 0
    shown["game_id"] = room.serial if room and state == "game" else 0
    session.reply(request, "FetchClient", "Client", to_json(shown))


async def _authenticate(session: "BlokusSession", request: Envelope) -> None:
    if sent := request.payload(_Credentials):
        greeting = requests.SignInCredentials(sent.player_id, sent.access_token, sent.client)
        await session.sign_in(greeting)


async def _disconnect(session: "BlokusSession", request: Envelope) -> None:
    await session.sign_out()


async def _destroy_client(session: "BlokusSession", request: Envelope) -> None:
    with suppress(Refused):
        await session.sign_out()
    session.wire.abort()


async def _create_demo(session: "BlokusSession", request: Envelope) -> None:
    await session.sign_in(requests.SignInGuest("Guest"), resumable=False)
    try:
        await session.ask(_DEMO)
    except Refused:
        session.leave_soon()
        raise


async def _create_lobby(session: "BlokusSession", request: Envelope) -> None:
    await session.ask(requests.CreateRoom(GAME, sit=False))


async def _join_lobby(session: "BlokusSession", request: Envelope) -> None:
    try:
        room = await find_lobby(session.gateway, request.integer())
        await session.ask(requests.JoinRoom(room, sit=False))
    except Refused:
        session.reply(request, "JoinLobbyRefused")
        raise
    session.reply(request, "JoinLobbyConfirmed")


async def _observe_game(session: "BlokusSession", request: Envelope) -> None:
    room = await session.gateway.hall.find(GAME, "serial", request.integer())
    if room and room.phase != "waiting":
        await session.ask(requests.Observe(room.id))


def _fetch_lobby(session: "BlokusSession", request: Envelope) -> None:
    assert session.room is not None
    if session.wire.charge(len(session.room.members) // _MEMBERS_PER_MESSAGE):
        session.reply(request, "FetchLobby", "Lobby", session.lobby_json())


def _seat_named(session: "BlokusSession", request: Envelope) -> tuple[Room, int, RoomSeat | None]:
    number = request.integer()
    if not 0 <= number < SEATS:
        raise Refused("no_such_seat")
    assert session.room is not None
    return session.room, number, session.room.seats[number]


async def _sit(session: "BlokusSession", request: Envelope) -> None:
    _, number, seat = _seat_named(session, request)
    if seat is None or seat.player != session.player:
        await session.ask(requests.Sit(number))


async def _unsit(session: "BlokusSession", request: Envelope) -> None:
    await session.ask(requests.Stand())


async def _sit_ai(session: "BlokusSession", request: Envelope) -> None:
    room, number, seat = _seat_named(session, request)
    if seat is None or not seat.bot:
        await session.ask(requests.SetBot(number, room.vacated.get(number) or "easy"))


async def _change_ai(level: str | None, session: "BlokusSession", request: Envelope) -> None:
    _, number, seat = _seat_named(session, request)
    if seat and seat.bot:
        await session.ask(requests.SetBot(number, level))


async def _start(session: "BlokusSession", request: Envelope) -> None:
    await session.ask(requests.StartMatch())


async def _quit(session: "BlokusSession", request: Envelope) -> None:
    picture = session.picture
    if picture is None or all(picture.status[seat] != "playing" for seat in session.seats):
        await session.leave()


def _fetch(session: "BlokusSession", request: Envelope) -> None:
    if session.picture:
        session.reply(request, "Fetch", "Board", session.picture.board())


def _fetch_player(session: "BlokusSession", request: Envelope) -> None:
    if session.picture and session.seats:
        session.reply(request, "FetchPlayer", "Player", session.picture.players[session.seats[0]])
    else:
        session.reply(request, "FetchPlayerRefused")


def _place_piece(session: "BlokusSession", request: Envelope) -> None:
    move = read_placement(request)
    if move is None or not session.send_command(move, request.callback):
        session.reply(request, "PlacementRefused")


def _place_random(session: "BlokusSession", request: Envelope) -> None:
    session.send_command(PlaceRandom())


def _concede(session: "BlokusSession", request: Envelope) -> None:
    picture, seats = session.picture, session.seats
    if picture and seats and picture.status[seats[0]] == "conceded":
        # Only the sender hears it again, or one player could bury the others in boards.
        session.wire.write(concession(picture, seats[0]))
    else:
        session.send_command(Concede())


_LOGGED_IN: Final[tuple[State, ...]] = ("home", "lobby", "game")
_ANY: Final[tuple[State, ...]] = ("start", *_LOGGED_IN)

HANDLERS: Final[dict[str, tuple[tuple[State, ...], Handler]]] = {
    "FetchClient": (_ANY, _fetch_client),
    "DestroyClient": (_ANY, _destroy_client),
    "Authenticate": (("start",), _authenticate),
    "CreateDemo": (("start",), _create_demo),
    "Disconnect": (_LOGGED_IN, _disconnect),
    "BroadcastMessage": (_LOGGED_IN, chat.broadcast),
    "SendMessage": (_LOGGED_IN, chat.whisper),
    "Invitation": (("home", "lobby"), chat.invite),
    "CreateLobby": (("home",), _create_lobby),
    "JoinLobby": (("home",), _join_lobby),
    "ObserveGame": (("home",), _observe_game),
    "FetchLobby": (("lobby",), _fetch_lobby),
    "Sit": (("lobby",), _sit),
    "Unsit": (("lobby",), _unsit),
    "SitAI": (("lobby",), _sit_ai),
    "UnsitAI": (("lobby",), partial(_change_ai, None)),
    "SetAiEasy": (("lobby",), partial(_change_ai, "easy")),
    "SetAiMedium": (("lobby",), partial(_change_ai, "medium")),
    "Start": (("lobby",), _start),
    "Quit": (("lobby", "game"), _quit),
    "Fetch": (("game",), _fetch),
    "FetchPlayer": (("game",), _fetch_player),
    "PlacePiece": (("game",), _place_piece),
    "PlaceRandom": (("game",), _place_random),
    "Concede": (("game",), _concede),
}
