"""What a load test is asked to do, and what it counts."""

import asyncio
import time
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from matchbus import Refused
from matchbus.native.base import Push
from matchbus.native.pushes import Update


@dataclass(frozen=True, kw_only=True)
class Plan:
    game: str
    protocol: str
    urls: Sequence[str]
    matches: int
    first_table: int = 0
    seconds: float
    rate: float
    """Commands a second from each player who may act. 0 is without pauses."""
    options: dict[str, Any] = field(default_factory=dict)
    credentials: list[dict[str, Any]] = field(default_factory=list)

    def urls_for(self, table: int, seat: int) -> list[str]:
        """In the order to try them. A table's players start at different ones."""
        first = (table + seat) % len(self.urls)
        return [*self.urls[first:], *self.urls[:first]]


class Progress(NamedTuple):
    running: int
    commands: int
    errors: int


class Meter:
    def __init__(self) -> None:
        self.running: set[int] = set()
        """The tables that have had a match."""
        self.errors: Counter[str] = Counter()
        self.measuring = False
        self.stopped = False
        self.latencies = array("d")
        self.untimed = 0
        """Commands to which the protocol gives no answer."""
        self.refused = 0
        self.finished = 0
        self.updates = 0
        """Native `update` pushes, as one player of each table gets them."""
        self.unanswered: dict[object, float] = {}
        """When each command that was sent while measuring was due."""

    @property
    def commands(self) -> int:
        return len(self.latencies) + self.untimed

    @property
    def progress(self) -> Progress:
        return Progress(len(self.running), self.commands, self.errors.total())

    def sent(self, key: object, due: float) -> None:
        if self.measuring:
            self.unanswered[key] = due

    def answered(self, key: object) -> None:
        if (due := self.unanswered.pop(key, None)) is not None:
            self.latencies.append(time.monotonic() - due)

    def track(self, command: "asyncio.Future[None]", due: float) -> None:
        """Time a native command, from when it was due until it is acknowledged."""
        if self.measuring:
            self.unanswered[command] = due
            command.add_done_callback(self._settle)

    def _settle(self, command: "asyncio.Future[None]") -> None:
        error = None if command.cancelled() else command.exception()
        if error is None or isinstance(error, Refused):
            self.refused += error is not None
            self.answered(command)
        else:
            self.unanswered.pop(command, None)

    def note_push(self, push: Push) -> None:
        self.updates += self.measuring and type(push) is Update

    def match_finished(self) -> None:
        self.finished += self.measuring


class Schedule:
    """Sets when each command is due. A stalled server leaves them overdue, which shows."""

    def __init__(self, rate: float, random: Random) -> None:
        self._gaps = _gaps(rate, random)
        self._paced = rate > 0
        self._due = time.monotonic() + random.random() * next(self._gaps)

    async def next(self) -> float:
        """Wait until the next command is due, and return that time."""
        now = time.monotonic()
        due, self._due = self._due, self._due + next(self._gaps)
        if not self._paced:
            return now
        if due <= now:
            return due
        await asyncio.sleep(due - now)
        return min(due, time.monotonic())


def _gaps(rate: float, random: Random) -> Iterator[float]:
    while True:
        yield random.uniform(0.8, 1.2) / rate if rate else 0
