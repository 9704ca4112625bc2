"""Records what a process's readers have taken together.

A cluster has a reader for each tag. With a transaction each they would queue for the results lock.
"""

import asyncio
from collections.abc import Sequence

from matchbus_services.jobs.recording import EndedMatch
from matchbus_services.jobs.results_reader import BATCH, RecordMatches
from matchbus_services.storage.database import DatabaseUnavailable


class SharedBatches:
    """One transaction at a time. Matches that come meanwhile share the next, until it is full."""

    def __init__(self, record: RecordMatches) -> None:
        self._record = record
        self._turn = asyncio.Lock()
        self._open: tuple[list[EndedMatch], asyncio.Task[None]] | None = None

    async def record(self, matches: Sequence[EndedMatch]) -> None:
        if self._open is None or len(self._open[0]) >= BATCH:
            fresh: list[EndedMatch] = []
            self._open = fresh, asyncio.create_task(self._record_in_turn(fresh))
        batch, recorded = self._open
        batch += matches
        try:
            await recorded
        except Exception as error:
            if isinstance(error, DatabaseUnavailable) or len(batch) == len(matches):
                raise
            await self._record(matches)  # The fault may be in another reader's.

    async def _record_in_turn(self, batch: list[EndedMatch]) -> None:
        async with self._turn:
            if self._open and self._open[0] is batch:
                self._open = None
            try:
                await self._record(batch)
            except DatabaseUnavailable:
                if len(batch) == 1:
                    raise
                # It may have been cut off for taking too long, and would be each time.
                for match in batch:
                    await self._record([match])
