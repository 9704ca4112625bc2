"""Drop-in rooms, with the lobby's rules talking to real shards."""

from collections import Counter
from copy import deepcopy

import pytest

from matchbus.bus import keys, lobby
from matchbus.bus.messages import Abort, Finished, Post, ShardReport, Start, encode
from matchbus.model import Player, queue_name
from matchbus.native import requests
from matchbus.native.matchmaking import JoinQueue, LeaveQueue
from matchbus.native.requests import CreateRoom, JoinRoom, Kick, LeaveRoom, Observe, Sit, Stand
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.backfill import MAX_REFUSALS
from matchbus_services.lobby.documents import QueueTicket, Room, Vacancy
from matchbus_services.lobby.messages import OpenSeats
from matchbus_workers.shard import Shard
from tests.services.lobby.model import Model
from tests.services.lobby.test_interleavings import (
    assert_nothing_is_left,
    bustle,
    repair,
)
from tests.services.lobby.test_rules import assert_all_agree
from tests.support.meadow import Meadow, TendedMeadow

GAMES = Games(None, {"meadow": Rules("meadow", Meadow), "tended": Rules("tended", TendedMeadow)})


class WorldModel(Model):
    def __init__(self):
        super().__init__()
        self.host(GAMES)
        self.shards, self.deaf, self.missed = {}, False, []

    def step(self, link=None):
        link = link or self.random.choice(list(self.links))
        if link[0] != "inbox":
            super().step(link)
            return
        self.run_shard(link[1], self.links[link].popleft())
        if not self.links[link]:
            del self.links[link]

    def _apply(self, inbox):
        super()._apply(inbox)
        for shard, control in [] if self.deaf else self.posts:
            self.links["inbox", shard].append(control)
        self.missed += self.posts if self.deaf else []
        self.posts = []

    def run_shard(self, id, control):
        if isinstance(control, Start):
            self.shards.setdefault(id, Shard(id, GAMES.find(control.setup.game)))
        shard = self.shards[id]
        shard.run(shard.clock + 1, shard.clock + 1, [encode(Post(controls=[control]))])
        for actor in shard.ended:
            start, outcome = actor.record.start, actor.outcome
            shard.finished.append(Finished(match=actor.id, shard=id, start=start, outcome=outcome))
        for news in shard.finished:
            self.post(0, news)
        shard.ended, shard.finished = [], []

    def worlds(self):
        return {id: world for shard in self.shards.values() for id, world in shard.actors.items()}

    def end_matches(self):
        for id, shard in self.shards.items():
            for match in list(shard.actors):
                self.run_shard(id, Abort(match, "ended", ""))

    def pair_up(self):
        """Each ticket that a matchmaker would see starts a world."""
        for ticket in self.all(QueueTicket).values():
            if ticket.id in self.queued:
                queue = ticket.ref.queue
                self.post(queue, lobby.SeatLineup(queue, [[ticket.id]], ticket.game == "tended"))

    def wolf(self):
        number = next(self.numbers)
        return self.connect(Player(f"guest:{number}", number, "Wolf"))

    def queue(self, *players, game="meadow"):
        for player in players:
            assert player.ask(JoinQueue(game)) is None
        self.pair_up()
        self.settle()


@pytest.fixture
def model_class():
    return WorldModel


def world(model, game="meadow", options=None, **fields):
    founder = model.connect()
    assert founder.ask(CreateRoom(game, options or {}, start=True, **fields)) is None
    return founder, founder.room.id


def names(connection):
    return [seat and seat.name for seat in connection.room.seats]


def test_a_running_match_is_joined_until_it_is_full_and_seats_are_used_again(model):
    founder, room = world(model)
    second, third, fourth = (model.connect() for _ in range(3))
    assert [each.ask(JoinRoom(room)) for each in (second, third, fourth)] == [
        None,
        None,
        "room_full",
    ]
    founder.ask(LeaveRoom())
    assert fourth.ask(JoinRoom(room)) is None
    assert names(fourth) == [each.player.name for each in (fourth, second, third)]
    assert (fourth.room.unrated, fourth.room.mode) == ("drop_in", None)
    assert [part.leaver for part in model.finished] == [founder.player.id]


def test_the_game_s_refusal_reaches_the_player_and_leaves_them_where_they_were(model):
    founder, room = world(model)
    wolf = model.wolf()
    wolf.ask(CreateRoom("meadow"))
    den = wolf.room.id
    assert wolf.ask(JoinRoom(room, leave=True)) == "no_wolves"
    assert (wolf.room.id, founder.room.member_count) == (den, 1)


def test_a_watcher_takes_a_bot_s_seat_and_stands_up_again(model):
    founder, room = world(model, "tended", bots=["plain"])
    watcher = model.connect()
    watcher.ask(Observe(room))
    assert watcher.ask(Sit(0)) == "seat_taken"
    assert watcher.ask(Sit(1)) is None
    assert names(founder) == [founder.player.name, watcher.player.name, None]
    assert watcher.ask(Sit()) == "match_running"
    assert watcher.ask(Stand()) is None
    assert (names(watcher), watcher.room.member_count) == ([founder.player.name, None, None], 2)


@pytest.mark.parametrize("requests", [[Stand], [LeaveRoom, Observe]])
def test_a_roster_on_its_way_does_not_seat_one_who_has_since_stood_up(model, requests):
    founder, room = world(model)
    quick, other = model.connect(), model.connect()
    assert (quick.ask(JoinRoom(room)), other.ask(JoinRoom(room))) == (None, None)
    model.deaf = True
    other.ask(LeaveRoom())
    for request in requests:
        assert quick.ask(request(room) if request is Observe else request()) is None
    earlier, own = model.missed
    model.run_shard(*earlier)
    model.settle()
    assert names(quick) == [founder.player.name, None, None]
    model.run_shard(*own)
    model.deaf = False
    assert quick.ask(Sit()) is None
    assert_worlds_agree(model)


def test_watchers_get_back_the_seats_that_the_lobby_lost(model):
    founder, room = world(model)
    watchers = [model.connect(), model.connect()]
    assert [each.ask(Observe(room)) for each in watchers] == [None, None]
    assert [each.ask(Sit()) for each in watchers] == [None, None]
    model.all(Room)[room].seats[1:] = [None, None]
    repair(model)
    assert names(founder) == [each.player.name for each in (founder, *watchers)]


def test_a_roster_does_not_make_a_guest_again_of_one_who_has_made_an_account(model):
    founder, room = world(model)
    founder.link("Ada")
    assert model.connect().ask(JoinRoom(room)) is None
    assert founder.room.seats[0].player == founder.player


def test_a_world_starts_with_uneven_teams_but_none_overfull(model):
    founder, friend = model.connect(), model.connect()
    assert founder.ask(CreateRoom("meadow", {"seats": 2, "teams": 2})) is None
    assert (friend.ask(JoinRoom(founder.room.id)), friend.ask(Sit(team=0))) == (None, None)
    assert founder.ask(requests.StartMatch()) == "uneven_teams"
    assert (friend.ask(Stand()), founder.ask(requests.StartMatch())) == (None, None)
    assert friend.ask(Sit()) is None
    assert [seat.team for seat in founder.room.seats] == [0, 1]


def test_only_the_master_of_a_room_of_their_own_can_remove_a_player(model):
    founder, room = world(model)
    pest, first, second = (model.connect() for _ in range(3))
    pest.ask(JoinRoom(room))
    assert founder.ask(Kick(pest.player.id)) is None
    assert pest.ask(JoinRoom(room)) == "kicked"
    model.queue(first)
    model.queue(second)
    assert first.ask(Kick(second.player.id)) == "match_running"


@pytest.mark.parametrize(("seconds", "lasts"), [(600, False), (None, True)])
def test_an_empty_world_waits_as_long_as_its_game_says(model, seconds, lasts):
    founder, room = world(model, options={"empty_seconds": seconds})
    for _ in range(2):
        founder.ask(LeaveRoom())
        model.wait(599)
        assert founder.ask(JoinRoom(room)) is None
        assert founder.room.master == founder.player.id
    founder.ask(LeaveRoom())
    model.wait(601)
    assert (bool(model.all(Room)), bool(model.worlds())) == (lasts, lasts)
    model.end_matches()
    model.settle()
    assert model.all(Room) == {}


@pytest.mark.parametrize(("seconds", "more"), [(60, 60), (3600, 600)])
@pytest.mark.parametrize("outage", [0.9, 5])
def test_players_have_time_to_return_to_an_empty_world_after_an_outage(
    model, seconds, more, outage
):
    founder, _ = world(model, options={"empty_seconds": seconds})
    founder.ask(LeaveRoom())
    model.restart(after=outage * seconds)
    model.wait(more - 1)
    assert model.worlds()
    model.wait(2)
    assert not model.worlds()


def test_short_outages_do_not_keep_an_empty_world_alive(model):
    founder, _ = world(model, options={"empty_seconds": 60})
    founder.ask(LeaveRoom())
    for _ in range(2):
        model.be_closed(4)
        model.wait(27)
    assert not model.worlds()


@pytest.mark.parametrize("seed", range(10))
def test_a_repair_that_overtakes_the_queue_takes_no_one_out_of_a_world(model, seed):
    model.random.seed(seed)
    first = model.connect()
    model.queue(first)
    room, queue = map(keys.partition_of, (first.room.id, queue_name("meadow", "default")))
    for slow in "room", "player":
        player = model.connect()
        player.post(JoinQueue("meadow"))
        while player.player.id not in model.all(Room)[first.room.id].members:
            model.step()
        own = keys.partition_of(player.player.id)
        model.repair_without((room, queue) if slow == "room" else (queue, own))
        model.settle()
        assert player.room.id == first.room.id, slow


def test_a_seat_that_no_team_can_use_is_not_offered(model):
    founder, room = world(model, options={"seats": 5, "teams": 2})
    assert [model.connect().ask(JoinRoom(room)) for _ in range(3)] == [None] * 3
    assert (len(founder.room.seats), model.all(Room)[room].open_seats) == (4, 0)


def test_a_queue_s_bots_fill_only_the_seats_that_teams_can_use(model):
    class Odd(TendedMeadow):
        modes = {"default": {"seats": 5, "teams": 2}}

    model.host(Games(None, {"tended": Rules("tended", Odd)}))
    model.queue(player := model.connect(), game="tended")
    assert [seat.team for seat in player.room.seats] == [0, 1, 0, 1]


def test_a_backend_s_world_outlasts_a_player_who_never_comes(model):
    visitor = model.connect()
    room = model.reserve([visitor.player, Player("account:a", 101, "Ada")], "meadow")
    assert visitor.ask(LeaveRoom()) is None
    model.wait(599)
    assert visitor.ask(JoinRoom(room)) is None
    assert_worlds_agree(model)


def test_a_join_that_gets_no_answer_is_refused_and_frees_its_seat(model):
    _, room = world(model, options={"seats": 2})
    late, model.deaf = model.connect(), True
    late.post(JoinRoom(room))
    model.settle()
    assert model.connect().ask(JoinRoom(room)) == "room_full"
    model.wait(6)
    model.deaf = False
    assert (late.code, late.room) == ("unavailable", None)
    assert late.ask(JoinRoom(room)) is None


def test_joining_again_and_again_is_slowed(model):
    _, room = world(model)
    restless = model.connect()
    for _ in range(10):
        assert (restless.ask(JoinRoom(room)), restless.ask(LeaveRoom())) == (None, None)
    assert restless.ask(JoinRoom(room)) == "too_fast"
    model.wait(-3600)  # A clock that is set back does not lengthen the wait.
    assert restless.ask(JoinRoom(room)) is None


@pytest.mark.parametrize("game", ["meadow", "tended"])
def test_a_queue_fills_its_running_matches_first(model, game):
    players = [model.connect() for _ in range(5)]
    model.queue(*players[:4], game=game)
    model.queue(players[4], game=game)
    assert sorted(Counter(player.room.id for player in players).values()) == [2, 3]
    assert {player.queue.state for player in players} == {"matched"}
    assert model.all(QueueTicket) == {}


def test_a_party_joins_whole_or_gets_a_match_of_its_own(model):
    first, leader, friend, other, wolf = *(model.connect() for _ in range(4)), model.wolf()
    model.queue(first)
    for master, member in ((other, wolf), (leader, friend)):
        master.ask(CreateRoom("meadow"))
        member.ask(JoinRoom(master.room.id))
        model.queue(master)
        assert master.room.id == member.room.id
        if member is wolf:
            assert names(first) == [first.player.name, None, None]
    assert (leader.room.id == first.room.id, wolf.room.id == first.room.id) == (True, False)


def test_a_ticket_is_hidden_from_matchmakers_while_a_world_considers_it(model):
    first, second = model.connect(), model.connect()
    model.queue(first)
    model.deaf = True
    second.ask(JoinQueue("meadow"))
    assert (len(model.all(QueueTicket)), model.queued) == (1, set())
    model.wait(4.5)
    model.wait(2)
    assert model.queued == model.all(QueueTicket).keys()


def test_a_ticket_that_world_after_world_refuses_is_left_to_the_matchmakers(model):
    wolf = model.wolf()
    wolf.ask(JoinQueue("meadow"))
    (ticket,) = model.all(QueueTicket).values()
    for number in range(MAX_REFUSALS + 2):
        model.post(ticket.ref.queue, OpenSeats(room=str(number), queue=ticket.ref.queue, free=1))
        model.settle()
    assert len(model.all(QueueTicket)[ticket.id].refused_by) == MAX_REFUSALS


REQUESTS = [
    lambda room, player: CreateRoom("meadow", start=True, leave=True),
    lambda room, player: CreateRoom("tended", bots=["plain"]),
    lambda room, player: JoinRoom(room, leave=True),
    lambda room, player: JoinRoom(room, leave=True),
    lambda room, player: Observe(room, leave=True),
    lambda room, player: LeaveRoom(),
    lambda room, player: LeaveRoom(),
    lambda room, player: Kick(player),
    lambda room, player: requests.StartMatch(),
    lambda room, player: Sit(),
    lambda room, player: Stand(),
    lambda room, player: JoinQueue("meadow", timeout_seconds=20),
    lambda room, player: JoinQueue("meadow", local_seats=2),
    lambda room, player: JoinQueue("tended"),
    lambda room, player: LeaveQueue(),
]


def assert_worlds_agree(model):
    worlds, rooms = model.worlds(), model.all(Room)
    running = {room.match.id: room for room in rooms.values() if room.match}
    assert running.keys() == worlds.keys()
    for id, room in running.items():
        in_room = {n: seat.player for n, seat in enumerate(room.seats) if seat and seat.player}
        assert in_room == {n: stay.player for n, stay in worlds[id].record.stays.items()}
        in_game = worlds[id].match.state.names
        assert in_game == {n: seat.name for n, seat in enumerate(room.seats) if seat}
        assert all(player.id in room.members for player in in_room.values())
    assert not any(room.arrivals for room in rooms.values())
    offered = {id: room.open_seats for id, room in rooms.items() if room.queue and room.open_seats}
    assert offered == {id: vacancy.free for id, vacancy in model.all(Vacancy).items()}


def crowd(model, seed):
    model.random.seed(seed)
    return [model.wolf(), *(model.connect() for _ in range(7))]


@pytest.mark.parametrize("seed", range(8))
def test_rooms_and_worlds_agree_however_their_messages_interleave(model, seed):
    players = crowd(model, seed)
    for _ in range(4):
        bustle(model, players, 400, REQUESTS)
        model.settle()
        assert_all_agree(model)
        assert_worlds_agree(model)
    assert any(finished.leaver for finished in model.finished)
    assert_nothing_is_left(model)
    assert model.all(Vacancy) == model.worlds() == {}


@pytest.mark.parametrize("seed", range(8))
def test_rooms_and_worlds_agree_again_after_partitions_have_lost_writes(model, seed):
    players = crowd(model, seed)
    bustle(model, players, 400, REQUESTS)
    earlier = deepcopy({n: each for n, each in model.partitions.items() if n % 3 == seed % 3})
    bustle(model, players, 150, REQUESTS)
    model.settle()
    model.partitions |= earlier
    repair(model)
    for _ in range(3):
        for id, shard in model.shards.items():
            running = list(shard.actors)
            model.post(
                0, ShardReport(shard=id, matches=running, taken_at=model.now, after_outage=True)
            )
        model.settle()
        model.wait(11)
    assert_all_agree(model)
    assert_worlds_agree(model)
    assert_nothing_is_left(model)


def test_a_world_that_is_emptied_again_and_again_piles_up_no_timers(model):
    year = 365 * 86_400
    visitor, room = world(model, options={"empty_seconds": year})
    for _ in range(200):
        assert visitor.ask(LeaveRoom()) is None
        model.wait(10)
        assert visitor.ask(JoinRoom(room)) is None
    assert visitor.ask(LeaveRoom()) is None
    assert sum(len(partition._timers) for partition in model.partitions.values()) < 20
    model.wait(year - 1)
    assert room in model.all(Room)
    model.wait(1)
    assert room not in model.all(Room)


def test_a_watcher_who_drops_as_they_are_seated_is_away_in_the_match(model):
    _, room = world(model)
    watcher = model.connect()
    assert watcher.ask(Observe(room)) is None
    model.deaf = True
    watcher.post(Sit())
    model.settle()
    watcher.drop()
    model.settle()
    model.deaf = False
    for post in reversed(model.missed):  # As when the join waits for its loadout.
        model.run_shard(*post)
    model.settle()
    (running,) = model.worlds().values()
    assert running.record.links[watcher.player.id].presence == "away"
