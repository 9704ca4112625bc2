"""Players hear of a match's end before the jobs role has recorded it."""

import asyncio
from contextlib import suppress

from matchbus_services.storage import results
from matchbus_services.storage.database import DatabaseUnavailable
from matchbus_services.storage.threads import DatabaseThreads

WAIT_SECONDS = 2.0
POLL_SECONDS = 0.025


class ResultWaiter:
    """All who wait share one poll, or they would swamp the database just when jobs are behind."""

    def __init__(self, database: DatabaseThreads) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._polling: asyncio.Task[None] | None = None

    async def wait_for(self, match: str) -> None:
        """Its ratings and rewards come with it. This gives up quietly, since jobs may be down."""
        self._waiting[recorded := asyncio.Event()] = match
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS):
                    await recorded.wait()
        finally:
            del self._waiting[recorded]

    async def _poll(self) -> None:
        while matches := list(set(self._waiting.values())):
            with suppress(DatabaseUnavailable):
                found = await self._database.read(results.find_records, matches)
                for recorded, match in self._waiting.items():
                    if match in found:
                        recorded.set()
            await asyncio.sleep(POLL_SECONDS)
