"""Keeps the endings of a shard's matches in Redis, within a time and a total size."""

import time
from collections import deque

from matchbus.bus import keys
from matchbus.bus.connection import Command

ENDING_SECONDS = 300
"""Well past the two minutes for which a dropped player's seat is held."""
MAX_BYTES = 8 * 2**20
OVERHEAD_BYTES = 256
"""What Redis spends on a key besides its value."""


class Endings:
    """It counts what one owner has stored. What an earlier owner stored is left to expire."""

    def __init__(self, shard: str) -> None:
        self._shard = shard
        self._kept: deque[tuple[str, int, float]] = deque()
        """Each match, the size of its ending and when that expires, oldest first."""
        self._bytes = 0

    def add(self, match: str, ending: bytes) -> list[Command]:
        """What stores the ending, and deletes the oldest to make room for it."""
        now, size = time.monotonic(), len(ending) + OVERHEAD_BYTES
        while self._kept and self._kept[0][2] < now:
            self._take_oldest()
        commands: list[Command] = []
        while self._kept and self._bytes + size > MAX_BYTES:
            commands.append(("UNLINK", keys.ending(self._shard, self._take_oldest())))
        self._kept.append((match, size, now + ENDING_SECONDS))
        self._bytes += size
        return [*commands, ("SET", keys.ending(self._shard, match), ending, "EX", ENDING_SECONDS)]

    def _take_oldest(self) -> str:
        match, size, _ = self._kept.popleft()
        self._bytes -= size
        return match
