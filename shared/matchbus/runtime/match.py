"""One match as a deterministic function of its setup and its inputs."""

from collections.abc import Iterable
from typing import Final, cast

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.seating import Seat
from matchbus.runtime.fields import changed_structs
from matchbus.runtime.migration import under_rules
from matchbus.runtime.numbers import with_integers
from matchbus.runtime.records import (
    JOIN,
    SEALED,
    SIGNAL,
    Checkpoint,
    Input,
    Presence,
    Setup,
)
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import MAX_NAME_LENGTH, NEVER, MatchTable, OnLog
from matchbus.runtime.vacancies import with_seat
from matchbus.runtime.values import (
    MAX_REASON_LENGTH,
    UNREADABLE,
    BadValue,
    check_command,
    encode_state,
    encode_value,
    plain_text,
    sendable_text,
)

SHORT_COMMAND_BYTES: Final = 64
"""Up to this, a command is not worth encoding again to drop its padding."""
MAX_LOGGED_CHECKPOINT_BYTES: Final = 256 * 1024

_PRESENCE_WORDS: Final = (b"here", b"away", b"left")
_to_msgpack = msgspec.msgpack.Encoder().encode


class Match(MatchTable):
    """Feed it inputs and time; read `events`, `bot_requests` and `outcome`.

    Times are whole milliseconds since the match began. What is due at or before an input's time
    runs first, so the result does not depend on how often `advance` is called. Any exception but
    `Refused` comes from the game, and leaves the match unusable.
    """

    __slots__ = (
        *("due", "inputs", "latest", "migrated_from", "state", "tail"),
        *("_checkpoint_every", "_migration_finished"),
    )

    def __init__(
        self,
        rules: Rules,
        setup: Setup,
        checkpoint: Checkpoint | None = None,
        *,
        strict: bool = True,
        on_log: OnLog | None = None,
    ) -> None:
        """A checkpoint from an earlier version goes through `Game.migrate`.

        `strict` is false for a match of engine revision 0, which must carry on as it began.
        """
        super().__init__(rules, setup, strict=strict, on_log=on_log)
        self.tail: list[Input] = []
        """The inputs since `latest`, the last checkpoint."""
        self.inputs: list[Input] = []
        """The inputs since the caller last cleared this."""
        self.due = NEVER
        """When the next timer or tick runs."""
        self._checkpoint_every = 1 if setup.correspondence else rules.checkpoint_every
        if checkpoint is None:
            self.state = rules.game.start(self)
            checkpoint = self._save()
        self.digest = checkpoint.digest
        version = checkpoint.version_in(setup)
        self.migrated_from = None if version == rules.version else version
        self._migration_finished = False
        self._load(under_rules(rules, checkpoint, version))

    @property
    def at_checkpoint(self) -> bool:
        """Whether `latest` holds everything, so that nothing would be run again."""
        return self._steps_to_checkpoint == self._checkpoint_every

    @property
    def step(self) -> object:
        """It changes with each command, timer, tick, join and leave."""
        return self._checkpoint_number, self._steps_to_checkpoint, self.outcome is None

    def saved(self) -> Checkpoint:
        """The match as it stands. It goes on from whatever the game's `save` has left."""
        return self._save()

    def catch_up(self, tail: Iterable[Input], time: int) -> None:
        """Run again what followed its checkpoint. The events have been sent, and are dropped."""
        for entry in tail:
            self.replay((entry,))
            self.take_events()
        self.advance(time)
        self.take_events()

    def copy(self) -> "Match":
        """From a second run, since a `save` may change the state, as that of Worms does."""
        copy = Match(self.rules, self.setup, self.latest, strict=self._strict)
        copy.catch_up(self.tail, self.time)
        return copy

    def seal(self, *, bare: bool = False) -> Checkpoint:
        """Take a checkpoint now, as a logged input. Go on only with a `Match` made from it."""
        self.latest, self.tail = self._save(), []
        whole = not bare and len(self.latest.state) <= MAX_LOGGED_CHECKPOINT_BYTES
        logged = self.latest if whole else self.latest.bare()
        self.inputs.append((self.time, SEALED, _to_msgpack(logged)))
        return self.latest

    def finish_migration(self) -> None:
        """Log the migration as a step. A bot's move that is on its way is for the old rules."""
        for seat in self.bot_requests:
            self.bots_asked[seat] += 1
        self._migration_finished = True
        self._load(self.seal())

    def release(self) -> None:
        """Drop the state of an ended match. It often refers back to its table, in a cycle."""
        self.state = None

    def view(self, seat: int | None) -> bytes:
        return encode_value(self.rules.game.view(self.state, self, seat), "a view", self._strict)

    def earnings(self, seats: Iterable[int]) -> dict[int, bytes]:
        """JSON for each of those seats whose player is to be rewarded."""
        earned = self.rules.game.earnings
        # A match that began before its game had profiles has no loadouts, and no rewards.
        return {
            number: encode_value(earned(self.state, self, number), "`earnings`")
            for number in (seats if self.rules.profiles else ())
            if (seat := self.roster[number]).player and seat.loadout and not seat.vacant
        }

    def advance(self, until: int) -> None:
        """Run the timers and ticks due by `until`."""
        try:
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
        except Refused as refusal:
            raise _misplaced("a timer or tick") from refusal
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
            try:
                message = self.rules.decode_command(body)
            except msgspec.ValidationError:
                if not self._strict:
                    raise
                body = with_integers(body)
                message, entry = self.rules.decode_command(body), (time, seat, body)
            if self._strict:
                check_command(message, body)
            if self.migrated_from is not None:
                self._refuse_misread(message, body)
        except (*UNREADABLE, BadValue) as error:
            raise Refused("bad_command", sendable_text(error, 200)) from None
        except Refused as refusal:  # From the command's `__post_init__`.
            make_plain(refusal)
            raise
        if len(body) > SHORT_COMMAND_BYTES and self._strict:
            message, body = self.rules.without_padding(message, body)
            entry = time, seat, body
        # A refused command is a step too, so a game that changes something first still replays.
        self.tail.append(entry)
        self.inputs.append(entry)
        bot = self.bot_requests.pop(seat, None)
        try:
            self.rules.commands[type(message)](self.state, self, seat, message)
        except Refused as refusal:
            make_plain(refusal)
            if bot is not None:
                self.bot_requests.setdefault(seat, bot)
            self._end_step()
            raise
        self.digest += 1
        self._end_step()

    def signal(self, time: int, body: bytes) -> None:
        """Apply a backend's message. Raises Refused as `play` does."""
        self.advance(time)
        if self.outcome is not None:
            raise Refused("match_over", "The match is over.")
        try:
            message = self.rules.read_signal(body)
        except Refused as refusal:  # It may be from the signal's `__post_init__`.
            make_plain(refusal)
            raise
        if self.migrated_from is not None:
            self._refuse_misread(message, body)
        self.tail.append((time, SIGNAL, body))
        self.inputs.append((time, SIGNAL, body))
        try:
            self.rules.signals[type(message)](self.state, self, message)
        except Refused as refusal:
            make_plain(refusal)
            self._end_step()
            raise
        self.digest += 1
        self._end_step()

    def _refuse_misread(self, message: object, body: bytes) -> None:
        """An earlier version's input must not be run again with a renamed field at its default.

        The refusal shows in the digest, even if no event would have.
        """
        # A match of revision 0 may have no digest, and would then go on without the input.
        if self._migration_finished or self.migrated_from == self.rules.version or not self._strict:
            return
        if any(changed_structs(message, msgspec.json.decode(body))):
            raise Refused("bad_command", "It has a field of an earlier version.")

    def note_presence(self, time: int, seat: int, presence: Presence) -> None:
        self.advance(time)
        if self.outcome is not None:
            return
        entry = (time, seat, presence.encode())
        self.tail.append(entry)
        self.inputs.append(entry)
        try:
            if presence == "left":
                if self.drop_in:
                    vacant = msgspec.structs.replace(self.roster[seat], vacant=True)
                    self._set_roster(with_seat(self.roster, seat, vacant))
                    # A bot that stood in would ask for the view of a seat that `left` has cleared.
                    self.cancel_bot(seat)
                self.rules.game.left(self.state, self, seat)
            else:
                self.rules.game.presence(self.state, self, seat, presence == "here")
        except Refused as refusal:
            raise _misplaced("`left` or `presence`") from refusal
        self._end_step()

    def join(self, time: int, number: int, seat: Seat) -> None:
        """Seat a player in a drop-in match. Raises Refused if the game turns them down."""
        self.advance(time)
        if self.outcome is not None:
            raise Refused("match_over", "The match is over.")
        entry = (time, number, JOIN + msgspec.json.encode(seat))
        self.tail.append(entry)
        self.inputs.append(entry)
        before, bot = self.roster, self.bot_requests.pop(number, None)
        self._set_roster(with_seat(before, number, seat))
        try:
            self.rules.joined(self.state, self, number)
        except Refused as refusal:
            make_plain(refusal)
            self._set_roster(before)
            if bot is not None:
                self.bot_requests.setdefault(number, bot)
            self._end_step()
            raise
        self.digest += 1
        self._end_step()

    def replay(self, inputs: Iterable[Input]) -> None:
        for entry in inputs:
            time, seat, body = entry
            if seat == SEALED:
                self.advance(time)
                if self.outcome is None:
                    self._load(self.seal())
                continue
            if body in _PRESENCE_WORDS:
                self.note_presence(time, seat, cast(Presence, body.decode()))
                continue
            try:
                if seat == SIGNAL:
                    self.signal(time, body)
                elif body.startswith(JOIN):
                    self.join(time, seat, msgspec.json.decode(body[len(JOIN) :], type=Seat))
                else:
                    self.play(entry)
            except Refused:
                continue

    def _end_step(self) -> None:
        if self.outcome is not None:
            self.due = NEVER
            return
        self._steps_to_checkpoint -= 1
        if self._steps_to_checkpoint <= 0:
            try:
                self._load(self._save())
            except Refused as refusal:
                raise _misplaced("`save` or `restore`") from refusal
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
            state=encode_state(self.rules.game.save(self.state), self._strict),
            seats=self.roster if self.drop_in else None,
            version=self.rules.version,
            tick_rate=self._tick_rate,
            digest=self.digest,
            option_names=self.rules.option_names,
            choice_names=self.rules.choice_names,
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
        if checkpoint.seats is not None:
            self._set_roster(checkpoint.seats)
        self.state = self.rules.game.restore(self.rules.decode_saved(checkpoint.state), self)
        # Restoring ends like a step, to see what is due, but does not count as one.
        self._steps_to_checkpoint = self._checkpoint_every + 1
        self._end_step()


def make_plain(refusal: Refused) -> None:
    refusal.code = plain_text(refusal.code, MAX_NAME_LENGTH, "a refusal's code")
    refusal.reason = plain_text(refusal.reason, MAX_REASON_LENGTH, "a refusal's reason")


def _misplaced(where: str) -> RuntimeError:
    """Left as it is, the refusal would pass for the answer to whichever command came next."""
    return RuntimeError(f"only a command can be refused, and Refused was raised in {where}")
