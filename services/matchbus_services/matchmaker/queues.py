"""The queues: one for each mode of each game."""

from msgspec import Struct

from matchbus import Refused
from matchbus.bus import keys
from matchbus_services.games import Games, Plan
from matchbus_services.results.ratings import queue_name

ARRIVALS = keys.home("queue-arrivals")
"""The channel on which a new ticket's queue is named."""


class Queue(Struct, frozen=True, array_like=True):
    game: str
    mode: str

    @property
    def name(self) -> str:
        return queue_name(self.game, self.mode)

    @property
    def key(self) -> str:
        """Hash of ticket id to `Stub`."""
        return keys.home(f"queue:{self.name}")

    def plan(self, games: Games) -> Plan:
        """Raises Refused if the mode's options make no playable room."""
        return games.plan(self.game, games.find(self.game).game.modes[self.mode])


class Stub(Struct, array_like=True, gc=False):
    """The little that a pass needs to know of a ticket. Times are Redis's, in ms."""

    id: str
    size: int
    rating: float
    since: int
    until: int


def find_queue(games: Games, game: str, mode: str | None) -> Queue:
    """With no mode, the game's first. Raises Refused."""
    modes = list(games.find(game).game.modes)
    if not modes:
        raise Refused("no_such_mode", "This game has no queues.")
    if mode is not None and mode not in modes:
        raise Refused("no_such_mode", f"This game's queues are {', '.join(modes)}.")
    return Queue(game, mode or modes[0])
