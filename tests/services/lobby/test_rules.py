"""The lobby's rules, driven directly."""

import dataclasses
from copy import copy, deepcopy
from unittest.mock import Mock

import pytest
import structlog

from matchbus import Refused, Seating
from matchbus.bus import keys, lobby
from matchbus.bus.messages import LOST, Abort, Finished, PresenceChange, ShardReport, Start
from matchbus.model import RoomSettings
from matchbus.native import requests
from matchbus.native.matchmaking import JoinQueue, LeaveQueue
from matchbus.native.requests import CreateRoom, Invite, JoinRoom, Kick, Rematch, StartMatch
from matchbus_services.games import Games
from matchbus_services.lobby import rooms, rules
from matchbus_services.lobby.documents import (
    Member,
    PendingRepair,
    PlayerSession,
    QueueTicket,
    Room,
    ShardListing,
    ShardMatches,
)
from matchbus_services.lobby.messages import GatewayGone, OpenReserved, PlaceMatch
from matchbus_services.lobby.transaction import Partition, Transaction
from tests.services.lobby.model import GAMES, Connection

DUEL = {"goal": 1, "seats": 2}
AUTOMATIC = DUEL | {"starts_when_full": True}


def table(model, options=DUEL, kind="guest", **fields):
    master, other = model.connect(kind), model.connect(kind)
    assert master.ask(CreateRoom("race", options, **fields)) is None
    assert other.ask(JoinRoom(master.room.id)) is None
    return master, other


def assert_all_agree(model):
    sessions, tickets = model.all(PlayerSession), model.all(QueueTicket)
    for room in model.all(Room).values():
        assert room.master in room.members or (room.is_world and not room.members)
        for id, member in room.members.items():
            assert (sessions[id].room, sessions[id].route) == (room.id, member.route)
            assert member.queued == bool(sessions[id].ticket)
    for session in sessions.values():
        room = model.room_of(session.player)
        assert session.room == (room and room.id)
        assert session.ticket is None or session.ticket.id in tickets
    for connection in model.connections.values():
        assert not connection.waiting
        if connection.signed_in:
            session, room = sessions[connection.player.id], model.room_of(connection.player)
            assert session.route == connection.route
            assert connection.room == (room and room.state().view)
            assert room is None or connection.stay == session.claim.serial
            if connection.queue and connection.queue.state == "waiting":
                assert session.ticket


def go_away(model, connection):
    connection.drop()
    model.settle()


def finish(model):
    model.end_matches()
    model.settle()


def test_a_refused_change_of_room_leaves_the_player_where_they_were(model):
    full, _ = table(model)
    mover, friend = table(model)
    own = mover.room.id
    assert mover.ask(JoinRoom(full.room.id)) == "already_in_room"
    assert mover.ask(JoinRoom(full.room.id, leave=True)) == "room_full"
    assert mover.ask(JoinRoom("nowhere", leave=True)) == "no_such_room"
    assert mover.ask(CreateRoom("race", {"seats": 99}, leave=True)) == "bad_options"
    assert (mover.room.id, mover.room.master, friend.room.member_count) == (own, mover.player.id, 2)
    assert mover.ask(requests.Observe(full.room.id, leave=True)) is None
    assert (mover.room.id, friend.room.member_count) == (full.room.id, 1)


def test_joining_a_room_that_one_is_being_taken_into_is_answered_after_the_room(model):
    player = model.connect()
    awaited = Member(player=player.player, route=None, generation=0)
    tx = Transaction(Partition(0), model.facts)
    room = rooms.draft(tx, "reserved", awaited, CreateRoom("race", bots=["plain"]))
    room.reserved = True
    model.post(room.id, OpenReserved(room=room, match="m", attempt="", deadline=model.now))
    while not model.all(PlayerSession)[player.player.id].claim:
        model.step()
    player.post(JoinRoom(room.id))
    model.step(("outside", keys.partition_of(player.player.id)))
    while player.waiting:
        model.step()
    assert player.code is None and player.room


def test_a_change_of_room_does_not_overtake_the_claim_on_a_reserved_seat(model):
    host, mover = model.connect(), model.connect()
    host.ask(CreateRoom("race"))
    id = mover.player.id
    tx = Transaction(Partition(0), model.facts)
    awaited = Member(player=mover.player, route=None, generation=0)
    room = rooms.draft(tx, "reserved", awaited, CreateRoom("race", bots=["plain"]))
    room.reserved = True
    model.post(room.id, OpenReserved(room=room, match="m", attempt="", deadline=model.now))
    slow = keys.partition_of(id), keys.partition_of(room.id)
    assert len({*slow, keys.partition_of(host.room.id)}) == 3

    def run_all_but_the_slow_link():
        while link := next((link for link in model.links if link != slow), None):
            model.step(link)

    run_all_but_the_slow_link()
    mover.post(JoinRoom(host.room.id, leave=True))
    run_all_but_the_slow_link()
    model.settle()
    assert list(model.all(Room)) == [host.room.id] == [mover.room.id]


def test_a_refusal_leaves_a_player_in_their_room_if_redis_has_lost_the_new_claim(model):
    mover, _ = table(model)
    own = keys.partition_of(mover.player.id)
    earlier = deepcopy(model.partitions[own])
    mover.post(JoinRoom("nowhere", leave=True))
    model.step()
    model.partitions[own] = earlier
    model.settle()
    assert mover.code == "no_such_room"
    assert_all_agree(model)


def test_one_who_leaves_just_as_they_are_kicked_is_told_that_they_are_out(model):
    master, other = table(model)
    master.post(Kick(other.player.id))
    while model.room_of(other.player):
        model.step()
    other.post(requests.LeaveRoom())
    model.step(("outside", keys.partition_of(other.player.id)))
    model.settle()
    assert (other.code, other.room) == (None, None)


def test_a_repeated_call_is_done_once(model):
    master, other = table(model)
    model.post(master.player.id, master.post(requests.Say("once")))
    model.settle()
    assert [push["text"] for push in other.pushes] == ["once"]


def test_a_call_past_its_deadline_has_no_effect(model):
    player = model.connect()
    player.post(CreateRoom("race"))
    model.wait(9)
    assert (player.code, model.all(Room)) == ("unavailable", {})


def test_no_match_starts_with_a_player_away(model):
    master, other = table(model)
    go_away(model, other)
    assert master.ask(StartMatch()) == "member_away"


def test_a_full_table_starts_by_itself_once_and_with_everyone_there(model):
    master, other = model.connect(), model.connect()
    master.ask(CreateRoom("race", AUTOMATIC))
    go_away(model, master)
    other.ask(JoinRoom(master.room.id))
    assert other.room.phase == "waiting"
    master = model.connect(master.player)
    assert master.room.phase == "playing"
    finish(model)
    other.ask(requests.LeaveRoom())
    other.ask(JoinRoom(master.room.id))
    assert master.room.phase == "waiting"


def test_a_room_can_wait_for_its_master(model):
    master, _ = table(model, AUTOMATIC, auto_start=False)
    master.ask(requests.ConfigureRoom(AUTOMATIC))
    assert (master.room.phase, master.room.seating.starts_when_full) == ("waiting", False)


def test_a_rematch_starts_when_everyone_seated_agrees(model):
    master, other = table(model)
    assert master.ask(Rematch()) == "no_last_match"
    master.ask(StartMatch())
    finish(model)
    master.ask(Rematch())
    assert other.room.rematch == [master.player.id]
    other.ask(Rematch(agree=False))
    other.ask(Rematch())
    assert (master.room.phase, master.room.rematch) == ("waiting", [other.player.id])
    master.ask(Rematch())
    assert (master.room.phase, master.room.rematch) == ("playing", [])


def test_a_host_keeps_a_waiting_room_for_ten_minutes_and_a_guest_for_30_seconds(model):
    master, other = table(model)
    go_away(model, master)
    go_away(model, other)
    model.wait(31)
    assert list(model.room_of(master.player).members) == [master.player.id]
    model.wait(560)
    assert model.room_of(master.player).master == master.player.id
    model.wait(10)
    assert (model.all(Room), model.all(PlayerSession)) == ({}, {})


def test_a_removed_guest_cannot_return_as_another_until_the_master_invites_them(model):
    master, friend, pest, neighbour = (model.connect(address="192.0.2.1") for _ in range(4))
    master.ask(CreateRoom("race"))
    room = master.room.id
    for each in (friend, pest):
        each.ask(JoinRoom(room))
    master.ask(Kick(pest.player.id))
    assert pest.exit == "kicked"
    again = model.connect(address="192.0.2.1")
    assert [each.ask(JoinRoom(room)) for each in (pest, again)] == ["kicked"] * 2
    assert friend.ask(Invite(pest.player.id)) == "kicked"
    for each in (neighbour, model.connect(address="192.0.2.2")):
        assert each.ask(requests.Observe(room)) is None
    master.ask(Invite(again.player.id))
    assert [each.ask(JoinRoom(room)) for each in (pest, again)] == ["kicked", None]


@pytest.mark.parametrize(
    ("kind", "options", "settings", "why"),
    [
        ("account", DUEL, {}, None),
        ("guest", DUEL, {}, "guests"),
        ("account", {"goal": 7}, {}, "custom_options"),
        ("account", DUEL, {"listed": False}, "unlisted"),
        ("account", DUEL, {"on_master_loss": "end"}, "ends_with_master"),
    ],
)
def test_a_room_says_why_its_match_is_unrated(model, kind, options, settings, why):
    master, _ = table(model, options, kind, settings=RoomSettings(**settings))
    assert master.room.unrated == why
    master.ask(StartMatch())
    ((_, start),) = model.posts
    assert (start.unrated, start.mode) == (why, None if why else "duel")
    assert start.started_at == model.now
    finish(model)
    assert master.room.unrated is not None


def test_a_table_is_rated_only_with_accounts_of_one_seat_on_two_sides(model):
    master, other = table(model, {"goal": 1, "seats": 4, "teams": 2}, "account")
    assert master.room.unrated is None
    assert other.ask(requests.Sit(team=0)) is None
    assert master.room.unrated == "guests"
    assert (other.ask(requests.Sit(team=1)), other.ask(requests.Sit(extra=True))) == (None, None)
    assert master.room.unrated == "guests"


def test_a_guest_who_makes_an_account_in_a_queue_is_matched_as_that_account(model):
    guest, rival = model.connect(), model.connect("account")
    assert [each.ask(JoinQueue("race")) for each in (guest, rival)] == [None, None]
    guest.link("Ada")
    model.pair_up()
    model.settle()
    (start,) = [post for _, post in model.posts if isinstance(post, Start)]
    assert (set(start.players), start.unrated) == ({guest.player, rival.player}, None)


def test_a_room_from_before_an_option_existed_is_still_of_its_mode():
    assert GAMES.mode_of("race", DUEL) == "duel"


@pytest.mark.parametrize("value", [2**64, -(2**70), [{"deep": 10**30}]])
def test_a_number_too_large_to_store_is_refused_across_partitions(model, value):
    master, _ = table(model)
    assert master.ask(requests.ConfigureRoom({"goal": value, "seats": value})) == "bad_options"
    assert master.ask(requests.Sit(choices={"x": value})) == "bad_choices"
    assert master.ask(JoinQueue("race", choices=[{"x": value}])) == "bad_choices"


def test_a_game_s_refusal_need_not_be_sound_text(model, monkeypatch):
    def seating(options, map):
        raise Refused("no\ud800", "\udc00" * 10**6)

    monkeypatch.setattr(GAMES.find("race").game, "seating", seating)
    model.host(Games(None, GAMES.rules))
    assert model.connect().ask(CreateRoom("race")) == "no?"


def test_a_game_cannot_ask_for_endless_teams(model, monkeypatch):
    seating = Seating(fewest=1, most=2, teams=10**15)
    monkeypatch.setattr(GAMES.find("race").game, "seating", lambda *_: seating)
    model.host(Games(None, GAMES.rules))
    assert model.connect().ask(CreateRoom("race")) == "bad_options"


def reenter(model, earlier, token="hash", began=None):
    connection = Connection(model, earlier.player, "")
    connection.send(lobby.Reenter, player=earlier.player.id, token=token, address="", began=began)
    model.settle()
    return connection


@pytest.mark.parametrize("resuming", [False, True])
@pytest.mark.parametrize(
    ("other", "own", "wins"),
    [(-50, -90, False), (-50, -10, True), (-50, -55, True), (5000, -10, True)],
    ids=["earlier", "later", "too close to tell", "after the clock went back"],
)
def test_a_slow_sign_in_does_not_replace_one_that_began_later(model, resuming, other, own, wins):
    def between(ms):
        return model.now + ms, model.now + ms + 10

    there = model.connect(began=between(other))
    there.ask(CreateRoom("race"))
    if resuming:
        coming = reenter(model, there, began=between(own))
    else:
        coming = model.connect(there.player, began=between(own))
    assert (coming.signed_in, there.signed_in) == (wins, not wins)
    assert (there.dismissed if wins else coming.code) == "replaced"
    assert_all_agree(model)


def test_an_expired_token_resumes_a_seat_and_nothing_else(model):
    seated, idle = (model.connect(expires_at=model.now + 1000) for _ in range(2))
    seated.ask(CreateRoom("race", start=True))
    model.wait(2)
    for each in (seated, idle):
        go_away(model, each)
    assert reenter(model, seated, "another").code == "no_session"
    assert reenter(model, seated).room.phase == "playing"
    assert reenter(model, idle).code == "no_session"


def test_a_resume_in_the_batch_in_which_its_session_runs_out_keeps_the_session(model):
    player = model.connect(expires_at=model.now + 60_000)
    go_away(model, player)
    model.now += 30_000
    assert reenter(model, player).ask(CreateRoom("race")) is None


def test_a_start_in_the_batch_in_which_its_shard_runs_out_keeps_the_shard(model):
    master, _ = table(model)
    master.ask(StartMatch())
    finish(model)
    model.now += 60_000
    master.ask(StartMatch())
    assert len(model.all(ShardListing)) == 1
    finish(model)
    assert len(model.finished) == 2


def test_a_ban_reaches_sessions_sign_ins_under_way_and_rejoins(model):
    master, banned = table(model, kind="account")
    checked_at = model.now
    model.post_to_all(lobby.Evict(subject=banned.player.id, code="banned", reason="", at=model.now))
    model.settle()
    assert (banned.dismissed, master.room.member_count) == ("banned", 1)
    assert model.connect(banned.player, checked_at=checked_at).code == "banned"
    belief = lobby.Rejoin(banned.route, banned.player.id, banned.generation, master.room.id, None)
    model.post(banned.player.id, belief)
    model.settle()
    assert (banned.dismissed, list(model.all(PlayerSession))) == ("lost", [master.player.id])


def test_an_address_s_ban_spares_its_accounts(model):
    guest, account = (model.connect(kind, "192.0.2.1") for kind in ("guest", "account"))
    model.post_to_all(lobby.Evict(subject="192.0.2.1", code="banned", reason="", at=model.now))
    model.settle()
    assert (guest.signed_in, account.signed_in) == (False, True)


def test_a_dead_gateway_s_players_are_away_and_their_match_is_told(model):
    master, _ = table(model)
    master.ask(StartMatch())
    model.post_to_all(GatewayGone("gateway-1"))
    model.settle()
    changes = [post.presence for _, post in model.posts if isinstance(post, PresenceChange)]
    assert changes == ["away"] * 2


def test_a_result_goes_to_the_jobs_once_and_an_empty_shard_is_retired(model):
    master, _ = table(model)
    master.ask(StartMatch())
    model.posts *= 2
    finish(model)
    assert (len(model.finished), len(model.all(ShardListing))) == (1, 1)
    model.wait(61)
    assert model.all(ShardListing) == model.all(ShardMatches) == {}


def test_a_shard_s_report_ends_what_only_one_side_knows(model):
    master, _ = table(model)
    master.ask(StartMatch())
    ((shard, start),) = model.posts
    for _ in range(2):
        report = ShardReport(shard=shard, matches=["stray"], taken_at=model.now, after_outage=False)
        model.post(0, report)
        model.settle()
        model.wait(15)
    assert master.room.last_match.outcome.aborted == "lost"
    assert model.ended == [("race", "lost")]
    assert {post.match for _, post in model.posts if isinstance(post, Abort)} == {"stray"}
    model.post(0, Finished(match="stray", shard=shard, start=start, outcome=LOST))
    model.settle()
    assert model.ended == [("race", "lost")] * 2


@pytest.mark.parametrize("fault", [KeyError("bug"), Refused("no_such_game")])
def test_a_timer_whose_step_fails_comes_again(model, monkeypatch, fault):
    player = model.connect()
    player.ask(JoinQueue("race", timeout_seconds=1))
    model.post_to_all(lobby.RollCall("gateway-2", []))
    model.settle()
    with monkeypatch.context() as patch, structlog.testing.capture_logs():
        for kind in (QueueTicket, PendingRepair):
            patch.setitem(rules._WHEN_DUE, kind, Mock(side_effect=fault))
        model.wait(1)
    assert player.queue.state == "waiting"
    model.wait(rules.RETRY_MS / 1000)
    assert (player.queue.state, model.all(PendingRepair)) == ("timed_out", {})


def test_a_ticket_s_status_comes_every_five_seconds_until_it_times_out(model):
    player, seen = model.connect(), []
    player.ask(JoinQueue("race", timeout_seconds=12))
    for seconds in (4, 1, 4, 1, 1, 1):
        model.wait(seconds)
        seen.append(player.queue.waited_seconds)
    assert (seen, player.queue.state) == ([0, 5, 5, 10, 10, 12], "timed_out")


def test_a_lineup_takes_all_of_its_tickets_or_none(model):
    first, second = model.connect(), model.connect()
    for each in (first, second):
        each.ask(JoinQueue("race"))
    lineup = lobby.SeatLineup("race:duel", [list(model.all(QueueTicket))], bots=False)
    second.ask(LeaveQueue())
    model.post(lineup.queue, lineup)
    model.settle()
    assert (first.queue.state, second.queue.state, model.all(Room)) == ("waiting", "cancelled", {})


def test_a_match_that_starts_while_its_room_is_joining_a_queue_cancels_the_ticket(model):
    master, other = model.connect(), model.connect()
    master.ask(CreateRoom("race", AUTOMATIC))
    other.ask(JoinRoom(master.room.id, sit=False))
    master.post(JoinQueue("race"))
    while not model.all(QueueTicket):
        model.step()
    under_way = {link: model.links.pop(link) for link in list(model.links)}
    assert other.ask(requests.Sit()) is None
    model.links |= under_way
    model.settle()
    assert (master.room.phase, master.queue.state) == ("playing", "cancelled")


def test_a_match_is_placed_by_a_replica_that_lacks_its_game(model):
    """As in the rollout that adds the game."""
    master, _ = table(model)
    master.post(StartMatch())
    while not (link := next((to for to, sent in model.links.items() if is_placing(sent)), None)):
        model.step()
    facts, others = model.facts, copy(GAMES)
    others.rules = {}
    model.facts = dataclasses.replace(facts, games=others)
    model.step(link)
    model.facts = facts
    model.settle()
    assert [type(control) for _, control in model.posts] == [Start]


def is_placing(waiting):
    return isinstance(waiting[0], PlaceMatch)
