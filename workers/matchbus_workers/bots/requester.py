"""The worker's side: asks for the moves that one shard's matches want."""

import asyncio
from dataclasses import dataclass

from matchbus import metrics
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus_workers.bots.stream import BotRequest, BotStream
from matchbus_workers.shard import Shard

FIRST_WAIT_SECONDS = 2.0
MAX_WAIT_SECONDS = 30.0


@dataclass(slots=True)
class _OpenRequest:
    number: int = 0
    wait: float = 0
    overdue_at: float = 0
    unsent: BotRequest | None = None
    entry_id: bytes = b""
    entry_number: int = 0
    """That of the request in the entry."""


class BotRequester:
    """Asks again, ever more slowly, when a move is overdue or was refused."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._open: dict[tuple[str, int], _OpenRequest] = {}
        """By match and seat."""
        self._has_unsent = asyncio.Event()

    def ask(self, now: float) -> None:
        """Call it after a commit, so that no bot moves on what a failover could undo."""
        shard = self._shard
        before, self._open = self._open, {}
        for actor in list(shard.wanting_bots):
            wanted = actor.wanted_bots()
            if not wanted:
                shard.wanting_bots.discard(actor)
            if actor.record.awaited:
                continue
            for seat, number in wanted.items():
                asked = self._open[actor.id, seat] = before.get((actor.id, seat)) or _OpenRequest()
                if number != asked.number:
                    asked.number, asked.wait = number, FIRST_WAIT_SECONDS
                elif now >= asked.overdue_at:
                    asked.wait = min(2 * asked.wait, MAX_WAIT_SECONDS)
                    if asked.wait == MAX_WAIT_SECONDS:
                        metrics.JOBS.labels("ask_bot", "failed").inc()
                else:
                    continue
                if shard.before_game:
                    shard.before_game(actor.id)
                level, view = actor.match.bot_requests[seat], actor.view(seat)
                if actor.aborted:
                    actor.due = shard.due = 0
                    break
                asked.overdue_at = now + asked.wait
                asked.unsent = BotRequest(shard.id, actor.id, seat, number, level, view)
                self._has_unsent.set()

    async def keep_sending(self, bus: Bus, stream: BotStream) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            batch = [(asked, asked.unsent) for asked in self._open.values() if asked.unsent]
            try:
                ids = await stream.add(
                    (asked.entry_id, asked.entry_number != request.number, request)
                    for asked, request in batch
                )
            except REDIS_ERRORS as error:
                await bus.back_off(error)
                self._has_unsent.set()
                continue
            for (asked, request), entry_id in zip(batch, ids, strict=True):
                asked.entry_id, asked.entry_number = entry_id, request.number
                if asked.unsent is request:
                    asked.unsent = None
