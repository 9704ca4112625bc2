"""Sign-in and the lobby's client, driven directly."""

from unittest.mock import AsyncMock

import pytest
from prometheus_client import REGISTRY

from matchbus import Refused
from matchbus.bus import keys, lobby, queries
from matchbus.bus.lobby import Identity
from matchbus.native.matchmaking import QueueStatus
from matchbus.native.pushes import Chat
from matchbus.text_filter import TextFilter
from matchbus_gateway.protocols.native.protocol import NativeWebSocket
from matchbus_gateway.session.window import RequestWindow
from tests.gateway.rig import ADA, BOB, MATCH, Peer, room, settle

IDENTITY = Identity(player=ADA)


def kinds(messages):
    return [type(message) for message in messages]


async def test_a_token_names_its_player_and_leaves_only_as_a_hash(rig):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="sign_in", id=1, name="Ada", password="secret")
    query, enter = await rig.let_in(peer, ADA)
    token = peer.messages()[0]["result"]["token"]
    assert queries.token_player(token) == ADA.id
    assert query.token == enter.token == queries.token_hash(token) != token


async def test_a_live_session_resumes_with_no_query(rig):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="resume", token=f"{ADA.id}.secret")
    call = await rig.answer(
        lobby.SignedIn(peer.id, IDENTITY, 5), lobby.RoomEntered(peer.id, room())
    )
    assert (type(call), call.player, rig.queries) == (lobby.Reenter, ADA.id, [])
    (welcome,) = peer.messages()
    assert (welcome["result"]["token"], welcome["result"]["room"]["id"]) == (
        f"{ADA.id}.secret",
        "r1",
    )


@pytest.mark.parametrize("token", [f"{ADA.id}.secret", "secret"])
async def test_any_other_token_is_checked(rig, token):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="resume", token=token)
    if "." in token:
        await rig.answer(code="no_session")
    assert kinds(await rig.let_in(peer, ADA)) == [queries.CheckToken, lobby.Enter]
    assert peer.messages()[0]["result"]["token"] == token


@pytest.mark.parametrize(
    "greeting",
    [{"type": "resume", "token": f"{ADA.id}.secret"}, {"type": "sign_in_guest", "name": "Ada"}],
)
async def test_the_lobby_is_told_when_a_sign_in_began_however_long_it_takes(rig, greeting):
    peer, calls = Peer(rig, NativeWebSocket), []
    rig.registry.now_between = lambda: (100, 103)
    await peer.send(**greeting)
    rig.registry.now_between = lambda: (900, 903)
    if "token" in greeting:
        calls.append(await rig.answer(code="no_session"))
    calls.append((await rig.let_in(peer, ADA))[1])
    assert {call.began for call in calls} == {(100, 103)}


async def test_a_token_is_revoked_before_the_sign_out(rig):
    peer = await rig.native(in_room=room())
    await peer.send(type="sign_out")
    assert rig.sent() == []
    assert type(await rig.answer_query()) is queries.RevokeToken
    await rig.answer(lobby.RoomExit(peer.id, "r1", "left"))
    assert peer.types() == ["room_left", "reply"]
    await peer.close()
    assert (rig.sent(), rig.services.lobby.clients, rig.services.lobby.members) == ([], {}, {})


async def test_a_dismissal_that_overtakes_the_sign_in_refuses_it(rig):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="resume", token=f"{ADA.id}.secret")
    await rig.answer(
        lobby.Dismissed(peer.id, "banned", "No."), lobby.SignedIn(peer.id, IDENTITY, 5)
    )
    assert [(each["type"], each["code"]) for each in peer.messages()] == [("refusal", "banned")]
    assert rig.sent() == [lobby.Dropped(lobby.Route("gateway-1", peer.id), ADA.id)]


async def test_requests_sent_before_a_drop_still_run(rig):
    peer = await rig.native()
    await peer.send(type="say", text="one")
    await peer.send(type="say", text="two")
    await peer.close()
    assert [b"one" in (await rig.answer()).request, b"two" in (await rig.answer()).request] == [
        *(True, True)
    ]
    assert (kinds(rig.sent()), rig.pool.connections) == ([lobby.Dropped], {})


async def test_late_news_of_rooms_means_nothing(rig):
    peer = await rig.native(in_room=room())
    await rig.notify(lobby.RoomEntered(peer.id, room(5, id="r2"), stay=2))
    assert peer.types() == ["room_left", "room"]
    await rig.notify(
        lobby.RoomExit(peer.id, "r1", "left"),
        lobby.RoomEntered(peer.id, room(), stay=1),
        lobby.RoomChanged(room(9)),
        lobby.RoomChanged(room(4, id="r2")),
        lobby.Pushed("r1", b'{"type":"chat"}', b""),
    )
    assert peer.types() == []


async def test_hall_chat_stays_out_of_rooms(rig):
    inside, outside = await rig.native(ADA, room()), await rig.native(BOB)
    stranger = Peer(rig, NativeWebSocket)
    rig.services.lobby.tell_hall(Chat(BOB, "hall", "hello"), b"")
    assert [peer.types() for peer in (inside, outside, stranger)] == [[], ["chat"], []]


async def test_a_repair_says_who_is_here_and_what_they_believe(rig):
    playing, queued = await rig.native(ADA, room(match=MATCH)), await rig.native(BOB)
    waiting = QueueStatus("waiting", "tally", "default", 0, 1)
    await rig.notify(lobby.QueueChanged(queued.id, waiting))
    await rig.notify(lobby.RoomEntered(playing.id, room(match=MATCH), stay=7))
    arriving = Peer(rig, NativeWebSocket)
    await arriving.send(type="resume", token="account:3.secret")
    rig.sent(), await rig.posted()

    rig.services.lobby.repair()
    first, second, *roll_calls = rig.sent()
    assert [(each.player, each.generation, each.room, each.queue) for each in (first, second)] == [
        (ADA.id, 5, "r1", None),
        (BOB.id, 5, None, waiting),
    ]
    assert first.stay == 7
    assert len(roll_calls) == keys.PARTITIONS
    for peer, player in ((playing, ADA.id), (queued, BOB.id), (arriving, "account:3")):
        assert peer.id in roll_calls[keys.partition_of(player)].connections
    assert await rig.posted() == ([], ["Attach"])

    ended = lobby.QueueChanged(queued.id, QueueStatus("cancelled", "tally", "default", 0, 0))
    await rig.notify(ended, ended)
    assert [each["state"] for each in queued.messages()] == ["waiting", "cancelled"]


async def test_a_lost_session_is_made_again_unseen(rig):
    peer = await rig.native(in_room=room())
    await rig.notify(lobby.SessionLost(peer.id))
    query, enter = await rig.let_in(peer, ADA)
    assert (type(query), enter.generation) == (queries.CheckIdentity, 5)
    assert (kinds(rig.sent()), peer.read()) == ([lobby.Rejoin], b"")


@pytest.mark.parametrize(("code", "retry"), [("banned", False), ("timeout", True)])
async def test_a_lost_session_that_is_refused_ends(rig, code, retry):
    peer = await rig.native()
    await rig.notify(lobby.SessionLost(peer.id))
    await rig.answer_query(code=code, reason="No.")
    assert peer.messages() == [{"type": "goodbye", "code": code, "reason": "No.", "retry": retry}]


async def test_with_no_lobby_a_request_is_refused_and_not_sent(rig):
    peer = await rig.native()
    rig.registry.connected = False
    await peer.send(type="join_room", room="r1")
    assert (peer.messages()[0]["code"], rig.sent()) == ("unavailable", [])


async def test_one_who_leaves_while_a_room_is_being_told_hears_no_more_of_it(rig):
    peers = [await rig.native(player, room()) for player in (ADA, BOB)]
    telling = rig.services.lobby.receive(lobby.Pushed("r1", b'{"type":"chat"}', b""))
    next(telling)
    (late,) = [peer for peer in peers if not peer.read()]
    await rig.notify(lobby.RoomExit(late.id, "r1", "left"))
    list(telling)
    assert late.types() == ["room_left"]


async def test_a_resume_whose_socket_closed_while_it_waited_is_not_sent(rig):
    """The player may be back through another gateway, and would be told `replaced` there."""
    window = rig.services.lobby.resumes[keys.partition_of(ADA.id)] = RequestWindow(1)
    peer = Peer(rig, NativeWebSocket)
    async with window.turn():
        await peer.send(type="resume", token=f"{ADA.id}.secret")
        await peer.close()
    await settle()
    assert (rig.sent(), rig.queries, peer.connection.queue) == ([], [], ())


@pytest.mark.parametrize("kind", ["block", "unblock"])
async def test_a_change_of_blocks_is_answered_once_the_session_has_it(rig, kind):
    ada = await rig.native()
    await ada.send(type=kind, id=1, player=BOB.id)
    await rig.answer_query()
    assert ada.types() == []
    await rig.answer(code="unavailable")  # The change is stored even so.
    assert ada.types() == ["reply"]


async def test_a_text_filter_that_fails_is_counted_among_the_refusals(rig, monkeypatch):
    def count():
        return REGISTRY.get_sample_value("matchbus_refusals_total", {"code": "unavailable"}) or 0

    monkeypatch.setattr(TextFilter, "apply", AsyncMock(side_effect=Refused("unavailable", "")))
    peer, before = await rig.native(), count()
    await peer.send(type="say", id=2, text="hello")
    assert (peer.messages()[0]["code"], count() - before) == ("unavailable", 1)


@pytest.mark.parametrize("sender", ["", "guest:9"])
async def test_the_lobby_is_asked_again_for_news_that_overtook_the_sign_in(rig, sender):
    peer = Peer(rig, NativeWebSocket)
    await peer.send(type="sign_in_guest", name=ADA.name)
    await rig.answer_query(identity=IDENTITY)
    await rig.notify(lobby.Pushed(peer.id, b"{}", b"", sender))
    await rig.answer(lobby.SignedIn(peer.id, IDENTITY, 5))
    assert kinds(rig.sent()) == ([] if sender else [lobby.Rejoin])  # Chat is never sent again.


@pytest.mark.parametrize(("had_redis", "code"), [(True, "timeout"), (False, "unavailable")])
async def test_a_change_is_in_doubt_only_if_redis_may_have_passed_it_on(rig, had_redis, code):
    peer = await rig.native()
    rig.registry.connected, rig.node.bus.back_off = had_redis, AsyncMock()
    rig.call = AsyncMock(side_effect=TimeoutError)
    with pytest.raises(Refused, match=rf"\b{code}\b"):
        await rig.services.queries.ask(
            peer.connection, queries.PlayerQuery(player=ADA, request=b"")
        )
    assert rig.call.called == had_redis


async def test_a_sign_in_whose_answer_would_not_be_heard_is_refused_at_once(rig):
    peer, rig.registry.subscribed = Peer(rig, NativeWebSocket), False
    await peer.send(type="sign_in_guest", id=1, name="Ada")
    assert ([each["code"] for each in peer.messages()], rig.queries) == (["unavailable"], [])
