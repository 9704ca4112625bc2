"""The tables that a backup holds, as chunks of plain values that either database can load."""

from collections.abc import Iterator
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, delete, exc, exists, insert, select

from matchbus_services.storage import tables
from matchbus_services.storage.correspondence import find_match
from matchbus_services.storage.database import count, upsert
from matchbus_services.storage.statuses import deleted_among, deletion_times

CHUNK_ROWS = 1000

_KEPT = {
    table.name: table
    for table in (
        tables.accounts,
        tables.credentials,
        tables.bans,
        tables.ratings,
        tables.results,
        tables.histories,
        tables.correspondence,
        tables.correspondence_players,
        tables.profiles,
        tables.owed_rewards,
        tables.contacts,
        tables.mutes,
        tables.reports,
    )
}
_MERGED = {table.name: table for table in (tables.deletions, tables.running_worlds)}
"""These serve the matches in Redis, which a restore leaves running, so it only adds to them."""
_ALL = _KEPT | _MERGED


class Chunk(msgspec.Struct, forbid_unknown_fields=True):
    table: str
    columns: list[str]
    rows: list[Any]


def read_chunks(connection: Connection) -> Iterator[Chunk]:
    """Needs a snapshot."""
    counter = select(tables.counters.c.value).where(tables.counters.c.name == "accounts")
    yield Chunk("account_count", ["value"], [(connection.scalar(counter),)])
    for name, table in _ALL.items():
        result = connection.execute(select(table).execution_options(yield_per=CHUNK_ROWS))
        for rows in result.partitions():
            yield Chunk(str(name), list(map(str, table.c.keys())), list(map(tuple, rows)))


def load_chunk(connection: Connection, chunk: Chunk) -> None:
    """Call `rebuild_counts` after the last. Raises ValueError."""
    if chunk.table == "account_count":
        ((made,),) = msgspec.convert(chunk.rows, tuple[tuple[int]])
        count_accounts(connection, made)
        return
    table = _ALL.get(chunk.table)
    if table is None or chunk.columns != table.c.keys():
        raise ValueError(f"it holds the foreign table {chunk.table[:80]!r}")
    rows: list[Any] = msgspec.convert(chunk.rows, _rows_type(table))
    named = [dict(zip(chunk.columns, row, strict=True)) for row in rows]
    try:
        if chunk.table in _MERGED:
            _merge(connection, table, named)
        else:
            connection.execute(insert(table), named)
    except (exc.IntegrityError, exc.DataError, OverflowError):
        raise ValueError(f"its rows of {chunk.table} do not fit together") from None
    if table is tables.correspondence_players:
        _undo_deletions(connection, rows)


def _merge(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Of two rows with one key, the later stands."""
    (key,) = table.primary_key
    same = select(key, table.c.expires_at).where(key.in_([row[key.name] for row in rows]))
    expiries = dict(connection.execute(same).all())
    later = [row for row in rows if row["expires_at"] > expiries.get(row[key.name], 0)]
    upsert(connection, table, later, "replace")


def _undo_deletions(connection: Connection, seats: list[tuple[str, str, bool]]) -> None:
    """One made since the backup must not count when these matches end. An earlier one stands."""
    deleted = deletion_times(connection, {player for player, _, _ in seats})
    for player, id, _ in seats:
        match = find_match(connection, id) if player in deleted else None
        if match and deleted_among(connection, [player], match.started_at):
            connection.execute(delete(tables.deletions).where(tables.deletions.c.player == player))


def _rows_type(table: Table) -> Any:
    """SQLite would store a value of any type."""
    kinds = [c.type.python_type | None if c.nullable else c.type.python_type for c in table.c]
    return list[tuple[*kinds]]  # type: ignore[valid-type]


def count_accounts(connection: Connection, made: int) -> None:
    """No number is given out twice, so the count only rises."""
    count(connection, "accounts", max(0, made - count(connection, "accounts", 0)))


def has_data(connection: Connection) -> bool:
    return any(connection.scalar(select(exists().select_from(table))) for table in _KEPT.values())


def delete_data(connection: Connection) -> None:
    for table in _KEPT.values():
        connection.execute(delete(table))
