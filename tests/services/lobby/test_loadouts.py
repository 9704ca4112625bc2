"""Starts that wait for loadouts, and restrictions that race a sign-in."""

from types import SimpleNamespace

import msgspec

from matchbus import Seating
from matchbus.bus.lobby import Evict, Restrict, Restrictions
from matchbus.bus.messages import Start
from matchbus.native.requests import CreateRoom, JoinRoom, Rematch, Say
from matchbus.runtime.records import Outcome
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER
from matchbus_services.games import Games
from matchbus_services.lobby import matches
from matchbus_services.lobby.documents import PendingLoadouts, PlayerSession, Room
from matchbus_services.lobby.messages import LoadoutsMade, MatchEnded
from tests.services.lobby.model import Model
from tests.support.orchard import Orchard


def starting():
    model = Model()
    model.host(Games(None, {"orchard": Rules("orchard", Orchard)}))
    host = model.connect()
    assert host.ask(CreateRoom("orchard", start=True)) is None
    (pending,) = model.all(PendingLoadouts)
    return model, host, LoadoutsMade(pending=pending, loadouts=[b'"short"'])


def test_a_room_that_closes_refuses_those_who_wait_for_a_seat():
    model, host, _ = starting()
    coming = model.connect()
    coming.post(JoinRoom(host.room.id))
    host.drop()
    model.settle()
    assert coming.waiting
    model.wait(121)
    assert (coming.waiting, coming.code, model.all(Room)) == (False, "match_over", {})
    assert coming.ask(CreateRoom("orchard")) is None


def test_a_lost_answer_is_asked_for_again_and_two_start_one_match():
    model, host, answer = starting()
    model.wait(4)
    assert model.all(PendingLoadouts)[answer.pending].attempts == 2
    for _ in range(2):
        model.post(host.room.id, answer)
    model.settle()
    (start,) = [post for _, post in model.posts if isinstance(post, Start)]
    assert [(s.player, s.loadout) for s in start.setup.seats] == [(host.player.id, b'"short"')]


def test_a_start_is_given_up_if_no_profiles_come():
    model, host, answer = starting()
    for _ in range(3):
        assert host.room.phase == "starting"
        model.wait(4)
    model.post(host.room.id, answer)
    model.settle()
    assert (host.room.phase, host.room.last_match.outcome.aborted) == ("waiting", "no_loadout")
    assert (model.posts, model.all(PendingLoadouts)) == ([], {})


def test_a_start_that_fails_is_no_match_and_undoes_none():
    model, host, _ = starting()
    room = msgspec.structs.replace(model.all(Room)[host.room.id], seating=Seating(fewest=1, most=2))
    address, tx = room.match, SimpleNamespace(games=model.facts.games)
    for aborted, unrated in [("no_loadout", "guests")] * 2 + [
        (None, "rematch"),
        ("no_loadout", "rematch"),
    ]:
        room.match = address
        matches.finish(room, address.id, Outcome(aborted=aborted))
        assert matches.why_unrated(tx, room) == unrated


def test_the_latest_mute_holds_over_older_news_and_a_sign_in_checked_before_it():
    model = Model()
    player = model.connect("account").player
    model.post(player.id, Restrict(player.id, Restrictions(muted_until=NEVER), read_at=2))
    model.post(player.id, Restrict(player.id, Restrictions(), read_at=1))
    model.settle()
    assert model.connect(player).ask(Say("hello")) == "muted"


def test_one_who_returns_after_a_deletion_has_none_of_their_earlier_blocks():
    model = Model()
    player = model.connect("account").player
    model.post(player.id, Restrict(player.id, Restrictions(("guest:x",)), model.now * 1000))
    model.post_to_all(Evict(subject=player.id, code="deleted", reason="", at=model.now))
    model.settle()
    assert model.connect(player, checked_at=model.now + 1).signed_in
    session = model.all(PlayerSession)[player.id]
    assert session.identity.restrictions == Restrictions()


def test_a_rematch_waits_for_the_rewards_of_a_world_that_was_cut_short():
    model, host, answer = starting()
    model.post(host.room.id, answer)
    model.settle()
    room, match = host.room.id, host.room.match
    model.post(
        room, MatchEnded(room=room, match=match, outcome=Outcome(aborted="ended_by_operator"))
    )
    model.settle()
    assert host.ask(Rematch()) is None
    assert [pending.after for pending in model.all(PendingLoadouts).values()] == [match]
