"""Records what a process's readers have taken together.

A cluster has a reader for each tag. With a transaction each they would queue for the results lock.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from matchbus_services.jobs.recording import EndedMatch
from matchbus_services.storage.database import DatabaseUnavailable

MAX_MATCHES = 64

Failures = dict[str, Exception]
"""By match."""


class SharedBatches:
    """One transaction at a time. Matches that come meanwhile share the next, until it is full."""

    def __init__(self, record: Callable[[Sequence[EndedMatch]], Awaitable[None]]) -> None:
        self._record = record
        self._turn = asyncio.Lock()
        self._open: tuple[list[EndedMatch], asyncio.Task[Failures]] | None = None

    async def record(self, match: EndedMatch) -> None:
        """Raises DatabaseUnavailable, or this match's own error."""
        if self._open is None or len(self._open[0]) >= MAX_MATCHES:
            fresh: list[EndedMatch] = []
            self._open = fresh, asyncio.create_task(self._record_in_turn(fresh))
        batch, recorded = self._open
        batch.append(match)
        if error := (await recorded).get(match.finished.match):
            raise error

    async def _record_in_turn(self, batch: list[EndedMatch]) -> Failures:
        async with self._turn:
            if self._open and self._open[0] is batch:
                self._open = None
            return await self._record_or_split(batch)

    async def _record_or_split(self, batch: list[EndedMatch]) -> Failures:
        failures: Failures = {}
        try:
            await self._record(batch)
        except Exception as error:
            if len(batch) > 1:
                # One may be at fault, or together they may take too long, and would each time.
                for match in batch:
                    failures |= await self._record_or_split([match])
            elif isinstance(error, DatabaseUnavailable):
                raise
            else:
                failures[batch[0].finished.match] = error
        return failures
