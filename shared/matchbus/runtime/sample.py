"""A match saved at one moment, to try another version of its game on."""

import msgspec
from msgspec.structs import replace

from matchbus.runtime.fields import unknown_paths
from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER


class Sample(msgspec.Struct):
    state: msgspec.Raw
    """Apart from its checkpoint, so that a person can read and edit it."""
    setup: Setup
    checkpoint: Checkpoint


def write_sample(setup: Setup, checkpoint: Checkpoint) -> bytes:
    sample = Sample(msgspec.Raw(checkpoint.state), setup, replace(checkpoint, state=b""))
    return msgspec.json.format(msgspec.json.encode(sample)) + b"\n"


def read_sample(content: bytes) -> tuple[Setup, Checkpoint]:
    sample = msgspec.json.decode(content, type=Sample)
    return sample.setup, replace(sample.checkpoint, state=bytes(sample.state))


class LostField(ValueError):
    """Restoring a match would drop a field of its saved state."""


def require_every_field(rules: Rules, setup: Setup, checkpoint: Checkpoint) -> None:
    """Raises LostField. A worker restores such a state all the same, and the match goes on."""
    if unread := _unread_fields(rules, checkpoint):
        # What `save` works out again, such as a summary, is not lost.
        again = _unread_fields(rules, Match(rules, setup, checkpoint, strict=False).saved())
        if lost := [path for path in unread if path not in again or again[path] != unread[path]]:
            raise LostField(
                f"the state's annotations have no field for {lost[0]}, so it would be lost"
            )


def _unread_fields(rules: Rules, checkpoint: Checkpoint) -> dict[str, object]:
    state = checkpoint.state
    return dict(unknown_paths(rules.decode_saved(state), msgspec.json.decode(state)))


def try_out(match: Match) -> None:
    """Do to a match just restored what a worker soon would. Raises what the game does."""
    match.finish_migration()
    taken = [n for n, seat in enumerate(match.seats) if not seat.vacant]
    for seat in (None, *taken):
        match.rules.decode_view(match.view(seat))
    if match.due != NEVER:
        match.advance(match.due)
