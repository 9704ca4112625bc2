"""Correspondence play in the test kit, and the games that cannot have it."""

from typing import Literal

import pytest

from matchbus import Game, Options, Refused, Seating
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.rules import Rules
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest
from matchbus_games.blokus import Blokus
from tests.support.postal import Postal, Tenfold, Wagered


def test_a_turn_by_the_day_passes_on_the_clock():
    play = Playtest(Blokus, options={"turn_days": 3})
    play.advance(3 * 86_400 - 1)
    assert play.waiting_for == [0]
    play.advance(1)
    assert play.waiting_for == [1]
    play.advance(365 * 86_400)
    assert play.outcome and play.waiting_for == []


def test_a_dropped_connection_is_not_the_games_concern():
    play = Playtest(Postal)
    play.drop(0)
    assert play.match.inputs == []


@pytest.mark.parametrize(
    ("named", "value"),
    [
        ("tick_rate", 10),
        ("sync_rate", 10),
        ("waiting_for", Game.waiting_for),
        ("seating", lambda *_: Seating(fewest=2, most=2, correspondence=True, drop_in=True)),
    ],
)
def test_a_game_that_cannot_sleep_is_told_why(named, value):
    with pytest.raises(Refused, match="drop_in" if named == "seating" else named):
        Playtest(type("Sleepless", (Postal,), {named: value}))


@pytest.mark.parametrize("replay_seats", [False, True])
def test_a_game_without_observers_migrates_and_ends_with_no_view_for_them(replay_seats):
    old = type("Old", (Wagered,), {"replay_seats": replay_seats})
    new = type("New", (old, Tenfold), {})
    setup = Playtest(old, options={"goal": 1}).match.setup

    def step(game, checkpoint, **task):
        task = Step(setup=setup, checkpoint=checkpoint, recorded=Recorded(), time=0, **task)
        return run_step(Rules("wagered", game), task)

    watched = step(old, None, viewers=[None])
    ended = step(new, watched.checkpoint, command=(0, b'{"type":"count"}'))
    assert (watched.views[None], ended.views[None]) == (b"null", b"null")
    assert ended.outcome.scores == [1, 0]


def test_a_view_that_fails_on_the_finished_state_does_not_undo_the_result():
    class Blind(Postal):
        def view(self, state, table, seat):
            if table.outcome and seat == 1:
                raise KeyError("card")
            return super().view(state, table, seat)

    setup = Playtest(Postal, options={"goal": 1}).match.setup
    step = Step(setup=setup, checkpoint=None, recorded=Recorded(), time=0)
    step.command = (0, b'{"type":"count"}')
    ended = run_step(Rules("blind", Blind), step)
    assert ended.outcome.scores == [1, 0]
    assert [seat for seat, view in ended.views.items() if view == b"null"] == [1]
    assert "KeyError" in ended.log[-1][1]


def test_what_start_logs_is_kept():
    class Chatty(Postal):
        def start(self, table):
            table.log("dealt")
            return super().start(table)

    step = Step(setup=Playtest(Postal).match.setup, checkpoint=None, recorded=Recorded(), time=9)
    assert run_step(Rules("chatty", Chatty), step).log == [(0, "dealt")]


class Hat(Options, frozen=True):
    hat: str = "cap"


class Helmet(Options, frozen=True):
    hat: Literal["helmet"] = "helmet"


class Hatted(Wagered):
    choices = Hat

    def earnings(self, state, table, seat):
        return len(table.choices(seat, self.choices).hat)


@pytest.mark.parametrize(
    ("change", "raised", "why"),
    [
        ({"choices": Helmet}, CannotWake, "a choice no longer fits"),
        ({"profile_type": None}, CannotWake, "keep `profile_type`"),
        ({"earnings": lambda *_: 1 / 0}, ZeroDivisionError, "zero"),
    ],
)
def test_a_match_is_kept_if_a_release_has_taken_away_what_it_needs(change, raised, why):
    setup = Playtest(Hatted, options={"goal": 1}).match.setup
    step = Step(setup=setup, checkpoint=None, recorded=Recorded(), time=0)
    step.checkpoint = run_step(Rules("hatted", Hatted), step).checkpoint
    step.command = (0, b'{"type":"count"}')
    with pytest.raises(raised, match=why):
        run_step(Rules("hatted", type("Later", (Hatted,), change)), step)
