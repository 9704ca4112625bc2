"""News of a player may be in the same batch as the request that opens their room."""

import pytest

from matchbus.bus import keys
from matchbus.native.requests import CreateRoom


@pytest.fixture(params=["", "203.0.113.7"], ids=["loopback", "address"])
def opener(request, model):
    """A player whose request for a room is on its way to a lobby that has every partition."""
    model.together, model.batch = set(range(keys.PARTITIONS)), 10
    player = model.connect(address=request.param)
    player.post(CreateRoom("race"))
    return player


def test_a_gateway_s_repair_does_not_take_the_new_room_away(model, opener):
    opener.rejoin()
    model.settle()
    assert (opener.code, opener.exit) == (None, None)
    assert opener.room.id == model.room_of(opener.player).id


def test_the_new_room_is_held_for_a_player_who_drops(model, opener):
    opener.drop()
    model.settle()
    assert model.connect(opener.player).room.id == model.room_of(opener.player).id
