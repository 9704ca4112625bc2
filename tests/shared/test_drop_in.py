"""Drop-in matches in the runtime and the test kit."""

import pytest

from matchbus import Refused, Seat, Seating, Ticket
from matchbus.testing import Playtest, check_determinism, check_secrets
from tests.support.meadow import Autopilot, Close, Meadow, Noted, Pick, TendedMeadow, WalledMeadow
from tests.support.tally import Tally


def test_seats_grow_and_are_used_again():
    play = Playtest(Meadow)
    assert [play.join(name) for name in ("Bo", "Cy")] == [1, 2]
    with pytest.raises(Refused, match="room_full"):
        play.join()
    play.leave(1)
    with pytest.raises(ValueError, match="vacant"):
        play.send(1, Pick())
    assert play.join("Di") == 1
    play.send(1, Pick())
    assert (play.view(1).names[1], play.seen_by(1)) == ("Di", [Noted(1, "picked")])


def test_a_vacant_seat_ranks_last():
    play = Playtest(Meadow, 3)
    play.send(2, Pick())
    play.leave(1)
    play.send(0, Close())
    assert (play.outcome.scores, play.outcome.ranks) == ([0, 99, 1], [2, 3, 1])


def test_a_player_goes_to_the_team_with_the_fewest_people():
    seats = [Seat(name="Ada"), Seat(name="Bot", bot="plain"), Seat(name="Bot", bot="plain")]
    play = Playtest(TendedMeadow, seats, options={"seats": 4, "teams": 2})
    assert [play.join() for _ in range(3)] == [3, 2, 1]
    assert [(seat.team, seat.bot) for seat in play.match.seats] == [(0, None), (1, None)] * 2


def test_only_a_drop_in_match_is_joined_and_outlasts_its_players():
    class Plain(Meadow):
        left = Meadow.__mro__[1].left

    play = Playtest(Plain)
    play.leave(0)
    assert play.outcome is None
    with pytest.raises(Refused, match="match_running"):
        Playtest(Tally).join()


def test_a_refusal_that_changes_something_fails_the_test():
    class Careless(Meadow):
        def joined(self, baskets, table, seat):
            baskets.picked[seat] = 0
            raise Refused("closed")

    with pytest.raises(AssertionError, match="taking of seat 1 was refused"):
        Playtest(Careless).join()


@pytest.mark.parametrize("game", [Meadow, TendedMeadow])
@pytest.mark.parametrize("count", [1, 2])
def test_a_queue_starts_a_world_at_once(game, count):
    tickets = [Ticket(str(n), 1, 1000 * n, 0) for n in range(count)]
    (lineup,) = game().match_tickets(tickets, Seating(fewest=1, most=8, drop_in=True), "default")
    assert (len(lineup.teams[0]), lineup.bots) == (count, bool(game.bots))


@pytest.mark.parametrize(
    ("teams", "fewest", "sizes", "seated"),
    [
        (2, 1, [1], [0, 1]),
        (2, 2, [2, 1], [1, 2]),
        (0, 2, [2], [2]),
        (2, 2, [1], []),
        (0, 8, [3, 4, 4], [8]),
    ],
)
def test_a_world_waits_only_for_its_fewest_players(teams, fewest, sizes, seated):
    tickets = [Ticket(str(n), size, 1000, 0) for n, size in enumerate(sizes)]
    seating = Seating(fewest=fewest, most=8, teams=teams, drop_in=True)
    lineups = Meadow().match_tickets(tickets, seating, "default")
    assert sorted(sum(t.size for t in team) for one in lineups for team in one.teams) == seated


class Forgetful(Meadow):
    """Counts its visitors outside the state."""

    visitors = 0

    def joined(self, baskets, table, seat):
        super().joined(baskets, table, seat)
        self.visitors += 1
        table.emit(Noted(seat, str(self.visitors)))


def picker(view, seat, random):
    return Pick()


def test_the_checks_have_players_come_and_go():
    check_determinism(Meadow, player=picker, rounds=100)
    with pytest.raises(AssertionError, match="not deterministic"):
        check_determinism(Forgetful, player=picker, rounds=100)

    def newcomers(baskets, viewer):
        return [name for name in baskets.names.values() if name.startswith("Newcomer")]

    with pytest.raises(AssertionError, match="Newcomer"):
        check_secrets(Meadow, newcomers, player=picker)


def other_names(baskets, viewer):
    return [f"secret of {name}" for seat, name in baskets.names.items() if seat != viewer]


def test_a_secret_in_a_refusal_of_a_newcomer_is_found():
    class Blunt(Meadow):
        def joined(self, baskets, table, seat):
            raise Refused("closed", f"Ask for the secret of {baskets.names[0]}.")

    with pytest.raises(AssertionError, match="reached an observer in a refusal"):
        Playtest(Blunt, secrets=other_names).join()


@pytest.mark.parametrize("game", [Meadow, WalledMeadow])
@pytest.mark.parametrize("whose", [0, 1])
def test_a_leaver_may_be_told_only_their_own_secret(game, whose):
    class Parting(game):
        def left(self, baskets, table, seat):
            table.emit(Noted(seat, f"secret of {baskets.names[whose]}"), to=seat)
            super().left(baskets, table, seat)

    play = Playtest(Parting, 2, secrets=other_names)
    if whose == 1:
        assert play.leave(1) == [Noted(1, "secret of Player 1"), Noted(1, "left")]
    else:
        with pytest.raises(AssertionError, match="reached seat 1 in an event"):
            play.leave(1)


def test_a_leaver_may_be_told_what_their_leaving_makes_public():
    class Parting(Meadow):
        def left(self, baskets, table, seat):
            super().left(baskets, table, seat)
            table.emit(Noted(seat, "answer"), to=seat)

    play = Playtest(Parting, 2, secrets=lambda baskets, _: ["answer"] * (len(baskets.names) - 1))
    assert play.leave(1)[-1] == Noted(1, "answer")


def test_no_one_asks_for_an_observer_s_secrets_in_a_game_that_has_none():
    play = Playtest(WalledMeadow, secrets=lambda baskets, viewer: [baskets.names[viewer] * 2])
    with pytest.raises(Refused, match="no_wolves"):
        play.join("Wolf")


def test_a_bot_that_stood_in_for_a_player_goes_when_they_leave():
    play = Playtest(Autopilot, 2)
    play.drop(1)
    play.leave(1)
    assert play.play_bots() == []


def test_a_game_can_keep_a_vacant_seat_playing():
    class Haunted(TendedMeadow):
        def left(self, baskets, table, seat):
            table.ask_bot(seat, "plain")

    play = Playtest(Haunted, 2)
    play.leave(1)
    assert play.play_bots() == [Noted(1, "picked")]


def test_a_bot_does_not_move_for_a_player_who_is_back():
    play = Playtest(Autopilot)
    play.drop(0)
    play.resume(0)
    assert play.play_bots() == []


def test_a_refusal_that_cancels_a_bot_fails_the_test():
    class Careless(Autopilot):
        def joined(self, baskets, table, seat):
            table.cancel_bot(0)
            raise Refused("closed")

    play = Playtest(Careless)
    play.drop(0)
    with pytest.raises(AssertionError, match="changed the requests for bots"):
        play.join()
