"""The examples, tested as their authors would."""

from math import dist

import pytest

from examples.air_hockey.game import END, MALLET, SIDE, Aim, AirHockey, Moved, Scored
from examples.arena.game import FRY, SIGHT, Arena, Steer
from examples.crazy_eights.game import CrazyEights, Dealt, Draw, PlayCard
from examples.tictactoe.game import Mark, Marked, TicTacToe
from matchbus import Refused, Seat
from matchbus.testing import Playtest, check_determinism, check_secrets
from tests.support.stack import ROOT


def bots(game, count=2):
    return [Seat(name="Bot", bot=game.bots[0])] * count


@pytest.mark.parametrize(
    ("name", "limit"), [("tictactoe", 60), ("air_hockey", 150), ("arena", 100)]
)
def test_the_examples_stay_short(name, limit):
    assert len((ROOT / "examples" / name / "game.py").read_text().splitlines()) < limit


@pytest.mark.parametrize("game", [TicTacToe, AirHockey, Arena, CrazyEights])
def test_the_examples_are_deterministic(game):
    check_determinism(game, physics=game is AirHockey, rounds=60)


@pytest.mark.parametrize(
    ("cells", "ranks"),
    [
        ([0, 3, 1, 4, 2], [1, 2]),
        ([0, 2, 1, 4, 8, 6], [2, 1]),
        ([0, 1, 2, 4, 3, 5, 7, 6, 8], [1, 1]),
    ],
)
def test_tictactoe_ends_with_a_line_or_a_full_board(cells, ranks):
    play = Playtest(TicTacToe)
    for turn, cell in enumerate(cells):
        assert play.outcome is None
        assert play.send(turn % 2, Mark(cell)) == [Marked(turn % 2, cell)]
    assert play.outcome.ranks == ranks


@pytest.mark.parametrize(("seat", "cell"), [(0, 1), (1, 4), (1, 9)])
def test_tictactoe_refuses(seat, cell):
    play = Playtest(TicTacToe)
    play.send(0, Mark(4))
    with pytest.raises(Refused):
        play.send(seat, Mark(cell))


def test_tictactoe_is_lost_on_time():
    play = Playtest(TicTacToe, [Seat(name="Bot", bot="easy"), Seat(name="Ada")])
    assert len(play.play_bots()) == 1
    assert play.play_bots() == []
    play.advance(29.999)
    assert play.outcome is None
    play.advance(0.001)
    assert play.outcome.ranks == [1, 2]


def test_a_mallet_stays_in_its_half():
    play = Playtest(AirHockey)
    play.send(0, Aim(END, SIDE))
    assert play.advance(1)[-1].places[0] == (-MALLET, SIDE - MALLET)


def test_a_straight_shot_past_the_keeper_scores():
    play = Playtest(AirHockey, options={"goals": 1})
    play.state.puck.position = (-30, 0)
    play.send(1, Aim(80, 40))
    play.send(0, Aim(0, 0))
    assert Scored([1, 0]) in play.advance(2)
    assert (play.outcome.ranks, play.outcome.scores) == ([1, 2], [1, 0])


def test_the_hockey_bot_beats_an_empty_goal_and_the_puck_stays_on_the_rink():
    play = Playtest(AirHockey, [Seat(name="Ada"), *bots(AirHockey, 1)], options={"minutes": 1})
    play.state.puck.position = (30, 0)
    play.send(0, Aim(-10, SIDE))
    pucks = [event.places[2] for event in play.advance(60) if isinstance(event, Moved)]
    assert all(abs(x) < END + 5 and abs(y) < SIDE + 5 for x, y in pucks)
    assert play.outcome.ranks == [2, 1]


def test_a_fish_sees_only_what_is_near_and_eats_a_smaller_one():
    play = Playtest(Arena, 2)
    big, small = play.state.fish
    big.x, big.y, big.mass, small.x, small.y = 0, 0, 100, 0, SIGHT + 1
    play.state.crumbs[:] = play.state.crumbs[:1]
    assert [fish.id for fish in play.view(0).fish] == [0]
    play.send(0, Steer(90))
    play.send(1, Steer(-90))
    play.advance(1)
    assert [fish.id for fish in play.view(0).fish] == [0, 1]
    play.advance(1.5)
    assert [mass for _, _, mass in play.view().leaders] == [100 + FRY // 2, FRY]


def test_arena_bots_feed_and_a_newcomer_takes_over_from_one():
    play = Playtest(Arena, bots(Arena, 24))
    play.advance(5)
    assert sum(fish.mass > FRY for fish in play.state.fish) > 12
    seat = play.join("Ada")
    assert (len(play.state.fish), play.state.fish[seat].mass) == (24, FRY)


def test_a_newcomer_may_take_a_seat_beyond_the_next():
    play = Playtest(Arena)
    for seat in (5, 2):
        play.join(f"Fish {seat}", seat)
        play.send(seat, Steer(10 * seat))
    play.advance(0.1)
    assert {seat for seat, _, _ in play.view(5).leaders} == {0, 2, 5}
    assert [play.state.fish[seat].heading for seat in (2, 5)] == [20, 50]


def test_a_fish_leaves_the_lagoon_and_the_board_with_its_player():
    play = Playtest(Arena, 2)
    big, small = play.state.fish
    big.x, big.y, big.mass = small.x, small.y, 500
    play.leave(0)
    place = small.x, small.y
    play.advance(0.1)
    assert dist(place, (small.x, small.y)) < 50, "it was eaten"
    for view in (play.view(), play.view(1)):
        assert [fish.id for fish in view.fish] == [seat for seat, _, _ in view.leaders] == [1]


def unseen_cards(deal, seat):
    others = [hand for other, hand in enumerate(deal.hands) if other != seat]
    return [card for cards in (deal.stock, *others) for card in cards]


def test_no_one_sees_the_stock_or_another_hand():
    check_secrets(CrazyEights, unseen_cards, seats=3, rounds=60)


def test_a_drawn_card_is_shown_to_its_seat_alone():
    play = Playtest(CrazyEights)
    dealt, public = play.send(0, Draw())
    assert dealt == Dealt(play.view(0).hand[-1])
    assert play.seen_by(0) == [dealt, public]
    assert play.seen_by(1) == play.seen_by(None) == [public]


def test_an_eight_calls_the_suit_and_the_last_card_wins():
    play = Playtest(CrazyEights)
    play.state.hands = [["8C", "2C"], ["3H"]]
    play.state.top, play.state.suit = "KD", "D"
    with pytest.raises(Refused, match="no_match"):
        play.send(0, PlayCard("2C"))
    with pytest.raises(Refused, match="not_your_card"):
        play.send(0, PlayCard("8D"))
    play.send(0, PlayCard("8C", "H"))
    play.send(1, PlayCard("3H"))
    assert play.outcome.ranks == [2, 1]


def test_cards_go_on_without_one_who_left_and_end_when_no_one_plays():
    play = Playtest(CrazyEights, 3)
    assert play.leave(0)[-1].turn == 1
    play.advance(3600)
    assert play.view().public.stock == 0
    assert play.outcome.ranks == [3, 1, 1]


@pytest.mark.parametrize("game", [TicTacToe, CrazyEights])
def test_bots_finish_a_match(game):
    play = Playtest(game, bots(game))
    while play.outcome is None:
        assert play.play_bots()
