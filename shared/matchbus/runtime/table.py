"""The `Table` that a game sees, and all that the game hands over through it."""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from random import Random
from typing import Any, Final, TypeVar
from zlib import crc32

import msgspec

from matchbus.api.message import Message
from matchbus.api.seating import Seat, without_loadouts
from matchbus.api.table import ChoicesT, LoadoutT, MapT, PlacedT, Table
from matchbus.runtime.migration import tick_after
from matchbus.runtime.nearby import Nearby
from matchbus.runtime.ranking import outcome_of
from matchbus.runtime.records import Outcome, Setup
from matchbus.runtime.rules import Rules, known_fields
from matchbus.runtime.values import BadValue, encode_value, plain_text

NEVER: Final = 1 << 62
MAX_UNTAKEN_BYTES: Final = 16 * 2**20
"""Of the events that wait for one commit."""
MAX_NAME_LENGTH: Final = 100
"""Of a refusal's code or a bot's level."""

T = TypeVar("T")
OnLog = Callable[[str, dict[str, object]], None]

_SEAT_BITS: Final = {seat: 1 << seat for seat in range(64)}
_to_msgpack = msgspec.msgpack.Encoder().encode
_decode_table = msgspec.msgpack.Decoder(tuple[dict[str, Any], list[Seat]]).decode
_decode_seats = msgspec.msgpack.Decoder(list[Seat]).decode


class SetupMisfit(msgspec.ValidationError):
    """The map or a loadout that a match began with does not fit the type that is asked for."""


def _read_stored(what: str, stored: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(stored, type=kind)
    except msgspec.ValidationError as error:
        if stored == b"null":  # It has none, which no rollback would change.
            raise
        raise SetupMisfit(f"the {what} that the match began with does not fit: {error}") from None


class MatchTable(Table[Any]):
    """What the game hands over is checked at once, so it can all be stored and sent."""

    # Past 30 attributes CPython gives an object a whole dict, which slows every step.
    __slots__ = (
        *("rules", "setup", "options", "seats", "roster", "drop_in", "nearby", "on_log", "time"),
        *("events", "audiences", "events_taken", "digest", "bot_requests", "bots_asked"),
        *("outcome", "details", "ticking", "_tick_rate", "_next_tick", "_timers", "_timer_due"),
        *("_strict", "_untaken_bytes", "_checkpoint_number", "_steps_to_checkpoint", "_random"),
        "strict_finish",
    )

    seats: list[Seat]

    def __init__(self, rules: Rules, setup: Setup, *, strict: bool, on_log: OnLog | None) -> None:
        self.rules = rules
        self.setup = setup
        # The game gets copies, since the setup is stored again with each record.
        seats = without_loadouts(setup.seats)
        options, self.seats = _decode_table(_to_msgpack((setup.options, seats)))
        self.options = rules.read_options(rules.surviving_options(options))
        self.roster = setup.seats
        """The engine's own copy of `seats`. A change makes a new list."""
        self.drop_in = setup.seating is not None
        self.nearby = Nearby()
        self.on_log = on_log
        self.time = 0
        self.events: list[bytes] = []
        """JSON of the events not yet taken, numbered up to `event_count`."""
        self.audiences: dict[int, int] = {}
        """The audience of each private event, by its index in `events`."""
        self.events_taken = 0
        self.digest = crc32(setup.seed.encode())
        """Of every event so far, and of where among them a command was accepted."""
        self.bot_requests: dict[int, str] = {}
        """The level of each bot asked for, by seat, until a command of that seat is accepted."""
        self.bots_asked: dict[int, int] = {}
        """How often each seat's bot has been asked, which tells a late answer from a fresh one."""
        self.outcome: Outcome | None = None
        self.details = b"null"
        self.ticking = rules.game.tick_rate > 0
        self._tick_rate = rules.game.tick_rate
        self._next_tick = 1
        self._timers: dict[str, int] = {}
        self._timer_due = NEVER
        self._strict = self.strict_finish = strict
        self._untaken_bytes = 0
        self._checkpoint_number = 0
        self._steps_to_checkpoint = 0
        self._random: Random | None = None

    @property
    def event_count(self) -> int:
        return self.events_taken + len(self.events)

    def take_events(self) -> tuple[list[bytes], dict[int, int]]:
        taken = self.events, self.audiences
        self.events_taken += len(self.events)
        self.events, self.audiences, self._untaken_bytes = [], {}, 0
        return taken

    def _set_roster(self, roster: list[Seat]) -> None:
        self.roster = roster
        self.seats[:] = _decode_seats(_to_msgpack(without_loadouts(roster)))

    # What follows is for the game.

    @property
    def now(self) -> float:
        return self.time / 1000

    @property
    def began_under(self) -> int:
        return self.setup.version

    @property
    def random(self) -> Random:
        # Seeding anew after each checkpoint keeps the generator's 2.5 kB out of the snapshot.
        if self._random is None:
            self._random = Random(f"{self.setup.seed}:{self._checkpoint_number}")
        return self._random

    def map(self, kind: type[MapT]) -> MapT:
        return _read_stored("map", self.setup.map, kind)

    def choices(self, seat: int, kind: type[ChoicesT]) -> ChoicesT:
        return msgspec.convert(known_fields(self.seats[seat].choices, kind), kind, str_keys=True)

    def loadout(self, seat: int, kind: type[LoadoutT]) -> LoadoutT:
        return _read_stored("loadout", self.roster[seat].loadout or b"null", kind)

    def near(self, items: Iterable[PlacedT], x: float, y: float, reach: float) -> list[PlacedT]:
        return self.nearby.find(items, x, y, reach)

    def emit(self, event: Message, to: int | Collection[int] | None = None) -> None:
        encoded = encode_value(event, "an event", self._strict)
        self._untaken_bytes += len(encoded)
        if self._untaken_bytes > MAX_UNTAKEN_BYTES:
            raise BadValue(f"more than {MAX_UNTAKEN_BYTES >> 20} MB of events were emitted at once")
        if to is not None:
            try:
                mask = _SEAT_BITS[to] if isinstance(to, int) else seat_mask(to)
            except KeyError:
                raise BadValue("an event's `to` must be a seat or seats") from None
            self.audiences[len(self.events)] = mask
        self.events.append(encoded)
        self.digest = crc32(encoded, self.digest)

    def set_timer(self, name: str, seconds: float) -> None:
        if name not in self.rules.timers:
            raise ValueError(f"{name!r} is not a @timer method of {self.rules.title}")
        if not seconds < NEVER // 2000:
            raise BadValue(f"the timer {name!r} cannot be set to {seconds} seconds")
        self._timers[str.__str__(name)] = self.time + max(1, int(round(seconds * 1000)))  # noqa: RUF046
        self._timer_due = min(self._timers.values())

    def cancel_timer(self, name: str) -> None:
        if self._timers.pop(name, None) is not None:
            self._timer_due = min(self._timers.values(), default=NEVER)

    def time_left(self, name: str) -> float | None:
        return (self._timers[name] - self.time) / 1000 if name in self._timers else None

    def set_ticking(self, ticking: bool) -> None:
        if ticking and not self.ticking:
            if not self._tick_rate:
                raise ValueError(f"{self.rules.title} has no tick_rate")
            self._next_tick = tick_after(self.time, self._tick_rate)
        self.ticking = bool(ticking)

    def ask_bot(self, seat: int, level: str | None = None) -> None:
        seat = int(operator.index(seat))
        if not 0 <= seat < len(self.roster):
            raise BadValue("`ask_bot` takes a seat of the match")
        level = level or self.seats[seat].bot
        if level is not None:
            if not isinstance(level, str):
                raise BadValue(f"a bot's level is a string, not {type(level).__name__}")
            self.bot_requests[seat] = plain_text(
                str.__str__(level), MAX_NAME_LENGTH, "a bot's level"
            )
            self.bots_asked[seat] = self.bots_asked.get(seat, 0) + 1

    def cancel_bot(self, seat: int) -> None:
        self.bot_requests.pop(seat, None)

    def log(self, *values: object, **fields: object) -> None:
        if self.on_log:
            self.on_log(" ".join(map(str, values)), fields)

    def checkpoint(self) -> None:
        self._steps_to_checkpoint = 0

    def finish(
        self,
        *,
        winners: Collection[int] | None = None,
        ranks: Sequence[int] | None = None,
        scores: Sequence[int] | None = None,
        details: object = None,
    ) -> None:
        outcome = outcome_of(self.roster, winners, ranks, scores, strict=self.strict_finish)
        self.details = encode_value(details, "`details`", self._strict)
        self.outcome = outcome


def seat_mask(seats: Iterable[int]) -> int:
    return sum(_SEAT_BITS[seat] for seat in set(seats))


def visible(events: list[bytes], audiences: dict[int, int], mask: int) -> list[bytes]:
    """The events that the holder of the seats in `mask` may see. An observer's mask is 0."""
    if not audiences:
        return events
    return [
        event
        for index, event in enumerate(events)
        if index not in audiences or audiences[index] & mask
    ]
