"""A dropped player cannot come back while the server is down."""

from dataclasses import replace

import pytest

from matchbus.model import RoomSettings
from matchbus.native.requests import CreateRoom, JoinRoom, StartMatch
from matchbus_services.lobby.documents import Reservations, Room
from tests.services.lobby.test_no_shows import ABSENT


def drop_from_match(model, hold):
    master, other = model.connect(), model.connect()
    master.ask(CreateRoom("race", settings=RoomSettings(seat_hold_seconds=hold)))
    other.ask(JoinRoom(master.room.id))
    assert master.ask(StartMatch()) is None
    other.drop()
    model.settle()
    return other.player


def be_closed(model, seconds):
    """The lobby runs its timers, but has no gateway."""
    for _ in range(int(seconds)):
        model.facts = replace(model.facts, open_since=model.now + 1000)
        model.wait(1)


def be_down(model, seconds):
    model.now += int(seconds * 1000)
    model.facts = replace(model.facts, open_since=model.now)


@pytest.mark.parametrize(("hold", "more"), [(10, 10), (120, 120), (600, 120)])
@pytest.mark.parametrize("share", [0.9, 2.5])
@pytest.mark.parametrize("outage", [be_closed, be_down])
def test_a_seat_is_held_again_after_an_outage(model, outage, share, hold, more):
    player = drop_from_match(model, hold)
    outage(model, share * hold)
    model.wait(more - 1)
    assert model.room_of(player)
    model.wait(1)
    assert model.room_of(player) is None


def test_an_outage_before_the_drop_adds_nothing(model):
    be_down(model, 0)
    player = drop_from_match(model, 10)
    model.wait(10)
    assert model.room_of(player) is None


def test_a_room_that_holds_no_seat_holds_none_in_an_outage(model):
    player = drop_from_match(model, 0)
    be_closed(model, 1)
    assert model.room_of(player) is None


def test_a_tiny_hold_is_looked_at_once_a_second(model):
    player = drop_from_match(model, 0.01)
    be_closed(model, 1)
    assert model.room_of(player).due == model.now + 1000


def test_a_reserved_match_is_not_abandoned_in_an_outage(model):
    room = model.reserve(ABSENT)
    be_closed(model, 5)
    assert model.all(Room)[room].match
    assert model.connect(ABSENT[0]).room.id == room


def test_a_seat_in_a_match_that_has_ended_is_not_reserved_again(model):
    room, present = model.reserve(ABSENT), model.connect(ABSENT[0])
    model.end_matches()
    model.settle()
    be_closed(model, 5)
    assert (present.room.id, present.room.member_count) == (room, 1)
    assert model.all(Reservations) == {}
