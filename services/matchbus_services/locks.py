"""A lock for each key, for work that may hang."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from matchbus import Refused


class Busy(Refused):
    def __init__(self) -> None:
        super().__init__("unavailable", "The match is busy. Try again.")


class _Lock(asyncio.Lock):
    overdue_at = 0.0


class KeyedLocks:
    """No one waits for a holder that has had its lock for `seconds`, since it may have hung."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._locks = WeakValueDictionary[str, _Lock]()

    @asynccontextmanager
    async def hold(self, key: str) -> AsyncIterator[None]:
        """Raises Busy."""
        lock = self._locks.setdefault(key, _Lock())
        try:
            async with asyncio.timeout_at(lock.overdue_at):
                await lock.acquire()
        except TimeoutError:
            raise Busy from None
        lock.overdue_at = asyncio.get_running_loop().time() + self._seconds
        try:
            yield
        finally:
            lock.release()
