"""Results, one row a match, the histories that point to them, and who in them has been deleted."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, func, literal, select, tuple_, update

from matchbus import Refused
from matchbus.model import is_outside
from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus_services.storage.database import DAY_MS, now_ms, padded, upsert
from matchbus_services.storage.tables import accounts, deletions, histories, results, running_worlds

GUEST_HISTORY_MS = 2 * DAY_MS
"""It outlasts the guest's token. A repeat of a result is recognised for at least as long."""
DELETED = "deleted"
"""In a result, in place of a player's id."""
RETIRED = f"{DELETED}:"
"""In a history, before the id of a deleted player."""
WORLD_MS = 365 * DAY_MS
"""How long a world may go on, and still have a deleted leaver taken out of its replay."""
START_MS = 5000
"""A match that starts this soon after a deletion may have seated the player before it."""

decode_record = msgspec.json.Decoder(PastMatch).decode
decode_history = msgspec.json.Decoder(list[PastMatch]).decode

_RECORDS = select(results.c.match, results.c.record).where(
    results.c.match.in_(bindparam("matches", expanding=True))
)
_ACCOUNTS = select(accounts.c.player, accounts.c.name).where(
    accounts.c.player.in_(bindparam("players", expanding=True))
)
_DELETIONS = select(deletions).where(deletions.c.player.in_(bindparam("players", expanding=True)))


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


def with_accounts(connection: Connection, players: Iterable[str]) -> dict[str, str | None]:
    """Those whose histories last, with their names here, or None if the account service's."""
    asked = set(players)
    outside: dict[str, str | None] = {player: None for player in asked if is_outside(player)}
    rows = connection.execute(_ACCOUNTS, {"players": list(asked - outside.keys())})
    return outside | {row.player: row.name for row in rows}


def deletion_times(connection: Connection, players: Collection[str]) -> dict[str, int]:
    rows = connection.execute(_DELETIONS, {"players": list(players)})
    return {row.player: row.deleted_at for row in rows}


class Statuses:
    """Which of some players have accounts, and which have been deleted, read all at once."""

    def __init__(self, connection: Connection, players: Collection[str]) -> None:
        self.lasting = with_accounts(connection, players) if players else {}
        self._times = deletion_times(connection, players) if players else {}

    def is_deleted(self, player: str, started_at: int) -> bool:
        """For a match that started then."""
        if is_outside(player):  # They may have come back since, under the same id.
            return started_at <= self._times.get(player, 0) + START_MS
        is_gone = player in self._times or player.startswith("account:")
        return is_gone and player not in self.lasting

    def deleted_among(self, players: Iterable[str], started_at: int) -> set[str]:
        return {player for player in players if self.is_deleted(player, started_at)}

    def require_undeleted(self, *players: str, named_at: int | None = None) -> None:
        """Before storing a name that was looked up just now, or `named_at`."""
        if self.deleted_among(players, named_at or now_ms()):
            raise Refused("no_such_player", "That player has been deleted.")


def deleted_among(connection: Connection, players: Collection[str], started_at: int) -> set[str]:
    return Statuses(connection, players).deleted_among(players, started_at)


def require_undeleted(connection: Connection, player: str) -> None:
    """Needs `lock_players`."""
    Statuses(connection, [player]).require_undeleted(player)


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


_REWRITE = update(results).where(results.c.match == bindparam("id"))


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
