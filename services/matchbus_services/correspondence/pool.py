"""The child processes, so that a game's crash or endless loop costs only its own match."""

from collections.abc import Sequence

import msgspec

from matchbus.children.pool import Lane, LaneFull, ProcessPool, Turn
from matchbus.runtime.waking import Step, Think
from matchbus_services.correspondence import child
from matchbus_services.correspondence.child import Failed, TaskResult

GROW_AFTER_SECONDS = 0.05
"""A step takes a few ms and a start hundreds, so a busy process is worth waiting for."""
SLOW_PROCESSES = 2

_decode = msgspec.msgpack.Decoder[TaskResult](TaskResult).decode


class GameProcesses:
    """The games share the processes, and each has a quick and a slow lane of its own."""

    def __init__(self, games: Sequence[str], most: int, quick_seconds: float) -> None:
        self.pool = ProcessPool(child.__name__, *games, patience=GROW_AFTER_SECONDS)
        self._lanes = {game: [Lane(most), Lane(SLOW_PROCESSES, quick_seconds)] for game in games}

    async def run(self, game: str, task: Step | Think) -> TaskResult:
        """Raises Refused if no process can be started."""
        turn, has_died = Turn(self._lanes[game]), False
        while True:
            try:
                async with turn:
                    return _decode(await turn.ask(self.pool, msgspec.msgpack.encode(task)))
            except LaneFull:
                continue
            except ChildProcessError as error:
                if has_died:
                    return Failed(str(error))
                has_died = True  # It may have been killed from outside.
