"""What a request's handler works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.rooms import Room
from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.ledger import Ledger
from matchbus_services.lobby.documents import Visit, visit_key


class Allowance(NamedTuple):
    """So much of something in a window of time, which opens with the first use."""

    name: str
    most: int
    reason: str = ""
    seconds: int = 10
    code: str = "too_fast"


@dataclass
class Desk:
    """One batch's view of the world."""

    node: Node
    games: Games
    ledger: Ledger
    now: int
    """Redis's time in ms."""
    memory_short: bool = False

    async def visit(self, player: str) -> Visit | None:
        return await self.ledger.get(visit_key(player), Visit)

    def save_visit(self, visit: Visit) -> None:
        self.ledger.put(visit_key(visit.player.id), visit)

    async def room(self, room_id: str | None) -> Room | None:
        return await self.ledger.get(keys.room(room_id), Room) if room_id else None

    def need_memory(self) -> None:
        """Call before anything new is stored, so that what is running has room to finish."""
        if self.memory_short:
            raise Refused("server_full", "The server is short of memory. Try again later.")

    async def spend(self, allowance: Allowance, who: str, amount: int = 1) -> None:
        """Raises Refused if nothing is left. Signing in again renews nothing."""
        key = keys.home(f"{allowance.name}:{who}")
        ends, spent = await self.ledger.get(key, tuple[int, int]) or (0, 0)
        if ends <= self.now:
            ends, spent = self.now + allowance.seconds * 1000, 0
        if spent >= allowance.most:
            raise Refused(allowance.code, allowance.reason)
        self.ledger.put(key, (ends, spent + amount), seconds=(ends - self.now) / 1000)

    async def count_hourly(self, what: str, most: int, reason: str) -> None:
        await self.spend(Allowance("hourly", most, reason, 3600, "too_many"), what)


@dataclass
class Asker:
    """Who made a request. `visit` is saved afterwards, with the handler's changes."""

    visit: Visit
    relay: str = ""


Handler = Callable[[Desk, Asker, Any], Awaitable[object]]
"""Serves one type of native request and returns the reply's result, or raises Refused."""
