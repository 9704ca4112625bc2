"""The class a game derives from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources.abc import Traversable
from random import Random
from typing import Any, ClassVar, Generic

from msgspec import Struct
from typing_extensions import TypeVar

from matchbus.api.matching import Lineup, Ticket, match_at_once, match_by_rating
from matchbus.api.message import Message, Options
from matchbus.api.result import Result
from matchbus.api.seating import Seating
from matchbus.api.table import Table

StateT = TypeVar("StateT")
OptionsT = TypeVar("OptionsT", bound=Options, default=Options)
MethodT = TypeVar("MethodT", bound=Callable[..., None])

ROLE_ATTRIBUTE = "matchbus_role"


def command(method: MethodT) -> MethodT:
    """Mark `method(self, state, table, seat, message)` as the handler of `message`'s type."""
    setattr(method, ROLE_ATTRIBUTE, "command")
    return method


def signal(method: MethodT) -> MethodT:
    """Mark `method(self, state, table, message)` as the handler of a message from your backend."""
    setattr(method, ROLE_ATTRIBUTE, "signal")
    return method


def timer(method: MethodT) -> MethodT:
    """Mark `method(self, state, table)` as what `table.set_timer` calls by the method's name."""
    setattr(method, ROLE_ATTRIBUTE, "timer")
    return method


class Game(ABC, Generic[StateT, OptionsT]):
    """Rules, as a function of state, commands and match time.

    One instance serves every match, so keep nothing on `self`. The state is anything msgspec can
    write as JSON and read back; for other state, such as a physics space, define `save` and
    `restore`.
    """

    version: ClassVar[int] = 1
    """Raise it with any change to rules or state. Define `migrate` to take live matches along."""
    title: ClassVar[str] = ""
    seats: ClassVar[int | tuple[int, int]] = 2
    """A number, or the fewest and the most. Define `seating` if it depends on the options."""
    choices: ClassVar[type[Options]] = Options
    """What each seated player may pick before the match."""
    profile_type: ClassVar[type[Struct] | None] = None
    """What the server keeps for each player between matches. Give every field a default."""
    events: ClassVar[tuple[type[Message], ...]] = ()
    """The event types, for the published schema and for typed clients."""
    modes: ClassVar[Mapping[str, Mapping[str, Any]]] = {"default": {}}
    """The matchmaking queues, each with its options and its own ratings."""
    bots: ClassVar[tuple[str, ...]] = ()
    """The levels `think` plays at, weakest first."""
    tick_rate: ClassVar[int] = 0
    """Calls to `tick` per second. 0 for a turn-based game."""
    send_rate: ClassVar[int] = 0
    """Deliveries of the ticks' events per second, if fewer than `tick_rate`."""
    sync_rate: ClassVar[int] = 0
    """The most times a second that each client's copy of its `view` is brought up to date."""
    observers: ClassVar[bool] = True
    """Whether anyone without a seat may watch. If not, only `replay_seats` allows a replay."""
    observer_delay: ClassVar[float] = 0
    """The seconds by which observers see everything late."""
    replay_seats: ClassVar[bool] = False
    """Whether a replay may show any seat's view and events, and not only an observer's."""
    checkpoint_every: ClassVar[int] = 256
    """The most steps (commands, timers and ticks) between checkpoints, and so to recover."""
    maps: ClassVar[Traversable | None] = None
    """The folder of the game's own maps. The option `map` picks one by file name."""
    map_suffixes: ClassVar[tuple[str, ...]] = ()
    page: ClassVar[Traversable | None] = None
    """The folder of the game's browser code, which gateways serve."""

    @abstractmethod
    def start(self, table: Table[OptionsT]) -> StateT:
        """Set up a match. Players first see it through `view`."""

    @abstractmethod
    def view(self, state: StateT, table: Table[OptionsT], seat: int | None) -> object:
        """Everything `seat`, or an observer if None, may know. It must change nothing."""

    def seating(self, options: OptionsT, map: Any) -> Seating:
        """The seats of a room with these options and, for a game with maps, this map.

        Raises:
            Refused: the options make no playable match.
        """
        fewest, most = (self.seats, self.seats) if isinstance(self.seats, int) else self.seats
        return Seating(fewest=fewest, most=most)

    def tick(self, state: StateT, table: Table[OptionsT]) -> None:
        """Advance the world by 1 / `tick_rate` seconds."""

    def joined(self, state: StateT, table: Table[OptionsT], seat: int) -> None:
        """A player takes a seat of a running drop-in match: a new one, a vacant one or a bot's.

        Raises:
            Refused: the player is kept out, and told why.
        """

    def presence(self, state: StateT, table: Table[OptionsT], seat: int, here: bool) -> None:
        """The seat's connection dropped or came back. The seat is still theirs."""

    def left(self, state: StateT, table: Table[OptionsT], seat: int) -> None:
        """The seat's player is gone for good. By default the others win, unless it is drop-in."""
        if not table.drop_in:
            player, seats = table.seats[seat].player, range(len(table.seats))
            own = [n for n in seats if player and table.seats[n].player == player] or [seat]
            table.finish(winners=[other for other in seats if other not in own])

    def waiting_for(self, state: StateT, table: Table[OptionsT]) -> Iterable[int]:
        """The seats whose turn it is. Correspondence play needs it. It must change nothing."""
        return ()

    def think(self, view: Any, seat: int, level: str, random: Random) -> Message:
        """Choose a bot's command from its view. Runs as a job, so it may take its time."""
        raise NotImplementedError(f"{type(self).__name__} has no bot")

    def match_tickets(self, tickets: Sequence[Ticket], seating: Seating, mode: str) -> list[Lineup]:
        """Form matches from a queue's waiting tickets. It must change nothing."""
        if seating.drop_in:
            return match_at_once(tickets, seating, bots=bool(self.bots))
        return match_by_rating(tickets, seating, bots_after=15 if self.bots else None)

    def make_loadout(self, profile: Any, request: Any) -> object:
        """What a player takes into a match. Annotate `request` with a subclass of `Options`.

        It must change nothing. A bot gets that of a new profile and the default request.

        Raises:
            Refused: the profile does not allow the request.
        """
        raise NotImplementedError(f"{type(self).__name__} has no loadouts")

    def earnings(self, state: StateT, table: Table[OptionsT], seat: int) -> object:
        """JSON data for `Result.earnings`. It must change nothing.

        It is asked for when the match ends, and before `left` if the match is drop-in.
        """
        return None

    def apply_rewards(self, profile: Any, result: Result) -> None:
        """Change one player's profile, in place. The change is stored exactly once."""

    def save(self, state: StateT) -> Any:
        """The state as plain data, of the type that `restore` declares for `saved`."""
        return state

    def restore(self, saved: Any, table: Table[OptionsT]) -> StateT:
        """Rebuild the state. The live match goes through this at each checkpoint too."""
        state: StateT = saved
        return state

    def migrate(self, saved: Any, from_version: int) -> Any:
        """Bring the saved state of a live match from an earlier version to this one.

        `saved` is plain JSON data. Return the new state, as such data or as `save` would.
        """
        raise NotImplementedError(f"{type(self).__name__} has no `migrate`")

    def read_map(self, content: bytes) -> Any:
        """Turn a map file into plain data.

        Raises:
            BadMap: the file is no usable map.
        """
        raise NotImplementedError(f"{type(self).__name__} has no maps")
