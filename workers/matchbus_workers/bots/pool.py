"""The bot processes of one game, shared so that no match can hold up the others' bots."""

import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import msgspec

from matchbus import Refused
from matchbus.children.pool import Lane, LaneFull, ProcessPool, Turn
from matchbus_workers.bots import child
from matchbus_workers.bots.child import BotAnswer, BotTask
from matchbus_workers.bots.stream import LIFE_SECONDS, BotRequest

QUICK_PROCESSES = 2
SLOW_PROCESSES = 6
LONG_PROCESSES = 4
"""Of the slow ones. A bot that hangs looks like one that thinks long, so it must not get all."""
QUICK_SECONDS = 0.25
SLOW_SECONDS = 5.0
REMEMBERED_SLOW_MATCHES = 10_000

_decode_answer = msgspec.msgpack.Decoder(BotAnswer).decode


class BotPool:
    """A match thinks for one seat at a time, and begins in the lane that its last move needed."""

    def __init__(
        self,
        game: str,
        version: int,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        deliver: Callable[[BotRequest, BotAnswer, float], Awaitable[None]],
    ) -> None:
        """`deliver` is given each request, its answer and the seconds that it took."""
        self._pool = ProcessPool(child.__name__, game, str(version))
        self._spawn = spawn
        self._deliver = deliver
        self._lanes = [
            Lane(QUICK_PROCESSES),
            Lane(SLOW_PROCESSES, after=QUICK_SECONDS),
            Lane(LONG_PROCESSES, after=SLOW_SECONDS),
        ]
        self._slow_matches: dict[str, int] = {}
        """Each with its lane."""
        self._requests: dict[str, dict[int, tuple[float, BotRequest]]] = {}
        """By match and seat: the newest unanswered one, with its time of arrival."""

    @property
    def busy(self) -> bool:
        return bool(self._requests)

    async def wait_for_room(self) -> None:
        """What this pool cannot start on soon is better left to another replica."""
        async with self._lanes[0]:
            pass

    def submit(self, request: BotRequest) -> None:
        if request.match not in self._requests:
            self._requests[request.match] = {}
            self._spawn(self._serve_match(request.match))
        self._requests[request.match][request.seat] = time.monotonic(), request

    async def _serve_match(self, match: str) -> None:
        requests, turn = self._requests[match], Turn(self._lanes, self._slow_matches.pop(match, 0))
        while requests:
            async with turn:
                seat, (arrived, request) = next(iter(requests.items()))
                started = time.monotonic()
                if started - arrived > LIFE_SECONDS:
                    # Its worker has stopped asking, so the match is over.
                    del requests[seat]
                    continue
                answer = await self._think(request, turn)
            if answer:
                # A repeat that came meanwhile is answered too. A newer request goes to the back.
                newest = requests.pop(seat)
                if newest[1].number != request.number:
                    requests[seat] = newest
                await self._deliver(request, answer, time.monotonic() - started)
        del self._requests[match]
        if turn.lane:
            self._slow_matches[match] = turn.lane
            if len(self._slow_matches) > REMEMBERED_SLOW_MATCHES:
                del self._slow_matches[next(iter(self._slow_matches))]

    async def _think(self, request: BotRequest, turn: Turn) -> BotAnswer | None:
        """None if it must start again."""
        task = msgspec.msgpack.encode(BotTask(request.seat, request.level, request.view))
        try:
            return _decode_answer(await turn.ask(self._pool, task))
        except ChildProcessError as error:
            return BotAnswer(error=str(error))
        except (LaneFull, Refused):  # The refusal means that no process could start.
            return None
