"""A request that changes a player's seats does not overtake their commands, driven directly."""

import pytest

from matchbus.bus import lobby
from matchbus.runtime.records import Outcome
from matchbus_gateway.session import subscription
from tests.gateway.rig import ADA, MATCH, room, settle, update
from tests.support.stack import eventually


@pytest.fixture
async def ada(rig):
    """She has two commands on their way."""
    peer = await rig.native(ADA, room(match=MATCH))
    rig.snapshot(peer)
    for number in (1, 2):
        await peer.send(type="play", n=number, command={})
    return peer


@pytest.mark.parametrize(
    "sent",
    [
        {"type": "stand"},
        {"type": "sit"},
        {"type": "leave_room"},
        {"type": "join_room", "room": "r2", "leave": True},
        {"type": "sign_out"},
    ],
)
async def test_it_waits_for_earlier_commands_and_not_for_later_ones(rig, ada, sent):
    await ada.send(**sent)
    if rig.queries:
        await rig.answer_query()
    await ada.send(type="play", n=3, command={})
    for number, asked in ((1, 0), (2, 1)):
        rig.show(update(0, acks={ada.id: number}))
        await settle()
        assert len(rig.sent()) == asked


@pytest.mark.parametrize("news", ["snapshot", "end", "kick"])
async def test_it_waits_no_longer_than_an_ack_can_come(rig, ada, news):
    await ada.send(type="leave_room")
    assert rig.sent() == []
    if news == "snapshot":
        rig.snapshot(ada, acked=2)
    elif news == "end":
        rig.show(update(0, outcome=Outcome(ranks=[1])))
    else:
        await rig.notify(lobby.RoomExit(ada.id, "r1", "kicked"))
    await settle()
    assert len(rig.sent()) == 1


async def test_a_player_can_leave_a_match_that_does_not_answer(rig, ada, monkeypatch):
    monkeypatch.setattr(subscription, "ACK_SECONDS", 0.01)
    await ada.send(type="leave_room")
    (ask,) = await eventually(rig.sent, "the request")
    assert b"leave_room" in ask.request


async def test_a_repeated_command_does_not_shorten_the_wait(rig, ada):
    rig.show(update(0, acks={ada.id: 1}))
    await ada.send(type="play", n=1, command={})
    await ada.send(type="stand")
    assert rig.sent() == []


async def test_a_late_snapshot_of_an_earlier_stay_brings_no_wait(rig):
    ada = await rig.native(ADA, room(match=MATCH))
    for acked in (5, 0):
        rig.snapshot(ada, acked=acked)
    await ada.send(type="stand")
    assert len(rig.sent()) == 1


async def test_the_wait_follows_numbers_that_go_back_after_redis_lost_writes(rig, ada):
    rig.show(update(0, acks={ada.id: 2}))
    rig.snapshot(ada, acked=0)
    await ada.send(type="play", n=1, command={})
    await ada.send(type="stand")
    assert rig.sent() == []
    rig.show(update(0, acks={ada.id: 1}))
    await settle()
    assert len(rig.sent()) == 1


async def test_chat_does_not_wait(rig, ada):
    await ada.send(type="say", text="Hello")
    assert len(rig.sent()) == 1
