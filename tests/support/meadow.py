"""A drop-in game whose events spell out who came, spoke and went."""

from random import Random

from msgspec import Struct

from matchbus import Game, Message, Options, Refused, Seating, Table, command


class MeadowOptions(Options, frozen=True):
    seats: int = 3
    teams: int = 0
    empty_seconds: float | None = 600


class Pick(Message):
    pass


class Close(Message):
    pass


class Noted(Message):
    seat: int
    what: str


class Baskets(Struct):
    names: dict[int, str]
    picked: dict[int, int]


class Meadow(Game[Baskets, MeadowOptions]):
    def seating(self, options, map):
        return Seating(
            fewest=1,
            most=options.seats,
            teams=options.teams,
            local_seats=2,
            drop_in=True,
            empty_seconds=options.empty_seconds,
        )

    def start(self, table):
        for number in range(len(table.seats)):
            table.ask_bot(number)
        names = {number: seat.name for number, seat in enumerate(table.seats)}
        return Baskets(names, dict.fromkeys(names, 0))

    def view(self, baskets, table, seat) -> Baskets:
        assert seat is None or seat in baskets.names
        return baskets

    def joined(self, baskets, table, seat):
        name = table.seats[seat].name
        if name.startswith("Wolf"):
            raise Refused("no_wolves")
        baskets.names[seat] = name
        baskets.picked.setdefault(seat, 0)
        table.emit(Noted(seat, "joined"))
        table.emit(Noted(seat, f"secret of {name}"), to=seat)

    def left(self, baskets, table, seat):
        del baskets.names[seat], baskets.picked[seat]
        table.emit(Noted(seat, "left"))

    @command
    def pick(self, baskets: Baskets, table: Table, seat: int, pick: Pick):
        baskets.picked[seat] += 1
        table.emit(Noted(seat, "picked"))

    @command
    def close(self, baskets: Baskets, table: Table, seat: int, close: Close):
        table.finish(scores=[baskets.picked.get(n, 99) for n in range(len(table.seats))])


class TendedMeadow(Meadow):
    bots = ("plain",)

    def think(self, view: Baskets, seat: int, level: str, random: Random):
        return Pick()


class Autopilot(TendedMeadow):
    def presence(self, baskets, table, seat, here):
        if here:
            table.cancel_bot(seat)
        else:
            table.ask_bot(seat, "plain")


class WalledMeadow(Meadow):
    observers = False


GAMES = {"meadow": "tests.support.meadow:Meadow", "tended": "tests.support.meadow:TendedMeadow"}
