"""A connection's place in a match, driven directly."""

import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from matchbus.bus import lobby
from matchbus.bus.messages import LOST, FinalViews, Rejection, SeatSnapshot
from matchbus.runtime.records import Outcome
from matchbus_gateway.session import queries, snapshots, subscription
from tests.gateway.rig import ADA, BOB, MATCH, room, update

OUTCOME = Outcome(ranks=[1, 2])
FINAL = FinalViews(b'"public"', {ADA.id: SeatSnapshot([0], 3, [], b'"own"')})
PLAYING = room(seats=(ADA, BOB), match=MATCH)


@pytest.fixture
async def ada(rig):
    peer = await rig.native(ADA, PLAYING)
    assert await rig.posted() == ([], ["Attach"])
    rig.snapshot(peer)
    assert peer.types() == ["snapshot"]
    return peer


async def test_commands_go_to_the_shard_and_events_come_before_their_ack(rig, ada):
    await ada.send(b'{"type":"play","n":1,"command":{"type":"add"}}')
    assert await rig.posted() == ([(1, 0, b'{"type":"add"}')], [])
    rig.show(update(0, "added", acks={ada.id: 1}))
    assert ada.messages() == [
        {"type": "update", "seq": 1, "time": 0, "events": ["added"]},
        {"type": "ack", "n": 1},
    ]


async def test_each_sees_only_their_own_events_and_refusals(rig, ada):
    bob = await rig.native(BOB, PLAYING)
    rig.show(update(0, "early"))
    rig.snapshot(bob, seq=1, seats=[1])
    assert (ada.types(), bob.types()) == (["update"], ["snapshot"])
    refused = {ada.id: [Rejection(1, "no", "No.")]}
    rig.show(update(1, "secret", audiences={0: 0b10}, acks={ada.id: 1}, rejections=refused))
    assert (ada.types(), bob.types()) == (["rejected", "ack"], ["update"])


async def test_after_a_gap_nothing_is_shown_until_a_snapshot(rig, ada):
    rig.show(update(2, "late"), update(3, "later"))
    assert (ada.types(), await rig.posted()) == ([], ([], ["Attach"]))
    rig.snapshot(ada, seq=4)
    rig.show(update(4, "next"))
    assert ada.types() == ["snapshot", "update"]


async def test_a_watcher_who_takes_a_seat_attaches_again(rig):
    """The world drops their link if news of an earlier leave overtook their attach."""
    bob = await rig.native(BOB, room(others=[BOB], match=MATCH))
    rig.snapshot(bob, seats=[])
    await rig.posted()
    for version, controls in ((2, ["Attach"]), (3, [])):
        seated = room(version, seats=(ADA, BOB), match=MATCH)
        await rig.notify(lobby.RoomChanged(seated))
        assert await rig.posted() == ([], controls)
        rig.snapshot(bob, seats=[1])


async def test_the_match_is_told_who_comes_only_to_watch(rig, ada):
    bob = await rig.native(BOB, room(others=[BOB], match=MATCH))
    assert [peer.protocol.match.request.observing for peer in (ada, bob)] == [False, True]


async def test_one_whose_exit_was_lost_and_who_is_back_to_watch_attaches_as_an_observer(rig, ada):
    watched = room(2, seats=(BOB,), others=[ADA], match=MATCH)
    for expected in (["room_left", "room"], ["room"]):  # The lobby may say so twice.
        await rig.notify(lobby.RoomEntered(ada.id, watched, stay=1))
        assert ada.types() == expected
    assert await rig.posted() == ([], ["Detach", "Attach"])
    assert ada.protocol.match.request.observing


async def test_a_snapshot_that_does_not_come_is_asked_for_again(rig, ada, monkeypatch):
    await rig.native(BOB, PLAYING)
    await rig.posted()
    rig.services.feeds.check({MATCH.shard})
    assert await rig.posted() == ([], [])
    monkeypatch.setattr(snapshots, "SNAPSHOT_SECONDS", -1)
    rig.services.feeds.check({MATCH.shard})
    assert await rig.posted() == ([], ["Attach"])


async def test_observers_ask_a_few_at_a_time_and_players_do_not_wait(rig, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_ASKING", 1)
    watched = room(others=[BOB], match=MATCH)
    first, second, _ = [await rig.native(BOB, watched) for _ in range(3)]
    assert await rig.posted() == ([], ["Attach"])
    rig.snapshot(first, seats=[])
    assert await rig.posted() == ([], ["Attach"])
    await rig.notify(lobby.RoomExit(second.id, "r1", "left"))
    rig.services.feeds.check({MATCH.shard})
    assert await rig.posted() == ([], ["Detach", "Attach"])
    await rig.native(ADA, watched)
    assert await rig.posted() == ([], ["Attach"])


async def test_only_those_who_missed_events_get_the_final_view(rig, ada):
    bob = await rig.native(BOB, PLAYING)
    rig.show(update(0, "won", outcome=OUTCOME, final=FINAL))
    assert ada.types() == ["update", "ended"]
    assert [each.get("view", each["type"]) for each in bob.messages()] == ["public", "ended"]


async def test_a_gap_before_the_end_brings_the_final_view(rig, ada):
    rig.show(update(5, "won", outcome=OUTCOME, final=FINAL))
    snapshot, ended = ada.messages()
    assert (snapshot["view"], snapshot["acked"], ended["type"]) == ("own", 3, "ended")
    await ada.send(type="start_match")
    assert (await rig.answer()).finished == (MATCH.id, OUTCOME)


@pytest.mark.parametrize(
    "look", [{"type": "get_history"}, {"type": "get_profile", "game": "tally"}]
)
async def test_the_first_look_at_results_after_the_end_names_the_match(rig, ada, look):
    rig.show(update(0, outcome=OUTCOME))
    for asked, after in [({"type": "list_contacts"}, ""), (look, MATCH.id), (look, "")]:
        await ada.send(**asked)
        assert (await rig.answer_query()).after == after


async def test_a_look_that_was_refused_waits_for_the_result_again(rig, ada):
    rig.show(update(0, outcome=OUTCOME))
    for _ in range(2):
        await ada.send(type="get_history")
        assert (await rig.answer_query(code="unavailable")).after == MATCH.id


async def test_only_a_queue_s_first_check_of_a_loadout_waits_for_the_result(rig, ada, monkeypatch):
    monkeypatch.setattr(queries, "installed_games", lambda: {"decks": MagicMock()})
    rig.show(update(0, outcome=OUTCOME))
    for after in (MATCH.id, ""):
        await ada.send(type="join_queue", game="decks")
        assert (await rig.answer_query()).after == after
        await rig.answer()


async def test_the_lobby_is_told_of_a_loss_too(rig, ada):
    rig.show(update(0, outcome=LOST))
    await ada.send(type="start_match")
    assert (await rig.answer()).finished == (MATCH.id, LOST)


async def test_a_match_that_has_ended_is_not_followed_again(rig, ada):
    rig.show(update(0, outcome=OUTCOME))
    await rig.notify(lobby.RoomChanged(room(2, match=MATCH)))
    assert (ada.types(), await rig.posted()) == (["ended", "room"], ([], []))


async def test_a_stall_does_not_make_a_snapshot_overdue(rig, monkeypatch):
    await rig.native(ADA, PLAYING)
    await rig.posted()
    now = time.monotonic()
    clock = SimpleNamespace(monotonic=lambda: now + 2 * snapshots.SNAPSHOT_SECONDS)
    monkeypatch.setattr(snapshots, "time", clock)
    for _ in range(subscription.CHECKS_TO_STALL):
        rig.services.feeds.check(set())
    rig.show(update(0))
    rig.services.feeds.check({MATCH.shard})
    assert await rig.posted() == ([], [])


async def test_leaving_detaches(rig, ada):
    await rig.notify(lobby.RoomExit(ada.id, "r1", "kicked"))
    rig.show(update(0, "unseen"))
    assert (ada.types(), await rig.posted()) == (["room_left"], ([], ["Detach"]))


@pytest.mark.parametrize("announced", [True, False])
async def test_a_stall_is_told_once_and_always_ends(rig, ada, announced, monkeypatch):
    for _ in range(3 * subscription.CHECKS_TO_STALL):
        rig.services.feeds.check(set())
    assert ada.types() == ["stalled"]
    # A worker lists a shard before it has loaded it.
    monkeypatch.setattr(snapshots, "SNAPSHOT_SECONDS", -1)
    rig.services.feeds.check({MATCH.shard})
    assert await rig.posted() == ([], [])
    monkeypatch.undo()
    if announced:
        rig.show(update(0))
    monkeypatch.setattr(subscription, "LOADING_SECONDS", -1)
    rig.services.feeds.check({MATCH.shard})
    ending = (["update"], ([], [])) if announced else ([], ([], ["Attach"]))
    assert (ada.types(), await rig.posted()) == ending
