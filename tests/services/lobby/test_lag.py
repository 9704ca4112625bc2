"""Players who act on news before every partition has heard it."""

import pytest

from matchbus.bus import keys, lobby
from matchbus.bus.messages import LOST
from matchbus.native.matchmaking import JoinQueue
from matchbus.native.requests import CreateRoom, Invite, JoinRoom, LeaveRoom, StartMatch
from matchbus.runtime.records import Outcome
from matchbus_services.lobby.messages import Enqueue, Forward
from tests.services.lobby.model import Connection
from tests.services.lobby.test_rules import DUEL, assert_all_agree, table
from tests.services.lobby.test_worlds import WorldModel


def settle_without(model, slow):
    """Run every partition but the one that holds `slow`."""
    while link := next((each for each in model.links if each[1] != keys.partition_of(slow)), None):
        model.step(link)


def hold_back(model):
    return {link: model.links.pop(link) for link in list(model.links)}


def hold_back_first(model, kind):
    """Run until such a message is next on its way, and take that way out."""
    while not (slow := [link for link, sent in model.links.items() if isinstance(sent[0], kind)]):
        model.step()
    held = {slow[0]: model.links.pop(slow[0])}
    model.settle()
    return held


def block(model, client):
    blocks = lobby.Restrictions(blocked=("guest:pest",))
    model.post(client.player.id, lobby.Restrict(client.player.id, blocks, model.now * 1000))
    settle_without(model, "race:duel")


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


@pytest.mark.parametrize("reserved", [False, True])
def test_a_loss_that_a_player_saw_ends_no_match_that_a_backend_may_have_restarted(model, reserved):
    master, _ = table(model)
    master.ask(StartMatch())
    room, match = model.room_of(master.player), master.room.match
    room.reserved = reserved
    master.post(StartMatch(), finished=(match, LOST))
    model.settle()
    assert (master.room.match == match) == reserved


@pytest.mark.parametrize("who", ["alone", "master", "member"])
def test_a_ticket_that_went_out_of_date_costs_no_one_the_room_that_they_are_opening(model, who):
    master, other = model.connect(address="192.0.2.1"), model.connect(address="192.0.2.1")
    if who != "alone":
        master.ask(CreateRoom("race", DUEL))
        other.ask(JoinRoom(master.room.id))
    master.post(JoinQueue("race"))
    settle_without(model, "race:duel")
    ticket = hold_back(model)
    opener = other if who == "member" else model.connect(master.player, "192.0.2.1")
    opener.post(CreateRoom("race", leave=True))
    model.step()
    opening = hold_back(model)
    for links in (ticket, opening):
        model.links |= links
        model.settle()
    assert opener.room.master == opener.player.id
    assert_all_agree(model)


@pytest.mark.parametrize("asked", [JoinQueue("race"), CreateRoom("race")])
def test_a_ticket_that_a_resume_has_withdrawn_stands_in_no_request_s_way(model, asked):
    earlier = model.connect()
    earlier.ask(JoinQueue("race"))
    assert earlier.ask(asked) == "already_queued"
    player = Connection(model, earlier.player, "")
    player.enter()
    settle_without(model, "race:duel")
    player.post(asked)
    settle_without(model, "race:duel")
    model.settle()
    assert player.code is None
    assert_all_agree(model)


def test_a_room_takes_no_newcomer_once_its_ticket_is_made(model):
    master, late = model.connect(), model.connect()
    master.ask(CreateRoom("race"))
    master.post(JoinQueue("race"))
    settle_without(model, "race:duel")
    late.post(JoinRoom(master.room.id))
    settle_without(model, "race:duel")
    assert late.code == "party_queued"


def test_a_room_opens_again_if_its_master_resumed_before_the_ticket_was_made(model):
    master, late = model.connect(address="192.0.2.1"), model.connect()
    master.ask(CreateRoom("race"))
    master.post(JoinQueue("race"))
    model.step()
    under_way = hold_back(model)
    master = model.connect(master.player)
    model.links |= under_way
    model.settle()
    assert late.ask(JoinRoom(master.room.id)) is None


def test_a_party_s_ticket_that_lacks_a_member_s_new_block_is_cancelled(model):
    master, other = table(model)
    master.post(JoinQueue("race"))
    settle_without(model, "race:duel")
    block(model, other)
    model.settle()
    assert master.queue.state == "cancelled"
    assert_all_agree(model)


def test_a_room_opens_again_if_its_master_came_back_before_the_ticket_was_made(model):
    first, master, late = model.connect(), model.connect(address="192.0.2.1"), model.connect()
    first.ask(CreateRoom("race"))
    master.ask(JoinRoom(room := first.room.id))
    master.post(JoinQueue("race"))
    model.step()
    under_way = hold_back(model)
    master = model.connect(master.player)
    master.ask(LeaveRoom())
    master.ask(JoinRoom(room))
    first.ask(LeaveRoom())
    model.links |= under_way
    model.settle()
    assert late.ask(JoinRoom(room)) is None


def test_a_request_that_the_queue_holds_past_its_deadline_does_nothing(model):
    player = model.connect()
    player.ask(JoinQueue("race", timeout_seconds=20))
    player.post(CreateRoom("race"))
    settle_without(model, "race:duel")
    under_way = hold_back(model)
    model.wait(30)
    model.links |= under_way
    model.settle()
    assert (player.code, player.room) == ("unavailable", None)


def test_a_ticket_that_its_player_s_own_block_outdates_is_refused(model):
    player = model.connect()
    player.post(JoinQueue("race"))
    settle_without(model, "race:duel")
    block(model, player)
    model.settle()
    assert player.code == "unavailable"
    assert player.ask(JoinQueue("race")) is None


@pytest.mark.parametrize("model_class", [WorldModel])
def test_a_ticket_from_an_earlier_stay_does_not_put_out_a_player_who_is_coming_back(model):
    master, other = model.connect(), model.connect()
    master.ask(CreateRoom("meadow", auto_start=False))
    other.ask(JoinRoom(room := master.room.id))
    master.post(JoinQueue("meadow"))
    held = hold_back_first(model, Enqueue)
    master = model.connect(master.player)
    assert (master.ask(LeaveRoom()), other.ask(StartMatch())) == (None, None)
    model.deaf = True  # The game has yet to let them in.
    master.post(JoinRoom(room))
    model.settle()
    model.links |= held
    model.settle()
    model.deaf = False
    for post in model.missed:
        model.run_shard(*post)
    model.settle()
    assert (master.code, master.room and master.room.id) == (None, room)


def test_a_request_to_queue_from_an_earlier_stay_does_not_close_the_room(model):
    master, other = model.connect(address="203.0.113.7"), model.connect()
    master.ask(CreateRoom("race", {"seats": 3}))
    other.ask(JoinRoom(room := master.room.id))
    master.post(JoinQueue("race", "trio"))
    held = hold_back_first(model, Forward)
    master = model.connect(master.player)
    for who, request in (master, LeaveRoom()), (master, JoinRoom(room)), (other, LeaveRoom()):
        assert who.ask(request) is None
    model.links |= held
    model.settle()
    assert other.ask(JoinRoom(room)) is None
    assert_all_agree(model)
