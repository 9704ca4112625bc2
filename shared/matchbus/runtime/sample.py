"""A match saved at one moment, to try another version of its game on."""

import msgspec
from msgspec.structs import replace

from matchbus.runtime.match import Match
from matchbus.runtime.migration import check_setup
from matchbus.runtime.records import Checkpoint, Setup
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


def try_out(match: Match) -> None:
    """Do to a match just restored what a worker soon would.

    Raises CannotMigrate, or what the game does.
    """
    check_setup(match.rules, match.setup, match.roster)
    match.finish_migration()
    taken = [n for n, seat in enumerate(match.seats) if not seat.vacant]
    for seat in (None, *taken) if match.rules.game.observers else taken:
        match.rules.decode_view(match.view(seat))
    if match.due != NEVER:
        match.advance(match.due)
