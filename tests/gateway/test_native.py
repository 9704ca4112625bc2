"""The native protocol, with bytes in and bytes out."""

import asyncio
import json

import msgspec
import pytest

from matchbus.bus import keys, lobby, queries
from matchbus.bus.messages import FinalViews, SeatSnapshot
from matchbus.native import tcp
from matchbus.runtime.records import Outcome
from matchbus_gateway.net import pool
from matchbus_gateway.protocols.native.protocol import NativeTcp, NativeWebSocket, State
from tests.gateway.rig import ADA, BOB, MATCH, Peer, room, settle


async def test_joining_a_room_pushes_it_before_the_reply(rig):
    peer = await rig.native()
    await peer.send(type="join_room", id=2, room="r1")
    await peer.send(type="ping", id=3)
    assert peer.read() == b""
    ask = await rig.answer(lobby.RoomEntered(peer.id, room()))
    assert (ask.player, json.loads(ask.request)["room"]) == (ADA.id, "r1")
    assert [each.get("id", each["type"]) for each in peer.messages()] == ["room", 2, 3]


async def test_a_resumed_match_is_followed_only_after_the_welcome(rig):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="resume", token=f"{ADA.id}.secret")
    identity = lobby.Identity(player=ADA)
    await rig.notify(
        lobby.SignedIn(peer.id, identity, 5), lobby.RoomEntered(peer.id, room(match=MATCH))
    )
    assert (peer.protocol.state, peer.read()) == (State.ANONYMOUS, b"")
    assert await rig.posted() == ([], [])
    await rig.answer()
    assert (peer.protocol.state, peer.types()) == (State.SIGNED_IN, ["reply"])
    assert await rig.posted() == ([], ["Attach"])


async def test_a_look_up_goes_to_the_query_service(rig):
    peer = await rig.native()
    await peer.send(type="get_history", id=2.0, limit=5.0)
    query = await rig.answer_query(result=b"[]")
    assert (type(query), json.loads(query.request)["limit"]) == (queries.LookUp, 5)
    assert (rig.sent(), peer.messages()) == ([], [{"type": "reply", "id": 2, "result": []}])


async def test_observers_are_not_told_when_only_their_number_changes(rig):
    player = await rig.native(ADA, room(match=MATCH, others=[BOB]))
    observer = await rig.native(BOB, room(match=MATCH, others=[BOB]))
    rig.snapshot(player)
    rig.snapshot(observer, seats=[])
    await rig.notify(lobby.RoomChanged(room(2, match=MATCH, others=[BOB], member_count=99)))
    assert (player.types(), observer.types()) == (["snapshot", "room"], ["snapshot"])


async def test_the_final_view_of_the_last_match_can_be_asked_for(rig):
    peer = await rig.native(in_room=msgspec.structs.replace(room(), last_address=MATCH))
    for match in ("another", MATCH.id):
        await peer.send(type="get_final_view", match=match)
        assert peer.messages()[0]["code"] == "no_final_view"
    rig.stored[keys.ending(MATCH.shard, MATCH.id)] = TimeoutError()
    await peer.send(type="get_final_view", match=MATCH.id)
    assert peer.messages()[0]["code"] == "unavailable"
    own = SeatSnapshot([0, 1], 0, [], b"1", [b"1", b"2"])
    rig.store_ending(MATCH, outcome=Outcome(), final=FinalViews(b"0", {ADA.id: own}))
    await peer.send(type="get_final_view", match=MATCH.id)
    assert peer.messages()[0]["result"]["views"] == [1, 2]


async def test_an_unreadable_command_for_an_earlier_match_takes_no_number(rig):
    peer = await rig.native(ADA, room(match=MATCH))
    rig.snapshot(peer)
    await rig.posted()
    for match, plays in (("earlier", []), (MATCH.id, [(1, 0, b"null")])):
        for rest in (
            b'"command":NaN,"match":"%b"}',
            b'"match":"%b","command":NaN}',
            b'"local":-1,"match":"%b","command":{}}',
        ):
            await peer.send(b'{"type":"play","n":1,' + rest % match.encode())
            assert (await rig.posted())[0] == plays


@pytest.mark.parametrize(
    "command", [b"\x81\xc0\x01", b"\xd4\x01\x01", b"\xa1\xff"], ids=["nil_key", "ext", "not_utf8"]
)
async def test_a_tcp_command_that_has_no_json_form_takes_its_number(rig, command):
    peer = Peer(rig, NativeTcp)
    await peer.send(tcp.frame_of({"type": "sign_in_guest", "name": ADA.name}))
    await rig.let_in(peer, ADA, lobby.RoomEntered(peer.id, room(match=MATCH)))
    rig.snapshot(peer)
    await rig.posted()
    body = msgspec.msgpack.encode({"type": "play", "n": 1, "command": None})[:-1] + command
    await peer.send(len(body).to_bytes(4) + body)
    assert (await rig.posted())[0] == [(1, 0, b"null")]


async def test_tcp_messages_may_be_split_anywhere(rig):
    peer = Peer(rig, NativeTcp)
    for byte in tcp.to_frame(b'{"type":"ping","id":1}') * 2:
        await peer.send(bytes([byte]))
    assert peer.read() == tcp.to_frame(b'{"type":"reply","id":1,"result":null}') * 2


async def test_a_client_that_does_not_sign_in_is_sent_away(rig):
    stranger, member = Peer(rig, NativeWebSocket), await rig.native()
    for _ in range(301):
        assert stranger.connection.open
        stranger.connection.on_second()
        member.connection.on_second()
    assert (stranger.messages()[0]["code"], member.connection.open) == ("idle", True)


async def test_a_fault_in_one_connections_timer_costs_only_that_connection(rig, monkeypatch):
    faulty, other = await rig.native(), await rig.native(BOB)
    faulty.protocol.lobby = None  # Its timer reads this.
    monkeypatch.setattr(pool, "SECOND", 0)
    other.transport.get_write_buffer_size = faulty.transport.get_write_buffer_size = lambda: 0
    clock = asyncio.create_task(rig.pool.keep_time())
    await settle()
    assert clock.cancel()
    assert (faulty.messages()[0]["code"], other.connection.open) == ("server_error", True)
