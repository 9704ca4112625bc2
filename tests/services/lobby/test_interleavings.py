"""Players act at random while messages cross, and the partitions must end up agreeing."""

from copy import deepcopy

import pytest

from matchbus.bus import keys, lobby
from matchbus.bus.messages import Start
from matchbus.native import requests
from matchbus.native.matchmaking import JoinQueue, LeaveQueue
from matchbus.native.requests import CreateRoom, Invite, JoinRoom, Kick, Rematch, StartMatch
from matchbus_services.lobby.documents import (
    PendingRecall,
    PlayerSession,
    QueueTicket,
    Room,
    ShardListing,
    ShardMatches,
)
from matchbus_services.lobby.messages import GatewayGone
from tests.services.lobby.model import Connection
from tests.services.lobby.test_rules import AUTOMATIC, assert_all_agree

REQUESTS = [
    lambda room, player: CreateRoom("race", AUTOMATIC, leave=True),
    lambda room, player: CreateRoom("race", start=True),
    lambda room, player: JoinRoom(room, leave=True),
    lambda room, player: JoinRoom(room),
    lambda room, player: requests.Observe(room, leave=True),
    lambda room, player: requests.LeaveRoom(),
    lambda room, player: Kick(player),
    lambda room, player: Invite(player),
    lambda room, player: StartMatch(),
    lambda room, player: Rematch(),
    lambda room, player: requests.Sit(),
    lambda room, player: JoinQueue("race", timeout_seconds=20),
    lambda room, player: JoinQueue("race", "trio"),
    lambda room, player: LeaveQueue(),
]

WRITERS_PARTITIONS = 0, keys.PARTITIONS // 2, keys.PARTITIONS
"""How many of them share one writer."""


def bustle(model, players, steps, choices=REQUESTS):
    """Players act at random, while earlier messages are still on their way."""
    random = model.random
    for _ in range(steps):
        number = random.randrange(len(players))
        player, roll = players[number], random.random()
        if roll < 0.04:
            if random.random() < 0.5:
                player.drop()
            model.now += 1
            players[number] = Connection(model, player.player, player.address)
            if random.random() < 0.8:
                players[number].enter()
        elif roll < 0.1:
            model.pair_up()
        elif roll < 0.12:
            model.end_matches()
        elif roll < 0.13:
            model.wait(6, settle=False)
        elif roll < 0.4 and player.signed_in and not player.waiting:
            other = random.choice(players)
            room = other.room.id if other.room else "none"
            player.post(random.choice(choices)(room, other.player.id))
        for _ in range(2):
            if model.links:
                model.step()


def assert_nothing_is_left(model):
    model.end_matches()
    model.post_to_all(GatewayGone("gateway-1"))
    model.settle()
    for _ in range(2):
        model.wait(700)
    assert model.all(Room) == model.all(PlayerSession) == model.all(QueueTicket) == {}
    assert model.all(PendingRecall) == {}
    assert all(not partition.counts for partition in model.partitions.values())


@pytest.mark.parametrize("seed", range(12))
def test_partitions_agree_however_their_messages_interleave(model, seed):
    model.random.seed(seed)
    model.together, model.batch = set(range(WRITERS_PARTITIONS[seed % 3])), 1 + seed % 2 * 7
    players = [model.connect(address=f"192.0.2.{n}" if n % 2 else "") for n in range(8)]
    bustle(model, players, 1500)
    model.settle()
    assert_all_agree(model)
    assert any(isinstance(post, Start) for _, post in model.posts) or model.finished
    assert_nothing_is_left(model)
    assert model.all(ShardListing) == model.all(ShardMatches) == {}


@pytest.mark.parametrize("seed", range(12))
def test_partitions_agree_again_after_some_have_lost_writes(model, seed):
    model.random.seed(seed)
    players = [model.connect() for _ in range(8)]
    bustle(model, players, 400)
    earlier = deepcopy({n: each for n, each in model.partitions.items() if n % 3 == seed % 3})
    bustle(model, players, 150)
    model.settle()
    model.partitions |= earlier
    repair(model)
    assert_all_agree(model)
    assert model.all(ShardListing).keys() == model.all(ShardMatches).keys()
    assert_nothing_is_left(model)


def test_one_whose_second_stay_in_a_room_is_lost_sees_the_room_as_it_is_now(model):
    master, guest = model.connect(), model.connect()
    master.ask(CreateRoom("race"))
    room = master.room.id
    guest.ask(requests.Observe(room))
    earlier = deepcopy(model.partitions)
    guest.ask(requests.LeaveRoom())
    guest.ask(JoinRoom(room))
    model.partitions |= earlier
    repair(model)
    assert guest.room == master.room == model.all(Room)[room].state().view


def repair(model):
    """What a gateway does after an outage."""
    present = [each for each in model.connections.values() if each.signed_in]
    for each in present:
        each.rejoin()
    model.settle()
    model.post_to_all(
        lobby.RollCall("gateway-1", [c.route.connection for c in present if c.signed_in])
    )
    model.settle()
    model.wait(1)
    model.wait(21)
