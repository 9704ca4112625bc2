"""The kit's checks catch each mistake they are for, and pass the games we ship."""

import re

import pytest

from examples.crazy_eights.game import CrazyEights, Dealt, Draw, View
from matchbus import Message, Refused, command
from matchbus.testing import Playtest, check_determinism, check_secrets
from matchbus_games.blokus import Blokus
from matchbus_games.bomberman import Bomberman
from matchbus_games.worms import Worms
from matchbus_games.worms import messages as worms
from tests.examples.test_examples import unseen_cards
from tests.shared import faulty
from tests.shared.faulty import Poke


def poked(game):
    play = Playtest(game)
    for _ in range(5):
        play.send(0, Poke())
        play.advance(1)
    return play


def test_a_sound_game_passes():
    check_determinism(faulty.SavesASummary)


@pytest.mark.parametrize(
    ("game", "finding"),
    [
        (faulty.ReadsTheClock, r"event 3 differs.*Use table\.now"),
        (faulty.ReadsTheDate, r"event 3 differs.*of time or chance"),
        (faulty.ReadsTheDay, r"event 3 differs.*of time or chance"),
        (faulty.KnowsTheAfternoon, r"event 3 differs.*of time or chance"),
        (faulty.KnowsTheWeekend, r"event 3 differs.*of time or chance"),
        (faulty.KnowsTheYearOfItsImport, r"event 3 differs.*of time or chance"),
        (faulty.RollsGlobalDice, r"event 3 differs.*Use table\.random"),
        (faulty.WalksASet, r"event 3 differs.*north.*iteration over a set"),
        (faulty.KeepsStateOnItself, r"event 3 differs.*It changes self\.pokes"),
        (faulty.CachesAcrossMatches, r"beside another match.*It changes [\w.]+faulty\.PRICES"),
        (faulty.TidiesUpAfterItself, r"beside another match.*a default argument of `remark`"),
        (faulty.PlaysWithItsOptions, r"event 4 differs.*table\.options"),
        (faulty.SetsATimerInItsView, r"`view` changed the timers"),
        (faulty.HidesASubclass, r"no field for \$\.beasts\[0\]\.rage"),
        (faulty.RestoresTooLittle, r"no field for \$\.bonus"),
        (faulty.TrustsItsObjects, r"beasts\[1\] is the same object.*the key 1.*\$\.streak"),
        (faulty.KeepsStateInItsModule, r"event 3 differs.*in a module"),
        (faulty.NeedsItsStart, r"before event 3.*no attribute 'deck'"),
        (faulty.SavesTooLittle, r"event 4 differs.*\$\.bonus.*not in what `save` returns"),
        (faulty.HoardsChance, r"at the end the state differs.*Use table\.random"),
    ],
)
def test_one_call_names_the_first_event_that_differs(game, finding):
    with pytest.raises(AssertionError, match=re.compile(finding, re.DOTALL)):
        check_determinism(game)


def test_physics_does_not_excuse_losing_what_players_see():
    with pytest.raises(AssertionError, match="Saving and restoring changed an observer's view"):
        check_determinism(poked(faulty.ShowsWhatItForgets), physics=True)


def test_physics_does_not_excuse_a_view_that_changes_the_state():
    with pytest.raises(AssertionError, match="`view` changed the state"):
        check_determinism(poked(faulty.CountsItsViews), physics=True)


def test_a_check_that_saw_nothing_fails():
    with pytest.raises(AssertionError, match="accepted no command"):
        check_determinism(faulty.RefusesAll, rounds=5)
    with pytest.raises(AssertionError, match="never listed one"):
        check_secrets(faulty.Sound, lambda state, seat: [])


def test_a_game_that_cannot_be_imported_is_told_so():
    class Local(faulty.Sound):
        pass

    with pytest.raises(TypeError, match="top level of a module"):
        check_determinism(Local)


@pytest.mark.parametrize("game", [Blokus, Bomberman])
def test_our_games_are_deterministic(game):
    check_determinism(game, rounds=100)


def test_worms_is_deterministic():
    play = Playtest(Worms, options={"turn_seconds": 10})
    play.play_out(rounds=250)
    assert any(isinstance(event, worms.Moved) and event.shots for event in play.events)
    check_determinism(play, physics=True)


@pytest.mark.parametrize(
    ("amount", "what"),
    list(enumerate(["state", "events", "timers", "random", "bots", "outcome"], 1)),
)
def test_a_refusal_must_change_nothing(amount, what):
    play = Playtest(faulty.RefusesLate)
    with pytest.raises(Refused):
        play.send(0, Poke(0))
    with pytest.raises(AssertionError, match=rf"was refused \(no\), but changed [^\n]*{what}\."):
        play.send(0, Poke(amount))


class ShowsObserversAHand(CrazyEights):
    def view(self, deal, table, seat) -> View:
        return super().view(deal, table, seat or 0)


class AnnouncesDraws(CrazyEights):
    @command
    def draw(self, deal, table, seat, draw: Draw):
        super().draw(deal, table, seat, draw)
        table.emit(Dealt(deal.hands[seat][-1]), to=[0, 1])


class TellsInRefusing(CrazyEights):
    @command
    def draw(self, deal, table, seat, draw: Draw):
        raise Refused("no", f"You would not like {deal.stock[-1]}.")


class PeeksBetweenTurns(CrazyEights):
    """The card is public again by the time that `advance` returns."""

    def start(self, table):
        table.set_ticking(True)
        return super().start(table)

    tick_rate = 10

    def tick(self, deal, table):
        if table.now == 0.1:
            table.emit(Dealt(deal.stock[-1]))
        elif table.now == 0.2:
            deal.top = deal.stock.pop()


@pytest.mark.parametrize(
    ("game", "finding"),
    [
        (ShowsObserversAHand, "reached an observer in its view"),
        (AnnouncesDraws, "reached seat . in an event"),
        (TellsInRefusing, "reached seat . in a refusal"),
    ],
)
def test_a_leak_is_found(game, finding):
    with pytest.raises(AssertionError, match=f"The secret '..' {finding}"):
        check_secrets(game, unseen_cards)


def test_a_leak_is_judged_at_the_step_that_made_it():
    with pytest.raises(AssertionError, match="in an event"):
        Playtest(PeeksBetweenTurns, secrets=unseen_cards).advance(1)


def test_secrets_need_not_be_strings():
    def whole_hands(deal, seat):
        return [hand for other, hand in enumerate(deal.hands) if other != seat]

    with pytest.raises(AssertionError, match="reached an observer"):
        Playtest(ShowsObserversAHand, secrets=whole_hands)


def test_a_secret_that_its_holder_gives_away_is_put_down_to_them():
    class Chat(Message):
        text: str

    class Chatty(CrazyEights):
        @command
        def chat(self, deal, table, seat, chat: Chat):
            table.emit(chat)

    play = Playtest(Chatty, secrets=unseen_cards)
    with pytest.raises(AssertionError, match=r"Seat 0 has just sent it.*`player`"):
        play.send(0, Chat(play.state.hands[0][0]))
