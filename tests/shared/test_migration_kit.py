"""Samples of an old version's matches, in the test kit."""

import pytest

from examples.arena.game import Arena
from matchbus import Seat, command
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.records import Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest, check_determinism, check_migration
from tests.support.drift import Closed
from tests.support.relay import (
    BrokenRelay2,
    HalfMigrated,
    Legs,
    Ran,
    Relay,
    Relay2,
    Run,
    Unannounced,
)


@pytest.fixture
def sample(tmp_path):
    play = Playtest(Relay, options={"windy": True, "goal": 50})
    play.send(0, Run(5))
    play.advance(100)
    play.save_sample(tmp_path / "v1.json")
    return tmp_path / "v1.json"


def test_a_sample_goes_on_under_the_next_version_with_its_clock_and_options(sample):
    play = check_migration(Relay2, sample)
    assert (play.state, play.now, play.events, play.match.began_under) == (Legs([5]), 100, [], 1)
    assert play.send(0, Run(2)) == play.seen_by(0) == [Ran(0, 7)]
    check_determinism(play)
    play.send(0, Run(43))
    assert play.outcome.ranks == [1]


class Unmigrated(Relay):
    version = 2


class Blind(Relay2):
    def view(self, state, table, seat):
        return state.total


class Botless(Relay2):
    bots = ()


class Lame(Relay2):
    @command
    def run(self, state, table, seat, run: Run):
        state.legs[1] += run.steps


@pytest.mark.parametrize(
    ("game", "why"),
    [(BrokenRelay2, "legs"), (Unmigrated, "no `migrate`"), (Blind, "total"), (Lame, "IndexError")],
)
def test_what_would_end_the_match_fails_the_check(sample, game, why):
    with pytest.raises(AssertionError, match=why):
        check_migration(game, sample)


def test_a_bot_whose_level_is_gone_fails_the_check(tmp_path):
    Playtest(Relay, [Seat(name="Ada"), Seat(name="Bot", bot="steady")]).save_sample(tmp_path / "s")
    with pytest.raises(AssertionError, match="no bot 'steady'"):
        check_migration(Botless, tmp_path / "s")


def test_a_sample_keeps_those_who_dropped_in(tmp_path):
    play = Playtest(Arena)
    seat = play.join("Late")
    play.save_sample(tmp_path / "sample.json")
    assert check_migration(Arena, tmp_path / "sample.json", rounds=5).seats[seat].name == "Late"


def test_a_game_without_observers_needs_no_view_for_them(tmp_path):
    Playtest(Closed).save_sample(tmp_path / "sample.json")
    check_migration(Closed, tmp_path / "sample.json", rounds=5)


def test_slips_with_samples_are_named(sample, tmp_path):
    with pytest.raises(TypeError, match="its own seats and options"):
        Playtest(Relay, 2, sample=sample)
    (other := tmp_path / "state.json").write_text('{"total": 5}')
    with pytest.raises(ValueError, match="is no sample"):
        Playtest(Relay, sample=other)
    (play := Playtest(Relay, sample=sample)).advance(3600)
    with pytest.raises(ValueError, match="is over"):
        play.save_sample(other)


def test_the_game_s_log_is_printed(capsys):
    Playtest(Relay).send(0, Run(5))
    assert "ran total=5" in capsys.readouterr().out


def test_an_older_version_does_not_start_a_match_without_the_options_that_it_was_given():
    seats = Playtest(Relay).seats
    setup = Setup(game="relay", version=2, seed="", options={"new": 1}, seats=seats, map=b"null")
    step = Step(setup=setup, checkpoint=None, recorded=Recorded(), time=0)
    with pytest.raises(CannotWake):
        run_step(Rules("relay", Relay), step)


@pytest.mark.parametrize("game", [Unannounced, HalfMigrated])
def test_a_saved_field_that_would_be_dropped_fails_the_check(sample, game):
    with pytest.raises(AssertionError, match=r"no field for \$.total"):
        check_migration(game, sample)
