"""The protocol's state machine, with bytes in and bytes out."""

import json

import pytest

from matchbus.bus import lobby
from matchbus.model import LastMatch
from matchbus.runtime.records import Outcome
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.protocol import OriginalWorms, State
from tests.gateway.rig import ADA, BOB, MATCH, Peer, room, settle
from tests.gateway.worms import strict
from tests.gateway.worms.strict import message, pack


@pytest.fixture
async def peer(rig):
    peer = Peer(rig, OriginalWorms)
    await peer.send(pack("Ada\0"))
    await rig.answer_query(result=b"[]")
    query, enter = await rig.let_in(peer, ADA)
    assert (json.loads(query.greeting)["name"], query.any_name) == ("Ada", True)
    assert (query.token, enter.resumable) == ("", False)
    assert (peer.protocol.state, peer.read()) == (State.HALL, wire.player_id(1) + wire.map_list([]))
    return peer


async def seat(rig, peer):
    await peer.send(message(strict.CREATE, 1, 2, "map", "room"))
    await rig.answer(lobby.RoomEntered(peer.id, room(seats=(ADA, None))))
    assert (peer.protocol.state, peer.read()) == (State.SEATED, b"")


async def test_in_a_room_the_id_is_the_seat_and_only_it_may_play(rig, peer):
    await seat(rig, peer)
    await rig.notify(lobby.RoomChanged(room(2, seats=(ADA, BOB), match=MATCH)))
    assert peer.read() == wire.player_id(0) + wire.room_member(1, "Bob")
    await peer.send(message(3, 1) + message(3, 0))
    assert await rig.posted() == ([(1, 0, b'{"type":"jump"}')], ["Attach"])
    assert not peer.protocol.can_move()


async def test_a_refused_seat_ends_the_wait_with_a_loss(rig, peer):
    await peer.send(message(strict.JOIN, 1, 99))
    assert (peer.protocol.state, peer.read(), rig.sent()) == (State.HALL, wire.player_won(2), [])


async def test_a_match_that_ends_unseen_gives_its_result_and_frees_the_seat(rig, peer):
    await seat(rig, peer)
    await rig.notify(lobby.RoomChanged(room(2, seats=(ADA, BOB), phase="starting")))
    peer.read()
    last = LastMatch(MATCH.id, Outcome(aborted="lost"), [])
    await rig.notify(lobby.RoomChanged(room(3, seats=(ADA, BOB), last_match=last)))
    assert (peer.protocol.state, peer.read()) == (State.DONE, wire.player_lost(0))
    assert b"leave_room" in (await rig.answer(lobby.RoomExit(peer.id, "r1", "left"))).request
    await peer.send(message(11, 0))
    assert peer.protocol.state is State.HALL


async def test_a_seat_that_was_not_wanted_is_given_back(rig, peer):
    await rig.notify(lobby.RoomEntered(peer.id, room()))
    assert b"leave_room" in (await rig.answer()).request
    assert peer.read() == b""


async def test_a_master_starts_a_full_room_that_does_not_start_by_itself(rig, peer):
    await seat(rig, peer)
    await rig.notify(lobby.RoomChanged(room(2, seats=(BOB, ADA))))
    assert rig.sent() == []
    await rig.notify(lobby.RoomChanged(room(3, seats=(BOB, ADA), master=ADA.id)))
    assert b"start_match" in (await rig.answer(code="member_away")).request
    assert (peer.protocol.state, rig.sent()) == (State.SEATED, [])


async def test_a_rematch_that_others_want_is_agreed_to(rig, peer):
    await seat(rig, peer)
    table = {"seats": (BOB, ADA), "last_match": LastMatch("m0", Outcome(), [])}
    await rig.notify(lobby.RoomChanged(room(2, rematch=[BOB.id], **table)))
    agreed = lobby.RoomChanged(room(3, rematch=[BOB.id, ADA.id], **table))
    assert b"rematch" in (await rig.answer(agreed)).request
    assert rig.sent() == []


async def pass_seconds(peer, seconds):
    for _ in range(seconds):
        peer.connection.on_second()
        await settle()


async def test_a_refused_start_is_asked_for_again_though_the_room_is_unchanged(rig, peer):
    await seat(rig, peer)
    await rig.notify(lobby.RoomChanged(room(2, seats=(ADA, BOB))))
    await rig.answer(code="server_full")
    await pass_seconds(peer, 6)
    started = lobby.RoomChanged(room(3, seats=(ADA, BOB), phase="starting"))
    assert b"start_match" in (await rig.answer(started)).request
    await pass_seconds(peer, 6)
    assert rig.sent() == []
