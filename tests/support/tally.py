"""A game whose events spell out exactly what the platform did."""

from random import Random
from typing import Annotated

from msgspec import Meta, Struct

from matchbus import Game, Message, Options, Refused, Seating, Table, command, timer


class TallyOptions(Options, frozen=True):
    goal: Annotated[int, Meta(ge=1, le=10**9)] = 10**9
    seats: Annotated[int, Meta(ge=1, le=8)] = 4
    teams: int = 0
    starts_when_full: bool = False


class Add(Message):
    amount: int = 1


class Whisper(Message):
    text: str


class Remind(Message):
    seconds: float


class Explode(Message):
    pass


class Added(Message):
    seat: int
    total: int


class Noted(Message):
    seat: int
    what: str


class Count(Struct):
    total: int = 0


class Tally(Game[Count, TallyOptions]):
    bots = ("plain",)

    def seating(self, options, map):
        return Seating(
            fewest=1,
            most=options.seats,
            teams=options.teams,
            local_seats=3,
            starts_when_full=options.starts_when_full,
        )

    def start(self, table):
        for number, seat in enumerate(table.seats):
            if seat.bot:
                table.ask_bot(number)
        return Count()

    def view(self, count, table, seat) -> Count:
        return count

    @command
    def add(self, count: Count, table: Table, seat: int, add: Add):
        if add.amount < 1:
            raise Refused("too_small")
        count.total += add.amount
        table.emit(Added(seat, count.total))
        if count.total >= table.options.goal:
            table.finish(winners=[seat])

    @command
    def whisper(self, count: Count, table: Table, seat: int, whisper: Whisper):
        table.emit(Noted(seat, whisper.text), to=seat)

    @command
    def remind(self, count: Count, table: Table, seat: int, remind: Remind):
        table.set_timer("reminder", remind.seconds)

    @command
    def explode(self, count: Count, table: Table, seat: int, explode: Explode):
        raise ZeroDivisionError

    @timer
    def reminder(self, count, table):
        table.emit(Noted(-1, "reminder"))

    def presence(self, count, table, seat, here):
        table.emit(Noted(seat, "here" if here else "away"))

    def left(self, count, table, seat):
        table.emit(Noted(seat, "left"))

    def think(self, view: Count, seat: int, level: str, random: Random):
        return Add(100)


GAMES = {"tally": "tests.support.tally:Tally"}
