"""A finished match as its setup and inputs: the stored and exported form, and running it again."""

import re
import time
import zlib
from collections.abc import Iterator
from typing import Annotated

import msgspec

from matchbus.api.errors import Refused
from matchbus.runtime.cadence import Cadence
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.match import Match
from matchbus.runtime.recording import PackedSegment
from matchbus.runtime.records import SEALED, Checkpoint, Input, Outcome, Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER
from matchbus.runtime.values import UNREADABLE

FORMAT = 1
MAX_BYTES = 24 * 1024 * 1024
"""Of a replay, packed or unpacked. The longest log and recording that a worker keeps fit."""

_HEADER = re.compile(rb"matchbus replay (\d{1,9})\n")


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    match: str
    ended_at: float
    """Unix time."""
    setup: Setup
    inputs: Annotated[list[Input], msgspec.Meta(max_length=2_000_000)] | None
    """None if they could not all be kept."""
    outcome: Outcome
    time: int
    event_count: int
    details_crc: int | None
    digest: int | None = None
    """Either is None if a re-run cannot be held to it, as when a name has been taken out."""
    recording: list[PackedSegment] = []
    """Empty if it could not all be kept."""


def pack(replay: Replay) -> bytes:
    return b"matchbus replay %d\n%b" % (FORMAT, zlib.compress(msgspec.msgpack.encode(replay), 3))


def unpack(packed: bytes) -> Replay:
    """Raises Refused for anything but a sound replay of this format."""
    header = _HEADER.match(packed)
    if header is None:
        raise Refused("replay_failed", "This is not a matchbus replay.")
    if (found := int(header[1])) != FORMAT:
        raise Refused(
            "replay_version", f"This replay has format {found}, and this matchbus reads {FORMAT}."
        )
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(packed[header.end() :], MAX_BYTES + 1)
        if max(len(body), len(packed)) > MAX_BYTES:
            raise Refused("replay_too_long", f"A replay is {MAX_BYTES >> 20} MB at most.")
        if not inflater.eof:
            raise Refused("replay_failed", "This replay is cut short.")
        return msgspec.msgpack.decode(body, type=Replay)
    except (zlib.error, *UNREADABLE):
        raise Refused("replay_failed", "This replay is damaged.") from None


def inputs_of(replay: Replay) -> list[Input]:
    """Raises Refused if some are missing."""
    if replay.inputs is None:
        raise Refused("replay_incomplete", "This match was too large to keep, or part was lost.")
    return replay.inputs


def rerun(replay: Replay, seconds: float) -> Iterator[Match]:
    """Yield the match at its start, then whenever it has events, at the game's send rate.

    A game with view sync is also yielded at its `sync_rate`, while it changes.
    What was yielded is the real match only if this ends without an exception.

    Raises:
        Refused: the rules are not those it was played by, they end it differently, or the run
            takes more than `seconds`. An exception from the game is the `__cause__`.
    """
    rules, inputs = rules_for(replay.setup.game, replay.setup.version), inputs_of(replay)
    check_not_migrated(inputs, rules.version)
    deadline = time.monotonic() + seconds
    try:
        # A replay does not say whether its numbers were checked, which only a failure shows.
        match = Match(rules, replay.setup, strict=replay.outcome.aborted == "game_error")
        # Revision 0, which kept neither of these, took a generator of winners for a draw.
        match.strict_finish |= replay.digest is not None or bool(replay.recording)
        yield match
        syncing = Cadence(match, rules.game.sync_rate) if rules.game.sync_rate else None
        for _ in _steps(match, inputs, replay.time, syncing):
            if (syncing and syncing.take_turn()) or match.events:
                yield match
                match.take_events()
            if match.event_count > replay.event_count or time.monotonic() > deadline:
                break
    except Exception as error:
        raise Refused("replay_failed", "The game hit an error in this replay.") from error
    if time.monotonic() > deadline:
        raise Refused("replay_too_long", f"This match takes over {seconds:g} s to run again.")
    _check_ending(match, replay)


def check_not_migrated(inputs: list[Input], version: int) -> None:
    """Raises Refused. What a migration changed may show only in views, which no digest covers."""
    for entry in inputs:
        if (seal := checkpoint_in(entry)) and seal.version not in (None, version):
            raise Refused("replay_version", "This match was migrated to another version.")


def checkpoint_in(entry: Input) -> Checkpoint | None:
    """Raises Refused if it is damaged."""
    _, seat, body = entry
    try:
        return msgspec.msgpack.decode(body, type=Checkpoint) if seat == SEALED and body else None
    except UNREADABLE:
        raise Refused("replay_failed", "This replay is damaged.") from None


def rules_for(game: str, version: int) -> Rules:
    """Raises Refused unless that version is the one installed."""
    rules = installed_games().get(game)
    if rules is None:
        raise Refused("replay_version", f"The game {game[:64]!r} is not installed.")
    if rules.version != version:
        raise Refused(
            "replay_version",
            f"This match was played on version {version} of {rules.title}, "
            f"and version {rules.version} is installed.",
        )
    return rules


def _steps(match: Match, inputs: list[Input], end: int, syncing: Cadence | None) -> Iterator[None]:
    send_rate = match.rules.game.send_rate
    frame = 1000 // send_rate if send_rate else 1

    def run_to(until: int) -> Iterator[None]:
        while match.outcome is None:
            sync_due = syncing.due if syncing else NEVER
            if min(match.due, sync_due) > until:
                return
            match.advance(min(until, sync_due, match.due + -match.due % frame))
            yield

    for entry in inputs:
        yield from run_to(entry[0])
        match.replay((entry,))
        match.inputs.clear()
        yield
    yield from run_to(end)
    match.advance(end)


def _check_ending(match: Match, replay: Replay) -> None:
    comparisons = {
        "number of events": (match.event_count, replay.event_count),
        "result": (match.outcome, None if replay.outcome.aborted else replay.outcome),
        "length": (match.time, replay.time),
        "record of details": (zlib.crc32(match.details), replay.details_crc),
        "course": (match.digest, replay.digest),
    }
    for what, (found, recorded) in comparisons.items():
        if found != recorded and (recorded is not None or what == "result"):
            raise Refused(
                "replay_diverged",
                f"Running this match again gives another {what}. {match.rules.title} has changed "
                "without a new version number, or is not deterministic.",
            )
