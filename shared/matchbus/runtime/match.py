"""One match as a deterministic function of its setup and its inputs."""

from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import Any, Final, cast

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.message import Message
from matchbus.api.table import MapT, Table
from matchbus.runtime.records import Checkpoint, Input, Outcome, Presence, Setup
from matchbus.runtime.rules import Rules

NEVER: Final = 1 << 62

_PRESENCE_WORDS: Final = (b"here", b"away", b"left")
_encode = msgspec.json.Encoder().encode


class Match(Table[Any]):
    """Feed it inputs and time; read `events`, `bot_requests` and `outcome`.

    Times are whole milliseconds since the match began. What is due at or before an input's time
    runs first, so the result does not depend on how often `advance` is called. Any exception but
    `Refused` comes from the game, and leaves the match unusable.
    """

    def __init__(self, rules: Rules, setup: Setup, checkpoint: Checkpoint | None = None) -> None:
        self.rules = rules
        self.setup = setup
        self.options = rules.read_options(setup.options)
        self.seats = setup.seats
        self.events: list[bytes] = []
        """JSON of the events not yet taken, numbered up to `event_count`."""
        self.audiences: dict[int, int] = {}
        """The audience of each private event, by its index in `events`."""
        self.bot_requests: dict[int, str] = {}
        """The level of each bot asked for, by seat, until a command of that seat is accepted."""
        self.bots_asked: dict[int, int] = {}
        """How often each seat's bot has been asked, which tells a late answer from a fresh one."""
        self.outcome: Outcome | None = None
        self.details = b"null"
        self.tail: list[Input] = []
        """The inputs since `latest`, the last checkpoint."""
        self.log: list[Input] = []
        """The inputs since the caller last cleared this."""
        self.due = NEVER
        """When the next timer or tick runs."""
        self.time = 0
        self.ticking = rules.game.tick_rate > 0
        self._tick_rate = rules.game.tick_rate
        self.events_taken = 0
        self._timers: dict[str, int] = {}
        self._timer_due = NEVER
        self._next_tick = 1
        self._checkpoint_number = 0
        self._steps_to_checkpoint = 0
        self._random: Random | None = None
        if checkpoint is None:
            self.state = rules.game.start(self)
            checkpoint = self._save()
        self._load(checkpoint)

    @property
    def event_count(self) -> int:
        return self.events_taken + len(self.events)

    def take_events(self) -> tuple[list[bytes], dict[int, int]]:
        taken = self.events, self.audiences
        self.events_taken += len(self.events)
        self.events, self.audiences = [], {}
        return taken

    def view(self, seat: int | None) -> bytes:
        return _encode(self.rules.game.view(self.state, self, seat))

    def advance(self, until: int) -> None:
        """Run the timers and ticks due by `until`."""
        while self.due <= until:
            self.time = self.due
            if self.due == self._timer_due:
                name = min(self._timers, key=self._timers.__getitem__)
                self.cancel_timer(name)
                self.rules.timers[name](self.state, self)
            else:
                self._next_tick += 1
                self.rules.game.tick(self.state, self)
            self._end_step()
        if until > self.time and self.outcome is None:
            self.time = until

    def play(self, entry: Input) -> None:
        """Apply a command. Raises Refused if it is malformed or the game turns it down."""
        time, seat, body = entry
        if time > self.time or time >= self.due:
            self.advance(time)
        if self.outcome is not None:
            raise Refused("match_over", "The match is over.")
        try:
            message = self.rules.decode_command(body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise Refused("bad_command", str(error)[:200]) from None
        # A refused command is a step too, so a game that changes something first still replays.
        self.tail.append(entry)
        self.log.append(entry)
        bot = self.bot_requests.pop(seat, None)
        try:
            self.rules.commands[type(message)](self.state, self, seat, message)
        except Refused:
            if bot is not None:
                self.bot_requests.setdefault(seat, bot)
            self._end_step()
            raise
        self._end_step()

    def note_presence(self, time: int, seat: int, presence: Presence) -> None:
        self.advance(time)
        if self.outcome is not None:
            return
        entry = (time, seat, presence.encode())
        self.tail.append(entry)
        self.log.append(entry)
        if presence == "left":
            self.rules.game.left(self.state, self, seat)
        else:
            self.rules.game.presence(self.state, self, seat, presence == "here")
        self._end_step()

    def replay(self, inputs: Iterable[Input]) -> None:
        for entry in inputs:
            time, seat, body = entry
            if body in _PRESENCE_WORDS:
                self.note_presence(time, seat, cast(Presence, body.decode()))
                continue
            try:
                self.play(entry)
            except Refused:
                continue

    def _end_step(self) -> None:
        if self.outcome is not None:
            self.due = NEVER
            return
        self._steps_to_checkpoint -= 1
        if self._steps_to_checkpoint <= 0:
            self._load(self._save())
            return
        tick_due = self._next_tick * 1000 // self._tick_rate if self.ticking else NEVER
        self.due = tick_due if tick_due < self._timer_due else self._timer_due

    def _save(self) -> Checkpoint:
        return Checkpoint(
            number=self._checkpoint_number + 1,
            time=self.time,
            event_count=self.event_count,
            timers=dict(self._timers),
            ticking=self.ticking,
            next_tick=self._next_tick,
            bot_requests=dict(self.bot_requests),
            bots_asked=dict(self.bots_asked),
            state=_encode(self.rules.game.save(self.state)),
        )

    def _load(self, checkpoint: Checkpoint) -> None:
        """The live match passes through here as well, so it equals one that was recovered."""
        self.latest = checkpoint
        self.tail = []
        self.time = checkpoint.time
        self.ticking = checkpoint.ticking
        self.events_taken = checkpoint.event_count - len(self.events)
        self._timers = dict(checkpoint.timers)
        self._timer_due = min(self._timers.values(), default=NEVER)
        self._next_tick = checkpoint.next_tick
        self.bot_requests = dict(checkpoint.bot_requests)
        self.bots_asked = dict(checkpoint.bots_asked)
        self._checkpoint_number = checkpoint.number
        self._random = None
        self.state = self.rules.game.restore(self.rules.decode_saved(checkpoint.state), self)
        # Restoring ends like a step, to see what is due, but does not count as one.
        self._steps_to_checkpoint = max(1, self.rules.game.checkpoint_every) + 1
        self._end_step()

    # What follows is the `Table` a game sees.

    @property
    def now(self) -> float:
        return self.time / 1000

    @property
    def random(self) -> Random:
        # Seeding anew after each checkpoint keeps the generator's 2.5 kB out of the snapshot.
        if self._random is None:
            self._random = Random(f"{self.setup.seed}:{self._checkpoint_number}")
        return self._random

    def map(self, kind: type[MapT]) -> MapT:
        return msgspec.json.decode(self.setup.map, type=kind)

    def emit(self, event: Message, to: int | Collection[int] | None = None) -> None:
        encoded = _encode(event)
        if to is not None:
            mask = 1 << to if isinstance(to, int) else seat_mask(to)
            self.audiences[len(self.events)] = mask
        self.events.append(encoded)

    def set_timer(self, name: str, seconds: float) -> None:
        if name not in self.rules.timers:
            raise ValueError(f"{name!r} is not a @timer method of {self.rules.title}")
        self._timers[name] = self.time + max(1, round(seconds * 1000))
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
            self._next_tick = -(-(self.time + 1) * self._tick_rate // 1000)
        self.ticking = ticking

    def ask_bot(self, seat: int, level: str | None = None) -> None:
        level = level or self.seats[seat].bot
        if level is not None:
            self.bot_requests[seat] = level
            self.bots_asked[seat] = self.bots_asked.get(seat, 0) + 1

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
        seats = range(len(self.seats))
        if any(given is not None and len(given) != len(seats) for given in (ranks, scores)):
            raise ValueError("ranks and scores need one entry per seat")
        if any(seat not in seats for seat in winners or ()):
            raise ValueError(f"winners must be seats of the match, not {winners!r}")
        if ranks is not None:
            merit = [-rank for rank in ranks]
        elif winners is not None or scores is None:
            merit = [int(seat in (winners or ())) for seat in seats]
        else:
            merit = list(scores)
        self.details = _encode(details)
        self.outcome = Outcome(
            ranks=[1 + sum(other > own for other in merit) for own in merit],
            scores=None if scores is None else msgspec.convert(list(scores), list[int]),
        )


def seat_mask(seats: Iterable[int]) -> int:
    return sum(1 << seat for seat in set(seats))


def visible(events: list[bytes], audiences: dict[int, int], mask: int) -> list[bytes]:
    """The events that the holder of the seats in `mask` may see. An observer's mask is 0."""
    if not audiences:
        return events
    return [
        event
        for index, event in enumerate(events)
        if index not in audiences or audiences[index] & mask
    ]
