"""A replay without the names of players who have been deleted."""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from matchbus.api.errors import Refused
from matchbus.api.seating import Seat
from matchbus.runtime.recording import PackedSegment, pack_segment, unpack_segment
from matchbus.runtime.records import JOIN, SEALED, Input, Setup
from matchbus.runtime.replay import Replay, checkpoint_in

DELETED_NAME = "Deleted player"


def players_of(setup: Setup, inputs: list[Input] | None) -> set[str]:
    """The ids of all who have had a seat."""
    joined = (_joiner(body) for _, _, body in inputs or () if body.startswith(JOIN))
    return {seat.player for seat in (*setup.seats, *joined) if seat.player}


def _joiner(body: bytes) -> Seat:
    return msgspec.json.decode(body.removeprefix(JOIN), type=Seat)


def _bare(entry: Input) -> bytes:
    with suppress(Refused):
        if seal := checkpoint_in(entry):
            return msgspec.msgpack.encode(seal.bare())
    return b""


def without_names(replay: Replay, seats: Collection[int], players: Collection[str] = ()) -> Replay:
    """Seats change hands in a drop-in match, so there only the ids of `players` count.

    The events and views of a re-run lose the name too, so they no longer fit the checksums.
    """
    setup, words = replay.setup, list[str]()
    aliases = defaultdict[str, str](lambda: f"deleted:{secrets.token_hex(8)}")

    def renamed(seat: Seat, number: int | None = None) -> Seat:
        if seat.player not in players and (setup.seating or number not in seats):
            return seat
        words.extend(filter(None, (seat.name, seat.player)))
        return replace(seat, name=DELETED_NAME, player=seat.player and aliases[seat.player])

    def cleaned(entry: Input) -> Input:
        at, seat, body = entry
        if body.startswith(JOIN):
            return at, seat, JOIN + msgspec.json.encode(renamed(_joiner(body)))
        return (at, seat, _bare(entry)) if seat == SEALED else entry

    first = [renamed(seat, number) for number, seat in enumerate(setup.seats)]
    inputs = replay.inputs and list(map(cleaned, replay.inputs))
    # Without the inputs, there is no telling under which name a player joined.
    unknown = setup.seating and inputs is None
    return replace(
        replay,
        setup=replace(setup, seats=first),
        inputs=inputs,
        details_crc=None,
        digest=None,
        recording=[] if unknown else [_segment_without(words, each) for each in replay.recording],
    )


def name_remover(names: Collection[str]) -> Callable[[bytes], bytes]:
    """It takes the names out of the strings in a piece of JSON."""
    words = re.compile("|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in names))
    as_json = [msgspec.json.encode(name)[1:-1] for name in names]

    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return dict(
                (key, item) if key == "type" else (rename(key), rename(item))
                for key, item in value.items()
            )
        if isinstance(value, list):
            return list(map(rename, value))
        return words.sub(DELETED_NAME, value) if isinstance(value, str) else value

    def clean(json: bytes) -> bytes:
        found = any(name in json for name in as_json)
        return msgspec.json.encode(rename(msgspec.json.decode(json))) if found else json

    return clean


def _segment_without(names: list[str], packed: PackedSegment) -> PackedSegment:
    segment, clean = unpack_segment(packed), name_remover(names)
    for _, _, events in segment.frames:
        events[:] = map(clean, events)
    for keyframe in segment.keyframes.values():
        keyframe.view = clean(keyframe.view)
    return pack_segment(segment)[0]
