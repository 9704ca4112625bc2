"""Takes a deleted player out of results, and out of the worlds that still run."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, func, literal, select, tuple_, update

from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus_services.storage.database import DAY_MS, now_ms, padded, upsert
from matchbus_services.storage.results import GUEST_HISTORY_MS, decode_record, find_records
from matchbus_services.storage.statuses import with_accounts
from matchbus_services.storage.tables import deletions, histories, results, running_worlds

DELETED = "deleted"
"""In a result, in place of a player's id."""
RETIRED = f"{DELETED}:"
"""In a history, before the id of a deleted player."""
WORLD_MS = 365 * DAY_MS
"""How long a world may go on, and still have a deleted leaver taken out of its replay."""

_REWRITE = update(results).where(results.c.match == bindparam("id"))


def note_running_worlds(connection: Connection, worlds: set[str]) -> None:
    """For those that players have just left. A world's end may be recorded before their parts."""
    running = worlds - find_records(connection, list(worlds)).keys() if worlds else ()
    rows = [{"match": world, "expires_at": now_ms() + WORLD_MS} for world in running]
    upsert(connection, running_worlds, rows, "replace")


def note_deleted_leaver(connection: Connection, worlds: Collection[str], player: str) -> None:
    """Those of the worlds that still run may outlast the deletion's own row."""
    listed = select(running_worlds.c.match).where(running_worlds.c.match.in_(padded(worlds)))
    running = connection.scalars(listed).all() if worlds else ()
    times = {"deleted_at": now_ms(), "expires_at": now_ms() + WORLD_MS}
    upsert(connection, deletions, [{"player": f"{w} {player}", **times} for w in running], "keep")


def end_world(connection: Connection, world: str) -> set[str]:
    """Returns the players who left it and have been deleted."""
    connection.execute(delete(running_worlds).where(running_worlds.c.match == world))
    noted = delete(deletions).where(
        deletions.c.player > f"{world} ", deletions.c.player < f"{world}!"
    )
    keys = connection.scalars(noted.returning(deletions.c.player))
    return {key.removeprefix(f"{world} ") for key in keys}


def anonymise(past: PastMatch, players: Collection[str]) -> PastMatch:
    seats = [
        replace(seat, name=DELETED_NAME, player=DELETED) if seat.player in players else seat
        for seat in past.seats
    ]
    return replace(past, seats=seats)


def deleted_seats(past: PastMatch) -> list[int]:
    return [number for number, seat in enumerate(past.seats) if seat.player == DELETED]


class RetiredEntry(NamedTuple):
    ended_at: int
    match: str
    past: PastMatch | None
    """Without the player's name. None if it has expired."""


def retire_history(connection: Connection, player: str) -> None:
    """Hide it under another id, where it lists the results that still have the player's name."""
    own = update(histories).where(histories.c.player == player)
    connection.execute(own.values(player=RETIRED + player, public=False, expires_at=None))


def next_retired(connection: Connection) -> str | None:
    """A player whose retired history is not empty yet."""
    first = select(func.min(histories.c.player)).where(histories.c.player >= RETIRED)
    found: str = connection.scalar(first) or ""
    return found.removeprefix(RETIRED) if found.startswith(RETIRED) else None


def read_retired(connection: Connection, player: str, most: int) -> list[RetiredEntry]:
    own = select(*histories.c["ended_at", "match"]).where(histories.c.player == RETIRED + player)
    keys = connection.execute(own.order_by(*histories.primary_key).limit(most)).all()
    records = find_records(connection, padded(match for _, match in keys))
    pasts = {match: anonymise(decode_record(record), [player]) for match, record in records.items()}
    return [RetiredEntry(ended_at, match, pasts.get(match)) for ended_at, match in keys]


def erase_retired(connection: Connection, player: str, entries: list[RetiredEntry]) -> None:
    """For the first that `read_retired` gave. Results that no other account has expire."""
    key, last = tuple_(*histories.c["ended_at", "match"]), tuple_(*map(literal, entries[-1][:2]))
    connection.execute(delete(histories).where(histories.c.player == RETIRED + player, key <= last))
    batch = [entry.past for entry in entries if entry.past]
    others = {seat.player for past in batch for seat in past.seats if seat.player}
    lasting, soon = with_accounts(connection, others), now_ms() + GUEST_HISTORY_MS
    rows = [
        {
            "id": past.part or past.match,
            "record": msgspec.json.encode(past).decode(),
            "expires_at": None if any(seat.player in lasting for seat in past.seats) else soon,
        }
        for past in batch
    ]
    if rows:
        connection.execute(_REWRITE, rows)
    note_deleted_leaver(connection, {past.match for past in batch if past.part}, player)
