"""Sleeping matches. A row changes only from the revision that its writer read."""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, delete, func, select, update

from matchbus.bus.messages import Start
from matchbus.native.correspondence import CorrespondenceSummary
from matchbus.runtime.records import Outcome
from matchbus_services.storage import results, statuses
from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.locks import lock_players
from matchbus_services.storage.stored_match import StoredMatch
from matchbus_services.storage.tables import correspondence as matches
from matchbus_services.storage.tables import correspondence_players as players

LEASE_MS = 10_000
"""A match that was taken to be woken, and has not been by then, falls due again."""
MAX_PER_PLAYER = 100
MAX_LISTED = MAX_PER_PLAYER + 20
TOO_MANY = Outcome(
    aborted="too_many", reason=f"A player already has {MAX_PER_PLAYER} such matches."
)

_IS_MATCH = matches.c.match == bindparam("id")
_RECORD = select(matches.c.record).where(_IS_MATCH)
_CHANGE = update(matches).where(_IS_MATCH, matches.c.revision == bindparam("read"))
_OF_PLAYER = matches.join(players, players.c.match == matches.c.match)
_NEXT_DUE = select(func.min(matches.c.due_at))

_decode_summary = msgspec.json.Decoder(CorrespondenceSummary).decode


def row_of(match: StoredMatch, now: int) -> dict[str, Any]:
    return {
        "revision": match.revision,
        "running": not match.outcome,
        "due_at": match.due_at(now),
        "summary": msgspec.json.encode(match.summary()).decode(),
        "record": match.pack(),
    }


def find_match(connection: Connection, id: str, *, lock: bool = False) -> StoredMatch | None:
    record = connection.scalar(_RECORD.with_for_update() if lock else _RECORD, {"id": id})
    return StoredMatch.unpack(record) if record else None


def running_matches(connection: Connection) -> Iterator[StoredMatch]:
    running = select(matches.c.record).where(matches.c.running)
    return map(StoredMatch.unpack, connection.scalars(running.execution_options(yield_per=100)))


def open_match(connection: Connection, start: Start, now: int) -> None:
    """One that is over a player's limit ends at its first wake."""
    match = StoredMatch.new(start, now)
    lock_players(connection, match.players)
    if has_too_many(connection, match.players):
        match.ending = TOO_MANY
    add_match(connection, match, now)


def add_match(connection: Connection, match: StoredMatch, now: int) -> None:
    """Does nothing if it is there, or has been. Needs `lock_players`."""
    if find_match(connection, match.id) or results.find_result(connection, match.id):
        return
    for player in statuses.deleted_among(connection, match.players, now):
        match.forget(player)
    upsert(connection, matches, [{"match": match.id, **row_of(match, now)}], "keep")
    seated = [{"player": id, "match": match.id, "seated": True} for id in match.players]
    upsert(connection, players, seated, "keep")


def replace_match(connection: Connection, match: StoredMatch, now: int) -> bool:
    """Store it as its next revision. False if another writer has changed it since it was read."""
    read, match.revision = match.revision, match.revision + 1
    values = row_of(match, now) | {"id": match.id, "read": read}
    return connection.execute(_CHANGE, values).rowcount == 1


def skip_revisions(connection: Connection, id: str, last: int, now: int) -> None:
    """Store it unchanged, as the revision after `last`."""
    if match := find_match(connection, id, lock=True):
        read, match.revision = match.revision, last + 1
        connection.execute(_CHANGE, row_of(match, now) | {"id": id, "read": read})


def set_due(connection: Connection, match: StoredMatch, due_at: int) -> None:
    connection.execute(_CHANGE, {"id": match.id, "read": match.revision, "due_at": due_at})


def delete_match(connection: Connection, match: StoredMatch) -> None:
    everyone = players.c.player.in_([each.id for each in match.start.players if each])
    connection.execute(delete(matches).where(matches.c.match == match.id))
    connection.execute(delete(players).where(everyone, players.c.match == match.id))


def unseat(connection: Connection, match: str, left: Collection[str]) -> None:
    own = update(players).where(players.c.player.in_(left), players.c.match == match)
    connection.execute(own.values(seated=False))


def order_end(connection: Connection, match: StoredMatch, reason: str) -> None:
    """It takes no more moves, and ends at its next wake. Needs the match's lock."""
    match.ending = Outcome(aborted="ended_by_operator", reason=reason)
    replace_match(connection, match, now_ms())


def erase_player(connection: Connection, player: str) -> None:
    """Their matches lose their name at once, and hear that they have left at the next wake."""
    own = players.c.player == player
    for id in connection.scalars(select(players.c.match).where(own)).all():
        if match := find_match(connection, id, lock=True):
            match.forget(player)
            replace_match(connection, match, now_ms())
    # Last, since a move that unseats them holds its match's row first.
    connection.execute(delete(players).where(own))


def has_too_many(connection: Connection, seated: Collection[str]) -> bool:
    counts = select(func.count()).select_from(_OF_PLAYER).group_by(players.c.player)
    running = counts.where(players.c.player.in_(seated), players.c.seated, matches.c.running)
    return any(count >= MAX_PER_PLAYER for count in connection.scalars(running))


def list_matches(connection: Connection, player: str) -> list[CorrespondenceSummary]:
    """Those that run, and then the latest to end."""
    own = select(matches.c.summary).select_from(_OF_PLAYER)
    own = own.where(players.c.player == player, players.c.seated)
    ordered = own.order_by(matches.c.running.desc(), matches.c.due_at.desc())
    return list(map(_decode_summary, connection.scalars(ordered.limit(MAX_LISTED))))


def next_due(connection: Connection) -> int | None:
    due_at: int | None = connection.scalar(_NEXT_DUE)
    return due_at


def take_due(connection: Connection, most: int) -> list[str]:
    now = now_ms()
    due = select(matches.c.match).where(matches.c.due_at <= now).order_by(matches.c.due_at)
    oldest = due.limit(most).with_for_update(skip_locked=True)
    lease = update(matches).where(matches.c.match.in_(oldest)).values(due_at=now + LEASE_MS)
    return list(connection.scalars(lease.returning(matches.c.match)))
