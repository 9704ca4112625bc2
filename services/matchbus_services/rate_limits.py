"""How much one player or address may ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus, Script

_COUNT = Script("matchbus_services", "count")


class RateLimit(NamedTuple):
    """So much of something in a window of time, which opens with the first use.

    These methods count in Redis, for all processes. `Transaction.spend` counts in one partition.
    """

    name: str
    most: int
    reason: str
    seconds: int = 10
    code: str = "too_fast"

    async def add(self, bus: Bus, who: str, amount: int = 1) -> int:
        """Returns what had been used before."""
        tag = keys.tag_of(bus.tags, who)
        key = keys.rate_limit(tag, self.name, who)
        return int(await bus.shared(tag).run(_COUNT, (key,), amount, self.seconds)) - amount

    async def spend(self, bus: Bus, who: str, amount: int = 1) -> None:
        """Raises Refused if nothing is left."""
        if await self.add(bus, who, amount) >= self.most:
            raise Refused(self.code, self.reason)

    @asynccontextmanager
    async def spend_if_done(self, bus: Bus, who: str) -> AsyncIterator[None]:
        """`spend`, given back if the block raises. Loopback, whose address is empty, is exempt."""
        try:
            if who:
                await self.spend(bus, who)
            yield
        except Exception:
            if who:
                await self.add(bus, who, -1)
            raise


def hourly(name: str, most: int, reason: str) -> RateLimit:
    return RateLimit(name, most, reason, 3600, "too_many")
