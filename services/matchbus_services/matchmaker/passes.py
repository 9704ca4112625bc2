"""One look at one queue: read its tickets, and send the lobby the lineups that they make."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import Final

import msgspec

from matchbus import Lineup, Ticket
from matchbus.bus import keys
from matchbus.bus.lobby import QueueEntry, SeatLineup
from matchbus.bus.messages import to_partition
from matchbus.logs import log
from matchbus.model import queue_name
from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.matchmaker.blocks import match_apart
from matchbus_services.skill import Skill
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.ratings import read_skills
from matchbus_services.storage.threads import DatabaseThreads
from matchbus_services.time_limit import CircuitBreaker

PROPOSED_MS: Final = 400
"""A ticket in a lineup is left out for this long. If it is still there, the lobby refused."""
UNREAD_SECONDS: Final = 5
"""A lobby that has left a message unread for this long is sent no more lineups."""
SKILLS_SECONDS: Final = 1
LINEUPS_PER_ENTRY: Final = 32
SECONDS_PER_TICKET: Final = 0.0001
"""A rule has this much longer for each, or a long queue could never get shorter."""
NEWCOMER: Final = Skill()

_decode_entry = msgspec.msgpack.Decoder(QueueEntry).decode


class QueueMatcher:
    """It keeps nothing that another replica could not read for itself."""

    def __init__(self, node: Node, games: Games, database: Database, game: str, mode: str) -> None:
        self.game, self.mode, self.name = game, mode, queue_name(game, mode)
        self._node = node
        self._games = games
        self._database = DatabaseThreads(database, 1, SKILLS_SECONDS)
        self._tag = keys.tag_of(node.bus.tags, self.name)
        self._partition = keys.partition_of(self.name)
        self._redis = node.bus.shared(self._tag)
        self.ratings: dict[str, float] = {}
        """By ticket."""
        self._proposed: dict[str, int] = {}
        """When each ticket was put in a lineup."""
        self._last_fault = ""
        self._breaker = CircuitBreaker()

    async def make_pass(self) -> int:
        """Returns how many tickets wait. One in a lineup does too, since the lobby may refuse."""
        entries = await self.read_entries()
        await self._rate(entries)
        if entries and await self._is_lobby_stalled():
            return len(entries)
        now = self._node.registry.now()
        self._proposed = {id: at for id, at in self._proposed.items() if now - at < PROPOSED_MS}
        orders = []
        for lineup in self.lineups(entries, now):
            self._proposed |= {ticket.id: now for team in lineup.teams for ticket in team}
            teams = [[ticket.id for ticket in team] for team in lineup.teams]
            orders.append(SeatLineup(self.name, teams, lineup.bots))
        if orders:
            starts = range(0, len(orders), LINEUPS_PER_ENTRY)
            batches = (orders[at : at + LINEUPS_PER_ENTRY] for at in starts)
            await self._redis.write(to_partition(self._tag, self._partition, b) for b in batches)
        return len(entries)

    async def _is_lobby_stalled(self) -> bool:
        """Only the lobby ends tickets, so without it the same lineups would pile up for ever."""
        inbox = keys.partition(self._tag, self._partition).inbox
        # The lobby keeps the last entry that it has read.
        unread = (await self._redis.call("XRANGE", inbox, "-", "+", "COUNT", 2))[1:]
        return any(self._node.registry.age(id) > UNREAD_SECONDS for id, _ in unread)

    async def read_entries(self) -> dict[str, QueueEntry]:
        """In pieces, so that a long queue does not hold Redis up."""
        key, cursor = keys.queue(self._tag, self.name), b""
        entries: dict[str, QueueEntry] = {}
        while cursor != b"0":
            cursor, fields = await self._redis.call("HSCAN", key, cursor or 0, "COUNT", 2000)
            entries |= {entry.id: entry for entry in map(_decode_entry, fields[1::2])}
        return entries

    async def _rate(self, entries: dict[str, QueueEntry]) -> None:
        """With the database down, accounts are matched as newcomers."""
        new = [entry for id, entry in entries.items() if id not in self.ratings]
        accounts = {id for entry in new for id in entry.seats if id not in entry.guests}
        known: dict[str, Skill] = {}
        if accounts:
            with suppress(DatabaseUnavailable):
                known = await self._database.read(read_skills, self.name, list(accounts))
        for entry in new:
            self.ratings[entry.id] = fmean([known.get(id, NEWCOMER).mu for id in entry.seats])
        for id in self.ratings.keys() - entries.keys():
            del self.ratings[id]

    def lineups(self, entries: dict[str, QueueEntry], now: int) -> list[Lineup]:
        tickets = [
            Ticket(id, len(entry.seats), self.ratings[id], max(0, now - entry.since) / 1000)
            for id, entry in entries.items()
            if id not in self._proposed
        ]
        if not tickets:
            return []
        by_id = {ticket.id: ticket for ticket in tickets}

        def rule(tickets: Sequence[Ticket]) -> list[Lineup]:
            formed = self._games.find(self.game).game.match_tickets(tickets, seating, self.mode)
            return [
                Lineup([[by_id[t.id] for t in team] for team in one.teams], bool(one.bots))
                for one in formed
            ]

        try:
            seating = self._games.plan_mode(self.game, self.mode).seating
            extra = len(tickets) * SECONDS_PER_TICKET
            return self._breaker.call(match_apart, tickets, entries, rule, extra_seconds=extra)
        except Exception as error:
            # A faulty rule fails on every pass; once in the log is enough.
            if repr(error) != self._last_fault:
                self._last_fault = repr(error)
                log.error("matching failed", queue=self.name, exc_info=error)
            return []
