"""The database, for an event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from matchbus import metrics
from matchbus.logs import log
from matchbus_services.storage.database import Database, DatabaseUnavailable

TIMEOUT_SECONDS = 3

P = ParamSpec("P")
T = TypeVar("T")
SqlCall = Callable[Concatenate[Connection, P], T]


class DatabaseThreads:
    """Runs queries in threads of its own. Each call raises DatabaseUnavailable if it takes long."""

    def __init__(
        self, database: Database, threads: int, seconds: float | None = TIMEOUT_SECONDS
    ) -> None:
        self._seconds = seconds
        self._database = database
        self._threads = ThreadPoolExecutor(threads, "database")

    async def read(self, query: SqlCall[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._database.read, lambda c: query(c, *args, **kwargs))

    async def snapshot(self, query: SqlCall[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._database.snapshot, lambda c: query(c, *args, **kwargs))

    async def write(self, query: SqlCall[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._database.write, lambda c: query(c, *args, **kwargs))

    async def write_patiently(self, query: SqlCall[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For a write that may rightly take long, and so would never be done in time."""
        return await self._run(self._database.write, lambda c: query(c, *args, **kwargs), True)

    async def _run(
        self,
        connect: Callable[[], AbstractContextManager[Connection]],
        query: Callable[[Connection], T],
        patient: bool = False,
    ) -> T:
        # The thread takes it to commit, or the caller to give up. So a refused write is not
        # stored, unless the database fell silent during its commit.
        decision = threading.Lock()

        def work() -> T:
            with connect() as connection:
                result = query(connection)
                if not decision.acquire(blocking=False):
                    raise DatabaseUnavailable("given up")
                return result

        try:
            async with asyncio.timeout(None if patient else self._seconds):
                job = self._threads.submit(work)
                return await asyncio.wrap_future(job)
        except TimeoutError:
            if decision.acquire(blocking=False):
                raise DatabaseUnavailable(f"no answer in {self._seconds} s") from None
        return await asyncio.wrap_future(job)


class DatabaseHealth:
    """Logs and exports each change between up and down."""

    def __init__(self) -> None:
        self.up = True

    def note(self, error: Exception | None) -> None:
        if error and self.up:
            log.warning("database call failed; retrying", error=str(error))
        elif not (error or self.up):
            log.info("database is back")
        self.up = error is None
        metrics.DATABASE_UP.set(self.up)
