"""Profiles in the test kit, as a game's author would use it."""

from typing import TypedDict

import pytest
from msgspec import Struct, defstruct

from examples.card_duel.game import CARDS, CardDuel, Collection, DeckRequest, PlayCard
from matchbus import Options, Refused, Seat
from matchbus.runtime.rules import Rules
from matchbus.testing import Playtest, check_determinism, check_secrets
from tests.support.meadow import Close, Meadow, Pick
from tests.support.orchard import Kit, Orchard, Pantry

STRONG = DeckRequest(("fox", "wolf", "bear"))


def test_a_card_must_be_owned_and_a_win_earns_one():
    with pytest.raises(Refused, match="not_owned"):
        Playtest(CardDuel, requests=[STRONG])
    play = Playtest(CardDuel, profiles=[Collection(5, 1, CARDS[:5])], requests=[STRONG])
    for cards in [("bear", "mouse"), ("fox", "cat"), ("wolf", "fox")]:
        assert play.profile(0).coins == 5
        for seat, card in enumerate(cards):
            play.send(seat, PlayCard(card))
    assert (play.profile(0), play.profile(1)) == (Collection(17, 2, CARDS), Collection(1, 1))


def test_the_checks_take_seats_with_loadouts():
    requests = [DeckRequest(CARDS[3:])]
    seats = Playtest(CardDuel, profiles=[Collection(cards=CARDS)], requests=requests).seats

    def hidden(duel, viewer):
        return [card for seat in (0, 1) if seat != viewer for card in duel.hands[seat]]

    assert Playtest(CardDuel, seats).state.hands[0] == list(CARDS[3:])
    check_determinism(CardDuel, seats=seats, rounds=30)
    check_secrets(CardDuel, hidden, seats=seats, rounds=30)


def test_a_game_that_shows_its_seats_shows_no_loadout():
    play = Playtest(Orchard)
    play.join()
    assert [(seat.player, seat.loadout) for seat in play.match.seats] == [
        ("player:0", b""),
        ("player:1", b""),
    ]


def test_a_world_pays_each_player_once_as_they_leave_or_at_the_end():
    play = Playtest(Orchard)
    with pytest.raises(Refused, match="too_dear"):
        play.join(request=Kit("golden", 1))
    seat = play.join(profile=Pantry(1), request=Kit("golden", 1))
    play.send(seat, Pick())
    play.leave(seat)
    play.send(0, Close())
    assert play.profile(seat) == Pantry(12, [("golden", True)])
    assert play.profile(0) == Pantry(0, [("short", False)])


def test_choices_are_typed():
    class Hat(Options, frozen=True):
        size: tuple[int, int] = (1, 1)

    game = type("Hatted", (Meadow,), {"choices": Hat})
    play = Playtest(game, [Seat(name="Ada", choices={"size": [2, 3]})])
    assert play.match.choices(0, Hat) == Hat((2, 3))


def test_rewards_keep_the_fields_of_a_newer_version():
    play = Playtest(Orchard, profiles=[{"apples": 1, "pears": 2}])
    play.send(0, Close())
    assert '"pears":2' in play._profiles._stored[0]


def test_mistakes_are_named():
    class Bare(Struct):
        coins: int

    def returning(self, profile, result):
        return profile

    with pytest.raises(TypeError, match="every field of Bare needs a default"):
        Rules("bad", type("Bad", (Orchard,), {"profile_type": Bare}))
    with pytest.raises(TypeError, match="in place"):
        Playtest(type("Bad", (Orchard,), {"apply_rewards": returning})).send(0, Close())
    with pytest.raises(TypeError, match="has no profile_type"):
        Playtest(Meadow, profiles=[Pantry()])


class Stats(TypedDict):
    wins: int


@pytest.mark.parametrize("kind", [dict[str, Stats], set[Kit], frozenset[tuple[int, Kit]]])
def test_a_profile_whose_new_fields_a_deploy_would_lose_is_refused(kind):
    profile = defstruct("Loose", [("held", kind | None, None)])
    with pytest.raises(TypeError, match="Loose holds a TypedDict or a set of structs"):
        Rules("bad", type("Bad", (Orchard,), {"profile_type": profile}))


def test_a_loadout_that_is_too_large_is_told_its_limit():
    with pytest.raises(ValueError, match="20,002 bytes, and the limit is 16,384"):
        Playtest(Orchard, requests=[Kit("x" * 20_000)])
