"""The child processes, so that a game's crash or endless loop costs only its own match."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from matchbus import Refused
from matchbus.children.process import ChildProcess
from matchbus.logs import log
from matchbus.runtime.waking import Step, Think
from matchbus_services.correspondence import child
from matchbus_services.correspondence.child import Failed, TaskResult

GROW_AFTER_SECONDS = 0.05
"""A step takes a few ms and a start hundreds, so a busy process is worth waiting for."""
SLOW_PROCESSES = 2

_decode = msgspec.msgpack.Decoder(TaskResult).decode


class GameProcesses:
    """Each game has `most` quick places, and SLOW_PROCESSES for tasks that pass `quick_seconds`.

    If those are taken, the task is stopped, and starts again in its turn. So tasks that hang hold
    up only the slow tasks of their own game.
    """

    def __init__(self, games: Sequence[str], most: int, quick_seconds: float) -> None:
        self._games = games
        self._most = most
        self._quick_seconds = quick_seconds
        self._quick = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(most))
        self._slow = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(SLOW_PROCESSES))
        self._started: set[ChildProcess] = set()
        self._starting: asyncio.Task[bool] | None = None
        self._idle: asyncio.LifoQueue[ChildProcess] = asyncio.LifoQueue()

    async def run(self, game: str, task: Step | Think) -> TaskResult:
        """A process may be killed from outside, so only a second death is held against the game.

        Raises:
            Refused: no process could be started.
        """
        with suppress(ChildProcessError):
            return await self._try(game, task)
        try:
            return await self._try(game, task)
        except ChildProcessError as error:
            return Failed(str(error))

    async def warm_up(self) -> None:
        """Wait until a process is running. Raises Refused."""
        self._started = {process for process in self._started if process.running}
        if not self._started and not await asyncio.shield(self._grow()):
            raise Refused("unavailable", "The server could not do that just now.")

    async def _try(self, game: str, task: Step | Think) -> TaskResult:
        async with self._quick[game]:
            asking = asyncio.create_task(self._ask(await self._take(), task))
            await asyncio.wait([asking], timeout=self._quick_seconds)
        if asking.done():
            return asking.result()
        stopped = self._slow[game].locked() and asking.cancel()
        async with self._slow[game]:
            return await (self._ask(await self._take(), task) if stopped else asking)

    async def _ask(self, process: ChildProcess, task: Step | Think) -> TaskResult:
        keep = False
        try:
            answer: TaskResult = _decode(await process.ask(msgspec.msgpack.encode(task)))
            keep = self._idle.qsize() < self._most
            return answer
        finally:
            if keep:
                self._idle.put_nowait(process)
            else:
                process.kill()
                self._started.discard(process)

    async def _take(self) -> ChildProcess:
        """The first to be free, whether that is a new process or not."""
        while True:
            await self.warm_up()
            try:
                async with asyncio.timeout(GROW_AFTER_SECONDS):
                    process = await self._idle.get()
            except TimeoutError:
                self._grow()
                continue
            if process.running:
                return process

    def _grow(self) -> asyncio.Task[bool]:
        """One start at a time, since they would only slow each other."""
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._start())
        return self._starting

    async def _start(self) -> bool:
        try:
            process = await ChildProcess.start(child.__name__, *self._games)
        except OSError as error:
            log.error("a game process could not start", error=str(error))
            return False
        self._started.add(process)
        self._idle.put_nowait(process)
        return True
