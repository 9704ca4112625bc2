"""Shares child processes, so that tasks which are slow or hang hold up no quick ones."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from matchbus.api.errors import Refused
from matchbus.children.process import ChildProcess
from matchbus.logs import log

IDLE_SECONDS = 120
POLL_SECONDS = 0.05
"""How soon a task that waits notices that a start has failed, or a process has died."""
RETRY_SECONDS = 1


class ProcessPool:
    """Starts processes as they are needed. The lanes of its users limit how many."""

    def __init__(self, module: str, *arguments: str, keep: int = 1, patience: float = 0) -> None:
        """`keep` stay when idle. A task waits `patience` s for a busy one before another starts."""
        self._command, self._keep, self._patience = (module, *arguments), keep, patience
        self._started: set[ChildProcess] = set()
        self._starting: asyncio.Task[bool] | None = None
        self._retry_at = 0.0
        self._idle: dict[ChildProcess, asyncio.TimerHandle] = {}
        self._freed = asyncio.Event()

    async def warm_up(self) -> None:
        """Wait until a process is running. Raises Refused."""
        self._forget_dead()
        if not self._started and not await asyncio.shield(self._grow()):
            raise Refused("unavailable", "The server could not do that just now.")

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[ChildProcess]:
        """Raises Refused. An exception stops the process, which may be in the middle of a task."""
        process = await self._take()
        try:
            yield process
        except BaseException:
            self._stop(process)
            raise
        self._give_back(process)

    async def _take(self) -> ChildProcess:
        """The first to be free, whether that is a new process or not."""
        await self.warm_up()
        grow_at = time.monotonic() + self._patience
        while not self._idle:
            if time.monotonic() >= grow_at:
                self._grow()
            self._freed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._freed.wait()
            await self.warm_up()
        process, retirement = self._idle.popitem()  # The last used, so that spare ones retire.
        retirement.cancel()
        return process

    def _give_back(self, process: ChildProcess) -> None:
        loop = asyncio.get_running_loop()
        self._idle[process] = loop.call_later(IDLE_SECONDS, self._retire, process)
        self._freed.set()

    def _retire(self, process: ChildProcess) -> None:
        self._forget_dead()
        if len(self._started) > self._keep:
            self._stop(process)

    def _forget_dead(self) -> None:
        for process in [each for each in self._started if not each.running]:
            self._stop(process)

    def _stop(self, process: ChildProcess) -> None:
        process.kill()
        self._started.discard(process)
        if retirement := self._idle.pop(process, None):
            retirement.cancel()

    def _grow(self) -> asyncio.Task[bool]:
        """One start at a time, since they would only slow each other."""
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._start())
        return self._starting

    async def _start(self) -> bool:
        await asyncio.sleep(self._retry_at - time.monotonic())
        try:
            process = await ChildProcess.start(*self._command)
        except OSError as error:
            log.error("a game process could not start", command=self._command, error=str(error))
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return False
        self._started.add(process)
        self._give_back(process)
        return True


class Lane(asyncio.Semaphore):
    """Places for tasks that have run for `after` seconds."""

    def __init__(self, places: int, after: float = 0) -> None:
        super().__init__(places)
        self.after = after


class LaneFull(Exception):
    """The task was stopped, since the lane that it needs has no place. It may wait for one."""


class Turn:
    """`async with` holds a place in the lane of that number. A task that overruns it moves on.

    Lane 0 is the quick one. The others are slow, and each is a part of the slow one before it.
    """

    def __init__(self, lanes: list[Lane], lane: int = 0) -> None:
        self._lanes, self.lane = lanes, lane
        self._held: list[Lane] = []

    async def __aenter__(self) -> None:
        try:
            # The narrowest first, so that no place is held idle while it waits for that one.
            for lane in reversed(self._lanes[1 : self.lane + 1] or self._lanes[:1]):
                await self._hold(lane)
        except asyncio.CancelledError:
            self._release()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._release()

    async def ask(self, pool: ProcessPool, task: bytes) -> bytes:
        """Sets `lane` to the one that it needed. Raises LaneFull, ChildProcessError or Refused."""
        async with pool.borrow() as process:
            asking, began, self.lane = asyncio.create_task(process.ask(task)), time.monotonic(), 0
            try:
                for lane in self._lanes[1:]:
                    await asyncio.wait([asking], timeout=began + lane.after - time.monotonic())
                    if asking.done():
                        break
                    await self._move_on()
                return await asking
            finally:
                asking.cancel()

    async def _move_on(self) -> None:
        self.lane += 1
        lane = self._lanes[self.lane]
        if lane in self._held:
            return
        if lane.locked():
            raise LaneFull
        if self.lane == 1:
            self._release()
        await self._hold(lane)

    async def _hold(self, lane: Lane) -> None:
        await lane.acquire()
        self._held.append(lane)

    def _release(self) -> None:
        while self._held:
            self._held.pop().release()
