"""Calls a game's code for profiles in child processes, so that its crash ends no role.

The callers are threads, some inside a transaction. So the pools have an event loop of their own,
and no call waits for the role's.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple, cast

from matchbus import Refused
from matchbus.children.pool import ProcessPool
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.profiles import ProfileRules
from matchbus.runtime.rules import Rules
from matchbus_services.profiles import child
from matchbus_services.storage.profiles import rules_of

GROW_AFTER_SECONDS = 0.2
"""A call takes under a ms and a start hundreds, so a busy process is worth waiting for."""
READY_SECONDS = 3
"""The longest wait for a process, since the caller's transaction may hold up every other writer."""

T = TypeVar("T")
Args = TypeVarTuple("Args")


class GameBusy(Refused):
    """The game has no thread or process to answer with just now."""


async def warm_up() -> None:
    """Start a process for each game with profiles, so that no first call waits for one."""
    pools = [_pool(name) for name, rules in installed_games().items() if rules.profiles]
    starts = [asyncio.run_coroutine_threadsafe(pool.warm_up(), _loop()) for pool in pools]
    # A start that fails is logged, and tried again at the first call.
    await asyncio.gather(*map(asyncio.wrap_future, starts), return_exceptions=True)


def call_in_child(rules: Rules, function: Callable[[ProfileRules, *Args], T], *args: *Args) -> T:
    """Blocks. Raises Refused, ChildProcessError if the game hangs or crashes, or RuntimeError."""
    rules_of(rules)  # It refuses a game without profiles, which needs no process.
    answer = pickle.loads(_ask(rules, function, *args))
    if isinstance(answer, Exception):
        raise answer
    return cast(T, answer)


def _ask(rules: Rules, function: Callable[..., object], *args: object) -> bytes:
    task = pickle.dumps((function, args))

    async def ask() -> bytes:
        try:
            async with (
                asyncio.timeout(READY_SECONDS) as wait,
                _pool(rules.name).borrow() as process,
            ):
                wait.reschedule(None)
                return await process.ask(task)
        except (TimeoutError, Refused):
            raise GameBusy("unavailable", "The game is not ready. Try again.") from None

    return asyncio.run_coroutine_threadsafe(ask(), _loop()).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


@cache
def _pool(game: str) -> ProcessPool:
    """Each game has its own, so that no other waits while its process starts again."""
    return ProcessPool(child.__name__, game, patience=GROW_AFTER_SECONDS)
