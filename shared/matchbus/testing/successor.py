"""The determinism check's other process. It stands for the worker that takes a match over.

As in a worker, one instance of the game serves every trial, so what it keeps on itself shows.
"""

import os
import random
import sys
import time
import traceback
from collections.abc import Callable
from functools import reduce
from importlib import import_module

import msgspec

from matchbus.runtime.match import Match
from matchbus.runtime.rules import Rules
from matchbus.runtime.values import BadValue, encode_state
from matchbus.testing.comparing import excerpts
from matchbus.testing.transcript import Order, Transcript, Trial, ending_of, views_of
from matchbus.testing.watched import RecordingMatch

CLOCKS = ("time", "monotonic", "perf_counter", "process_time")


class WildClock:
    """Leaps days at each reading, so that even a game that counts whole hours is caught."""

    def __init__(self) -> None:
        self.readings = 0
        self._random = random.Random()
        for name in CLOCKS:
            setattr(time, name, self._leaping(getattr(time, name), 1))
            setattr(time, f"{name}_ns", self._leaping(getattr(time, f"{name}_ns"), 10**9))

    def _leaping(self, clock: Callable[[], float], second: int) -> Callable[[], float]:
        def read() -> float:
            self.readings += 1
            return clock() + (self.readings * 200_000 + self._random.randrange(100_000)) * second

        return read


class ViewChanged(Exception):
    """Saving and restoring changed what players see."""


class StateChanged(Exception):
    """Taking the views changed the state."""


def run(rules: Rules, trial: Trial, clock: WildClock) -> Transcript:
    readings, dice = clock.readings, random.getstate()
    transcript = Transcript(trial.checkpoint.event_count if trial.checkpoint else 0, [], {}, {})
    try:
        match = RecordingMatch(rules, trial.setup, trial.checkpoint)
        transcript.events, transcript.audiences = match.events, match.audiences
        resaves = sorted(trial.resaves, reverse=True)
        for entry in [*trial.inputs, None]:
            while resaves and (entry is None or resaves[-1] < entry[0]):
                match.advance(resaves.pop())
                resave(match)
            if entry:
                match.replay([entry])
                if trial.resaves:
                    resave(match)
        match.advance(trial.until)
        transcript.ending = ending_of(match)
    except ViewChanged as change:
        transcript.error = str(change)
    except StateChanged:
        transcript.error = "`view` changed the state."
        transcript.suspects.append("A recovery takes no views, so have `view` work on copies.")
    except BadValue as error:
        transcript.error = f"It would end as game_error: {error}."
        transcript.suspects.append("The engine cannot keep that value.")
    except Exception:
        transcript.error = traceback.format_exc()
    if clock.readings != readings:
        transcript.suspects.append("It reads a clock of `time`. Use table.now.")
    if random.getstate() != dice:
        transcript.suspects.append("It uses the global `random`. Use table.random.")
    return transcript


def resave(match: Match) -> None:
    if match.outcome:
        return
    game = match.rules.game
    saved, before = encode_state(game.save(match.state)), views_of(match)
    if encode_state(game.save(match.state)) != saved:
        raise StateChanged
    match.state = game.restore(match.rules.decode_saved(saved), match)
    for what, after in views_of(match).items():
        if before[what] != after:
            was, now = excerpts(before[what], after)
            raise ViewChanged(
                f"Saving and restoring changed {what}.\n  before: {was}\n  after:  {now}"
            )


def main() -> None:
    # What the game prints must not mix with the answer.
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    order = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Order)
    sys.path[:] = order.path
    clock = WildClock()
    game_class = reduce(getattr, order.name.split("."), import_module(order.module))
    rules = Rules(order.name, game_class)  # type: ignore[arg-type]
    with answer:
        answer.write(msgspec.msgpack.encode([run(rules, trial, clock) for trial in order.trials]))


if __name__ == "__main__":
    main()
