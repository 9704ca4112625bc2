"""News of a player may reach a room while their request to enter it has no answer yet."""

from copy import deepcopy

import pytest

from matchbus.bus import keys
from matchbus.native.requests import CreateRoom, JoinRoom
from tests.services.lobby.test_rules import assert_all_agree
from tests.services.lobby.test_worlds import WorldModel, world


@pytest.fixture
def model_class():
    return WorldModel


def begin_joining(model, player):
    _, room = world(model)
    player.post(JoinRoom(room, leave=True))
    settle_lobby(model)
    return room


def settle_lobby(model):
    model.settle(but=("inbox", *model.shards))


def rejoin(model, player):
    player.rejoin()


def roll_call(model, player):
    model.roll_call()
    settle_lobby(model)
    model.wait(1, settle=False)


@pytest.mark.parametrize("repair", [rejoin, roll_call])
def test_a_repair_does_not_take_the_seat_away(model, repair):
    room = begin_joining(model, player := model.connect())
    repair(model, player)
    settle_lobby(model)
    model.settle()
    assert (player.code, player.exit, model.finished) == (None, None, [])
    assert player.room.id == model.room_of(player.player).id == room


@pytest.mark.parametrize("repair", [rejoin, roll_call])
def test_a_repair_does_not_cost_a_refused_player_their_old_room(model, repair):
    wolf = model.wolf()
    wolf.ask(CreateRoom("meadow"))
    den = wolf.room.id
    begin_joining(model, wolf)
    repair(model, wolf)
    settle_lobby(model)
    model.settle()
    assert wolf.code == "no_wolves"
    assert wolf.room.id == model.room_of(wolf.player).id == den


@pytest.mark.parametrize("seed", range(10))
def test_a_repair_that_overtakes_any_refusal_leaves_the_player_where_they_were(model, seed):
    model.random.seed(seed)
    player = model.connect(address="203.0.113.7")  # So its room is in another partition.
    player.ask(CreateRoom("meadow"))
    room = player.room.id
    roll_call(model, player)
    player.post(JoinRoom("gone", leave=True))
    model.settle()
    assert player.code == "no_such_room"
    assert player.room.id == model.room_of(player.player).id == room


def test_a_player_hears_that_the_room_has_lost_their_welcome(model):
    room = begin_joining(model, player := model.connect())
    number = keys.partition_of(room)
    assert number != keys.partition_of(player.player.id)
    earlier = deepcopy(model.partitions[number])
    model.settle()
    model.partitions[number] = earlier
    player.rejoin()
    model.settle()
    player.waiting = True  # The room answers again, which a gateway would ignore.
    model.wait(7)
    assert (player.room, player.exit) == (None, "gone")
    (running,) = model.worlds().values()
    assert player.player.name not in running.match.state.names.values()


def test_the_seat_is_held_for_a_player_who_drops(model):
    room = begin_joining(model, player := model.connect())
    player.drop()
    settle_lobby(model)
    model.settle()
    assert model.room_of(player.player).members[player.player.id].route is None
    assert model.connect(player.player).room.id == room


def test_one_who_is_back_before_the_answer_is_in_no_room_and_can_ask_again(model):
    room = begin_joining(model, player := model.connect())
    player.drop()
    again = model.connect(player.player)
    model.settle()
    assert_all_agree(model)
    assert again.ask(JoinRoom(room)) is None
    assert again.room.id == room
