"""A client sees the end of its match before whatever the lobby says next, driven directly."""

import asyncio
from itertools import pairwise
from unittest.mock import patch

import pytest
from structlog.testing import capture_logs

from matchbus.bus import keys, lobby
from matchbus.bus.lobby import MatchAddress
from matchbus.bus.messages import LOST, FinalViews, MatchUpdate, SeatSnapshot
from matchbus.model import LastMatch
from matchbus.runtime.records import Outcome
from matchbus_gateway.session import news, subscription
from tests.gateway.rig import ADA, BOB, MATCH, room, settle, update

OUTCOME = Outcome(ranks=[1, 2])
FINAL = FinalViews(b'"public"', {ADA.id: SeatSnapshot([0], 3, [], b'"own"')})
END = update(0, "won", outcome=OUTCOME, final=FINAL)
NEXT, THIRD = MatchAddress("m2", "mb.1", 0), MatchAddress("m3", "mb.1", 0)


def after(last, version, match=None, **changes):
    ended = LastMatch(last.id, OUTCOME, [])
    return lobby.RoomChanged(room(version, match=match, last_match=ended, **changes))


def too_late(match, outcome=OUTCOME):
    return MatchUpdate(match.id, -1, 0, 0, [], {}, {}, outcome=outcome)


def shown(peer):
    """A snapshot stands as its view."""
    return [each.get("view", each["type"]) for each in peer.messages()]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(subscription, "LAST_UPDATE_SECONDS", 0)


@pytest.fixture
async def ada(rig):
    peer = await rig.native(ADA, room(match=MATCH))
    rig.snapshot(peer)
    assert (peer.types(), await rig.posted()) == (["snapshot"], ([], ["Attach"]))
    return peer


@pytest.fixture
async def delayed(rig):
    peer = await rig.native(BOB, room(match=MATCH, others=[BOB]))
    rig.show(update(0, snapshots={peer.id: SeatSnapshot([], 0, [], b"0", delay=600)}))
    return peer


async def test_the_next_match_and_a_reply_wait_for_the_last_events(rig, ada):
    await ada.send(type="start_match", id=1)
    await rig.answer(after(MATCH, 2), after(MATCH, 3, NEXT))
    assert (shown(ada), await rig.posted()) == ([], ([], []))
    rig.show(END)
    assert await rig.posted() == ([], ["Attach"])
    assert shown(ada) == ["update", "ended", "room", "room", "reply"]


@pytest.fixture
async def resumed(rig):
    """Ada has asked for a rematch, and this connection has been shown nothing of her match."""
    peer = await rig.native(ADA, room(match=MATCH))
    await peer.send(type="rematch", id=1)
    return peer


@pytest.mark.parametrize("heard_meanwhile", [[], [after(MATCH, 2)]])
async def test_a_room_is_told_of_an_end_that_was_seen_on_an_earlier_connection(
    rig, resumed, heard_meanwhile
):
    rig.store_ending(MATCH, outcome=OUTCOME, final=FINAL)
    (first,) = rig.sent()
    rig.registry.now = lambda: 7000
    await rig.notify(lobby.Answer(resumed.id, first.number, "match_running"), *heard_meanwhile)
    second = await rig.answer(after(MATCH, 3, NEXT))
    assert (second.request, second.finished) == (first.request, (MATCH.id, OUTCOME))
    assert second.deadline == first.deadline
    rig.show(END)
    await settle()
    assert shown(resumed) == ["own", "ended", *["room"] * (1 + len(heard_meanwhile)), "reply"]


@pytest.mark.parametrize(
    ("ended", "code", "calls"),
    [(False, "match_running", 1), (True, "not_master", 1), (True, "match_running", 2)],
)
async def test_a_refusal_that_a_stored_end_does_not_change_stands(rig, resumed, ended, code, calls):
    if ended:
        rig.store_ending(MATCH, outcome=OUTCOME, final=FINAL)
    for _ in range(calls):
        await rig.answer(code=code)
    assert ([each["code"] for each in resumed.messages()], rig.sent()) == ([code], [])


async def test_one_in_no_room_is_refused_a_running_match(rig):
    peer = await rig.native(ADA)
    await peer.send(type="join_room", room="r1", id=1)
    await rig.answer(code="match_running")
    assert [each["code"] for each in peer.messages()] == ["match_running"]


async def test_the_next_room_waits_too_and_misses_none_of_its_changes(rig, ada):
    entered = lobby.RoomEntered(ada.id, room(3, id="r2"), 1)
    await rig.notify(after(MATCH, 2), entered, lobby.RoomChanged(room(4, id="r2", match=NEXT)))
    rig.show(END)
    assert await rig.posted() == ([], ["Attach"])
    assert shown(ada) == ["update", "ended", "room", "room_left", "room", "room"]
    assert list(rig.services.lobby.members) == ["r2"]


async def test_each_of_several_matches_that_passed_is_shown_in_turn(rig, ada):
    rig.store_ending(NEXT, outcome=OUTCOME, final=FINAL)
    await rig.notify(after(MATCH, 2, NEXT), after(NEXT, 3, THIRD))
    rig.show(END)
    await settle()
    assert shown(ada) == ["update", "ended", "room"]
    rig.show(too_late(NEXT))
    await settle()
    assert shown(ada) == ["own", "ended", "room"]
    assert ada.protocol.match.feed.match == THIRD.id


async def test_last_events_that_never_come_give_way_to_the_final_view(rig, ada, impatient):
    rig.store_ending(MATCH, outcome=OUTCOME, final=FINAL)
    await rig.notify(after(MATCH, 2, NEXT))
    rig.show(END)
    assert shown(ada) == ["own", "ended", "room"]


async def test_the_final_view_is_waited_for_through_an_outage(rig, ada, impatient):
    rig.stored[keys.ending(MATCH.shard, MATCH.id)] = TimeoutError()
    back = asyncio.Event()
    rig.node.bus.back_off = lambda error: back.wait()
    await rig.notify(after(MATCH, 2, NEXT))
    assert shown(ada) == []
    rig.store_ending(MATCH, outcome=OUTCOME, final=FINAL)
    back.set()
    await settle()
    assert shown(ada) == ["own", "ended", "room"]


async def test_a_match_that_left_no_view_ends_with_the_outcome_in_the_room(rig, ada, impatient):
    await rig.notify(after(MATCH, 2))
    ended, waiting = ada.messages()
    assert (ended["outcome"]["ranks"], waiting["type"]) == ([1, 2], "room")


@pytest.mark.parametrize("forgotten_by", ["room", "shard"])
async def test_the_outcome_is_the_match_s_own(rig, ada, impatient, forgotten_by):
    rig.store_ending(MATCH, outcome=Outcome(ranks=[2, 1]), final=FINAL)
    if forgotten_by == "room":
        await rig.notify(after(NEXT, 2, THIRD))
    else:
        rig.show(too_late(MATCH, LOST))
        await settle()
    final, ended, *_ = ada.messages()
    assert (final["view"], ended["outcome"]["ranks"]) == ("own", [2, 1])


async def test_a_delayed_observer_watches_on_and_skips_to_the_end_for_the_next_match(rig, delayed):
    rig.show(END)
    await rig.notify(after(MATCH, 2))
    assert shown(delayed) == ["room"]
    await rig.notify(after(MATCH, 3, NEXT))
    assert shown(delayed) == ["public", "ended", "room"]


@pytest.mark.parametrize(("earlier", "deployed"), [(30, 600), (600, 30)])
async def test_of_two_delays_that_a_deploy_brings_the_longer_holds(rig, earlier, deployed):
    bob = await rig.native(BOB, room(match=MATCH, others=[BOB]))
    with patch.object(asyncio, "get_running_loop") as loop:
        for delay in (earlier, deployed):
            rig.show(update(0, snapshots={bob.id: SeatSnapshot([], 0, [], b"0", delay=delay)}))
    assert [call.args[0] for call in loop().call_later.mock_calls] == [earlier, 600]


async def test_a_fault_in_a_delayed_update_dismisses_those_who_would_miss_it(
    rig, ada, delayed, monkeypatch
):
    monkeypatch.setattr(type(delayed.protocol), "on_snapshot", None)
    with capture_logs():
        delayed.protocol.match.feed._delayed._show_oldest()
    (goodbye,) = delayed.messages()
    assert (goodbye["type"], goodbye["retry"], shown(ada)) == ("goodbye", True, [])


async def test_a_dismissal_does_not_wait(rig, ada):
    await rig.notify(after(MATCH, 2, NEXT), lobby.Dismissed(ada.id, "replaced", "Elsewhere."))
    assert (shown(ada), rig.services.lobby.members) == (["goodbye"], {})


async def test_what_waits_is_bounded(rig, ada):
    await rig.notify(*(after(MATCH, 2 + number) for number in range(news.MAX_HELD + 1)))
    (goodbye,) = ada.messages()
    assert (goodbye["type"], goodbye["retry"]) == ("goodbye", True)


@pytest.mark.parametrize(
    ("next_match", "expected"), [(None, ["room"]), (NEXT, ["public", "ended", "room"])]
)
async def test_news_does_not_wait_out_a_delay_that_is_learnt_late(rig, next_match, expected):
    bob = await rig.native(BOB, room(match=MATCH, others=[BOB]))
    await rig.notify(after(MATCH, 2, next_match))
    rig.show(update(0, snapshots={bob.id: SeatSnapshot([], 0, [], b"0", delay=600)}), END)
    await settle()
    assert shown(bob) == expected


async def test_a_command_for_the_last_match_does_not_enter_the_next(rig, ada):
    rig.show(END)
    await rig.notify(after(MATCH, 2, NEXT))
    ada.read()
    for match in (MATCH, NEXT):
        await ada.send(type="play", n=1, match=match.id, command=match.id)
    assert (shown(ada), await rig.posted()) == ([], ([(1, 0, b'"m2"')], ["Attach"]))


async def test_a_delayed_observer_who_was_away_is_shown_no_event_after_the_gap(rig):
    await rig.native(ADA, room(match=MATCH))
    bob = await rig.native(BOB, room(match=MATCH, others=[BOB]))
    view = {bob.id: SeatSnapshot([], 0, [], b"0", delay=600)}
    rig.show(update(0, snapshots=view))
    await rig.notify(lobby.RoomExit(bob.id, "r1", "left"))
    rig.show(update(0, "missed"))
    await rig.notify(lobby.RoomEntered(bob.id, room(match=MATCH, others=[BOB])))
    rig.show(update(1, "after the gap", snapshots=view), update(2, "next"))
    bob.read()
    for _ in range(3):
        bob.protocol.match.feed._delayed._show_oldest()
    assert bob.types() == ["snapshot", "update"]


@pytest.mark.parametrize("meanwhile", ["left", "sat"])
async def test_a_delayed_observer_gets_no_snapshot_with_the_acks_of_an_earlier_stay(rig, meanwhile):
    await rig.native(ADA, room(match=MATCH))
    bob = await rig.native(BOB, watching := room(match=MATCH, others=[BOB]))
    rig.show(update(0, snapshots={bob.id: SeatSnapshot([], 5, [], b"0", delay=600)}))
    if meanwhile == "left":
        await rig.notify(lobby.RoomExit(bob.id, "r1", "left"), lobby.RoomEntered(bob.id, watching))
    else:
        rig.snapshot(bob, acked=5)
    rig.show(update(0, snapshots={bob.id: SeatSnapshot([], 7, [], b"0", delay=600)}))
    bob.read()
    for _ in range(2):
        bob.protocol.match.feed._delayed._show_oldest()
    assert [each["acked"] for each in bob.messages()] == [7]


@pytest.mark.parametrize("rematches", [[NEXT], [NEXT, THIRD]])
async def test_a_room_that_goes_back_to_an_ended_match_does_not_show_its_end_again(
    rig, ada, impatient, rematches
):
    rig.store_ending(MATCH, outcome=OUTCOME, final=FINAL)
    rig.show(END)
    for version, (last, match) in enumerate(pairwise([MATCH, *rematches]), 2):
        rig.show(too_late(last))
        await rig.notify(after(last, version, match))
    await rig.notify(lobby.RoomEntered(ada.id, room(match=MATCH)))
    rig.show(too_late(MATCH))
    await rig.notify(after(MATCH, 2))
    ended = [each["match"] for each in ada.messages() if each["type"] == "ended"]
    assert ended == [each.id for each in (MATCH, *rematches)]
    assert ada.protocol.lobby.room.view.phase == "waiting"


async def test_a_lost_match_that_is_started_again_is_followed_again(rig, ada, impatient):
    rig.show(too_late(MATCH, LOST))
    await settle()
    await rig.notify(lobby.RoomExit(ada.id, "r1", "gone"))
    await rig.notify(lobby.RoomEntered(ada.id, room(match=MATCH), 1))
    rig.snapshot(ada)
    assert ada.types() == ["ended", "room_left", "room", "snapshot"]
