"""The workers' `Match`, with the checks that a live one cannot afford."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from matchbus.api.errors import Refused
from matchbus.api.message import Message
from matchbus.logs import log_line
from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import MatchTable
from matchbus.runtime.values import encode_state
from matchbus.testing.comparing import excerpts, sorted_json


class RecordingMatch(Match):
    """Its events are never taken, so the limit on those that wait applies to each step."""

    def _end_step(self) -> None:
        self._untaken_bytes = 0
        super()._end_step()

    def renew_setup(self) -> None:
        """Forget what the game has done to its options and seats, as another worker would."""
        self.options = MatchTable(self.rules, self.setup, strict=True, on_log=None).options
        self._set_roster(self.roster)


class WatchedMatch(RecordingMatch):
    """Keeps all its events with their types, and fails if a refusal changes anything."""

    def __init__(self, rules: Rules, setup: Setup, origin: Checkpoint | None = None) -> None:
        """`rules` must be this match's own. An `origin` must count no events."""
        self.origin = origin
        self.kinds: list[type[Message]] = []
        rules.commands = {kind: partial(_guarded, run) for kind, run in rules.commands.items()}
        rules.signals = {kind: partial(_guarded, run) for kind, run in rules.signals.items()}
        rules.joined = partial(_guarded, rules.joined)
        super().__init__(rules, setup, origin, on_log=self._print)

    def _print(self, text: str, fields: dict[str, object]) -> None:
        print(f"[{self.now:g} s] {log_line(text, fields)}")

    def emit(self, event: Message, to: int | Collection[int] | None = None) -> None:
        if not isinstance(event, Message):
            raise TypeError(f"emit takes a Message, not {event!r}")
        super().emit(event, to)
        self.kinds.append(type(event))


def _guarded(run: Callable[..., object], state: Any, match: Match, *given: int | Message) -> None:
    before = _standing(match)
    try:
        returned = run(state, match, *given)
    except Refused as refusal:
        after = _standing(match)
        for what in before:
            if before[what] != after[what]:
                was, now = excerpts(before[what], after[what])
                raise AssertionError(
                    f"{_step(*given)} was refused ({refusal.code}), but changed {what}. "
                    f"Raise Refused before changing anything.\n  before: {was}\n  after:  {now}"
                ) from refusal
        raise
    if returned is not state and type(returned) is type(state):
        raise AssertionError(
            f"{_step(*given)} returned a new state, which is ignored. Change the state in place."
        )


def _step(first: int | Message, command: int | Message | None = None) -> str:
    if isinstance(first, Message):
        return f"The signal {first!r}"
    return f"{'The taking' if command is None else repr(command)} of seat {first}"


def _standing(match: Match) -> dict[str, bytes]:
    saved = match.rules.game.save(match.state)
    try:
        return {"the state": sorted_json(saved)} | table_standing(match)
    except TypeError:
        encode_state(saved)  # It says what is wrong.
        raise


def table_standing(match: Match) -> dict[str, bytes]:
    parts = {
        "the number of events": match.event_count,
        "the timers": {name: match.time_left(name) for name in match.rules.timers},
        "table.random": hash(match.random.getstate()[1]),
        "the ticking": match.ticking,
        "the requests for bots": (match.bots_asked, match.bot_requests),
        "the outcome": match.outcome,
    }
    return {what: sorted_json(part) for what, part in parts.items()}
