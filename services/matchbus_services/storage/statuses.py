"""Which players have accounts, and which have been deleted."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, select

from matchbus import Refused
from matchbus.model import is_outside
from matchbus_services.storage.database import now_ms
from matchbus_services.storage.tables import accounts, deletions

START_MS = 5000
"""A match that starts this soon after a deletion may have seated the player before it."""

_ACCOUNTS = select(accounts.c.player, accounts.c.name).where(
    accounts.c.player.in_(bindparam("players", expanding=True))
)
_DELETIONS = select(deletions).where(deletions.c.player.in_(bindparam("players", expanding=True)))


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
