"""The protocol's state machine, with bytes in and bytes out."""

import base64
import json

import msgspec
import pytest

from matchbus import Seating
from matchbus.bus import lobby
from matchbus.bus.messages import Rejection
from matchbus.model import FIRST_GUEST_NUMBER, LastMatch, Player
from matchbus.native.pushes import Invitation
from matchbus.runtime.records import Outcome
from matchbus.testing import Playtest
from matchbus_games.blokus import Blokus
from matchbus_gateway.protocols.blokus.client import LocalClients, State
from matchbus_gateway.protocols.blokus.envelope import Envelope, to_json
from matchbus_gateway.protocols.blokus.protocol import BlokusProtocol
from tests.gateway.blokus.wire import credentials, decoded, envelope
from tests.gateway.rig import ADA, BOB, MATCH, Peer, room, settle, update

MOVE = {"id": 0, "origin": {"X": 0, "Y": 0}, "rotation": "S"}


def table(version, *seats, **more):
    return room(version, game="blokus", seats=seats, **more)


async def send(peer, *request):
    await peer.send(envelope(*request).encode())


@pytest.fixture
async def peer(rig):
    """In a lobby, as its master."""
    peer = Peer(rig, BlokusProtocol, LocalClients(), False)
    await send(peer, "Authenticate", credentials(1))
    await rig.let_in(peer, ADA)
    assert peer.protocol.state is State.HOME
    await send(peer, "CreateLobby")
    await rig.answer(lobby.RoomEntered(peer.id, table(1, ADA, None, None, None)))
    assert (peer.protocol.state, peer.read()) == (State.LOBBY, b"")
    return peer


async def start(rig, peer):
    await rig.notify(lobby.RoomChanged(table(2, ADA, "easy", "easy", "easy", match=MATCH)))
    assert peer.protocol.state is State.LOADING
    await send(peer, "FetchClient")
    assert peer.read() == b""
    rig.snapshot(peer, msgspec.json.encode(Playtest(Blokus, seats=4).view(0)))
    await settle()
    assert peer.types() == ["Start", "Refresh", "BroadcastClients", "FetchClient"]
    assert peer.protocol.state is State.GAME


async def test_a_seat_remembers_its_level(rig, peer):
    await rig.notify(lobby.RoomChanged(table(2, ADA, "medium", None, None)))
    await rig.notify(lobby.RoomChanged(table(3, ADA, None, None, None)))
    seats = decoded(peer.messages()[-1])["seats"]
    assert (list(seats), seats["1"]) == (["0", "1"], None)
    await send(peer, "SitAI", 1)
    assert json.loads((await rig.answer()).request)["level"] == "medium"


async def test_requests_wait_for_a_move_and_a_lost_move_is_sent_again(rig, peer):
    await start(rig, peer)
    await send(peer, "PlacePiece", MOVE)
    await send(peer, "FetchPlayer")
    plays, _ = await rig.posted()
    rig.snapshot(peer, b"unread, since the board is up to date")
    assert (peer.types(), await rig.posted()) == (["Refresh"], (plays, []))
    rig.show(update(0, acks={peer.id: 1}, rejections={peer.id: [Rejection(1, "no", "No.")]}))
    await settle()
    assert peer.types() == ["PlacementRefused", "FetchPlayer"]


async def test_the_end_of_a_game_leaves_its_room_before_the_next_request(rig, peer):
    await start(rig, peer)
    rig.show(update(0, outcome=Outcome()))
    await send(peer, "FetchClient")
    assert (peer.protocol.state, peer.types()) == (State.LEAVING, ["GameOver"])
    await rig.answer(lobby.RoomExit(peer.id, "r1", "left"))
    assert [decoded(frame)["state"] for frame in peer.messages()] == ["home"]


async def test_another_games_room_is_left_and_its_match_not_followed(rig, peer):
    await rig.notify(lobby.RoomEntered(peer.id, room(id="r2", match=MATCH)))
    assert b"leave_room" in (await rig.answer(lobby.RoomExit(peer.id, "r2", "left"))).request
    assert (peer.protocol.state, peer.read(), await rig.posted()) == (State.HOME, b"", ([], []))


async def test_a_second_login_sends_the_first_back_to_start(rig, peer):
    await rig.notify(lobby.Dismissed(peer.id, "replaced", ""))
    assert (peer.protocol.state, peer.types()) == (State.START, ["disconnectedByOtherClient"])
    assert peer.connection.open and not peer.protocol.local.accounts


async def test_a_login_that_takes_over_a_correspondence_room_leaves_it(rig):
    peer = Peer(rig, BlokusProtocol, LocalClients(), False)
    await send(peer, "Authenticate", credentials(1))
    daily = table(1, ADA, None, None, None, seating=Seating(fewest=4, most=4, correspondence=True))
    await rig.let_in(peer, ADA, lobby.RoomEntered(peer.id, daily))
    assert b"leave_room" in (await rig.answer(lobby.RoomExit(peer.id, "r1", "left"))).request
    assert peer.protocol.state is State.HOME


async def test_a_demo_whose_start_is_lost_is_over(rig):
    peer, guest = (
        Peer(rig, BlokusProtocol, LocalClients(), False),
        Player("guest:1", FIRST_GUEST_NUMBER, "G"),
    )
    await send(peer, "CreateDemo")
    await rig.let_in(peer, guest)
    seats, lost = (guest, "easy", "easy", "easy"), LastMatch("m1", Outcome(aborted="lost"), [])
    await rig.answer(lobby.RoomEntered(peer.id, table(1, *seats, phase="starting")))
    await rig.notify(lobby.RoomChanged(table(2, *seats, last_match=lost)))
    assert (peer.types(), peer.protocol.shown_state()) == (["GameOver"], "start")


async def test_a_seated_client_agrees_to_a_rematch_unless_it_is_for_it_to_start(rig, peer):
    seats, last = (BOB, ADA, "easy", "easy"), LastMatch("m0", Outcome(), [])
    asked = {"last_match": last, "rematch": [BOB.id]}
    await rig.notify(lobby.RoomChanged(table(2, *seats, master=ADA.id, **asked)))
    assert rig.sent() == []
    await rig.notify(lobby.RoomChanged(table(3, *seats, **asked)))
    assert b"rematch" in (await rig.answer(code="member_away")).request
    assert (peer.protocol.state, rig.sent()) == (State.LOBBY, [])
    for _ in range(6):
        peer.connection.on_second()
    await settle()
    assert b"rematch" in (await rig.answer()).request
    assert rig.sent() == []


async def test_an_invitation_too_deep_to_read_here_comes_without_its_extras(rig, peer):
    """The sender's gateway reads it with fewer calls on its stack, so it can pass there."""
    named = {"sender": {"id": 2}, "recipient": {"id": 1}, "lobby": {"id": 7}}
    payload = b'%b,"extra":%b%b}' % (to_json(named)[:-1], b"[" * 20_000, b"]" * 20_000)
    sent = Envelope("Invitation", data=base64.b64encode(payload).decode())
    push = to_json(Invitation(BOB, "r2", "blokus", "A room", 7))
    await rig.notify(lobby.Pushed(peer.id, push, to_json(sent), BOB.id))
    assert peer.connection.open
    assert list(map(decoded, peer.messages())) == [named]
