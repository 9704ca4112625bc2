"""A room that was arranged under one release of its game, and starts under another."""

from typing import Literal

import pytest
from msgspec.structs import replace

from matchbus import Options
from matchbus.bus.messages import Start
from matchbus.native.requests import CreateRoom, JoinRoom, SetBot, StartMatch
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from tests.services.lobby.test_lineups import WithHats
from tests.support.race import Race


def seated(**changes):
    class Reseated(WithHats):
        def seating(self, options, map):
            return replace(super().seating(options, map), **changes)

        def waiting_for(self, state, table):
            return []

    return Reseated


class Helmet(Options, frozen=True):
    hat: Literal["helmet"] = "helmet"


class WithHelmets(Race):
    choices = Helmet


class WithoutBots(WithHats):
    bots = ()


def install(model, game):
    model.host(Games(None, {"race": Rules("race", game)}))


def arrange(model, game):
    install(model, game)
    master, other = model.connect("account"), model.connect("account")
    assert master.ask(CreateRoom("race", bots=["plain"])) is None
    assert other.ask(JoinRoom(master.room.id)) is None
    return master


@pytest.mark.parametrize(
    ("later", "code"),
    [
        (seated(most=2), "too_many_players"),
        (seated(fewest=4), "not_enough_players"),
        (seated(teams=2), "uneven_teams"),
        (WithHelmets, "bad_choices"),
        (WithoutBots, "no_such_bot"),
    ],
)
def test_a_table_that_the_game_no_longer_takes_waits_for_the_rollback(model, later, code):
    master = arrange(model, WithHats)
    before = master.room
    install(model, later)
    assert (master.ask(StartMatch()), master.room) == (code, before)
    install(model, WithHats)
    assert master.ask(StartMatch()) is None


def test_a_refused_start_shows_the_seat_that_the_game_now_needs(model):
    master = arrange(model, seated(fewest=3, most=3))
    install(model, seated(fewest=4, most=4))
    assert master.ask(StartMatch()) == "not_enough_players"
    assert master.room.seats[3:] == [None]
    assert [master.ask(each) for each in (SetBot(3, "plain"), StartMatch())] == [None, None]


def test_a_rollback_takes_that_seat_away_again(model):
    master = arrange(model, seated(fewest=3, most=3))
    for seats, refusal in ((4, "not_enough_players"), (3, None)):
        install(model, seated(fewest=seats, most=seats))
        assert (master.ask(StartMatch()), len(master.room.seats)) == (refusal, seats)


def test_a_room_that_starts_when_full_waits_for_the_new_seat(model):
    install(model, seated(fewest=2, most=2, starts_when_full=True))
    master, *others = [model.connect() for _ in range(3)]
    assert master.ask(CreateRoom("race")) is None
    install(model, seated(fewest=3, most=3, starts_when_full=True))
    for other, phase in zip(others, ["waiting", "playing"], strict=True):
        assert (other.ask(JoinRoom(master.room.id)), master.room.phase) == (None, phase)


@pytest.mark.parametrize(
    ("earlier", "later", "kind"),
    [
        (seated(drop_in=True), WithHats, (False, False)),
        (seated(correspondence=True), WithHats, (False, False)),
        (WithHats, seated(drop_in=True), (True, False)),
        (WithHats, seated(correspondence=True), (False, True)),
        (WithHats, Race, (False, False)),
    ],
)
def test_a_match_is_of_the_kind_that_its_game_now_has(model, earlier, later, kind):
    master = arrange(model, earlier)
    install(model, later)
    assert master.ask(StartMatch()) is None
    orders = [*model.finished, *(post for _, post in model.posts)]
    (setup,) = [each.setup for each in orders if isinstance(each, Start)]
    assert (setup.seating is not None, setup.correspondence) == kind
