"""Which lock guards what. A transaction takes its locks before it reads what they guard.

- `lock_results` guards results, ratings, rewards and packed replays.
- `lock_players` guards whether a player has an account, and their history, profiles, contacts,
  reports and seats in correspondence matches.
- `lock_renderings` guards rendered replays.
- `lock_everything` is the first two, for every player. A deletion takes it, since it rewrites what
  other players have. So whoever holds either of those sees no one deleted meanwhile.

No deadlock can come of them, because they are taken in that order, and all of a transaction's
players at once. They end with their transaction, as a pooler needs. SQLite has one writer, and
takes none.
"""

from collections.abc import Iterable
from zlib import crc32

from sqlalchemy import Connection, text

from matchbus_services.storage.database import MIGRATION_LOCK

MAX_PLAYERS = 1000
"""Locked one by one. By default PostgreSQL has room for 64 locks for each connection it allows."""

# A player's key has 32 bits, so it is none of these.
_RESULTS, _EVERYONE, _RENDERINGS = (MIGRATION_LOCK + n for n in (1, 2, 3))

_TAKE = text(
    "SELECT CASE WHEN key = :shared THEN pg_advisory_xact_lock_shared(key) "
    "ELSE pg_advisory_xact_lock(key) END FROM unnest(CAST(:keys AS bigint[])) AS key"
)


def lock_results(connection: Connection, players: Iterable[str] = ()) -> None:
    """With `lock_players` in the same round trip."""
    if len(distinct := set(players)) > MAX_PLAYERS:
        lock_everything(connection)
    else:
        _take(connection, _RESULTS, _EVERYONE, *_keys_of(distinct), shared=_EVERYONE)


def lock_players(connection: Connection, players: Iterable[str]) -> None:
    _take(connection, _EVERYONE, *_keys_of(players), shared=_EVERYONE)


def lock_renderings(connection: Connection) -> None:
    _take(connection, _RENDERINGS)


def lock_everything(connection: Connection) -> None:
    _take(connection, _RESULTS, _EVERYONE)


def _keys_of(players: Iterable[str]) -> list[int]:
    """Two players who share a key only wait for each other."""
    return sorted({crc32(player.encode()) for player in players})


def _take(connection: Connection, *keys: int, shared: int = -1) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(_TAKE, {"keys": list(keys), "shared": shared})
