"""The data that defines a match: its setup, inputs, checkpoints and outcome."""

from typing import Any, Final, Literal

import msgspec

from matchbus.api.seating import Seat, Seating

Presence = Literal["here", "away", "left"]

Input = tuple[int, int, bytes]
"""Match time in ms, seat, and a command's JSON, a `Presence` word, or `JOIN` and a `Seat`."""
JOIN = b"join"

SEALED: Final = -2
"""The seat of an input that stands for `Match.seal`. It holds the `Checkpoint`, whole or bare."""
SIGNAL: Final = -3
"""The seat of an input that holds a signal's JSON."""


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    game: str
    version: int
    """The one that the match began under."""
    seed: str
    options: dict[str, Any]
    seats: list[Seat]
    map: bytes = b"null"
    """JSON."""
    seating: Seating | None = None
    """Only of a drop-in match, whose `seats` are those that it began with."""
    correspondence: bool = False


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    time: int
    event_count: int
    timers: dict[str, int]
    ticking: bool
    next_tick: int
    bot_requests: dict[int, str]
    bots_asked: dict[int, int]
    state: bytes
    """JSON."""
    seats: list[Seat] | None = None
    """Only of a drop-in match."""
    version: int | None = None
    """Of the game that saved it. None stands for the setup's."""
    tick_rate: int | None = None
    digest: int = 0
    option_names: tuple[str, ...] = ()
    choice_names: tuple[str, ...] = ()
    """As the game that saved it had them. The setup's may be those of any earlier release."""

    def version_in(self, setup: Setup) -> int:
        return setup.version if self.version is None else self.version

    def bare(self) -> "Checkpoint":
        """With no state or seats. Nothing can be restored from it, but it tells the version."""
        return msgspec.structs.replace(self, state=b"", seats=None, digest=0)


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    """How a match ended. One that was cut short has `aborted` set, no ranks, and is unrated."""

    ranks: list[int] = []
    scores: list[int] | None = None
    aborted: str | None = None
    reason: str | None = None


GAME_ERROR: Final = Outcome(aborted="game_error", reason="The game hit an error and has ended.")
ABANDONED: Final = Outcome(aborted="abandoned", reason="Everyone has left.")
MAX_BOT_FAILURES: Final = 3
"""`think` may fail by chance, so only this many failures in a row end a match."""
