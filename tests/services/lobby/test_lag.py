"""Players who act on news before every partition has heard it."""

import pytest

from matchbus.native.requests import CreateRoom, Invite, JoinRoom, LeaveRoom, StartMatch
from matchbus.runtime.records import Outcome
from tests.services.lobby.test_rules import table


@pytest.mark.parametrize("kind", ["invite", "leave", "move"])
def test_any_request_tells_a_room_of_the_end_that_its_player_has_seen(model, kind):
    (master, other), friend = table(model, {"seats": 3}), model.connect()
    master.ask(StartMatch())
    requests = {
        "invite": Invite(friend.player.id),
        "leave": LeaveRoom(),
        "move": CreateRoom("race", leave=True),
    }
    other.post(requests[kind], finished=(master.room.match, Outcome(ranks=[1, 2])))
    model.settle()
    assert friend.ask(JoinRoom(master.room.id)) is None
