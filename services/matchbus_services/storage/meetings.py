"""How often two accounts have been rated against each other in a day, to guard against farming."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from matchbus_services.storage.database import DAY_MS, padded, upsert
from matchbus_services.storage.tables import meetings

_MEETINGS = select(meetings).where(meetings.c.pair.in_(bindparam("pairs", expanding=True)))


class Meetings:
    """How often some pairs have met, read and saved all at once. Needs `lock_results`."""

    def __init__(self, connection: Connection, pairs: list[str]) -> None:
        self._rows: dict[tuple[str, bool], dict[str, Any]] = {}
        self._changed: set[tuple[str, bool]] = set()
        for first in range(0, len(pairs), 1024):
            found = connection.execute(_MEETINGS, {"pairs": padded(pairs[first : first + 1024])})
            self._rows |= {(row.pair, row.queued): row._asdict() for row in found}

    def count(self, pair: str, queued: bool, now: int) -> int:
        row = self._rows.get((pair, queued))
        return row["matches"] if row and row["expires_at"] > now else 0

    def add(self, pair: str, queued: bool, now: int) -> None:
        """A pair's day begins with its first meeting."""
        if self.count(pair, queued, now):
            self._rows[pair, queued]["matches"] += 1
        else:
            first = {"pair": pair, "queued": queued, "matches": 1, "expires_at": now + DAY_MS}
            self._rows[pair, queued] = first
        self._changed.add((pair, queued))

    def save(self, connection: Connection) -> None:
        upsert(connection, meetings, [self._rows[key] for key in self._changed], "replace")
