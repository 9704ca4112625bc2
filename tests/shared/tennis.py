"""A game whose own members have names like those of the game API."""

from matchbus import Game, Message, command


class Serve(Message):
    pass


class Tennis(Game[int]):
    SEATS = 4
    _version = 2
    aversion = 5
    kick_rate = 2
    mode = "fast"
    sets = 3
    tile = "#"
    versions = 3

    class Choice(Message):
        pass

    @property
    def seat(self):
        return self.__class__.versions

    def start(self, table):
        return 0

    def view(self, state, table, seat) -> int:
        return state

    @command
    def serve(self, state, table, seat, serve: Serve):
        table.finish(scores=[self.tick(state), 0])

    def tick(self, clock):
        return clock - self.aversion

    def event(self): ...
