"""The bot processes of one game, shared so that no match can hold up the others' bots."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import msgspec

from matchbus.children.process import ChildProcess
from matchbus.logs import log
from matchbus_workers.bots import child
from matchbus_workers.bots.child import BotAnswer, BotTask
from matchbus_workers.bots.stream import LIFE_SECONDS, BotRequest

QUICK_PROCESSES = 2
SLOW_PROCESSES = 6
LONG_PROCESSES = 4
"""Of the slow ones. A bot that hangs looks like one that thinks long, so it must not get all."""
QUICK_SECONDS = 0.25
SLOW_SECONDS = 5.0
IDLE_SECONDS = 120
"""After this, all idle processes but one are stopped."""
REMEMBERED_SLOW_MATCHES = 10_000

_decode_answer = msgspec.msgpack.Decoder(BotAnswer).decode


async def _ask(process: ChildProcess, task: BotTask) -> BotAnswer:
    try:
        return _decode_answer(await process.ask(msgspec.msgpack.encode(task)))
    except ChildProcessError as error:
        return BotAnswer(error=str(error))


class BotPool:
    """A match thinks for one seat at a time, in the quick, the slow or the long lane.

    A bot that overruns its lane moves to the next, where its match's next move begins too. If that
    lane is full, the bot is stopped, and starts again in its turn. The long lane is a part of the
    slow one. Processes are started as they are needed.
    """

    def __init__(
        self,
        game: str,
        version: int,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        deliver: Callable[[BotRequest, BotAnswer, float], Awaitable[None]],
    ) -> None:
        """`deliver` is given each request, its answer and the seconds that it took."""
        self._game = game
        self._version = version
        self._spawn = spawn
        self._deliver = deliver
        self._quick = asyncio.Semaphore(QUICK_PROCESSES)
        self._slow = asyncio.Semaphore(SLOW_PROCESSES)
        self._long = asyncio.Semaphore(LONG_PROCESSES)
        self._slow_matches: dict[str, asyncio.Semaphore] = {}
        """Each with its lane."""
        self._idle: list[tuple[float, ChildProcess]] = []
        """Each with the time since when, oldest first."""
        self._requests: dict[str, dict[int, tuple[float, BotRequest]]] = {}
        """By match and seat: the newest unanswered one, with its time of arrival."""

    @property
    def busy(self) -> bool:
        return bool(self._requests)

    async def wait_for_room(self) -> None:
        """What this pool cannot start on soon is better left to another replica."""
        async with self._quick:
            pass

    def submit(self, request: BotRequest) -> None:
        if request.match not in self._requests:
            self._requests[request.match] = {}
            self._spawn(self._serve_match(request.match))
        self._requests[request.match][request.seat] = time.monotonic(), request

    def stop_idle(self) -> None:
        while len(self._idle) > 1 and time.monotonic() - self._idle[0][0] > IDLE_SECONDS:
            self._idle.pop(0)[1].kill()

    async def _serve_match(self, match: str) -> None:
        requests = self._requests[match]
        while requests:
            lane = self._slow_matches.get(match, self._quick)
            held = [lane, self._slow] if lane is self._long else [lane]
            for lane in held:
                await lane.acquire()
            seat, (arrived, request) = next(iter(requests.items()))
            started = time.monotonic()
            answer = None
            if started - arrived > LIFE_SECONDS:
                # Its worker has stopped asking, so the match is over.
                del requests[seat]
            else:
                answer = await self._think(request, held)
            for lane in held:
                lane.release()
            if answer:
                # A repeat that came meanwhile is answered too. A newer request goes to the back.
                newest = requests.pop(seat)
                if newest[1].number != request.number:
                    requests[seat] = newest
                await self._deliver(request, answer, time.monotonic() - started)
        del self._requests[match]

    async def _think(self, request: BotRequest, held: list[asyncio.Semaphore]) -> BotAnswer | None:
        """None if it must start again. `held` follows the lanes in which it has a place."""
        try:
            process = await self._take_process()
        except OSError as error:
            log.error("a bot process could not start", game=self._game, error=str(error))
            await asyncio.sleep(1)
            return None
        task = BotTask(request.seat, request.level, request.view)
        thinking = asyncio.ensure_future(_ask(process, task))
        self._slow_matches.pop(request.match, None)
        for seconds, lane in (
            (QUICK_SECONDS, self._slow),
            (SLOW_SECONDS - QUICK_SECONDS, self._long),
        ):
            await asyncio.wait([thinking], timeout=seconds)
            if thinking.done():
                break
            self._note_slow(request.match, lane)
            if self._quick in held:
                held.pop().release()
            if lane not in held:
                if lane.locked():
                    process.kill()
                    await thinking
                    return None
                await lane.acquire()
                held.append(lane)
        answer = await thinking
        self._idle.append((time.monotonic(), process))
        return answer

    async def _take_process(self) -> ChildProcess:
        while self._idle:
            if (process := self._idle.pop()[1]).running:
                return process
        return await ChildProcess.start(child.__name__, self._game, str(self._version))

    def _note_slow(self, match: str, lane: asyncio.Semaphore) -> None:
        self._slow_matches[match] = lane
        if len(self._slow_matches) > REMEMBERED_SLOW_MATCHES:
            del self._slow_matches[next(iter(self._slow_matches))]
