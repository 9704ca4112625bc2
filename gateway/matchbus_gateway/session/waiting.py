"""How a request waits: for the lobby, for the query service or for its own protocol."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from matchbus import Refused, metrics
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.lobby import REQUEST_SECONDS, Answer
from matchbus.bus.queries import QueryAnswer
from matchbus_gateway.net.connection import ClientConnection

AnswerT = TypeVar("AnswerT", Answer, QueryAnswer)

UNAVAILABLE = ("unavailable", "The server is not available. Try again shortly.")
TIMEOUT = ("timeout", "The server did not answer in time.")
RETRY_SECONDS = 15


def refusal(code: str, reason: str) -> Refused:
    """Every protocol's refusals are made here, to be counted."""
    metrics.REFUSALS.labels(metrics.code_label(code)).inc()
    return Refused(code, reason)


@contextmanager
def refusing_in_outage() -> Iterator[None]:
    """Turns Redis's errors into a refusal, so that no protocol meets them."""
    try:
        yield
    except REDIS_ERRORS:
        raise refusal(*UNAVAILABLE) from None


async def accepted(pending: Awaitable[AnswerT]) -> AnswerT:
    """Raises Refused."""
    try:
        async with asyncio.timeout(REQUEST_SECONDS + 2):
            answer = await pending
    except TimeoutError:
        raise refusal(*TIMEOUT) from None
    if answer.code is not None:
        raise refusal(answer.code, answer.reason)
    return answer


async def retrying(connection: ClientConnection, call: Callable[[], Awaitable[None]]) -> None:
    """Wait out a restart of the lobby or the only worker, for a client that cannot try again."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return await call()
        except Refused as refused:
            passing = refused.code in ("unavailable", "no_worker")
            if not (passing and connection.open and time.monotonic() < deadline):
                raise
        await asyncio.sleep(0.25)


class Waiter:
    """Lets a connection's request wait for a condition, by default for as long as a call may."""

    _woken: asyncio.Future[None] | None = None

    def wake(self) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(None)

    async def until(self, ready: Callable[[], bool], seconds: float = REQUEST_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not ready() and (left := deadline - time.monotonic()) > 0:
            self._woken = asyncio.get_running_loop().create_future()
            await asyncio.wait((self._woken,), timeout=left)
