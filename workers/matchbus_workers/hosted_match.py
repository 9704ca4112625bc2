"""One match's game on a worker: loading it, saving it, and containing its faults."""

from bisect import bisect
from collections.abc import Container, Iterable
from itertools import accumulate
from zlib import crc32

from matchbus import Refused
from matchbus.bus.messages import (
    BotFailed,
    BotMove,
    LogChunk,
    MatchUpdate,
    Rejection,
    Signal,
    encode,
)
from matchbus.logs import game_log, log, log_line
from matchbus.runtime.lost_fields import refuse_renamed_field
from matchbus.runtime.match import Match
from matchbus.runtime.recorder import Recorder
from matchbus.runtime.records import GAME_ERROR, MAX_BOT_FAILURES, Outcome
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER
from matchbus.runtime.values import MAX_VALUE_BYTES
from matchbus_workers.budget import MAX_LOG_BYTES
from matchbus_workers.stored import KEPT_SIGNALS, Record

MAX_EVENTS_OF_A_FAULT = 1000
GAME_FAULTS = BaseException
"""Signals reach a worker through its loop, so even a KeyboardInterrupt is the game's own."""
DIVERGED = Outcome(
    aborted="diverged", reason="The server could not bring this match back as it was."
)


class HostedMatch:
    """Times are on the shard's clock. A fault in the game ends this match and goes no further."""

    match: Match

    def __init__(self, record: Record, *, recovering: bool = False) -> None:
        """While `recovering`, it runs again what its players have been shown."""
        self._recovering = recovering
        self._recorder = Recorder(record.recorded)
        self.id = record.start.match
        self.record = record
        self.due = NEVER
        self.aborted: Outcome | None = None
        self.loaded = False
        if not record.revision:
            self._recorder.give_up()

    @property
    def outcome(self) -> Outcome | None:
        return self.aborted or self.match.outcome

    def load(self, rules: Rules) -> None:
        """Start the game, or bring it back to where the record left it."""
        record = self.record
        try:
            setup, strict = record.start.setup, record.revision > 0
            refuse_renamed_field(rules, setup, record.checkpoint)
            on_log = None if self._recovering else self._log
            self.match = match = Match(
                rules, setup, record.checkpoint, strict=strict, on_log=on_log
            )
            match.catch_up(record.tail, record.time)
            match.inputs.clear()
            self.loaded = True
        except GAME_FAULTS:
            self._fail()
        if self.loaded and self._recorder.wants_keyframe:
            self._record_view()

    def resume(self, digests: Container[int] | None) -> None:
        """End a recovery. `digests` hold that of what was shown, if anything was run again."""
        self._recovering = False
        if self.aborted:
            return
        match = self.match
        match.on_log = self._log
        if digests is not None and match.digest not in digests:
            self._diverge()
        elif match.migrated_from is not None:
            try:
                match.finish_migration()
            except GAME_FAULTS:
                self._fail()
                return
            self._record_view()

    def seal(self) -> None:
        """Leave the next owner nothing to run again, since its rules may be others."""
        try:
            if not self.outcome:
                self.match.seal(bare=self.match.at_checkpoint)
        except GAME_FAULTS:
            self._fail()

    def _diverge(self) -> None:
        log.error(
            "match diverged",
            match=self.id,
            game=self.record.start.setup.game,
            why="Running it again did not give what its players saw. The rules have changed, or "
            "they are not deterministic.",
        )
        self.aborted, self.due = DIVERGED, NEVER
        self.match.take_events()
        self._recorder.discard()

    def _log(self, text: str, fields: dict[str, object]) -> None:
        game, time = self.record.start.setup.game, self.match.now if self.loaded else 0
        game_log.info("table.log", match=self.id, game=game, at=time, text=log_line(text, fields))

    def _record_view(self) -> None:
        try:
            self._recorder.add_keyframe(self.match)
        except GAME_FAULTS:
            # A game need not have a view for observers until one comes.
            self._recorder.give_up()

    def abort(self, code: str, reason: str) -> None:
        if not (self.aborted or (self.loaded and self.match.outcome)):
            self.aborted = Outcome(aborted=code, reason=reason)
            self.due = NEVER

    def _fail(self) -> None:
        log.exception("game failed", match=self.id, game=self.record.start.setup.game)
        self.aborted = GAME_ERROR
        self.due = NEVER
        if self.loaded:
            # An endless loop can emit more than a client may leave unread.
            events = self.match.events
            del events[MAX_EVENTS_OF_A_FAULT:]
            del events[bisect(list(accumulate(map(len, events))), MAX_VALUE_BYTES) :]

    def advance(self, clock: int) -> None:
        if self.aborted is None:
            try:
                self.match.advance(clock - self.record.offset)
            except GAME_FAULTS:
                self._fail()

    def _match_time(self, clock: int) -> int:
        time = clock - self.record.offset
        return time if time > 0 else 0

    def play_for_bot(self, clock: int, move: BotMove) -> None:
        self.advance(clock)
        if self.wanted_bots().get(move.seat) != move.request:
            return
        try:
            self.match.play((self._match_time(clock), move.seat, move.command))
        except Refused as refusal:
            log.debug("bot move refused", match=self.id, code=refusal.code)
        except GAME_FAULTS:
            self._fail()
        self.record.bot_failures.pop(move.seat, None)

    def signal(self, clock: int, signal: Signal) -> MatchUpdate:
        """Returns the answer."""
        answer, seen = MatchUpdate(self.id, 0, 0, 0, [], {}, {}), self.record.signals
        try:
            if signal.key not in seen:
                if self.aborted:
                    raise Refused("match_over", "The match is over.")
                self.match.signal(self._match_time(clock), signal.body)
                seen[signal.key] = crc32(signal.body)
                if len(seen) > KEPT_SIGNALS:
                    del seen[next(iter(seen))]
            elif seen[signal.key] != crc32(signal.body):
                raise Refused("key_reused", "That key was used for a different `signal`.")
        except Refused as refusal:
            answer.rejections = {0: [Rejection(0, refusal.code, refusal.reason)]}
        except GAME_FAULTS:
            self._fail()
            answer.rejections = {0: [Rejection(0, "game_error", "The game hit an error.")]}
        return answer

    def note_bot_failure(self, failure: BotFailed) -> None:
        if self.loaded and failure.missing_level in self.match.rules.game.bots:
            return  # That process is of another release, and the move is asked for again.
        failures = self.record.bot_failures
        failures[failure.seat] = failures.get(failure.seat, 0) + 1
        if failures[failure.seat] >= MAX_BOT_FAILURES:
            self.abort("game_error", "A bot could not move, and the game has ended.")

    def _is_rewarded(self) -> bool:
        """A world has no proper end to wait for, so what was earned in it always counts."""
        if self.aborted is None:
            return True
        return self.loaded and self.match.drop_in and self.aborted not in (GAME_ERROR, DIVERGED)

    def _earnings_of(self, seats: Iterable[int]) -> dict[int, bytes]:
        try:
            return self.match.earnings(seats)
        except GAME_FAULTS:
            self._fail()
            return {}

    def wanted_bots(self) -> dict[int, int]:
        """The number of each open request for a bot's move, by seat."""
        if self.outcome:
            return {}
        return {seat: self.match.bots_asked[seat] for seat in self.match.bot_requests}

    def view(self, seat: int | None) -> bytes:
        if self.aborted is None:
            try:
                return self.match.view(seat)
            except GAME_FAULTS:
                self._fail()
        return b"null"

    def save(self) -> bytes:
        """Bring the record up to date, and return a `LogChunk` of what is not yet logged."""
        record = self.record
        if not self.loaded:
            return b""
        match = self.match
        record.checkpoint, record.tail, record.time = match.latest, match.tail, match.time
        chunk = LogChunk(record.inputs_logged, match.inputs, self._recorder.take())
        match.inputs = []
        record.inputs_logged += len(chunk.inputs)
        encoded = encode(chunk) if chunk.inputs or chunk.segment else b""
        if chunk.inputs:
            record.bytes_logged += len(encoded)
            record.bytes_logged -= len(chunk.segment[1].content) if chunk.segment else 0
        if record.bytes_logged <= MAX_LOG_BYTES:
            return encoded
        return encode(LogChunk(0, [], chunk.segment)) if chunk.segment else b""
