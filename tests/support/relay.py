"""One game at three stages of its life: as released, changed unannounced, and migrated."""

import os

from msgspec import Struct

from matchbus import Game, Message, Options, Refused, command, timer


class Course(Options, frozen=True):
    goal: int = 10**9


class OldCourse(Course, frozen=True):
    windy: bool = False


class Run(Message):
    steps: int = 1


class Ran(Message):
    seat: int
    total: int


class Track(Struct):
    total: int = 0


class Relay(Game[Track, OldCourse]):
    """A bot in seat 1 answers each of seat 0's runs."""

    seats = (1, 2)
    bots = ("steady",)

    def start(self, table):
        table.set_timer("dusk", 3600)
        return Track()

    def view(self, track, table, seat) -> Track:
        return track

    @command
    def run(self, track, table, seat, run: Run):
        track.total += run.steps
        table.log("ran", total=track.total)
        self.announce(table, seat, track.total)

    def announce(self, table, seat, total):
        if total >= 0:
            table.emit(Ran(seat, total))
        if total >= table.options.goal:
            table.finish(winners=[seat])
        elif seat == 0 and len(table.seats) > 1:
            table.ask_bot(1)

    @timer
    def dusk(self, track, table):
        table.finish()

    def think(self, view, seat, level, random):
        return Run(1)


class StrictRelay(Relay):
    """Its author forgot to raise `version`."""

    @command
    def run(self, track, table, seat, run: Run):
        if abs(run.steps) > 3:
            raise Refused("too_far")
        super().run(track, table, seat, run)


class Legs(Struct):
    legs: list[int]


class Relay2(Relay, Game[Legs, Course]):
    version = 2

    def start(self, table):
        super().start(table)
        return Legs([])

    def view(self, state, table, seat) -> Legs:
        return state

    def migrate(self, saved, from_version):
        return {"legs": [saved["total"]]}

    @command
    def run(self, state, table, seat, run: Run):
        state.legs.append(run.steps)
        self.announce(table, seat, sum(state.legs))

    def think(self, view, seat, level, random):
        assert view.legs
        return Run(10)


class BrokenRelay2(Relay2):
    def migrate(self, saved, from_version):
        return {"legs": saved["total"]}


class HastyRelay2(Relay2):
    def migrate(self, saved, from_version):
        assert not saved["total"], "only a new match migrates"
        return {"legs": []}


class FatalRelay2(Relay2):
    def migrate(self, saved, from_version):
        os._exit(1)


class Renamed(Struct):
    distance: int = 0


class Unannounced(Relay, Game[Renamed, OldCourse]):
    """The old `total` would be dropped, and `distance` would begin again from its default."""

    def view(self, state, table, seat):
        return state

    @command
    def run(self, state, table, seat, run: Run):
        state.distance += run.steps


class HalfMigrated(Unannounced):
    version = 2

    def migrate(self, saved, from_version):
        return saved
