"""Shares child processes, so that tasks which are slow or hang hold up no quick ones."""

import asyncio
import time
from contextlib import suppress

from matchbus.api.errors import Refused
from matchbus.children.process import ChildProcess
from matchbus.logs import log

IDLE_SECONDS = 120
POLL_SECONDS = 0.05
RETRY_SECONDS = 1


class ProcessPool:
    """Starts processes as they are needed. The lanes of its users limit how many."""

    def __init__(self, module: str, *arguments: str, keep: int = 1, patience: float = 0) -> None:
        """`keep` idle ones stay. A task waits `patience` s for a busy one before another starts."""
        self._command, self._keep, self._patience = (module, *arguments), keep, patience
        self._started: set[ChildProcess] = set()
        self._starting: asyncio.Task[bool] | None = None
        self._retry_at = 0.0
        self._idle: dict[ChildProcess, asyncio.TimerHandle] = {}
        self._freed = asyncio.Event()

    async def warm_up(self) -> None:
        """Wait until a process is running. Raises Refused."""
        self._started = {process for process in self._started if process.running}
        if not self._started and not await asyncio.shield(self._grow()):
            raise Refused("unavailable", "The server could not do that just now.")

    async def take(self) -> ChildProcess:
        """The first to be free, whether that is a new process or not. Raises Refused."""
        grow_at = time.monotonic() + self._patience
        while True:
            while self._idle:
                process, retirement = self._idle.popitem()
                retirement.cancel()
                if process.running:
                    return process
            self._freed.clear()
            if time.monotonic() >= grow_at:
                self._grow()
            await self.warm_up()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._freed.wait(), POLL_SECONDS)

    def give_back(self, process: ChildProcess) -> None:
        loop = asyncio.get_running_loop()
        self._idle[process] = loop.call_later(IDLE_SECONDS, self._retire, process)
        self._freed.set()

    def _retire(self, process: ChildProcess) -> None:
        if len(self._idle) > self._keep:
            del self._idle[process]
            process.kill()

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
        self.give_back(process)
        return True


class Lane(asyncio.Semaphore):
    """Places for tasks that have run for `after` seconds."""

    def __init__(self, places: int, after: float = 0) -> None:
        super().__init__(places)
        self.after = after


class Turn:
    """`async with` holds a place in the lane of that number. A task that overruns it moves on.

    Lane 0 is the quick one. The others are slow, and each is a part of the slow one before it.
    """

    def __init__(self, lanes: list[Lane], lane: int = 0) -> None:
        self._lanes, self.lane = lanes, lane

    async def __aenter__(self) -> None:
        self._held = self._lanes[1 : self.lane + 1] or self._lanes[:1]
        for lane in reversed(self._held):
            await lane.acquire()

    async def __aexit__(self, *_: object) -> None:
        for lane in self._held:
            lane.release()

    async def ask(self, pool: ProcessPool, task: bytes) -> bytes | None:
        """Sets `lane` to the one that the task needed. If that was full, it is stopped: None."""
        process = await pool.take()
        asking, began, self.lane = asyncio.create_task(process.ask(task)), time.monotonic(), 0
        for lane in self._lanes[1:]:
            await asyncio.wait([asking], timeout=began + lane.after - time.monotonic())
            if asking.done():
                break
            self.lane += 1
            if lane not in self._held:
                if lane.locked():
                    process.kill()
                    await asyncio.gather(asking, return_exceptions=True)
                    return None
                await lane.acquire()
                if self.lane == 1:
                    self._held.pop().release()
                self._held.append(lane)
        answer = await asking
        pool.give_back(process)
        return answer
