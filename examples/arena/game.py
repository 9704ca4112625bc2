"""Fish swim round a lagoon, and eat crumbs and any fish that is clearly smaller."""

from importlib.resources import files
from math import atan2, cos, degrees, hypot, radians, sin
from typing import Annotated

from msgspec import Meta, Struct

from matchbus import Game, Message, Options, Seating, Table, command, timer

SHORE, SIGHT, CRUMBS, FRY = 1600.0, 900, 260, 20


class Round(Options, frozen=True):
    minutes: Annotated[int, Meta(ge=1, le=30)] = 3


class Steer(Message):
    heading: Annotated[int, Meta(ge=-180, le=180)]


class Spot(Struct):
    id: int
    x: float
    y: float


class Fish(Spot):
    heading: int = 0
    mass: int = FRY
    name: str = ""
    """Empty while a bot steers it."""


class Lagoon(Struct):
    fish: list[Fish]
    crumbs: list[Spot]
    leaders: list[tuple[int, str, int]] = []


class Arena(Game[Lagoon, Round]):
    bots = ("hungry",)
    tick_rate = sync_rate = 20
    replay_seats = True
    page = files(__package__) / "page"

    def seating(self, options: Round, map: None) -> Seating:
        return Seating(fewest=1, most=24, drop_in=True)

    def start(self, table: Table[Round]) -> Lagoon:
        table.set_timer("time_up", table.options.minutes * 60)
        fish = [Fish(seat, *_anywhere(table)) for seat in range(len(table.seats))]
        return Lagoon(fish, [Spot(id, *_anywhere(table)) for id in range(CRUMBS)])

    def joined(self, lagoon: Lagoon, table: Table[Round], seat: int) -> None:
        lagoon.fish += [Fish(skipped, 0, 0, mass=0) for skipped in range(len(lagoon.fish), seat)]
        lagoon.fish[seat : seat + 1] = [Fish(seat, *_anywhere(table))]

    def view(self, lagoon: Lagoon, table: Table[Round], seat: int | None) -> Lagoon:
        school = _swimming(lagoon, table)
        if seat is None:
            seat = max(school or lagoon.fish, key=lambda fish: fish.mass).id
        me = lagoon.fish[seat]
        fish = table.near(school, me.x, me.y, SIGHT)
        return Lagoon(fish, table.near(lagoon.crumbs, me.x, me.y, SIGHT), lagoon.leaders)

    @command
    def steer(self, lagoon: Lagoon, table: Table[Round], seat: int, steer: Steer) -> None:
        lagoon.fish[seat].heading = steer.heading

    def tick(self, lagoon: Lagoon, table: Table[Round]) -> None:
        for fish in (school := _swimming(lagoon, table)):
            fish.name = "" if table.seats[fish.id].bot else table.seats[fish.id].name
            prey = lagoon.crumbs + [each for each in school if each.mass < 0.8 * fish.mass]
            meal = min(prey, key=lambda each: hypot(each.x - fish.x, each.y - fish.y))
            if hypot(meal.x - fish.x, meal.y - fish.y) < 8 * fish.mass**0.4:
                fish.mass += meal.mass // 2 if isinstance(meal, Fish) else 1
                meal.x, meal.y = _anywhere(table)
                if isinstance(meal, Fish):
                    meal.mass = FRY
            elif not fish.name and table.random.random() < 0.2:
                fish.heading = round(degrees(atan2(meal.y - fish.y, meal.x - fish.x)))
            step, heading = 420 / fish.mass**0.2 / self.tick_rate, radians(fish.heading)
            fish.x = round(max(-SHORE, min(fish.x + step * cos(heading), SHORE)), 1)
            fish.y = round(max(-SHORE, min(fish.y + step * sin(heading), SHORE)), 1)
        ranking = sorted(school, key=lambda fish: -fish.mass)
        lagoon.leaders = [(fish.id, fish.name, fish.mass) for fish in ranking[:5]]

    @timer
    def time_up(self, lagoon: Lagoon, table: Table[Round]) -> None:
        table.finish(scores=[fish.mass for fish in lagoon.fish])


def _swimming(lagoon: Lagoon, table: Table[Round]) -> list[Fish]:
    return [fish for fish in lagoon.fish if not table.seats[fish.id].vacant]


def _anywhere(table: Table[Round]) -> tuple[float, float]:
    return table.random.uniform(-SHORE, SHORE) // 1, table.random.uniform(-SHORE, SHORE) // 1
