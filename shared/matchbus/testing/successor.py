"""The determinism check's other process. It stands for the worker that takes a match over.

As in a worker, one instance of the game serves every trial, so what it keeps on itself shows.
"""

import os
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from importlib import import_module

import msgspec

from matchbus.runtime.rules import Rules
from matchbus.runtime.values import BadValue, encode_state
from matchbus.testing.clock import WildClock
from matchbus.testing.comparing import excerpts
from matchbus.testing.leftovers import kept_by
from matchbus.testing.transcript import Order, Transcript, Trial, ending_of, views_of
from matchbus.testing.watched import RecordingMatch, table_standing


class ViewChanged(Exception):
    """Saving and restoring changed what players see."""


class StateChanged(Exception):
    """Taking the views changed the state, or the part of the table that it names."""


def run(rules: Rules, trial: Trial, clock: WildClock) -> Transcript:
    clock.change_date()
    readings, dice = clock.readings, random.getstate()
    transcript = Transcript(trial.checkpoint.event_count if trial.checkpoint else 0, [], {}, {})
    neighbour = _neighbour(rules, trial, transcript.kept) if trial.crowded else iter(())
    try:
        next(neighbour, None)
        match = RecordingMatch(rules, trial.setup, trial.checkpoint)
        transcript.events, transcript.audiences = match.events, match.audiences
        resaves = sorted(trial.resaves, reverse=True)
        for entry in [*trial.inputs, None]:
            while resaves and (entry is None or resaves[-1] < entry[0]):
                match.advance(resaves.pop())
                resave(match)
            next(neighbour, None)
            if entry:
                match.replay([entry])
                if trial.resaves:
                    resave(match)
        match.advance(trial.until)
        transcript.ending = ending_of(match)
    except ViewChanged as change:
        transcript.error = str(change)
    except StateChanged as change:
        transcript.error = f"`view` changed {change}."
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


def _neighbour(rules: Rules, trial: Trial, kept: set[str]) -> Iterator[None]:
    """Another match on this worker, which is one input ahead. What it changes goes in `kept`."""
    before = kept_by(rules.game)

    def look() -> None:
        kept.update(name for name, mark in kept_by(rules.game).items() if before.get(name) != mark)

    setup = msgspec.structs.replace(trial.setup, seed=f"beside {trial.setup.seed}")
    with suppress(Exception):  # The inputs were not made for its seed.
        match = RecordingMatch(rules, setup, trial.checkpoint)
        yield
        for number, entry in enumerate(trial.inputs, 1):
            match.replay([entry])
            if number.bit_count() == 1:  # Looking is slow, so do it ever more rarely.
                look()
            yield
        match.advance(trial.until)
    look()


def resave(match: RecordingMatch) -> None:
    if match.outcome:
        return
    game = match.rules.game
    saved, table = encode_state(game.save(match.state)), table_standing(match)
    before = views_of(match)
    if encode_state(game.save(match.state)) != saved:
        raise StateChanged("the state")
    for what, part in table_standing(match).items():
        if part != table[what]:
            raise StateChanged(what)
    match.renew_setup()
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
