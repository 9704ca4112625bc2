"""Records finished matches. A result and all that follows from it are one transaction."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from matchbus.bus.messages import Finished, LogChunk, Start
from matchbus.native.matchmaking import PastMatch, PastSeat
from matchbus.runtime.anonymous import players_of
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.recording import PackedSegment
from matchbus.runtime.records import Input
from matchbus.runtime.replay import Replay, pack
from matchbus.settings import Settings
from matchbus_services.jobs import posting
from matchbus_services.jobs.rating import Contest, apply_ratings, forfeits
from matchbus_services.profiles import rewards
from matchbus_services.storage import anonymising, posts, replays, results
from matchbus_services.storage.database import Database
from matchbus_services.storage.locks import lock_results
from matchbus_services.storage.statuses import Statuses, deleted_among

_decode_chunk = msgspec.msgpack.Decoder(LogChunk).decode


class EndedMatch(NamedTuple):
    finished: Finished
    start: Start
    ended_at: int
    """Unix ms."""
    inputs: list[Input] | None
    """None if some are lost."""
    recording: Sequence[PackedSegment] = ()

    @property
    def started_at(self) -> int:
        """Going by its length is a last resort, since that leaves out its pauses."""
        return self.start.started_at or self.ended_at - self.finished.time


def stitch(log: Iterable[bytes], count: int) -> list[Input] | None:
    """The first `count` inputs, or None if one is missing. Of two chunks, the later is right."""
    inputs: list[Any] = []
    for chunk in map(_decode_chunk, log):
        inputs += [None] * (chunk.first - len(inputs))
        inputs[chunk.first : chunk.first + len(chunk.inputs)] = chunk.inputs
    del inputs[count:]
    return inputs if len(inputs) == count and all(inputs) else None


def stitch_recording(log: Iterable[bytes], count: int) -> list[PackedSegment]:
    """Its `count` segments, or none if one is missing."""
    segments = dict(chunk.segment for chunk in map(_decode_chunk, log) if chunk.segment)
    whole = segments.keys() >= set(range(count))
    return [segments[number] for number in range(count)] if whole else []


def record(
    database: Database,
    settings: Settings,
    formats: posting.ResultFormats,
    matches: Sequence[EndedMatch],
) -> None:
    """Those that have been recorded are passed over. Raises DatabaseUnavailable."""
    packed = pack_replays(settings, [match for match in matches if not match.finished.leaver])
    with database.write() as connection:
        lock_for(connection, matches)
        record_in(connection, settings, formats, matches, packed)


def lock_for(connection: Connection, matches: Sequence[EndedMatch]) -> None:
    lock_results(connection, _players_in(matches))


def record_in(
    connection: Connection,
    settings: Settings,
    formats: posting.ResultFormats,
    matches: Sequence[EndedMatch],
    packed: Mapping[str, tuple[int, bytes]],
) -> None:
    """`packed` is from `pack_replays`. Needs `lock_for`."""
    new = add_results(connection, matches)
    replays.add_replays(connection, settings, {id: packed[id] for id in new if id in packed})
    nameless = {id: anonymising.deleted_seats(past) for id, (_, past) in new.items()}
    replays.anonymise(connection, {id: seats for id, seats in nameless.items() if seats})
    for match in matches:
        if match.start.setup.seating and not match.finished.leaver:
            _anonymise_leavers(connection, match)
    rewards.add_rewards(connection, installed_games(), new.values())
    bodies = {}
    for id, (finished, past) in new.items():
        if finished.leaver:
            continue
        if settings.webhook_url:
            bodies[posts.Attempt(id, "webhook", 0)] = posting.webhook_body(finished, past)
        if settings.account_api and (post := posting.service_post(finished, formats)):
            bodies[posts.Attempt(id, "result", 0)] = msgspec.json.encode(post)
    posts.add_posts(connection, bodies)


def _anonymise_leavers(connection: Connection, match: EndedMatch) -> None:
    """A drop-in match's replay has players whom its result does not."""
    everyone = players_of(match.start.setup, match.inputs)
    deleted = deleted_among(connection, everyone, match.started_at)
    if deleted := deleted | anonymising.end_world(connection, match.finished.match):
        replays.anonymise(connection, {match.finished.match: []}, deleted)


def add_results(
    connection: Connection, matches: Sequence[EndedMatch]
) -> dict[str, tuple[Finished, PastMatch]]:
    """Rate and store those that are new, and return them. Needs `lock_for`."""
    known = results.find_records(connection, [match.finished.match for match in matches])
    statuses = Statuses(connection, _players_in(matches))
    parts = (each for each in matches if each.finished.leaver and each.finished.match not in known)
    anonymising.note_running_worlds(connection, {part.start.match for part in parts})
    contests: dict[str, Contest] = {}
    for match in matches:
        finished, start, ended_at, inputs, _ = match
        if finished.match in known or finished.match in contests:
            continue
        seats, began = _seats(finished, start), match.started_at
        joined = {seat.player: began + int(seat.joined * 1000) for seat in seats if seat.player}
        deleted = {id for id, at in joined.items() if statuses.is_deleted(id, at)}
        forfeited = forfeits(finished, inputs)
        contests[finished.match] = Contest(finished, start, forfeited, deleted, ended_at)
    new, rows = {}, []
    ratings = apply_ratings(connection, list(contests.values()))
    for contest, rating in zip(contests.values(), ratings, strict=True):
        finished, start, _, deleted, ended_at = contest
        seats = _seats(finished, start)
        changes, unrated = (rating, None) if isinstance(rating, dict) else ({}, rating)
        past = PastMatch(
            match=start.match,
            part=finished.match if finished.leaver else None,
            game=start.setup.game,
            mode=None if unrated == "repeated" else start.mode,
            ended_at=ended_at / 1000,
            seconds=finished.time / 1000,
            seats=[replace(seat, rating_change=changes.get(n)) for n, seat in enumerate(seats)],
            outcome=finished.outcome,
            rated=isinstance(rating, dict),
            unrated=unrated,
        )
        past = anonymising.anonymise(past, deleted) if deleted else past
        if finished.leaver and deleted:
            anonymising.note_deleted_leaver(connection, [start.match], finished.leaver)
        new[finished.match] = finished, past
        public = start.listed or start.queued or start.mode is not None
        rows.append((past, public, {seat.player for seat in seats if seat.player} - deleted))
    results.add_results(connection, rows, statuses.lasting)
    return new


def _players_in(matches: Sequence[EndedMatch]) -> set[str]:
    return {seat.player for m in matches for seat in _seats(m.finished, m.start) if seat.player}


def _seats(finished: Finished, start: Start) -> list[PastSeat]:
    return finished.seats or [
        PastSeat(seat.name, player.id if player else None, seat.team, None)
        for seat, player in zip(start.setup.seats, start.players, strict=True)
    ]


def pack_replays(settings: Settings, matches: Iterable[EndedMatch]) -> dict[str, tuple[int, bytes]]:
    """It runs no rules, so it is cheap."""
    room = replays.packed_budget(settings) - replays.OVERHEAD_BYTES
    if room <= 0:
        return {}
    packed = {}
    for finished, start, ended_at, inputs, recording in matches:
        replay = Replay(
            match=finished.match,
            ended_at=ended_at / 1000,
            setup=start.setup,
            inputs=inputs,
            outcome=finished.outcome,
            time=finished.time,
            event_count=finished.event_count,
            details_crc=zlib.crc32(finished.details),
            digest=finished.digest,
            recording=list(recording),
        )
        if len(whole := pack(replay)) > room:
            whole = pack(replace(replay, recording=[]))
        if len(whole) > room:
            whole = pack(replace(replay, inputs=None, recording=[]))
        packed[finished.match] = ended_at, whole
    return packed
