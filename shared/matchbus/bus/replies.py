"""Takes over the socket of a redis-py connection, for loops that call Redis many times a second.

redis-py finds the server, signs in and sets up TLS. Its streams, tasks and timers then cost more
for each call than the call does, so from there on replies go straight from hiredis to a future.
"""

import asyncio
from collections import deque
from typing import Any, cast

import hiredis
from redis.asyncio.connection import AbstractConnection, DefaultParser
from redis.exceptions import ConnectionError as RedisConnectionError

from matchbus.bus.clients import TIMEOUT


class Replies(asyncio.Protocol):
    def __init__(self, connection: AbstractConnection) -> None:
        assert connection._writer is not None
        self._connection = connection
        self._transport = cast(asyncio.Transport, connection._writer.transport)
        self._transport.set_protocol(self)
        self._loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader(RedisConnectionError, DefaultParser.parse_error)
        self._unread: deque[Any] = deque()
        self._waiter: asyncio.Future[Any] | None = None
        self._deadline = 0.0
        self._alarm: asyncio.TimerHandle | None = None

    def ask(self, packed_command: bytes) -> "asyncio.Future[Any]":
        if not self._transport.is_closing():
            self._transport.write(packed_command)
        return self.next()

    async def close(self) -> None:
        self._transport.abort()
        await self._connection.disconnect(nowait=True)

    def next(self) -> "asyncio.Future[Any]":
        """The next reply or push. It raises Redis's error, or TimeoutError after `TIMEOUT`."""
        waiter = self._waiter = self._loop.create_future()
        if self._unread:
            self._deliver(self._unread.popleft())
        elif self._transport.is_closing():
            self.connection_lost(None)
        else:
            self._deadline = self._loop.time() + TIMEOUT
            self._alarm = self._alarm or self._loop.call_at(self._deadline, self._check_deadline)
        return waiter

    def _check_deadline(self) -> None:
        self._alarm = None
        if self._waiter is not None:
            if self._loop.time() + 0.01 < self._deadline:
                self._alarm = self._loop.call_at(self._deadline, self._check_deadline)
            else:
                self._deliver(TimeoutError("Redis did not answer"))

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        while (reply := self._reader.gets()) is not False:
            self._deliver(reply)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._waiter is not None:
            self._deliver(RedisConnectionError("Redis closed the connection"))

    def _deliver(self, reply: object) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is None or waiter.done():
            self._unread.append(reply)
        elif isinstance(reply, Exception):
            waiter.set_exception(reply)
        else:
            waiter.set_result(reply)
