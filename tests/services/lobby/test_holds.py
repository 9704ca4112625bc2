"""A dropped player cannot come back while the server is down."""

import pytest

from matchbus.bus.messages import PresenceChange
from matchbus.model import RoomSettings
from matchbus.native.requests import CreateRoom, JoinRoom, StartMatch
from matchbus_services.lobby.documents import Reservations, Room
from matchbus_services.lobby.messages import Reserve
from matchbus_services.lobby.reservations import MAX_RESERVATIONS
from tests.services.lobby.model import Model
from tests.services.lobby.test_no_shows import ABSENT


def drop_from_match(model, hold):
    master, other = model.connect(), model.connect()
    master.ask(CreateRoom("race", settings=RoomSettings(seat_hold_seconds=hold)))
    other.ask(JoinRoom(master.room.id))
    assert master.ask(StartMatch()) is None
    other.drop()
    model.settle()
    return other.player


@pytest.mark.parametrize(("hold", "more"), [(10, 10), (120, 120), (600, 120)])
@pytest.mark.parametrize(
    ("outage", "share"), [(Model.restart, 0.9), (Model.restart, 2.5), (Model.be_closed, 2.5)]
)
def test_a_seat_is_held_again_after_an_outage(model, outage, share, hold, more):
    player = drop_from_match(model, hold)
    outage(model, share * hold)
    model.wait(more - 1)
    assert model.room_of(player)
    model.wait(1)
    assert model.room_of(player) is None


def test_a_short_outage_adds_no_more_than_it_lasted(model):
    model.restart()
    model.wait(200)
    player = drop_from_match(model, 120)
    model.wait(117)
    model.be_closed(5)
    model.wait(4)
    assert model.room_of(player)
    model.wait(1)
    assert model.room_of(player) is None


def test_a_short_outage_takes_nothing_from_the_wait_after_a_long_one(model):
    player = drop_from_match(model, 120)
    model.wait(100)
    model.restart()
    model.be_closed(60)
    model.wait(119)
    assert model.room_of(player)
    model.wait(1)
    assert model.room_of(player) is None


@pytest.mark.parametrize("moves_back", [False, True])
def test_who_dropped_first_still_leaves_first(model, moves_back):
    player = drop_from_match(model, 120)
    master = model.room_of(player).master
    model.wait(90)
    next(each for each in model.connections.values() if each.player.id == master).drop()
    model.settle()
    older_lobby = model.facts
    model.restart(after=10)
    model.repair_without(None)
    model.wait(20)
    if moves_back:
        model.facts = older_lobby
    model.posts.clear()
    for _ in range(100):
        model.wait(1)
    left = [post.player for _, post in model.posts if isinstance(post, PresenceChange)]
    assert left == [player.id, master]


def test_an_outage_before_the_drop_adds_nothing(model):
    model.restart()
    player = drop_from_match(model, 10)
    model.wait(10)
    assert model.room_of(player) is None


def test_a_room_that_holds_no_seat_holds_none_in_an_outage(model):
    player = drop_from_match(model, 0)
    model.be_closed(1)
    assert model.room_of(player) is None


def test_a_hold_that_ends_as_an_outage_begins_is_kept(model):
    player = drop_from_match(model, 10)
    model.now += 10_000
    model.facts.outages.note(model.now, is_open=True)
    model.facts.outages.note(model.now, is_open=False)
    model.wait(0)
    assert model.room_of(player)


def test_a_tiny_hold_is_looked_at_once_a_second(model):
    player = drop_from_match(model, 0.01)
    model.be_closed(1)
    assert model.room_of(player).due == model.now + 1000


def test_a_reserved_match_is_not_abandoned_in_an_outage(model):
    room = model.reserve(ABSENT)
    model.be_closed(5)
    assert model.all(Room)[room].match
    assert model.connect(ABSENT[0]).room.id == room


def test_a_renewed_seat_displaces_no_other(model):
    ids = [model.reserve(ABSENT, id=f"match-{n}") for n in range(MAX_RESERVATIONS)]
    seat = model.all(Reservations)[ABSENT[0].id].seats[ids[-1]]
    again = Reserve(player=ABSENT[0].id, room=ids[-1], until=seat.until, invitation=seat.invitation)
    model.post(ABSENT[0].id, again)
    model.settle()
    assert list(model.all(Reservations)[ABSENT[0].id].seats) == ids


def test_a_seat_in_a_match_that_has_ended_is_not_reserved_again(model):
    room, present = model.reserve(ABSENT), model.connect(ABSENT[0])
    model.end_matches()
    model.settle()
    model.be_closed(5)
    assert (present.room.id, present.room.member_count) == (room, 1)
    assert model.all(Reservations) == {}
