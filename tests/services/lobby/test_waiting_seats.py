"""Seats that a backend has reserved for a player who is busy elsewhere."""

from functools import partial

import pytest

from matchbus.bus import keys, lobby
from matchbus.bus.messages import Start
from matchbus.model import Player
from matchbus.native.matchmaking import JoinQueue
from matchbus.native.requests import CreateRoom, JoinRoom
from matchbus_services.lobby.documents import Room
from tests.services.lobby.model import Connection, Model

ADA, BO = Player("account:a", 101, "Ada"), Player("account:b", 102, "Bo")


def invitations(connection):
    return [push["room"] for push in connection.pushes if push["type"] == "invitation"]


def end_match_in(model, room):
    starts = [each for each in model.posts if isinstance(each[1], Start)]
    model.posts = [each for each in starts if each[1].room == room]
    model.end_matches()
    model.posts = starts
    model.settle()


def return_of(model, connection):
    connection.drop()
    model.settle()
    return model.connect(connection.player)


def test_a_sign_in_comes_by_the_same_way_as_the_seat_that_it_takes(model):
    """A gateway reads each tag apart, and drops a room that comes before the sign-in."""
    room, ada = model.reserve([ADA, BO]), Connection(model, ADA, "")
    assert keys.partition_of(room) != keys.partition_of(ADA.id)
    ada.enter()
    while not ada.signed_in:
        model.step()
    assert (ada.room.id, ada.waiting) == (room, False)


def test_one_who_was_away_from_their_room_is_invited_on_coming_back(model):
    ada = model.connect(ADA)
    ada.ask(CreateRoom("race"))
    ada.drop()
    model.settle()
    room = model.reserve([ADA, BO])
    back = model.connect(ADA)
    assert (back.room.id, invitations(back)) == (ada.room.id, [room])
    assert back.ask(JoinRoom(room, leave=True)) is None
    assert invitations(back) == [room] and not invitations(return_of(model, back))


def test_each_new_connection_is_invited_while_the_seat_waits(model):
    ada = model.connect(ADA)
    ada.ask(CreateRoom("race"))
    room = model.reserve([ADA, BO])
    replacing = model.connect(ADA)
    assert invitations(ada) == invitations(replacing) == [room]
    model.wait(1)
    assert not invitations(return_of(model, replacing))


@pytest.mark.parametrize("online", [True, False])
def test_the_end_of_a_round_takes_a_player_to_the_seat_that_was_waiting(model, online):
    ada = model.connect(ADA) if online else None
    first, second = model.reserve([ADA, BO], id="first"), model.reserve([ADA, BO], id="second")
    ada = ada or model.connect(ADA)
    assert (ada.room.id, invitations(ada)) == (first, [second])
    end_match_in(model, first)
    assert (ada.room.id, ada.room.phase, invitations(ada)) == (second, "playing", [second])


def test_so_does_coming_back_after_that_end(model):
    ada = model.connect(ADA)
    first, second = model.reserve([ADA, BO], id="first"), model.reserve([ADA, BO], id="second")
    ada.drop()
    model.settle()
    end_match_in(model, first)
    assert model.connect(ADA).room.id == second


def test_a_player_with_no_next_seat_stays_after_the_round(model):
    ada, bo = model.connect(ADA), model.connect(BO)
    first = model.reserve([ADA, BO], id="first")
    second = model.reserve([BO, Player("account:c", 103, "Cy")], id="second")
    end_match_in(model, first)
    assert (ada.room.id, ada.room.phase, bo.room.id) == (first, "waiting", second)


def test_the_seat_of_a_match_that_has_ended_waits_no_longer(model):
    ada = model.connect(ADA)
    first, second = model.reserve([ADA, BO], id="first"), model.reserve([ADA, BO], id="second")
    end_match_in(model, second)
    back = return_of(model, ada)
    end_match_in(model, first)
    assert (back.room.id, invitations(back)) == (first, [])


def test_a_gateway_that_has_missed_news_gets_the_invitation_again(model):
    ada = model.connect(ADA)
    ada.ask(CreateRoom("race"))
    room = model.reserve([ADA, BO])
    model.post(ADA.id, lobby.Rejoin(ada.route, ADA.id, ada.generation, None, None))
    model.settle()
    assert invitations(ada) == [room, room]


def test_a_player_whom_a_queue_seats_at_that_moment_is_invited(monkeypatch):
    for seed in range(100):
        model = Model(seed)
        ada, other = model.connect(ADA), model.connect()
        assert [each.ask(JoinQueue("race")) for each in (ada, other)] == [None, None]
        with monkeypatch.context() as patch:
            patch.setattr(model, "settle", model.pair_up)
            room = model.reserve([ADA, BO])
        model.settle()
        assert invitations(ada) == [room], seed


def test_so_is_one_who_leaves_a_finished_round_for_a_room_of_their_own(monkeypatch):
    for seed in range(100):
        model = Model(seed)
        ada = model.connect(ADA)
        end_match_in(model, model.reserve([ADA, BO], id="first"))
        with monkeypatch.context() as patch:
            patch.setattr(model, "settle", partial(ada.post, CreateRoom("race", leave=True)))
            room = model.reserve([ADA, BO])
        model.settle()
        waits = any(each.awaits(ADA.id) for each in model.all(Room).values())
        assert room in invitations(ada) or not waits, seed
