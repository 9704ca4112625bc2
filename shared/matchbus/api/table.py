"""A game's only window on the world."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import Generic, Protocol

from typing_extensions import TypeVar

from matchbus.api.message import Message, Options
from matchbus.api.seating import Seat

OptionsT_co = TypeVar("OptionsT_co", bound=Options, default=Options, covariant=True)
MapT = TypeVar("MapT")
ChoicesT = TypeVar("ChoicesT", bound=Options)
LoadoutT = TypeVar("LoadoutT")


class Placed(Protocol):
    @property
    def x(self) -> float: ...

    @property
    def y(self) -> float: ...


PlacedT = TypeVar("PlacedT", bound=Placed)


class Table(ABC, Generic[OptionsT_co]):
    """The seats, clock, dice and audience of one match."""

    __slots__ = ()

    options: OptionsT_co
    seats: Sequence[Seat]
    """In a drop-in match it grows as players join, and some seats may be vacant."""
    drop_in: bool

    @property
    @abstractmethod
    def now(self) -> float:
        """Seconds of match time. It stands still during an outage."""

    @property
    @abstractmethod
    def began_under(self) -> int:
        """The game's version when this match began."""

    @property
    @abstractmethod
    def random(self) -> Random:
        """The match's seeded generator. Read it from the table each time; do not keep it."""

    @abstractmethod
    def map(self, kind: type[MapT]) -> MapT:
        """The match's own copy of what `Game.read_map` returned."""

    @abstractmethod
    def choices(self, seat: int, kind: type[ChoicesT]) -> ChoicesT:
        """What the seat's player picked, as `Game.choices`."""

    @abstractmethod
    def loadout(self, seat: int, kind: type[LoadoutT]) -> LoadoutT:
        """A new copy of what `Game.make_loadout` returned for the seat. No client is sent it."""

    @abstractmethod
    def near(self, items: Iterable[PlacedT], x: float, y: float, reach: float) -> list[PlacedT]:
        """The items whose `x` and `y` are both less than `reach` from the point's, in their order.

        With view sync, a list or a dict's `values()` is sorted once for all the players' views.
        """

    @abstractmethod
    def emit(self, event: Message, to: int | Collection[int] | None = None) -> None:
        """Send an event to every seat and observer, or only to the seats in `to`."""

    @abstractmethod
    def set_timer(self, name: str, seconds: float) -> None:
        """Call the `@timer` method `name` after `seconds`, replacing any earlier setting."""

    @abstractmethod
    def cancel_timer(self, name: str) -> None:
        """Forget the timer, if it is set."""

    @abstractmethod
    def time_left(self, name: str) -> float | None:
        """Seconds until the timer fires, or None if it is not set."""

    @abstractmethod
    def set_ticking(self, ticking: bool) -> None:
        """Stop or resume calls to `Game.tick`. A match that does not tick costs nothing."""

    @abstractmethod
    def ask_bot(self, seat: int, level: str | None = None) -> None:
        """Have `Game.think` choose a command for `seat`, at the seat's own level by default.

        The command arrives later like a player's, and may be refused like one. For a human's seat
        this does nothing, unless given a `level`.
        """

    @abstractmethod
    def cancel_bot(self, seat: int) -> None:
        """Withdraw the seat's `ask_bot`, if it is open. A move that is on its way is dropped."""

    @abstractmethod
    def log(self, *values: object, **fields: object) -> None:
        """Write a line to the worker's log, with the match's id. It is silent in a re-run."""

    @abstractmethod
    def checkpoint(self) -> None:
        """Save the state and restore it when this step ends. Call it when the physics rests."""

    @abstractmethod
    def finish(
        self,
        *,
        winners: Collection[int] | None = None,
        ranks: Sequence[int] | None = None,
        scores: Sequence[int] | None = None,
        details: object = None,
    ) -> None:
        """End the match when this step ends.

        Seats are ranked by `ranks` (1 is best), else by `winners`, else by `scores` (highest
        first). Equal seats share a rank, so no arguments is a draw. `details` is any JSON data
        for the result's record and webhook.
        """
