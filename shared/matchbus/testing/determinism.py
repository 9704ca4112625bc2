"""The one-call check that a match comes out the same on whichever worker it is restored."""

import inspect
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from matchbus.api.seating import Seat
from matchbus.runtime.lost_fields import LostField, require_every_field
from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint
from matchbus.runtime.rules import AnyGame, Rules
from matchbus.runtime.values import BadValue
from matchbus.testing.alterations import alterations
from matchbus.testing.comparing import excerpts
from matchbus.testing.playtest import Player, Playtest, sample_matches
from matchbus.testing.transcript import Order, Transcript, Trial, ending_of
from matchbus.testing.watched import RecordingMatch, WatchedMatch

HASH_SEEDS = (1, 2, 3)
"""One process each. A set of two strings has an even chance of keeping its order in one."""
TIME_ZONES = ("<-12>12", "<+14>-14", "UTC0")
POINTS = 3
"""Restores per match and process."""
RESAVES = 20

USUAL_CAUSES = (
    "Look for iteration over a set, for state kept on the game or in a module, and for a source "
    "of time or chance other than the table."
)
LOSSY_SAVE = (
    "Something that play depends on is not in what `save` returns, is the order of a set, or is "
    "a change to table.options or table.seats. Or a `float` field holds an int, such as 0 for 0.0."
)
PHYSICS = (
    " If `restore` rebuilds a physics space, which never carries on exactly, pass physics=True."
)


def check_determinism(
    game: type[AnyGame] | Playtest[Any],
    *,
    seats: int | Sequence[Seat] | None = None,
    options: Mapping[str, Any] | None = None,
    player: Player | None = None,
    seed: int = 0,
    rounds: int = 200,
    physics: bool = False,
) -> None:
    """Play `game`, or take the inputs of a `Playtest`, and restore it in other processes.

    Each has another hash seed, another time zone and a clock that leaps, and restores at random
    points. One run has another match beside it, and one saves and restores after every input. With
    `physics` that may change how play goes on, and must only leave the views as they were.

    Raises:
        AssertionError: naming the first event that differs, and the likely cause.
    """
    kind = type(game.match.rules.game) if isinstance(game, Playtest) else game
    try:
        if isinstance(game, Playtest):
            plays = [game]
        else:
            plays = sample_matches(game, seats, options, player, seed=seed, rounds=rounds)
        runs = [FirstRun(play.match) for play in plays]
    except BadValue as error:
        raise AssertionError(f"{kind.__name__} would end as game_error: {error}.") from error
    except LostField as error:
        raise AssertionError(
            f"{kind.__name__} loses data at each checkpoint: {error}. "
            "A subclass comes back as the annotated class, so annotate a union of tagged structs."
        ) from None
    order, random = _order_for(kind), Random(seed)
    batches = [[(run, trial) for run in runs for trial in _trials(run, random)] for _ in HASH_SEEDS]
    batches[0] += [(run, _resaving(run, random)) for run in runs]
    # These go first, so that the other match is the one to fill any cache.
    batches[1][:0] = [(run, _crowded(run)) for run in runs]
    orders = [msgspec.structs.replace(order, trials=[t for _, t in batch]) for batch in batches]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(_run_elsewhere, orders, HASH_SEEDS, TIME_ZONES))

    faults = [
        fault
        for batch, transcripts in zip(batches, answers, strict=True)
        for (match, trial), transcript in zip(batch, transcripts, strict=True)
        if (fault := _compare(match, trial, transcript, physics))
    ]
    if faults:
        first = min(faults, key=lambda fault: (bool(fault.trial.resaves), fault.event))
        transcripts = [transcript for answer in answers for transcript in answer]
        cause = _cause(runs[0].rules, first.trial, transcripts, physics)
        raise AssertionError(f"{order.name} is not deterministic. {first.text}\n{cause}")


class FirstRun(RecordingMatch):
    """A playtest's inputs as a worker would run them, without the kit's extra calls to `save`."""

    def __init__(self, played: WatchedMatch) -> None:
        self.checkpoints: list[tuple[Checkpoint, int]] = []
        """Each with the number of inputs before it."""
        self.origin = played.origin
        rules = Rules(played.rules.name, type(played.rules.game))
        super().__init__(rules, played.setup, self.origin)
        self.replay(played.inputs)
        self.advance(played.time)
        self.ending = ending_of(self)
        for checkpoint, _ in self.checkpoints:
            require_every_field(rules, self.setup, checkpoint)
        if not self.outcome:
            require_every_field(rules, self.setup, self.saved())

    def _load(self, checkpoint: Checkpoint) -> None:
        self.checkpoints.append((checkpoint, len(self.inputs)))
        super()._load(checkpoint)


def _order_for(game: type[AnyGame]) -> Order:
    if "<locals>" in game.__qualname__ or game.__module__ == "__main__":
        raise TypeError(
            f"another process must import {game.__name__}: "
            "define it at the top level of a module other than __main__"
        )
    # pytest can import a test module without putting its root on the path.
    file = Path(inspect.getfile(game))
    depth = game.__module__.count(".") + (file.stem == "__init__")
    path = [*map(str, sys.path), str(file.parents[depth])]
    return Order(path, game.__module__, game.__qualname__, [])


def _trials(match: FirstRun, random: Random) -> list[Trial]:
    """Takeovers, from what a worker would have stored; then a second match from the start."""
    points = random.choices(match.checkpoints, k=POINTS)
    return [
        Trial(match.setup, checkpoint, match.inputs[inputs_before:], match.time)
        for checkpoint, inputs_before in [*points, (match.origin, 0)]
    ]


def _resaving(match: FirstRun, random: Random) -> Trial:
    times = [random.randint(0, match.time) for _ in range(RESAVES)]
    return Trial(match.setup, match.origin, match.inputs, match.time, times)


def _crowded(match: FirstRun) -> Trial:
    return Trial(match.setup, match.origin, match.inputs, match.time, crowded=True)


def _run_elsewhere(order: Order, hash_seed: int, time_zone: str) -> list[Transcript]:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "matchbus.testing.successor"],
        input=msgspec.msgpack.encode(order),
        capture_output=True,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed), "TZ": time_zone},
    )
    if done.returncode:
        raise AssertionError(
            f"The process that restores {order.name} ended with status {done.returncode}:\n"
            + done.stderr.decode(errors="replace")[-4000:]
        )
    return msgspec.msgpack.decode(done.stdout, type=list[Transcript])


@dataclass(frozen=True)
class Fault:
    trial: Trial
    event: int
    text: str


def _compare(match: FirstRun, trial: Trial, found: Transcript, physics: bool) -> Fault | None:
    if trial.resaves:
        how = "Saved and restored after each input"
    elif trial.crowded:
        how = "Run beside another match"
    elif trial.checkpoint:
        how = f"Restored at {trial.checkpoint.time / 1000:g} s in another process"
    else:
        how = "Run from its start in another process"

    def fault(event: int, what: str, here: bytes, there: bytes) -> Fault:
        was, now = excerpts(here, there)
        text = f"{how}, {what} differs.\n  first run: {was}\n  this run:  {now}"
        return Fault(trial, event, text)

    exact = not (physics and trial.resaves)
    pairs = zip_longest(_addressed(match, found.first), _addressed(found, 0)) if exact else ()
    for number, (here, there) in enumerate(pairs, found.first + 1):
        if here != there and (there or not found.error):
            return fault(number, f"event {number}", here or b"nothing", there or b"nothing")
    after_all = found.first + len(found.events) + 1
    if found.error:
        text = f"{how}, it failed before event {after_all}.\n{found.error.rstrip()}"
        return Fault(trial, after_all, text)
    for what, ending in match.ending.items():
        if exact and ending != found.ending[what]:
            return fault(after_all, f"at the end {what}", ending, found.ending[what])
    return None


def _cause(rules: Rules, trial: Trial, transcripts: list[Transcript], physics: bool) -> str:
    if suspects := {line for found in transcripts for line in found.suspects}:
        return " ".join(sorted(suspects))
    if trial.resaves:
        seen = "".join(f"At a checkpoint, {line}.\n" for line in alterations(rules, trial))
        return seen + (LOSSY_SAVE if physics else LOSSY_SAVE + PHYSICS)
    kept = sorted({name for found in transcripts for name in found.kept})
    return "".join(f"It changes {name}, which all matches share.\n" for name in kept) + USUAL_CAUSES


def _addressed(run: Match | Transcript, first: int) -> list[bytes]:
    """The events from index `first` on, each private one with its seats."""
    events = run.events[:]
    for index, mask in run.audiences.items():
        seats = [seat for seat in range(mask.bit_length()) if mask >> seat & 1]
        events[index] += f" to seats {seats}".encode()
    return events[first:]
