"""A sound game, and one for each mistake that the test kit must catch."""

import random
import time
from dataclasses import dataclass

from msgspec import Struct

from matchbus import Game, Message, Refused, command, timer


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


class ReadsTheClock(Sound):
    def remark(self, state, table):
        return time.time() // 3600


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
