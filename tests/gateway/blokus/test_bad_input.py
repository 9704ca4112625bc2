"""Each of these is sent in a running game, which must then go on for everyone else."""

import asyncio
import json
import socket
from contextlib import suppress
from random import Random

import pytest
from websockets import ConnectionClosed

from matchbus_gateway.protocols.blokus.protocol import REQUESTS
from tests.games.blokus.reference import ORACLE, played
from tests.gateway.blokus.wire import (
    decoded,
    encode,
    envelope,
    open_lobby,
    piece,
    play,
    start_game,
)

FIRST, SECOND, *_ = played(ORACLE[0])
GOOD = piece(FIRST)
BAD_PIECES = [
    *({"id": id} for id in (21, -1, 2**70, 1.5, "15", [], True)),
    *({"origin": origin} for origin in (None, 7, [2, 1], {"X": -1}, {"X": "2", "Y": 1}, {"X": 20})),
    {"rotation": 1},
    {"flipped": "no"},
]


async def test_a_bad_piece_is_refused_and_keeps_the_turn(four):
    await start_game(four)
    payloads = [encode(GOOD | damage) for damage in BAD_PIECES]
    payloads += [None, "", "!!", "é", 7, {}, encode([]), encode(GOOD)[:-4], "/w=="]
    for number, data in enumerate(payloads):
        request = {"type": "PlacePiece", "data": data, "callbackId": str(number)}
        await four[0].socket.send(json.dumps(request))
        reply = await four[0].next()
        assert (reply["type"], reply["callbackId"]) == ("PlacementRefused", str(number))
    await four[1].send("PlacePiece", piece(SECOND))
    await four[1].expect("PlacementRefused")
    await play(four, FIRST)


async def test_junk_and_requests_in_the_wrong_state_are_ignored(four):
    await start_game(four)
    for junk in ("", "{", "null", "[" * 9000, '{"type":["Concede"]}', envelope("Concede").encode()):
        await four[0].socket.send(junk)
    for request in ("CreateDemo", "CreateLobby", "Start", "Unsit", "Quit", "FetchLobby"):
        await four[0].send(request)
    await four[0].send("JoinLobby", 1)
    await four[1].send("PlaceRandom")
    assert await four[0].drain() == await four[1].drain() == []
    await play(four, FIRST)


async def test_bad_seats_and_invitations_leave_a_lobby_as_it_was(login):
    master, friend = await login(), await login(1)
    lobby = await open_lobby(master)
    before = await master.ask("FetchLobby")
    for request in ("Sit", "SitAI", "UnsitAI", "SetAiMedium"):
        for seat in (-1, 4, 7, 2**64):
            await master.send(request, seat)
    await master.send("SetAiMedium", 0)
    await master.send("Start")
    assert await master.drain() == []

    honest = {"sender": {"id": master.id}, "recipient": {"id": friend.id}, "lobby": {"id": lobby}}
    for damage in ({"sender": {"id": 1}}, {"lobby": {"id": -1}}, {"recipient": {"id": 2**70}}):
        await master.send("Invitation", honest | damage)
        assert await master.expect("InvitationFailed") == honest | damage
    await master.send("Invitation", "not an object")
    await master.expect("InvitationFailed")
    await master.send("Invitation", honest | {"sender": {"id": 1}, "Sender": {"id": master.id}})
    assert await friend.expect("Invitation") == honest
    assert (await master.ask("FetchLobby"))["seats"] == before["seats"] == {}


async def test_a_private_message_stays_in_its_scope(login):
    sender, member, outsider = await login(), await login(1), await login()
    await open_lobby(sender, member)
    for recipient in (outsider.id, -5, member.id):
        await sender.send("SendMessage", {"message": "psst", "recipientId": recipient})
    await sender.send("BroadcastMessage", {"message": "x" * 2001})
    assert (await member.until("SendMessage"))["recipientId"] == member.id
    assert {frame["type"] for frame in await sender.drain()} <= {"Broadcast"}
    assert await outsider.drain() == await member.drain() == []


@pytest.mark.parametrize(
    ("frames", "code"),
    [([envelope("Fetch", "x" * 20_000)], 1009), ([envelope("Nothing")] * 10_000, 1000)],
    ids=["oversized", "flood"],
)
async def test_too_much_closes_only_that_socket(four, frames, code):
    await start_game(four)
    with pytest.raises(ConnectionClosed) as closed:
        for frame in frames:
            await four[2].socket.send(frame)
        await four[2].next()
    # The close frame is lost if the kernel resets a socket with unread input.
    assert closed.value.rcvd is None or closed.value.rcvd.code == code
    await play(four[:2], FIRST)


async def test_a_player_who_stops_reading_holds_up_no_one(four):
    await start_game(four)
    stuck = four[2].socket
    # The buffer must not grow to hold it all. With a tiny one, TCP takes 20 s to resume.
    stuck.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**18)
    stuck.transport.pause_reading()
    with suppress(ConnectionClosed):
        for _ in range(400):
            await four[2].send("Fetch")
    for move in (FIRST, SECOND):
        await play(four[:2], move)
    stuck.transport.resume_reading()
    with pytest.raises(ConnectionClosed):
        await four[2].drain()


async def test_random_requests_in_random_states_break_nothing(login):
    """A fault would close a socket, and be logged, which `server` checks."""
    random = Random(2)
    wires = [await login(number % 2) for number in range(4)]
    states = set()
    names = sorted(REQUESTS.keys() - {"DestroyClient"})
    for round in range(12):
        for wire in wires:
            await wire.send("Disconnect")
            await wire.drain()
        for wire in wires:
            await wire.send("Authenticate", {"player_id": wire.id, "access-token": "good"})
            await wire.drain()
        await (start_game(wires[:3]) if round % 2 else open_lobby(*wires))
        for _ in range(60):
            friend = random.choice(wires).id
            account = {"player_id": friend, "access-token": "good"}
            message = {"message": "<b>\0", "recipientId": friend}
            payload = random.choice([None, random.randrange(-1, 5), GOOD, account, message])
            await random.choice(wires).send(random.choice(names), payload)
        for wire in wires:
            for frame in await wire.drain():
                if frame["type"] == "FetchClient":
                    states.add(decoded(frame)["state"])
    assert states == {"start", "home", "lobby", "game"}


async def test_fetching_a_crowded_lobby_counts_for_more_in_the_input_limit(login):
    master, *others = await asyncio.gather(*(login() for _ in range(32)))
    await open_lobby(master, *others)
    with pytest.raises(ConnectionClosed):
        for _ in range(900):
            await master.send("FetchLobby")
        await master.drain()
    assert (await others[0].ask("FetchClient"))["state"] == "lobby"
