"""A sound game, and one for each mistake that the test kit must catch."""

import random
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec import Struct

from matchbus import Game, Message, Options, Refused, command, timer


class Poke(Message):
    amount: int = 1


class Said(Message):
    what: object


class Tag(Struct, frozen=True):
    name: str


class Count(Struct):
    total: int = 0
    tags: frozenset[Tag] = frozenset(map(Tag, "unsortable"))


class Sound(Game[Count]):
    def start(self, table):
        return Count()

    def view(self, state, table, seat):
        return None

    @command
    def poke(self, state, table, seat, poke: Poke):
        state.total += 1
        table.emit(Said(self.remark(state, table) if state.total >= 3 else None))
        if state.total == 8:
            table.finish()

    def remark(self, state, table):
        print("what a game prints does no harm")
        return [table.random.random(), table.now, sorted({"a", "b"})]


class SavesASummary(Sound):
    """It is sound, since `save` works out again what `restore` does not read."""

    def save(self, state):
        return {"total": state.total, "summary": f"{state.total} pokes"}

    def restore(self, saved: Count, table):
        return saved


class ReadsTheClock(Sound):
    def remark(self, state, table):
        return time.time() // 3600


class ReadsTheDate(Sound):
    def remark(self, state, table):
        return datetime.now().date()


class ReadsTheDay(Sound):
    def remark(self, state, table):
        return datetime.now(UTC).day


class KnowsTheAfternoon(Sound):
    def remark(self, state, table):
        return datetime.now(UTC).hour >= 12


class KnowsTheWeekend(Sound):
    def remark(self, state, table):
        return time.gmtime().tm_wday >= 5


class KnowsTheYearOfItsImport(Sound):
    year = datetime.now(UTC).year

    def remark(self, state, table):
        return self.year


class RollsGlobalDice(Sound):
    def remark(self, state, table):
        return random.random()


class WalksASet(Sound):
    def remark(self, state, table):
        return list({"north", "south", "east", "west", "up"})


class KeepsStateOnItself(Sound):
    pokes = 0

    def start(self, table):
        self.pokes = 0
        return Count()

    def remark(self, state, table):
        self.pokes += 1
        return self.pokes


REMARKS = []


class KeepsStateInItsModule(Sound):
    def remark(self, state, table):
        REMARKS.append(1)
        return len(REMARKS)


PRICES = {}


class CachesAcrossMatches(Sound):
    """One match alone always comes out the same."""

    def remark(self, state, table):
        return PRICES.setdefault("ore", table.random.random())


class TidiesUpAfterItself(Sound):
    """It leaves nothing behind for the next match, but disturbs one that runs beside it."""

    def remark(self, state, table, pending=[]):  # noqa: B006
        pending.append(state.total)
        said = len(pending)
        if state.total == 8:
            pending.clear()
        return said


class Deck(Options, frozen=True):
    cards: list[int] = []


class PlaysWithItsOptions(Sound, Game[Count, Deck]):
    def remark(self, state, table):
        table.options.cards.append(1)
        return len(table.options.cards)


class NeedsItsStart(Sound):
    def start(self, table):
        self.deck = [1, 2, 3]
        return Count()

    def remark(self, state, table):
        return self.deck


@dataclass
class Rich:
    total: int
    bonus: int = 0


class RestoresTooLittle(Sound):
    def start(self, table):
        return Rich(0, bonus=5)

    def restore(self, saved: Count, table):
        return Rich(saved.total)


class SavesTooLittle(Sound):
    def start(self, table):
        return Rich(0)

    def remark(self, state, table):
        state.bonus += 1
        return state.bonus

    def save(self, state):
        return state.total

    def restore(self, saved: int, table):
        return Rich(saved)


class ShowsWhatItForgets(SavesTooLittle):
    def view(self, state, table, seat):
        return state.bonus


class CountsItsViews(Sound):
    def view(self, state, table, seat):
        state.total |= 64


class SetsATimerInItsView(Sound):
    def view(self, state, table, seat):
        table.set_timer("bell", 1000)

    @timer
    def bell(self, state, table):
        pass


class Beast(Struct):
    health: int = 1


class Orc(Beast):
    rage: int = 0


@dataclass
class Camp:
    total: int
    beasts: list[Beast]
    notes: dict


class HidesASubclass(Sound, Game[Camp]):
    def start(self, table):
        return Camp(0, [Orc()], {})


class TrustsItsObjects(Sound, Game[Camp]):
    def start(self, table):
        return Camp(0, [], {})

    def remark(self, state, table):
        if state.total == 3:
            state.beasts, state.notes, state.streak = [Beast()] * 2, {1: defaultdict(int)}, 1
        state.beasts[0].health += 1
        return state.beasts[1].health


class HoardsChance(Sound):
    """Its fault reaches no event."""

    def start(self, table):
        return Rich(0)

    def remark(self, state, table):
        state.bonus = random.getrandbits(40)

    def restore(self, saved: Rich, table):
        return saved


class RefusesLate(Sound):
    @command
    def poke(self, state, table, seat, poke: Poke):
        [
            lambda: None,
            lambda: setattr(state, "total", 7),
            lambda: table.emit(Said("oops")),
            lambda: table.set_timer("bell", 1),
            lambda: table.random.random(),
            lambda: table.ask_bot(0, "easy"),
            lambda: table.finish(),
        ][poke.amount % 7]()
        raise Refused("no")

    @timer
    def bell(self, state, table):
        pass


class RefusesAll(Sound):
    @command
    def poke(self, state, table, seat, poke: Poke):
        raise Refused("no")
