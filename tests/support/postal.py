"""A small correspondence game, with a secret for each seat and ways to go wrong."""

import os
from typing import Literal

import msgspec

from matchbus import Game, Message, Options, Refused, Seating, command, timer
from tests.support.gate import wait_at

GAMES = {"postal": "tests.support.postal:Postal"}


class PostalOptions(Options, frozen=True):
    goal: int = 3
    turn_seconds: float = 86_400
    bot_fails: bool = False
    gate: str = ""
    """`view` and the clock hang while this file exists."""
    bot_gate: str = ""


class Count(Message):
    trouble: Literal["", "loop", "raise", "exit"] = ""


class Counted(Message):
    seat: int
    by_clock: bool


class Drew(Message):
    card: int


class State(msgspec.Struct):
    counts: list[int]
    cards: list[int]
    turn: int = 0


class View(msgspec.Struct):
    counts: list[int]
    card: int | None
    bot_fails: bool
    bot_gate: str = ""


class Postal(Game[State, PostalOptions]):
    events = (Counted, Drew)
    bots = ("easy",)

    def seating(self, options, map):
        return Seating(fewest=2, most=2, correspondence=True)

    def start(self, table):
        table.set_timer("clock", table.options.turn_seconds)
        return State([0, 0], table.random.sample(range(10**9), 2))

    def view(self, state, table, seat) -> View:
        wait_at(table.options.gate)
        card = None if seat is None else state.cards[seat]
        return View(state.counts, card, table.options.bot_fails, table.options.bot_gate)

    def waiting_for(self, state, table):
        return [state.turn]

    @command
    def count(self, state, table, seat, message: Count):
        if seat != state.turn:
            raise Refused("not_your_turn", "It is not your turn.")
        while message.trouble == "loop":
            pass
        if message.trouble == "exit":
            os._exit(3)
        assert not message.trouble
        self._count(state, table, by_clock=False)

    @timer
    def clock(self, state, table):
        wait_at(table.options.gate)
        self._count(state, table, by_clock=True)

    def think(self, view, seat, level, random):
        assert not view.bot_fails
        wait_at(view.bot_gate)
        return Count()

    def _count(self, state, table, by_clock):
        seat, state.turn = state.turn, 1 - state.turn
        state.counts[seat] += 1
        state.cards[seat] = table.random.randrange(10**9)
        table.log("counted", seat=seat)
        table.emit(Counted(seat, by_clock))
        table.emit(Drew(state.cards[seat]), to=seat)
        table.set_timer("clock", table.options.turn_seconds)
        table.ask_bot(state.turn)
        if state.counts[seat] == table.options.goal:
            table.finish(scores=state.counts)


class Purse(msgspec.Struct):
    coins: int = 5


class Wagered(Postal):
    """With profiles, and no view for observers."""

    profile_type = Purse
    observers = False
    replay_seats = True

    def view(self, state, table, seat) -> View:
        assert seat is not None
        return super().view(state, table, seat)

    def make_loadout(self, profile: Purse, request: Options):
        if profile.coins < 0:
            raise Refused("in_debt", "Pay up first.")
        return profile.coins

    def earnings(self, state, table, seat):
        return table.loadout(seat, int) * state.counts[seat]

    def apply_rewards(self, profile, result):
        profile.coins += result.earnings


class Secret(Postal):
    observers = False


class HardOnly(Postal):
    bots = ("hard",)

    def think(self, view, seat, level, random):
        return {"hard": Count()}[level]


class Tenfold(Postal):
    """The next version, which counts in tens."""

    version = 2

    def migrate(self, saved, from_version):
        return saved | {"counts": [10 * count for count in saved["counts"]]}


class Unmigrated(Postal):
    version = 2


class Blind(Tenfold):
    """Its migration goes through, and then nothing can be shown."""

    def view(self, state, table, seat) -> View:
        raise KeyError("card")
