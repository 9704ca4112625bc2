"""Where replays are kept: two shelves, each with a time limit and a share of the size budget.

An archive is a match's packed `Replay`. A film is what running it again showed an observer.
"""

from dataclasses import dataclass

from redis import Redis
from redis.exceptions import NoScriptError

from matchbus.bus import keys
from matchbus.bus.connection import Script
from matchbus.settings import Settings

OVERHEAD_BYTES = 500
"""What Redis spends on an item besides its content, with its two index entries."""
MAIN = "main"
"""The field that completes an item. A film has one more for each page, named by its number."""
AWAITED_MS = 120_000

_SHELVE = Script("matchbus_services.replays", "shelve")


@dataclass(frozen=True)
class Shelf:
    name: str
    share: float
    longest_seconds: float = float("inf")

    def key(self, match: str) -> str:
        return keys.home(f"{self.name}:item:{match}")

    @property
    def order(self) -> str:
        """Sorted set of the items' keys, oldest first."""
        return keys.home(f"{self.name}:order")

    @property
    def awaited(self) -> str:
        """Sorted set of the matches that a job is yet to shelve, by when it was asked to."""
        return keys.home(f"{self.name}:awaited")

    def room(self, settings: Settings) -> int:
        """The most content that one item can have."""
        return int(min(settings.replay_megabytes, 2**30) * 2**20 * self.share) - OVERHEAD_BYTES

    def put(
        self,
        redis: Redis,
        settings: Settings,
        match: str,
        main: bytes,
        *,
        other_bytes: int = 0,
        seconds: float | None = None,
    ) -> None:
        """Complete an item, unless that has been done. `other_bytes` are in its other fields."""
        longest = max(1, int(min(settings.replay_days * 86_400, self.longest_seconds) * 1000))
        life = longest if seconds is None else min(longest, int(seconds * 1000))
        size = len(main) + other_bytes + OVERHEAD_BYTES
        arguments: tuple[str | bytes | int, ...] = (
            *(self.key(match), self.order, keys.home(f"{self.name}:sizes"), self.awaited),
            *(match, MAIN, main, size, life, longest, self.room(settings) + OVERHEAD_BYTES),
        )
        try:
            redis.evalsha(_SHELVE.digest, 4, *arguments)
        except NoScriptError:
            redis.eval(_SHELVE.source.decode(), 4, *arguments)


ARCHIVES = Shelf("replays", share=0.75)
FILMS = Shelf("films", share=0.25, longest_seconds=3600)


def replays_are_kept(settings: Settings) -> bool:
    return settings.replay_days > 0 and ARCHIVES.room(settings) > 0
