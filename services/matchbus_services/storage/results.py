"""Results, one row a match, and the histories that point to them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, select

from matchbus.native.matchmaking import PastMatch
from matchbus_services.storage.database import DAY_MS, now_ms, upsert
from matchbus_services.storage.tables import histories, results

GUEST_HISTORY_MS = 2 * DAY_MS
"""It outlasts the guest's token. A repeat of a result is recognised for at least as long."""

decode_record = msgspec.json.Decoder(PastMatch).decode
decode_history = msgspec.json.Decoder(list[PastMatch]).decode

_RECORDS = select(results.c.match, results.c.record).where(
    results.c.match.in_(bindparam("matches", expanding=True))
)


def find_records(connection: Connection, matches: list[str]) -> dict[str, str]:
    """JSON of each `PastMatch` that has been recorded."""
    return {row.match: row.record for row in connection.execute(_RECORDS, {"matches": matches})}


def find_result(connection: Connection, match: str) -> PastMatch | None:
    record = find_records(connection, [match]).get(match)
    return decode_record(record) if record else None


def find_part(connection: Connection, world: str, player: str) -> PastMatch | None:
    """The result of one of the stays that the player has ended in a drop-in match."""
    own = select(histories.c.match).where(histories.c.player == player)
    part = connection.scalar(own.where(histories.c.match.startswith(f"{world}.", autoescape=True)))
    return find_result(connection, part) if part else None


def add_results(
    connection: Connection,
    added: Iterable[tuple[PastMatch, bool, Collection[str]]],
    lasting: Collection[str],
) -> None:
    """Each is a result, whether others may see it, and the players whose histories get it.

    The histories of players who are not `lasting` expire.
    """
    result_rows: dict[int | None, list[dict[str, Any]]] = defaultdict(list)
    history_rows: list[dict[str, Any]] = []
    soon = now_ms() + GUEST_HISTORY_MS
    for past, public, players in added:
        expiries = {player: None if player in lasting else soon for player in players}
        record = msgspec.json.encode(past).decode()
        expires_at = None if None in expiries.values() else soon
        key = past.part or past.match
        row = {"match": key, "record": record, "expires_at": expires_at}
        result_rows[expires_at].append(row)
        entry = {"ended_at": round(past.ended_at * 1000), "match": key, "public": public}
        history_rows += ({**entry, "player": id, "expires_at": at} for id, at in expiries.items())
    # Format 1 gives a result once for each history, and an account's must outlast a guest's.
    upsert(connection, results, result_rows[soon], "keep")
    upsert(connection, results, result_rows[None], "replace")
    upsert(connection, histories, history_rows, "keep")


_ENTRIES = (
    select(histories.c.match, histories.c.ended_at)
    .where(histories.c.player == bindparam("player"), histories.c.public >= bindparam("public"))
    .order_by(histories.c.ended_at.desc(), histories.c.match.desc())
    .offset(bindparam("offset"))
    .limit(bindparam("limit"))
    .subquery()
)
_HISTORY = (
    select(results.c.record)
    .join(_ENTRIES, _ENTRIES.c.match == results.c.match)
    .order_by(_ENTRIES.c.ended_at.desc(), _ENTRIES.c.match.desc())
)


def history(
    connection: Connection, player: str, offset: int, limit: int, *, public_only: bool
) -> bytes:
    """JSON of a list of `PastMatch`, newest first."""
    page = {"player": player, "public": public_only, "offset": offset, "limit": limit}
    return f"[{','.join(connection.scalars(_HISTORY, page))}]".encode()


def last_name(connection: Connection, player: str) -> str | None:
    """As in the player's newest match."""
    newest = decode_history(history(connection, player, 0, 1, public_only=False))
    return next((s.name for past in newest for s in past.seats if s.player == player), None)
