"""Who may sit at a table, and who does."""

from typing import Annotated, Any

import msgspec


class Seating(msgspec.Struct, frozen=True, kw_only=True):
    """How a room with given options is filled and started."""

    fewest: int
    most: int
    teams: int = 0
    """The number of teams, which are of one size unless `drop_in`. 0 is all against all."""
    local_seats: int = 1
    """How many seats one connection may hold."""
    starts_when_full: bool = False
    """Otherwise the match starts on the master's word."""
    drop_in: bool = False
    """Whether players may take a free seat, or a bot's, while the match runs."""
    empty_seconds: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = 600
    """How long a drop-in match goes on with no one in its room. None is for ever."""
    correspondence: bool = False
    """Whether the match sleeps in the database between moves, and so may last weeks."""


class Seat(msgspec.Struct, frozen=True, kw_only=True):
    """One seat of a match."""

    name: str
    bot: str | None = None
    """The bot's level, or None for a human."""
    team: int | None = None
    choices: dict[str, Any] = {}
    """The seat's `Game.choices`, checked and with defaults filled in."""
    traits: tuple[str, ...] = ()
    """Limits of the player's client that the rules allow for, as named by its protocol."""
    vacant: bool = False
    """In a drop-in match: no one has the seat now, and the next to join may get it."""
    player: str | None = None
    """The player's id, which is the same in all their matches. None for a bot."""
    loadout: bytes = b""
    """The engine's. A game reads it with `Table.loadout`, and finds this empty."""


def without_loadouts(seats: list[Seat]) -> list[Seat]:
    return [msgspec.structs.replace(seat, loadout=b"") if seat.loadout else seat for seat in seats]
