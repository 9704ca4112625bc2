"""Format 1's accounts, tokens, bans, ratings and results, from Redis or a backup, into SQL."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.msgpack import decode
from sqlalchemy import Connection, Table, select

from matchbus.bus import keys
from matchbus.bus.lobby import Identity
from matchbus.bus.queries import HASH_LENGTH
from matchbus.model import Player
from matchbus.native.matchmaking import PastMatch
from matchbus_services.skill import Skill
from matchbus_services.storage import (
    accounts,
    anonymising,
    backups,
    ratings,
    results,
    statuses,
    tables,
)
from matchbus_services.storage.database import upsert

PREFIX = keys.home("")


class OldKey(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A string, a list, or some of a sorted set."""

    key: str
    value: bytes = b""
    items: list[bytes] = []
    scores: dict[str, float] = {}
    expires: int = 0
    """Unix time in ms; 0 for never."""

    @property
    def kind(self) -> str:
        return self.key.removeprefix(PREFIX).partition(":")[0]

    @property
    def name(self) -> str:
        """Format 1 kept the whole of a token's hash."""
        name = self.key.removeprefix(PREFIX).partition(":")[2]
        return name[:HASH_LENGTH] if self.kind == "token" else name

    @property
    def identity(self) -> Identity:
        old = decode(self.value, type=_Identity)
        return Identity(player=old.player, stamp=old.stamp, expires_at=self.expires)


class _Identity(msgspec.Struct):
    player: Player
    stamp: str = ""


class _Ratings(msgspec.Struct):
    player: Player
    skills: dict[str, Skill] = {}


def load_records(connection: Connection, records: Iterable[OldKey]) -> None:
    """Rows that are there already stay. Call `finish_records` after the last. Raises ValueError."""
    rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
    past: list[tuple[PastMatch, list[str]]] = []
    for record in records:
        match record.kind:
            case "account":
                account = decode(record.value, type=accounts.Account)
                rows[tables.accounts].append(accounts.account_row(account))
            case "account-count":
                backups.count_accounts(connection, decode(record.value, type=int))
            case "token" | "credentials":
                table = tables.tokens if record.kind == "token" else tables.credentials
                rows[table].append(accounts.secret_row(record.name, record.identity))
            case "ban":
                ban = {"reason": decode(record.value, type=str), "subject": record.name}
                rows[tables.bans].append({**ban, "expires_at": record.expires or None})
            case "ratings":
                own = decode(record.value, type=_Ratings)
                rows[tables.ratings] += (
                    ratings.rating_row(queue, own.player, skill)
                    for queue, skill in own.skills.items()
                )
            case "history":
                past += ((decode(item, type=PastMatch), [record.name]) for item in record.items)
            case "result":
                past.append((decode(record.value, type=PastMatch), []))
            case "leaderboard":
                pass  # It only orders the ratings.
            case _:
                raise ValueError(f"it holds the foreign key {record.key[:80]!r}")
    for table, values in rows.items():
        upsert(connection, table, values, "keep")
    # Format 1 did not note whether a room was listed. One that counted for a queue was open to all.
    lasting = {player for _, who in past for player in who if not player.startswith("guest:")}
    results.add_results(connection, [(one, bool(one.mode), who) for one, who in past], lasting)


def finish_records(connection: Connection) -> None:
    """Derive the leaderboards, and put each result in the history of every account in it.

    A deletion finds a name through that player's history. Format 1 cut it at 100 matches, or
    deleted it with the account, while the others' histories kept the name.
    """
    ratings.rebuild_counts(connection)
    stored = select(tables.results).execution_options(yield_per=100)
    for page in connection.execute(stored).partitions():
        pasts = [(results.decode_record(row.record), row.expires_at) for row in page]
        players = {seat.player for past, _ in pasts for seat in past.seats if seat.player}
        owners = {id: anonymising.RETIRED + id for id in players if id.startswith("account:")}
        owners |= {id: id for id in statuses.with_accounts(connection, players)}
        rows = [
            {
                "player": owners[seat.player],
                "ended_at": round(past.ended_at * 1000),
                "match": past.match,
                "public": bool(past.mode),
                "expires_at": expires_at,
            }
            for past, expires_at in pasts
            for seat in past.seats
            if seat.player in owners
        ]
        upsert(connection, tables.histories, rows, "keep")
