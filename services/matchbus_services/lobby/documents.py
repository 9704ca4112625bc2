"""What the lobby stores, besides rooms, and under which keys."""

from msgspec import Struct

from matchbus.bus import keys
from matchbus.bus.messages import Control, Finished, Tagged
from matchbus.bus.rooms import Route
from matchbus.model import Player

AWAY = keys.home("away")
"""Sorted set of away players, by when they lose their place."""
ROOM_COUNT = keys.home("room-count")
GUEST_COUNT = keys.home("guest-count")


class Visit(Struct, kw_only=True):
    """A player who is connected, or away with a place in a room."""

    player: Player
    route: Route | None
    generation: int
    """Rises with each new connection."""
    token: str
    address: str
    resumable: bool
    traits: tuple[str, ...]
    last_call: int = 0
    room: str | None = None
    ticket: str | None = None
    away_until: int = 0


class ShardPlace(Struct):
    id: str
    matches: int
    empty_since: int = 0


class Deliver(Tagged):
    """An errand: post to a shard, which may be under another hash tag."""

    shard: str
    controls: list[Control]


class RunJobs(Tagged):
    """An errand: enqueue the jobs that follow a match."""

    finished: Finished


class AwayExpired(Tagged):
    player: str


class RetireShards(Tagged):
    game: str
    version: int


def visit_key(player: str) -> str:
    return keys.home(f"visit:{player}")


def token_key(hashed: str) -> str:
    return keys.home(f"token:{hashed}")


def shards_key(game: str, version: int) -> str:
    """List of `ShardPlace`."""
    return keys.home(f"shards-of:{game}:{version}")


def running_key(match: str) -> str:
    """There from a match's start until its end has been dealt with, so that happens once."""
    return keys.home(f"running:{match}")


class Running(Struct):
    room: str
    game: str
    version: int
