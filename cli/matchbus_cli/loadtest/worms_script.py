"""How a load test plays a turn of Worms, over either protocol."""

import asyncio
import time
from collections.abc import Callable, Iterable
from random import Random
from typing import Self

from matchbus_cli.loadtest.meter import Schedule
from matchbus_games.worms import messages as m

STILL_SECONDS = 0.3
WEAPONS: tuple[m.Weapon, ...] = ("bazooka", "green_grenade", "mortar", "red_grenade")


class WormsPlayer:
    """Each turn it walks, waits to stand still, aims, charges and fires, a key press at a time."""

    def __init__(
        self, send: Callable[[int, m.Command, float], None], rate: float, random: Random
    ) -> None:
        self._send = send
        self._rate = rate
        self._random = random
        self._moved_at = 0.0
        self._turn: asyncio.Task[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.end_turn()

    def saw_movement(self) -> None:
        self._moved_at = time.monotonic()

    def start_turn(self, seat: int) -> None:
        self.end_turn()
        self.saw_movement()
        self._turn = asyncio.create_task(self._play_turn(seat))

    def end_turn(self) -> None:
        if self._turn:
            self._turn.cancel()

    async def _play_turn(self, seat: int) -> None:
        random = self._random
        await self._press(seat, [m.Walk(random.choice((1, -1)))] * random.randint(5, 15))
        # Trying again covers a worm that was still sliding, and a weapon that has run out.
        while True:
            aiming = [m.Aim(1)] * random.randint(4, 12)
            charging = [m.Charge()] * random.randint(10, 30)
            weapon = m.Select(random.choice(WEAPONS))
            await self._press(seat, [weapon, *aiming, *charging, m.Fire()])
            await asyncio.sleep(15)

    async def _press(self, seat: int, commands: Iterable[m.Command]) -> None:
        while (wait := self._moved_at + STILL_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        schedule = Schedule(self._rate, self._random)
        for command in commands:
            self._send(seat, command, await schedule.next())
        self.saw_movement()
