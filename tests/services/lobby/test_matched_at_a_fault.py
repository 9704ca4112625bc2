"""News of a matched player can reach their room's partition before the room has opened."""

import pytest

from matchbus.bus import keys, lobby
from matchbus.model import queue_name
from matchbus.native.matchmaking import JoinQueue
from matchbus.native.requests import CreateRoom
from matchbus_services.lobby import rooms
from matchbus_services.lobby.documents import PendingRecall, PlayerSession
from tests.services.lobby.model import Connection, Model

ROOM = "room"
LINK = keys.partition_of(queue_name("race", "default")), keys.partition_of(ROOM)


@pytest.fixture(autouse=True)
def fixed_room(monkeypatch):
    monkeypatch.setattr(rooms, "new_id", lambda beside=None: ROOM)


def being_matched(seed):
    """Two players whose sessions have heard of their room, and what lets the room open."""
    model = Model(seed)
    pair = model.connect(), model.connect()
    for each in pair:
        each.ask(JoinQueue("race"))
    model.pair_up()
    model.step()
    (opening,) = model.links.pop(LINK)
    model.settle()
    assert [each.queue.state for each in pair] == ["matched"] * 2
    return model, *pair, lambda: model.links[LINK].append(opening)


def sign_in_again(model, old):
    new = Connection(model, old.player, old.address)
    new.enter()
    return new


def drop_and_return(model, old):
    old.drop()
    return sign_in_again(model, old)


def be_muted(model, player):
    order = lobby.Restrict(player.player.id, lobby.Restrictions(muted_until=1), model.now * 1000)
    model.post(player.player.id, order)
    return player


def be_repaired(model, player):
    model.roll_call()
    model.settle()
    model.wait(1, settle=False)
    return player


@pytest.mark.parametrize("event", [sign_in_again, drop_and_return, be_muted, be_repaired])
def test_the_player_keeps_the_seat(event):
    for seed in range(40):
        model, ada, bo, let_open = being_matched(seed)
        ada = event(model, ada)
        for _ in range(seed % 5):
            if model.links:
                model.step()
        let_open()
        model.settle()
        assert (ada.signed_in, ada.waiting, ada.exit) == (True, False, None), seed
        assert ada.room == bo.room, seed
        assert [seat.left for seat in ada.room.seats] == [False, False], seed
        assert not model.all(PendingRecall)


def test_the_seat_of_one_who_drops_is_held():
    model, ada, bo, let_open = being_matched(0)
    ada.drop()
    model.settle()
    let_open()
    model.settle()
    assert model.room_of(ada.player).members[ada.player.id].away_until
    assert model.connect(ada.player).room == bo.room


def test_a_room_that_opens_late_loses_no_one():
    model, ada, bo, let_open = being_matched(0)
    model.wait(60)
    let_open()
    model.settle()
    assert ada.room == bo.room is not None


@pytest.mark.parametrize("knows_ticket", [True, False])
def test_a_repair_that_overtakes_the_queue_s_news_takes_no_seat(model, knows_ticket):
    ada, bo = model.connect(), model.connect()
    late = LINK[0], keys.partition_of(ada.player.id)
    bo.ask(JoinQueue("race"))
    ada.post(JoinQueue("race"))
    model.settle(but=None if knows_ticket else late)
    model.pair_up()
    model.settle(but=late)
    model.repair_without(late)
    assert (ada.room, bo.room.id) == (None, ROOM)
    model.settle()
    assert ada.room == bo.room
    assert [seat.left for seat in ada.room.seats] == [False, False]


def test_a_room_is_shown_when_its_own_recall_comes_first():
    model, ada, bo, let_open = being_matched(0)
    let_open()
    model.repair_without(LINK[::-1])
    assert ada.room == bo.room is not None


def test_a_banned_player_leaves_nothing_behind_if_redis_has_lost_the_room():
    model, ada, bo, _ = being_matched(0)
    ban = lobby.Evict(subject=ada.player.id, code="banned", reason="", at=model.now)
    model.post(ada.player.id, ban)
    model.settle()
    assert list(model.all(PendingRecall)) == [bo.player.id]


def test_players_are_set_free_if_redis_has_lost_the_room():
    model, ada, bo, _ = being_matched(0)
    bo.drop()
    be_repaired(model, ada)
    model.wait(11)
    assert list(model.all(PlayerSession)) == [ada.player.id]
    assert not model.all(PendingRecall)
    assert ada.ask(CreateRoom("race")) is None
