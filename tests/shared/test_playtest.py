"""A slip in a game's test is named, and never passes in silence."""

from collections import deque

import pytest

from examples.crazy_eights.game import CrazyEights
from matchbus import Game, Message, Seat, command
from matchbus.testing import Playtest
from tests.shared.faulty import Beast, Count, Orc, Poke, Sound
from tests.support.tally import Tally


class Met(Message):
    beast: Beast


def test_an_instance_is_not_a_game_class():
    with pytest.raises(TypeError, match="pass the game's class"):
        Playtest(CrazyEights())


def test_names_are_not_seats():
    with pytest.raises(TypeError, match="a number or a list such as"):
        Playtest(CrazyEights, ["Ada", "Bo"])


@pytest.mark.parametrize("seat", [-1, 2])
@pytest.mark.parametrize("look", [Playtest.view, Playtest.seen_by])
def test_no_one_looks_from_a_seat_that_is_not_there(look, seat):
    with pytest.raises(ValueError, match=f"no seat {seat}"):
        look(Playtest(CrazyEights, 2), seat)


def test_time_does_not_go_back():
    with pytest.raises(ValueError, match="cannot go back"):
        Playtest(CrazyEights).advance(-1)


@pytest.mark.parametrize(
    ("state", "why"),
    [
        (Count(deque()), "the state cannot be saved.*deque.*`save` and `restore`"),
        (Count(0.5), r"the state does not fit its annotations.*\$.total"),
        (None, "the state does not fit its annotations.*null"),
    ],
)
def test_a_state_that_no_checkpoint_can_hold_is_named(state, why):
    with pytest.raises(ValueError, match=why):
        Playtest(type("Odd", (Sound,), {"start": lambda self, table: state}))


def test_a_state_that_has_become_unfit_to_save_is_named_at_the_next_command():
    (play := Playtest(Sound)).state.total = deque()
    with pytest.raises(ValueError, match="the state cannot be saved"):
        play.send(0, Poke())


def test_a_command_cannot_return_a_new_state():
    class Reducer(Sound):
        @command
        def poke(self, state, table, seat, poke: Poke):
            return Count(state.total + 1)

    with pytest.raises(AssertionError, match="in place"):
        Playtest(Reducer).send(0, Poke())


def test_a_field_that_clients_get_and_the_test_would_not_see_is_warned_of():
    class Frank(Sound):
        def view(self, state, table, seat) -> list[Beast]:
            return [Orc()]

        @command
        def poke(self, state, table, seat, poke: Poke):
            table.emit(Met(Orc()))

    with pytest.warns(UserWarning, match=r"\$\[0\].rage in a view"):
        Playtest(Frank).view(0)
    with pytest.warns(UserWarning, match=r"\$.beast.rage in the event Met"):
        Playtest(Frank).send(0, Poke())


def test_by_default_no_seat_of_a_player_who_leaves_wins():
    class Couch(Tally):
        left = Game.left

    seats = [Seat(name=name, player=name) for name in ("ada", "ada", "bo")]
    play = Playtest(Couch, seats)
    play.leave(0)
    assert play.outcome.ranks == [2, 2, 1]


def test_playing_out_moves_only_for_those_who_are_here():
    play = Playtest(Tally, 4)
    play.leave(0)
    play.drop(1)
    for seat in (0, 2):
        play.drop(seat)
        play.resume(seat)
    asked = set()
    play.play_out(lambda view, seat, random: asked.add(seat), rounds=1)
    assert asked == {2, 3}
