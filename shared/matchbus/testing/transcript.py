"""What the determinism check and its other process tell each other."""

import msgspec

from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint, Input, Setup
from matchbus.testing.comparing import sorted_json


class Transcript(msgspec.Struct):
    """What a match did from event `first` + 1 on, and how it stood at the end."""

    first: int
    events: list[bytes]
    audiences: dict[int, int]
    """By index in `events`."""
    ending: dict[str, bytes]
    error: str = ""
    suspects: list[str] = []
    """Forbidden things that the game was seen to use."""
    kept: set[str] = set()
    """The variables outside the state that it was seen to change, perhaps harmlessly."""


class Trial(msgspec.Struct):
    """Run a match from a checkpoint, or from its start, to the time `until`."""

    setup: Setup
    checkpoint: Checkpoint | None
    inputs: list[Input]
    until: int
    resaves: list[int] = []
    """Times at which the state goes through `save` and `restore` once more."""
    crowded: bool = False
    """Whether another match runs beside it, as on a worker."""


class Order(msgspec.Struct):
    path: list[str]
    module: str
    name: str
    trials: list[Trial]


def ending_of(match: Match) -> dict[str, bytes]:
    ending = {"the outcome": sorted_json(match.outcome), "the record of details": match.details}
    return ending | views_of(match) | {"the state": sorted_json(match.rules.game.save(match.state))}


def views_of(match: Match) -> dict[str, bytes]:
    seats = [number for number, seat in enumerate(match.seats) if not seat.vacant]
    return {
        "an observer's view" if seat is None else f"the view of seat {seat}": sorted_json(
            match.rules.game.view(match.state, match, seat)
        )
        for seat in ([None, *seats] if match.rules.game.observers else seats)
    }
